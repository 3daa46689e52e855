package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status TABLE",
		Short: "Show a calendar of days loaded, missing, undone or staged",
		Long: `Show a calendar of the days that are loaded, missing, undone, staged, expired, or
loaded by another engine, with the gaps and the commands that fill them.

The range defaults to the first to the last day that the table knows of. To see
whether it is up to date, name today with --through.`,
		Example: `  onceberg status ./lake/orders
  onceberg status ./lake/orders --start 2026-01-01 --through 2026-10-05`,
		Args: arguments(1, 1),
	}
	var (
		when intervalFlags
		home *catalog.Options
	)
	when.add(cmd.Flags())
	a.jsonFlag(cmd)
	home = a.onTable(cmd, func(ctx context.Context, table *catalog.Table, _ []string) error {
		if err := closeRange(ctx, table, &when); err != nil {
			return err
		}
		interval, err := when.interval()
		if err != nil {
			return err
		}
		calendar, err := writer.Calendar(ctx, table, writer.CalendarOptions{Interval: interval})
		if err != nil {
			return err
		}
		a.showStatus(calendar.Days, tableWords(table, home))
		return nil
	})
	return cmd
}

// closeRange takes the end of a range that the user left open from the days that the table knows of.
func closeRange(ctx context.Context, table *catalog.Table, when *intervalFlags) error {
	hasStart, hasEnd := when.start != "", when.end+when.through != ""
	if when.date != "" || hasStart == hasEnd || hasClock(when.start+when.end) {
		return nil
	}
	known, err := writer.Calendar(ctx, table, writer.CalendarOptions{})
	if err != nil || len(known.Days) == 0 {
		return err
	}
	if hasStart {
		when.through = max(when.start, known.Days[len(known.Days)-1].Date.String())
	} else {
		when.start = min(when.end+when.through, known.Days[0].Date.String())
	}
	return nil
}

func (a *app) showStatus(days []writer.CalendarDay, table string) {
	switch {
	case a.json:
		for _, day := range days {
			a.emit(struct {
				Date    string          `json:"date"`
				State   writer.DayState `json:"state"`
				Rows    *int64          `json:"rows"`
				RunID   *string         `json:"run_id"`
				Partial bool            `json:"partial"`
				Staged  *string         `json:"staged_run_id"`
			}{day.Date.String(), day.State, day.Rows, jsonText(day.RunID), day.Partial, jsonText(day.Staged)})
		}
	case len(days) == 0:
		a.say("no days yet")
	default:
		a.drawCalendar(days)
		a.showGaps(days, table)
	}
}
