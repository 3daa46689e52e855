// Package check drops duplicate rows, and judges a run's keys and totals, within a memory budget.
// Rows and keys are compared by their 128-bit hashes.
package check

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/spill"
	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/snapshot"
)

// Options says what to check. Columns are named by field ID.
type Options struct {
	Schema *iceberg.Schema
	// Dedupe drops the rows that equal an earlier one in every column but those Ignored.
	Dedupe  bool
	Ignored []int
	// Key rejects null and repeated keys. With LatestBy, the row with the greatest value there is kept instead.
	Key      []int
	LatestBy int
	// Sequenced also rejects a null in LatestBy.
	Sequenced  bool
	ExpectRows *int64
	ExpectSums map[int]string
	Memory     int64
	// Locate names a row for a message. It may be nil.
	Locate func(row int64) string
}

// Filters reports whether rows may be dropped, and so are held back until all have been seen.
func (o Options) Filters() bool { return o.Dedupe || o.LatestBy != 0 }

func (o Options) latestFlag() string {
	if o.Sequenced {
		return "--sequence-by"
	}
	return "--latest-by"
}

// Checker checks the rows of one run, in table form. It is not safe for concurrent use.
type Checker struct {
	options Options
	index   *index         // Nil if no row is compared with another.
	held    *spill.Buckets // Nil unless the options filter.
	totals  *totals
}

// New returns a Checker. The caller closes it.
func New(options Options) (*Checker, error) {
	sums := slices.Sorted(maps.Keys(options.ExpectSums))
	totals, err := newTotals(options.Schema, sums)
	if err != nil {
		return nil, err
	}
	for _, sum := range totals.sums {
		if want := options.ExpectSums[sum.field.ID]; !cell.SameNumber(want, want) {
			return nil, snapshot.Errorf(snapshot.ErrInvalid, "--expect-sum %s: %s is not a number", cell.Name(sum.field.Name), cell.Quote(want)).
				WithHint("Write it with a decimal point and no separators, such as 1234.50.")
		}
	}
	c := &Checker{options: options, totals: totals}
	if options.Dedupe || len(options.Key) > 0 {
		if c.index, err = newIndex(options); err != nil {
			return nil, err
		}
	}
	if options.Filters() {
		c.held = spill.NewBuckets(column.ArrowSchema(options.Schema), options.Memory/2)
	}
	return c, nil
}

// Add takes a batch, and emits it unless it is held back. rows gives each row's number in the input,
// or is nil if they count on from firstRow.
func (c *Checker) Add(_ context.Context, batch arrow.RecordBatch, firstRow int64, rows []int64, emit func(arrow.RecordBatch) error) error {
	if c.index != nil {
		if err := c.index.add(batch, firstRow, rows); err != nil {
			return err
		}
	}
	if c.held != nil {
		return c.held.Add(batch, nil)
	}
	c.totals.add(batch)
	return emit(batch)
}

// Finish judges the keys, emits the rows that were held back and stay, in their order, and judges the totals.
func (c *Checker) Finish(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	if c.index != nil {
		dropped, err := c.index.judge(ctx)
		if err != nil {
			return err
		}
		if err := c.release(ctx, dropped, emit); err != nil {
			return err
		}
	}
	const hint = "Find out why the export differs from its source before loading it."
	if want := c.options.ExpectRows; want != nil && *want != c.totals.rows {
		return snapshot.Errorf(snapshot.ErrRejected, "the run has %d rows, and --expect-rows is %d", c.totals.rows, *want).WithHint(hint)
	}
	for _, sum := range c.totals.sums {
		if want := c.options.ExpectSums[sum.field.ID]; !sum.equals(want) {
			return snapshot.Errorf(snapshot.ErrRejected, "%s sums to %s, and --expect-sum is %s", cell.Name(sum.field.Name), sum, want).WithHint(hint)
		}
	}
	return nil
}

func (c *Checker) release(ctx context.Context, dropped *roaring64.Bitmap, emit func(arrow.RecordBatch) error) error {
	if c.held == nil {
		return nil
	}
	var first uint64
	drops := dropped.Iterator()
	for batch, err := range c.held.Read(0) {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		keep := slices.Repeat([]bool{true}, int(batch.NumRows()))
		for drops.HasNext() && drops.PeekNext() < first+uint64(len(keep)) {
			keep[drops.Next()-first] = false
		}
		first += uint64(len(keep))
		kept := take.Where(batch, keep)
		c.totals.add(kept)
		err := emit(kept)
		kept.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// Close frees the checker's memory and temporary files.
func (c *Checker) Close() {
	if c.index != nil {
		c.index.buckets.Close()
	}
	if c.held != nil {
		c.held.Close()
	}
}

func position(schema *iceberg.Schema, fieldID int) int {
	return slices.IndexFunc(schema.Fields(), func(f iceberg.NestedField) bool { return f.ID == fieldID })
}
