package writer

import (
	"context"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/op/report"
	"github.com/onceberg/onceberg/snapshot"
)

// ReportOptions says what a report shows. The zero value is every day, and the run that was last committed or undone.
type ReportOptions struct {
	// Interval leaves out the days, runs and rows of other times.
	Interval snapshot.Interval
	// RunID is the run whose changes are shown, and SnapshotID picks one of its commits. Key is for those changes.
	// All three are as in [DiffOptions].
	RunID      string
	SnapshotID int64
	Key        []string
	// Sums names the columns to total by day. They are read from every file.
	Sums []string
	// Memory is the budget in bytes. The default is DefaultMemory.
	Memory int64
}

// Report returns one HTML page about a table: its days, its runs and undos, and what one run changed, with a few of
// those rows. The page has no script, and needs no network and no other file.
func Report(ctx context.Context, table *catalog.Table, options ReportOptions) ([]byte, error) {
	if options.SnapshotID != 0 && options.RunID == "" {
		return nil, invalid("Add --run with the ID of the run that made that snapshot.", "--snapshot picks a commit of a run")
	}
	if err := validRange(options.Interval); err != nil {
		return nil, err
	}
	current, err := open(table, false).Load(ctx)
	if err != nil {
		return nil, err
	}
	return report.Make(ctx, current, report.Spec{
		Table: table.Name(), Interval: options.Interval, RunID: options.RunID, SnapshotID: options.SnapshotID,
		Key: options.Key, Sums: options.Sums, Memory: budget.Of(options.Memory),
	})
}
