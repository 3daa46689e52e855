package cli

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// gap is days in a row that lack a run for the same reason.
type gap struct {
	first, last snapshot.Date
	lack
}

// lack is why a day is a gap, and the flags of the backfill that fills it.
type lack struct{ why, flags string }

func lacksOf(day writer.CalendarDay, scope map[string]string) (lacks []lack) {
	if day.LacksHours {
		lacks = append(lacks, lack{"some hours missing", scopeFlags(scope) + " --every hour --on-conflict skip"})
	}
	for _, missing := range day.MissingScopes {
		lacks = append(lacks, lack{"lacks " + assignments(missing), scopeFlags(missing)})
	}
	if day.IsGap() && !day.Partial {
		lacks = append(lacks, lack{string(day.State), scopeFlags(scope)})
	}
	return lacks
}

func scopeFlags(scope map[string]string) (flags string) {
	for _, name := range slices.Sorted(maps.Keys(scope)) {
		flags += " --scope " + suggest.Word(name+"="+scope[name])
	}
	return flags
}

func gapsOf(days []writer.CalendarDay, scope map[string]string) (gaps []gap) {
	latest := map[lack]int{}
	for _, day := range days {
		for _, lack := range lacksOf(day, scope) {
			if n, known := latest[lack]; known && gaps[n].last+1 == day.Date {
				gaps[n].last = day.Date
			} else {
				latest[lack] = len(gaps)
				gaps = append(gaps, gap{day.Date, day.Date, lack})
			}
		}
	}
	return gaps
}

// showGaps gives each gap its own command: one that spanned them would also replace the days between.
func (a *app) showGaps(days []writer.CalendarDay, table string, scope map[string]string) {
	const most = 12
	gaps := gapsOf(days, scope)
	if len(gaps) == 0 {
		a.say("No gaps.")
		return
	}
	shown := gaps[:min(len(gaps), most)]
	a.say("")
	a.say("%s:", count(len(gaps), "gap"))
	for _, g := range shown {
		a.say("  %-22s  %9s  %s", snapshot.Days(g.first, g.last+1), count(int(g.last-g.first)+1, "day"), g.why)
	}
	if len(gaps) > most {
		a.say("  and %s more: narrow the range, or use --json", number(len(gaps)-most))
	}
	a.say("")
	a.say("To fill them, with your own files in the place of in/{date}.csv:")
	for _, g := range shown {
		a.sayCommand("onceberg backfill "+table, fmt.Sprintf("--start %s --through %s%s", g.first, g.last, g.flags), "'in/{date}.csv'")
	}
	if slices.ContainsFunc(shown, func(g gap) bool { return g.why == string(writer.DayUndone) }) {
		a.say("An undone day takes corrected rows. To bring back the same ones, add --reapply.")
	}
}

// sayCommand prints a shell command, and continues it on another line between pieces that do not fit on one.
func (a *app) sayCommand(pieces ...string) {
	line := "  " + pieces[0]
	for _, piece := range pieces[1:] {
		if isTerminal(a.Stdout) && len(line)+len(piece)+len("  \\") > a.width() {
			a.say("%s \\", line)
			line = "   "
		}
		line += " " + piece
	}
	a.say("%s", line)
}

// tableWords names a table in a command that the user can paste. It leaves out passwords and properties.
func tableWords(table *catalog.Table, home *catalog.Options) string {
	words := suggest.Word(table.Name())
	if home.Catalog != "" {
		words += " --catalog " + suggest.Word(withoutSecrets(home.Catalog))
	}
	if home.Warehouse != "" {
		words += " --warehouse " + suggest.Word(withoutSecrets(home.Warehouse))
	}
	return words
}

func withoutSecrets(address string) string {
	if !strings.Contains(address, "://") || !strings.ContainsAny(address, "@?") {
		return address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return "URL"
	}
	parsed.RawQuery = ""
	if parsed.User != nil {
		parsed.User = url.User(parsed.User.Username())
	}
	return parsed.String()
}
