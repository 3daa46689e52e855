package cli

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// dayMark is how the calendar shows one kind of day.
type dayMark struct {
	symbol, colour, meaning string
	state                   writer.DayState
	partial                 bool
}

var dayMarks = []dayMark{
	{"#", "32", "loaded", writer.DayLoaded, false},
	{"+", "33", "some hours", writer.DayLoaded, true},
	{".", red, "missing", writer.DayMissing, false},
	{"U", red, "undone", writer.DayUndone, false},
	{"S", "33", "staged", writer.DayStaged, false},
	{"-", "2", "expired", writer.DayExpired, false},
	{"E", "36", "by another engine", writer.DayExternal, false},
}

func (m dayMark) fits(day writer.CalendarDay) bool {
	return day.State == m.state && day.Partial == m.partial
}

// drawCalendar prints a month a line, under the days' numbers.
func (a *app) drawCalendar(days []writer.CalendarDay) {
	const longestMonth = 31
	tens := strings.Repeat(" ", len("2026 Oct "))
	ones := strings.Repeat(" ", len("2026 Oct "))
	for n := 1; n <= longestMonth; n++ {
		number := fmt.Sprintf("%2d", n)
		tens, ones = tens+" "+number[:1], ones+" "+number[1:]
	}
	lines := []string{tens, ones}
	symbols := make([]string, len(dayMarks))
	for i, mark := range dayMarks {
		symbols[i] = paint(a.Stdout, mark.colour, mark.symbol)
	}
	counts := make([]int, len(dayMarks))
	for i, day := range days {
		date := day.Date.Start(time.UTC)
		if i == 0 || date.Day() == 1 {
			lines = append(lines, date.Format("2006 Jan ")+strings.Repeat("  ", date.Day()-1))
		}
		kind := slices.IndexFunc(dayMarks, func(m dayMark) bool { return m.fits(day) })
		lines[len(lines)-1] += " " + symbols[kind]
		counts[kind]++
	}
	lines = append(lines, "")
	for i, mark := range dayMarks {
		if counts[i] > 0 {
			lines = append(lines, fmt.Sprintf("%s %-17s %6s", symbols[i], mark.meaning, number(counts[i])))
		}
	}
	a.sayLines(append(lines, ""))
	a.say("%s, %s: %s", count(len(days), "day"), snapshot.Days(days[0].Date, days[len(days)-1].Date+1), calendarRows(days))
}

func calendarRows(days []writer.CalendarDay) string {
	var rows, uncounted int64
	for _, day := range days {
		if day.Rows == nil {
			uncounted++
		} else {
			rows += *day.Rows
		}
	}
	if uncounted > 0 {
		return fmt.Sprintf("%s, and %s not counted", count(rows, "row"), count(uncounted, "day"))
	}
	return count(rows, "row")
}

// gap is days in a row that lack a run for the same reason.
type gap struct {
	first, last snapshot.Date
	state       writer.DayState
}

func gapsOf(days []writer.CalendarDay) (gaps []gap) {
	for _, day := range days {
		if day.State != writer.DayMissing && day.State != writer.DayUndone && !day.Partial {
			continue
		}
		if n := len(gaps) - 1; n >= 0 && gaps[n].last+1 == day.Date && gaps[n].state == day.State {
			gaps[n].last = day.Date
		} else {
			gaps = append(gaps, gap{day.Date, day.Date, day.State})
		}
	}
	return gaps
}

// showGaps gives each gap its own command: one that spanned them would also replace the days between.
func (a *app) showGaps(days []writer.CalendarDay, table string) {
	const most = 12
	gaps := gapsOf(days)
	if len(gaps) == 0 {
		a.say("No gaps.")
		return
	}
	shown := gaps[:min(len(gaps), most)]
	a.say("")
	a.say("%s:", count(len(gaps), "gap"))
	for _, g := range shown {
		why := string(g.state)
		if g.state == writer.DayLoaded {
			why = "some hours missing"
		}
		a.say("  %-22s  %9s  %s", snapshot.Days(g.first, g.last+1), count(int(g.last-g.first)+1, "day"), why)
	}
	if len(gaps) > most {
		a.say("  and %s more: narrow the range, or use --json", number(len(gaps)-most))
	}
	a.say("")
	a.say("To fill them, with your own files in the place of in/{date}.csv:")
	for _, g := range shown {
		every := ""
		if g.state == writer.DayLoaded {
			every = " --every hour --on-conflict skip"
		}
		a.sayCommand("onceberg backfill "+table, fmt.Sprintf("--start %s --through %s%s", g.first, g.last, every), "'in/{date}.csv'")
	}
	if slices.ContainsFunc(shown, func(g gap) bool { return g.state == writer.DayUndone }) {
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
