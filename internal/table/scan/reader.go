// Package scan reads the rows of a table's data files, whichever engine wrote them, with their deletes applied.
package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/semaphore"

	"github.com/onceberg/onceberg/internal/batch/spill"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/damage"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

const defaultMemory = 128 << 20

// Reader reads the files of one table. It is safe for concurrent use.
type Reader struct {
	store   store.Store
	md      table.Metadata
	mapping iceberg.NameMapping
	share   int64 // The memory of one file being read, of one join, and of the cache.
	cache   *deleteCache

	// room is the bytes that may be fetched before they are needed. One file takes at most roomPerFile of it.
	room        *semaphore.Weighted
	roomPerFile int64
	// ahead is nil unless the Reader came from Ahead.
	ahead       *queue
	aheadSchema *iceberg.Schema
}

// NewReader returns a Reader. Each Read at work takes about a quarter of memory, and so do the delete files it keeps.
// Another quarter is for fetching ahead.
func NewReader(store store.Store, md table.Metadata, memory int64) *Reader {
	if memory <= 0 {
		memory = defaultMemory
	}
	share := memory / 4
	r := &Reader{store: store, md: md, mapping: md.NameMapping(), share: share, cache: &deleteCache{budget: share}}
	return r.WithRoom(share, share/2)
}

// WithRoom returns a Reader that fetches ahead at most so many bytes, in all and of one file.
func (r *Reader) WithRoom(total, perFile int64) *Reader {
	other := *r
	other.room = semaphore.NewWeighted(total)
	other.roomPerFile = perFile
	return &other
}

// Project returns the top-level fields of schema that have these IDs, in the schema's order.
func Project(schema *iceberg.Schema, fieldIDs []int) *iceberg.Schema {
	return iceberg.NewSchema(schema.ID, slices.DeleteFunc(slices.Clone(schema.Fields()), func(field iceberg.NestedField) bool {
		return !slices.Contains(fieldIDs, field.ID)
	})...)
}

// Read yields the rows of f that are not deleted, in the file's order, and stops at the first error.
// The batches are in the table form of schema, which may be any projection, and none is empty.
// It may also have the fields of WithLineage. A batch is valid until the next one, unless retained.
//
// A file that cannot be read as schema gives snapshot.ErrRefused, and a missing or damaged one damage.ErrFile as well.
func (r *Reader) Read(ctx context.Context, f File, schema *iceberg.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return r.ReadSome(ctx, f, schema, nil, false)
}

// ReadSome is Read for the rows at some positions, or for the others. Nil positions mean every row.
func (r *Reader) ReadSome(ctx context.Context, f File, schema *iceberg.Schema, positions *roaring64.Bitmap, others bool) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		opened, done := r.take(ctx, f.Data, schema)
		defer done()
		deleted, err := r.Deleted(ctx, f)
		if err != nil {
			yield(nil, err)
			return
		}
		sieve := newSieve(deleted, positions, others)
		lineage := lineageOf(f, schema)
		for batch, err := range r.batches(ctx, f.Data, opened) {
			if err != nil {
				yield(nil, err)
				return
			}
			whole := lineage.fill(batch, int64(sieve.position))
			live := sieve.next(whole)
			whole.Release()
			more := live.NumRows() == 0 || yield(live, nil)
			live.Release()
			if !more {
				return
			}
		}
	}
}

func (r *Reader) requestFor(schema *iceberg.Schema) request {
	return request{fields: schema.Fields(), mapping: r.mapping}
}

// take returns a data file that was opened ahead, or else opens it. done closes it.
func (r *Reader) take(ctx context.Context, file iceberg.DataFile, schema *iceberg.Schema) (o *opening, done func()) {
	queued := r.ahead != nil && r.aheadSchema == schema
	if queued {
		o = r.ahead.take(file.FilePath())
	}
	if o == nil {
		o = r.openNow(ctx, file, r.requestFor(schema))
	}
	if !queued {
		return o, func() { r.close(o) }
	}
	r.ahead.openMore()
	unlink := context.AfterFunc(ctx, o.cancel)
	return o, func() {
		unlink()
		r.close(o)
		r.ahead.openMore()
	}
}

// stored yields every row of a data or delete file. Its errors name the file.
func (r *Reader) stored(ctx context.Context, file iceberg.DataFile, want request) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		opened := r.openNow(ctx, file, want)
		defer r.close(opened)
		r.batches(ctx, file, opened)(yield)
	}
}

// batches is stored for a file that is being opened.
func (r *Reader) batches(ctx context.Context, file iceberg.DataFile, opened *opening) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		err := opened.yieldAll(ctx, func(batch arrow.RecordBatch) bool { return yield(batch, nil) })
		if errors.Is(err, context.Canceled) { // A file that was opened ahead does not know why ctx ended.
			err = cmp.Or(ctx.Err(), err)
		}
		if err != nil {
			yield(nil, r.inFile(file, err))
		}
	}
}

func (o *opening) yieldAll(ctx context.Context, yield func(arrow.RecordBatch) bool) error {
	<-o.ready
	if o.err != nil {
		return o.err
	}
	for batch, err := range o.parquet.Read(ctx, o.options) {
		if err != nil {
			return err
		}
		projected, err := o.projection.apply(batch)
		if err != nil {
			return err
		}
		more := yield(projected)
		projected.Release()
		if !more {
			break
		}
	}
	return nil
}

// inFile names the file in an error. What the Parquet reader rejects is damage here, since the file is no input.
func (r *Reader) inFile(file iceberg.DataFile, err error) error {
	what := "delete file"
	if file.ContentType() == iceberg.EntryContentData {
		what = "data file"
	}
	named := fmt.Errorf("%s %q: %w", what, file.FilePath(), err)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return damage.Errorf("%w", named).WithHint("%s", r.wayOut(file))
	case errors.Is(err, snapshot.ErrRejected) && !errors.As(err, new(spill.BudgetError)):
		return damage.Errorf("%s", named.Error()).WithHint("%s", r.wayOut(file))
	}
	if known, ok := errors.AsType[*snapshot.Error](err); ok {
		return &snapshot.Error{Kind: known.Kind, Err: named, Hint: known.Hint}
	}
	return named
}

func (r *Reader) wayOut(file iceberg.DataFile) string {
	var days damage.Days
	if layout, err := schema.ForReading(r.md); err == nil {
		days = damage.FileDays(layout, file, r.md.PartitionSpecByID(int(file.SpecID())))
	}
	return days.WayOut() + " If `onceberg verify TABLE` passes, only an earlier or a staged snapshot needs the file."
}
