package writer

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/op/diff"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// DiffOptions says what to compare. It needs one of RunID and Since.
type DiffOptions struct {
	// RunID compares the table just before and just after a run: the staged one, or else its newest commit.
	RunID string
	// Since compares this snapshot with the table as it is now.
	Since int64
	// SnapshotID takes the place of now, with Since. With RunID it picks one commit of the run, or one staged part.
	SnapshotID int64
	// Interval leaves out the rows of other times, on both sides.
	Interval snapshot.Interval
	// Key makes a removed and an added row one changed row, if no other row that differs has their key.
	Key []string
	// Sums names the columns to total.
	Sums []string
	// Memory is the budget in bytes. The default is DefaultMemory.
	Memory int64
}

// DiffResult is what [Diff] found.
type DiffResult struct {
	// Days holds those that differ, in order, with the rows that have no date last.
	Days []DayDiff
	// Total is those days together. It has no Date.
	Total DayDiff
	// Notes say what was left out, and what else could be mistaken.
	Notes []string
}

// DayDiff is how one day differs.
type DayDiff struct {
	// Date is YYYY-MM-DD, or empty for the rows that have none.
	Date string
	// Changed counts a row on the day that it has afterwards.
	Added, Removed, Changed int64
	// MovedIn counts the changed rows that came from another day, and MovedOut those that left for one.
	MovedIn, MovedOut int64
	// Columns counts the changed rows by each column in which they differ.
	Columns map[string]int64
	// Sums holds the totals for each of DiffOptions.Sums, over all the day's rows in the interval.
	Sums map[string]SumDiff
}

// SumDiff is a column's total on each side, as a decimal number.
type SumDiff struct{ Before, After string }

// Diff counts the rows that were added, removed and changed. It reads only the files that differ, and for Sums those
// columns of the days that differ. If a snapshot that it needs has expired, the error matches snapshot.ErrRefused.
func Diff(ctx context.Context, table *catalog.Table, options DiffOptions) (DiffResult, error) {
	comparison, err := compare(ctx, table, options)
	if err != nil {
		return DiffResult{}, err
	}
	days, total, err := comparison.Summarize(ctx)
	if err != nil {
		return DiffResult{}, err
	}
	result := DiffResult{Total: dayDiffOf(&total), Notes: comparison.Notes}
	for _, day := range days {
		result.Days = append(result.Days, dayDiffOf(day))
	}
	return result, nil
}

// DiffRows streams the rows that [Diff] counts, and returns its notes. The last column is _change_type: INSERT, DELETE,
// or UPDATE_BEFORE and then UPDATE_AFTER. The rows come in order of day, and those that moved to another day last.
// The caller releases the reader, and checks its Err after the last batch.
func DiffRows(ctx context.Context, table *catalog.Table, options DiffOptions) (rows array.RecordReader, notes []string, err error) {
	if len(options.Sums) > 0 {
		return nil, nil, invalid("Leave out one of them.", "--sum cannot go with --rows")
	}
	comparison, err := compare(ctx, table, options)
	if err != nil {
		return nil, nil, err
	}
	rows = comparison.Rows(ctx)
	return rows, comparison.Notes, nil
}

func compare(ctx context.Context, table *catalog.Table, o DiffOptions) (*diff.Comparison, error) {
	const forms = "Name a run, or give --since a snapshot. `onceberg runs` lists both."
	if o.RunID == "" && o.Since == 0 {
		return nil, invalid(forms, "diff needs something to compare")
	}
	if o.RunID != "" && o.Since != 0 {
		return nil, invalid(forms, "a run cannot go with --since")
	}
	if err := validRange(o.Interval); err != nil {
		return nil, err
	}
	current, err := open(table, false).Load(ctx)
	if err != nil {
		return nil, err
	}
	return diff.Compare(ctx, current, diff.Spec{
		RunID: o.RunID, Since: o.Since, SnapshotID: o.SnapshotID, Interval: o.Interval, Key: o.Key, Sums: o.Sums, Memory: budget.Of(o.Memory),
	})
}

func dayDiffOf(day *diff.Day) DayDiff {
	mapped := DayDiff{
		Added: day.Added, Removed: day.Removed, Changed: day.Changed, MovedIn: day.MovedIn, MovedOut: day.MovedOut,
		Columns: day.Columns, Sums: map[string]SumDiff{},
	}
	if day.Date != schema.NoDay {
		mapped.Date = day.Date.String()
	}
	for name, sum := range day.Sums {
		mapped.Sums[name] = SumDiff(sum)
	}
	return mapped
}
