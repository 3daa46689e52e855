package writer

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/op/inspect"
	"github.com/onceberg/onceberg/snapshot"
)

// ReadOptions says which rows to read. The zero value is all that the table holds now.
type ReadOptions struct {
	// Interval leaves out the rows of other times.
	Interval snapshot.Interval
	// SnapshotID reads the table as it was, or would be if the snapshot is staged, with the columns that it had.
	SnapshotID int64
	// RunID reads the rows that a run wrote, whatever has become of them: those staged, or else those of its newest
	// commit. With SnapshotID, it reads those of that commit.
	RunID string
	// Columns keeps only these, in this order.
	Columns []string
	// Where keeps the rows that have all these values, by column. A file whose partition or bounds rule them out is not read.
	Where map[string]string
	// Memory is the budget in bytes. The default is DefaultMemory.
	Memory int64
}

// Read streams a table's rows, in order of day. Rows of several days in one file, as another engine may leave them,
// stay in that file's order. The caller releases the reader, and checks its Err after the last batch.
func Read(ctx context.Context, table *catalog.Table, options ReadOptions) (array.RecordReader, error) {
	if err := validRange(options.Interval); err != nil {
		return nil, err
	}
	current, err := open(table, false).Load(ctx)
	if err != nil {
		return nil, err
	}
	return inspect.Read(ctx, current, inspect.Rows{
		Interval: options.Interval, SnapshotID: options.SnapshotID, RunID: options.RunID, Memory: budget.Of(options.Memory),
		Columns: options.Columns, Where: options.Where,
	})
}
