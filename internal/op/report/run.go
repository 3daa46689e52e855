package report

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/onceberg/onceberg/internal/op/diff"
	"github.com/onceberg/onceberg/internal/op/inspect"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

const (
	sampleRows = 8
	// sampleColumns is how many fit the width of a sheet of paper.
	sampleColumns = 8
)

// runDiff is what one run changed.
type runDiff struct {
	ID string
	// Unknown says why there is nothing to show.
	Unknown string
	Notes   []string
	Keyed   bool
	Sums    []string
	Days    folded[dayDiff]
	Total   dayDiff
	Columns []changedColumn
	Samples []sample
}

type dayDiff struct {
	diff.Day
	Name   string
	Keyed  bool
	Totals []columnSum
}

type columnSum struct {
	Column string
	diff.Sum
}

type changedColumn struct {
	Name  string
	Rows  int64
	Share percent
}

// sample is a few of the rows of one kind, in a few of their columns.
type sample struct {
	Title   string
	Of      int64
	Columns []string
	Rows    [][]diff.Cell
	// Hidden counts the columns that there was no room for.
	Hidden int
}

// diffOfRun compares the run that was named, or else the one that was last committed or undone.
func diffOfRun(ctx context.Context, current *view.View, spec Spec, records []*inspect.Record) (*runDiff, error) {
	if spec.RunID != "" {
		return compareRun(ctx, current, spec, sampleRows)
	}
	if _, err := current.Layout.FieldIDs("--key", spec.Key); err != nil {
		return nil, err
	}
	latest := latestRun(current, records)
	if latest == nil {
		return nil, nil
	}
	spec.RunID, spec.SnapshotID = latest.ID, latest.SnapshotID
	samples := sampleRows
	if entry, _ := current.Ledger.Find(latest.ID, latest.SnapshotID); entry.IsDelete() || entry.Deletes {
		samples = 0 // Rows that were deleted may be personal, and a report gets handed on.
	}
	run, err := compareRun(ctx, current, spec, samples)
	if errors.Is(err, view.ErrExpired) || errors.Is(err, snapshot.ErrInvalid) {
		// The run may be older than a column that was named. Nobody asked for it, so the rest of the page stands.
		return &runDiff{ID: latest.ID, Unknown: err.Error()}, nil
	}
	return run, err
}

func latestRun(current *view.View, records []*inspect.Record) (latest *inspect.Record) {
	var newest int64
	for _, r := range records {
		if r.State == snapshot.External || r.State == snapshot.Staged {
			continue
		}
		event := r.SnapshotID
		if r.Undo != nil {
			event = cmp.Or(r.Undo.SnapshotID, event)
		}
		latest = cmp.Or(latest, r)
		if s := current.Snapshots[event]; s != nil && s.SequenceNumber > newest {
			latest, newest = r, s.SequenceNumber
		}
	}
	return latest
}

func compareRun(ctx context.Context, current *view.View, spec Spec, samples int) (*runDiff, error) {
	comparison, err := diff.Compare(ctx, current, diff.Spec{
		RunID: spec.RunID, SnapshotID: spec.SnapshotID, Interval: spec.Interval, Key: spec.Key, Sums: spec.Sums, Samples: samples, Memory: spec.Memory,
	})
	if err != nil {
		return nil, err
	}
	days, total, err := comparison.Summarize(ctx)
	if err != nil {
		return nil, err
	}
	run := &runDiff{ID: spec.RunID, Notes: comparison.Notes, Keyed: len(spec.Key) > 0, Sums: spec.Sums, Columns: changedColumns(total)}
	run.Total = run.dayDiffOf(total, "Total")
	var lines []dayDiff
	for _, day := range days {
		name := day.Date.String()
		if day.Date == schema.NoDay {
			name = "no date"
		}
		lines = append(lines, run.dayDiffOf(*day, name))
	}
	run.Days = fold(lines, 14)
	run.addSample(comparison, sample{Title: "Changed rows", Of: total.Changed, Rows: comparison.Samples.Changed}, total.Columns)
	run.addSample(comparison, sample{Title: "Removed rows", Of: total.Removed, Rows: comparison.Samples.Removed}, nil)
	run.addSample(comparison, sample{Title: "Added rows", Of: total.Added, Rows: comparison.Samples.Added}, nil)
	return run, nil
}

func (r *runDiff) dayDiffOf(day diff.Day, name string) dayDiff {
	line := dayDiff{Day: day, Name: name, Keyed: r.Keyed}
	for _, column := range r.Sums {
		line.Totals = append(line.Totals, columnSum{column, day.Sums[column]})
	}
	return line
}

func changedColumns(total diff.Day) (columns []changedColumn) {
	for name, rows := range total.Columns {
		columns = append(columns, changedColumn{name, rows, percent(100 * float64(rows) / float64(total.Changed))})
	}
	slices.SortFunc(columns, func(a, b changedColumn) int { return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.Name, b.Name)) })
	return columns
}

// addSample shows the key first. After it come the columns that changed if any did, or else the others.
func (r *runDiff) addSample(comparison *diff.Comparison, s sample, changed map[string]int64) {
	if len(s.Rows) == 0 {
		return
	}
	fields := comparison.Layout.Schema.Fields()
	var key, others []int
	for i, field := range fields {
		if comparison.IsKey(field.ID) {
			key = append(key, i)
		} else if changed == nil || slices.ContainsFunc(s.Rows, func(row []diff.Cell) bool { return row[i].Was != nil }) {
			others = append(others, i)
		}
	}
	wanted := append(key, others...)
	shown := wanted[:min(len(wanted), sampleColumns)]
	s.Hidden = len(wanted) - len(shown)
	rows := make([][]diff.Cell, len(s.Rows))
	for _, column := range shown {
		s.Columns = append(s.Columns, fields[column].Name)
		for i, row := range s.Rows {
			rows[i] = append(rows[i], row[column])
		}
	}
	s.Rows = rows
	r.Samples = append(r.Samples, s)
}
