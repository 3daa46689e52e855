package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status TABLE",
		Short: "Show a calendar of days loaded, missing, undone or staged",
		Long: `Show a calendar of the days that are loaded, missing, undone, staged, expired,
or loaded by another engine, with the gaps and the commands that fill them.

The range defaults to the first to the last day that the table knows of. To see
whether it is up to date, add --through yesterday.`,
		Example: `  onceberg status ./lake/orders
  onceberg status ./lake/orders --start 2026-01-01 --through 2026-10-05
  onceberg status ./lake/orders --through yesterday --check`,
		Args: arguments(1, 1),
	}
	var (
		options writer.CalendarOptions
		when    intervalFlags
		home    *catalog.Options
	)
	when.add(cmd.Flags())
	cmd.Flags().Lookup("through").Usage += ", or yesterday in the table's zone"
	cmd.Flags().Var(pairs{&options.Scope}, "scope", "only the runs and rows with `COL=VALUE`")
	cmd.Flags().BoolVar(&options.Check, "check", false, "exit 4 if a day is missing, undone or partial")
	a.jsonFlag(cmd)
	home = a.onTable(cmd, func(ctx context.Context, table *catalog.Table, _ []string) error {
		closed, err := closeRange(ctx, table, when)
		if err != nil {
			return err
		}
		if options.Interval, err = closed.interval(); err != nil {
			return err
		}
		calendar, err := writer.Calendar(ctx, table, options)
		if err == nil || len(calendar.Days) > 0 {
			a.showStatus(calendar.Days, cmp.Or(a.shortWords, tableWords(table, home)), options.Scope)
		}
		return err
	})
	return cmd
}

const yesterday = "yesterday"

// closeRange takes the end of a range that the user left open from the days that the table knows of, and says which
// day yesterday was.
func closeRange(ctx context.Context, table *catalog.Table, when intervalFlags) (intervalFlags, error) {
	hasStart, hasEnd := when.start != "", when.end+when.through != ""
	open := when.date == "" && hasStart != hasEnd && !hasClock(when.start+when.end)
	if !open && when.through != yesterday && when.date != yesterday {
		return when, nil
	}
	known, err := writer.Calendar(ctx, table, writer.CalendarOptions{})
	if err != nil {
		return when, err
	}
	for _, day := range []*string{&when.through, &when.date} {
		if *day == yesterday {
			*day = (snapshot.DateOf(time.Now().In(known.Zone)) - 1).String()
		}
	}
	switch {
	case !open:
	case len(known.Days) == 0:
		when.start = cmp.Or(when.start, when.through)
	case hasStart:
		when.through = max(when.start, known.Days[len(known.Days)-1].Date.String())
	default:
		when.start = min(when.end+when.through, known.Days[0].Date.String())
	}
	return when, nil
}

// statusLine is the JSON of one day of status.
type statusLine struct {
	Date          string              `json:"date"`
	State         writer.DayState     `json:"state"`
	Rows          *int64              `json:"rows"`
	RunID         *string             `json:"run_id"`
	Partial       bool                `json:"partial"`
	Staged        *string             `json:"staged_run_id"`
	MissingScopes []map[string]string `json:"missing_scopes"`
	Unusual       bool                `json:"unusual"`
	UsualRows     *int64              `json:"usual_rows"`
}

func newStatusLine(day writer.CalendarDay) statusLine {
	line := statusLine{
		Date: day.Date.String(), State: day.State, Rows: day.Rows, RunID: jsonText(day.RunID), Partial: day.Partial,
		Staged: jsonText(day.Staged), MissingScopes: append([]map[string]string{}, day.MissingScopes...), Unusual: day.Unusual,
	}
	if day.UsualRows > 0 || day.Unusual {
		line.UsualRows = &day.UsualRows
	}
	return line
}

func (a *app) showStatus(days []writer.CalendarDay, table string, scope map[string]string) {
	switch {
	case a.json:
		for _, day := range days {
			a.emit(newStatusLine(day))
		}
	case len(days) == 0:
		a.say("no days yet")
	default:
		a.drawCalendar(days)
		a.showUnusual(days)
		a.showGaps(days, table, scope)
	}
}
