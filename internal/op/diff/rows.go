package diff

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/internal/ingest"
)

// The name and the values of the column that says what became of a row, as Spark's changelog has them.
const (
	changeType = "_change_type"

	deleted, inserted         = "DELETE", "INSERT"
	updateBefore, updateAfter = "UPDATE_BEFORE", "UPDATE_AFTER"
)

// visitor is given the rows that differ. A batch is valid only during the call.
type visitor struct {
	removed, added func(arrow.RecordBatch) error
	// changed is given two batches whose rows correspond.
	changed func(was, is arrow.RecordBatch) error
}

// visit goes through each day's removed, changed and added rows, and then through those that moved to another day.
func (c *Comparison) visit(ctx context.Context, v visitor) error {
	rows, err := c.gather(ctx, lone, changed, moved)
	if err != nil {
		return err
	}
	defer rows.buckets.Close()
	for _, day := range c.sortedDays() {
		slot := rows.spans[section{lone, day.Date}].first
		if err := rows.eachBatch(ctx, bucketOf(slot, before), v.removed); err != nil {
			return err
		}
		if err := rows.eachPair(ctx, section{changed, day.Date}, v.changed); err != nil {
			return err
		}
		if err := rows.eachBatch(ctx, bucketOf(slot, after), v.added); err != nil {
			return err
		}
	}
	return rows.eachPair(ctx, section{fate: moved}, v.changed)
}

func (g *gathered) eachBatch(ctx context.Context, bucket int32, visit func(arrow.RecordBatch) error) error {
	for batch, err := range g.buckets.Read(bucket) {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
	return nil
}

var errEnough = errors.New("no more rows are wanted")

// Rows streams the rows in the order of visit, with their change type last. A changed row's two forms are adjacent.
func (c *Comparison) Rows(ctx context.Context) array.RecordReader {
	columns := c.withChangeType()
	return ingest.ReaderOf(columns, func(yield func(arrow.RecordBatch, error) bool) {
		emit := func(rows arrow.RecordBatch, types ...string) error {
			batch := labelled(columns, rows, types)
			defer batch.Release()
			if !yield(batch, nil) {
				return errEnough
			}
			return nil
		}
		err := c.visit(ctx, visitor{
			removed: func(rows arrow.RecordBatch) error { return emit(rows, deleted) },
			added:   func(rows arrow.RecordBatch) error { return emit(rows, inserted) },
			changed: func(was, is arrow.RecordBatch) error {
				rows := interleave(was, is)
				defer rows.Release()
				return emit(rows, updateBefore, updateAfter)
			},
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	})
}

func (c *Comparison) withChangeType() *arrow.Schema {
	columns := column.ArrowSchema(c.Layout.Schema)
	name := changeType
	for columns.HasField(name) {
		name = "_" + name
	}
	if name != changeType {
		c.note("the table has a column %s of its own, so the change type is in %s", changeType, name)
	}
	return arrow.NewSchema(append(columns.Fields(), arrow.Field{Name: name, Type: arrow.BinaryTypes.String}), nil)
}

// labelled returns the rows with one more column, which has the types in turn.
func labelled(columns *arrow.Schema, rows arrow.RecordBatch, types []string) arrow.RecordBatch {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	defer builder.Release()
	builder.Reserve(int(rows.NumRows()))
	for row := range int(rows.NumRows()) {
		builder.Append(types[row%len(types)])
	}
	labels := builder.NewArray()
	defer labels.Release()
	return array.NewRecordBatch(columns, append(slices.Clone(rows.Columns()), labels), rows.NumRows())
}

func interleave(a, b arrow.RecordBatch) arrow.RecordBatch {
	both := take.Concat([]arrow.RecordBatch{a, b})
	defer both.Release()
	rows := int32(a.NumRows())
	order := make([]int32, 0, 2*rows)
	for row := range rows {
		order = append(order, row, rows+row)
	}
	return take.Rows(both, order)
}
