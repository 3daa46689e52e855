package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/export"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "diff TABLE (RUN_ID | --since SNAPSHOT)",
		Short:      "Show what a run changed, or how two snapshots differ",
		SuggestFor: []string{"changes", "changelog", "compare"},
		Long: `Count the rows that were added, removed and changed on each day. The run may be
staged, superseded or undone. Rows that were only carried over do not count.

Without --key, a changed row is one removed and one added. --rows prints the
rows themselves, with a _change_type as in Spark's changelog.`,
		Example: `  onceberg diff ./lake/orders 2026-10-05 --key order_id --sum amount
  onceberg diff ./lake/orders 2026-10-05 --key order_id --rows > changes.csv
  onceberg diff ./lake/orders --since 4815162342108 --date 2026-10-05`,
		Args: arguments(1, 2),
	}
	var (
		options writer.DiffOptions
		when    intervalFlags
		rows    bool
		format  = "csv"
	)
	cmd.Flags().Var(snapshotID{&options.Since}, "since", "compare this snapshot with the table as it is now")
	cmd.Flags().Var(snapshotID{&options.SnapshotID}, "snapshot", "with --since, this in the place of now; with a run, this commit of it")
	when.add(cmd.Flags())
	cmd.Flags().Var(columnList{&options.Key}, "key", "a removed and an added row with the same `COL,...` are one changed row")
	cmd.Flags().Var(columnList{&options.Sums}, "sum", "total this `COL` on each day that differs, before and after")
	cmd.Flags().BoolVar(&rows, "rows", false, "print the rows that differ")
	cmd.Flags().Var(oneOf(&format, export.Formats...), "format", "how --rows prints them")
	a.memoryFlag(cmd)
	a.jsonFlag(cmd)
	a.onTable(cmd, func(ctx context.Context, table *catalog.Table, args []string) (err error) {
		if options.Interval, err = when.interval(); err != nil {
			return err
		}
		if len(args) > 0 {
			options.RunID = args[0]
		}
		options.Memory = a.memory
		if rows && isConfigured(cmd, "sum") {
			options.Sums = nil
		}
		formatted := cmd.Flags().Changed("format")
		switch {
		case formatted && !rows:
			return usage("Add --rows, or use --json for the counts.", "--format applies only to --rows")
		case !rows:
			return a.diff(ctx, table, options)
		case a.json && formatted && format != "jsonl" && !isConfigured(cmd, "json"):
			return usage("Leave out one of them.", "--json cannot go with --format %s", format)
		case a.json && !formatted:
			format = "jsonl"
		}
		return a.diffRows(ctx, table, options, format)
	})
	return cmd
}

func (a *app) diffRows(ctx context.Context, table *catalog.Table, options writer.DiffOptions, format string) error {
	rows, notes, err := writer.DiffRows(ctx, table, options)
	if err != nil {
		return err
	}
	defer rows.Release()
	a.noteAll(notes)
	return a.printRows(rows, format)
}

func (a *app) noteAll(notes []string) {
	for _, note := range notes {
		a.note("%s", note)
	}
}

func (a *app) diff(ctx context.Context, table *catalog.Table, options writer.DiffOptions) error {
	result, err := writer.Diff(ctx, table, options)
	if err != nil {
		return err
	}
	a.noteAll(result.Notes)
	if !a.json {
		a.showDiff(result, options)
		return nil
	}
	for _, day := range result.Days {
		a.emit(newDiffLine(day))
	}
	return nil
}

// diffLine is a day that differs, as --json prints it.
type diffLine struct {
	Date     *string            `json:"date"`
	Added    int64              `json:"added"`
	Removed  int64              `json:"removed"`
	Changed  int64              `json:"changed"`
	MovedIn  int64              `json:"moved_in"`
	MovedOut int64              `json:"moved_out"`
	Columns  map[string]int64   `json:"columns"`
	Sums     map[string]sumLine `json:"sums"`
}

type sumLine struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

func newDiffLine(day writer.DayDiff) diffLine {
	line := diffLine{
		Date: jsonText(day.Date), Added: day.Added, Removed: day.Removed, Changed: day.Changed,
		MovedIn: day.MovedIn, MovedOut: day.MovedOut, Columns: day.Columns, Sums: map[string]sumLine{},
	}
	for name, sum := range day.Sums {
		line.Sums[name] = sumLine(sum)
	}
	return line
}

// showDiff prints a line a day, and one for their total if there are several.
func (a *app) showDiff(result writer.DiffResult, options writer.DiffOptions) {
	if len(result.Days) == 0 {
		a.say("no row differs")
		return
	}
	days := result.Days
	if len(days) > 1 {
		result.Total.Date = "total"
		days = append(days, result.Total)
	}
	var columns []*textColumn
	show := func(heading string, right bool, cell func(writer.DayDiff) string) {
		column := &textColumn{heading: printable(heading), right: right}
		for _, day := range days {
			column.add(cell(day))
		}
		columns = append(columns, column)
	}
	show("DATE", false, func(d writer.DayDiff) string { return cmp.Or(d.Date, "no date") })
	show("ADDED", true, func(d writer.DayDiff) string { return number(d.Added) })
	show("REMOVED", true, func(d writer.DayDiff) string { return number(d.Removed) })
	if len(options.Key) > 0 {
		show("CHANGED", true, func(d writer.DayDiff) string { return number(d.Changed) })
	}
	if result.Total.MovedIn > 0 {
		show("MOVED IN", true, func(d writer.DayDiff) string { return number(d.MovedIn) })
		show("MOVED OUT", true, func(d writer.DayDiff) string { return number(d.MovedOut) })
	}
	for _, name := range options.Sums {
		show("SUM("+name+") BEFORE", true, func(d writer.DayDiff) string { return d.Sums[name].Before })
		show("AFTER", true, func(d writer.DayDiff) string { return d.Sums[name].After })
	}
	if result.Total.Changed > 0 {
		show("COLUMNS", false, func(d writer.DayDiff) string { return changedColumns(d.Columns) })
	}
	a.sayLines(align(columns...))
	if len(options.Key) == 0 && result.Total.Added > 0 && result.Total.Removed > 0 {
		a.note("a changed row counts as one removed and one added; --key COL tells them apart")
	}
}

// changedColumns names the columns in which the most rows changed.
func changedColumns(rows map[string]int64) string {
	names := slices.SortedFunc(maps.Keys(rows), func(x, y string) int { return cmp.Or(cmp.Compare(rows[y], rows[x]), cmp.Compare(x, y)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%s)", name, number(rows[name]))
	}
	return some(names)
}
