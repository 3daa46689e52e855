package scan

import (
	"context"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/format/parquetread"
	"github.com/onceberg/onceberg/internal/format/readahead"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/snapshot"
)

// opening is a file from its first request to its close.
type opening struct {
	cancel context.CancelFunc
	// reserved is what it holds of the Reader's room.
	reserved int64

	ready chan struct{} // Closed once the fields below are set.
	err   error

	object     store.File
	source     *readahead.Reader
	parquet    *parquetread.File
	projection *projection
	options    parquetread.Options
}

// cost is the memory that a file takes between its opening and its close, beside that of decoding it.
type cost struct{ footer, ahead int64 }

func (c cost) total() int64 { return c.footer + c.ahead }

// costOf works out a file's cost from its manifest entry.
func (r *Reader) costOf(file iceberg.DataFile, want request) cost {
	const bytesPerChunk = 256 // Of a parsed footer.
	size := max(file.FileSizeBytes(), 0)
	chunks := max(len(file.ColumnSizes()), len(want.fields)) * max(len(file.SplitOffsets()), 1)
	// The store and the Parquet reader each hold the tail.
	c := cost{footer: 2*store.TailOf(size).Size() + int64(chunks)*bytesPerChunk}
	if size > store.SmallSize && store.IsDistant(file.FilePath()) {
		c.ahead = min(max(wantedBytes(file, want), store.SmallSize), max(r.roomPerFile-c.footer, 0))
	}
	return c
}

// wantedBytes returns the stored size of some columns, or of the whole file where the entry does not tell.
func wantedBytes(file iceberg.DataFile, want request) (total int64) {
	sizes := file.ColumnSizes()
	for _, field := range want.fields {
		size, known := sizes[field.ID]
		if !known {
			return file.FileSizeBytes()
		}
		total += size
	}
	return total
}

// tryOpen starts to open a file and to fetch its columns, or returns nil if there is no room for that.
func (r *Reader) tryOpen(ctx context.Context, file iceberg.DataFile, want request) *opening {
	c := r.costOf(file, want)
	if !r.room.TryAcquire(c.total()) {
		return nil
	}
	return r.startOpening(ctx, file, want, c)
}

// openNow starts to open a file that is needed at once. Without room, it is not read ahead.
func (r *Reader) openNow(ctx context.Context, file iceberg.DataFile, want request) *opening {
	if o := r.tryOpen(ctx, file, want); o != nil {
		return o
	}
	return r.startOpening(ctx, file, want, cost{})
}

func (r *Reader) startOpening(ctx context.Context, file iceberg.DataFile, want request, c cost) *opening {
	o := &opening{reserved: c.total(), ready: make(chan struct{})}
	ctx, o.cancel = context.WithCancel(ctx)
	go func() {
		defer close(o.ready)
		o.err = r.open(ctx, o, file, want, c.ahead)
		if o.err == nil && c.ahead > 0 {
			o.source.Expect(o.parquet.Ranges(o.options)...)
		}
	}()
	return o
}

func (r *Reader) open(ctx context.Context, o *opening, file iceberg.DataFile, want request, room int64) error {
	if !IsParquet(file) {
		return snapshot.Errorf(snapshot.ErrRefused, "it is in the %s format, and only Parquet can be read", file.FileFormat()).
			WithHint("Rewrite the table's files as Parquet with the engine that wrote them.")
	}
	object, err := store.OpenSized(ctx, r.store, file.FilePath(), file.FileSizeBytes())
	if err != nil {
		return err
	}
	o.object = object
	o.source = readahead.New(object, room)
	o.parquet, err = parquetread.Open(o.source, object.Size())
	if err != nil {
		return err
	}
	if o.parquet.NumRows() != file.Count() {
		return snapshot.Errorf(snapshot.ErrRejected, "it holds %d rows, and the table says %d", o.parquet.NumRows(), file.Count())
	}
	spec := r.md.PartitionSpecByID(int(file.SpecID()))
	o.projection, err = newProjection(o.parquet.Schema(), want, file, spec)
	if err == nil && o.projection.keepNanos(o.parquet) {
		o.projection, err = newProjection(o.parquet.Schema(), want, file, spec)
	}
	if err != nil {
		return err
	}
	// Where the table's timestamps are microseconds, finer digits are no part of its rows.
	o.options = parquetread.Options{Columns: o.projection.columns, Truncate: o.projection.columns, Memory: r.share}
	return nil
}

// close ends a file's requests, waits for them, and gives its room back.
func (r *Reader) close(o *opening) {
	o.cancel()
	<-o.ready
	if o.object != nil {
		o.source.Stop()
		_ = o.object.Close() // It was only read.
	}
	r.room.Release(o.reserved)
}
