package rowset

import (
	"context"
	"iter"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/batch/match"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/manifest"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
)

// Reader reads the rows of one snapshot, in one layout.
type Reader struct {
	Tree   *manifest.Tree
	Layout *schema.Layout
	// Files returns the data files that may hold a row of a region, or all of them for nil. They are the tree's,
	// unless an edit of the tree has put its own list here.
	Files func(context.Context, *region.Region) ([]scan.File, error)

	store   store.Store
	scanner *scan.Reader
	shares  budget.Rework
	// checking is the room of the files that Faults is reading.
	checking *semaphore.Weighted
	// keys is nil unless the reader is Remembering.
	keys       *match.Memo
	hasLineage bool
}

// NewReader returns a reader of one of a view's trees.
func NewReader(of *view.View, tree *manifest.Tree, layout *schema.Layout, memory budget.Budget) *Reader {
	shares := memory.Rework()
	scanner := scan.NewReader(of.Store, of.Metadata, shares.Read).WithRoom(shares.Ahead, roomPerFile(shares))
	return &Reader{
		Tree: tree, Layout: layout, Files: tree.Files, hasLineage: of.Metadata.Version() >= 3,
		store: of.Store, scanner: scanner, shares: shares, checking: semaphore.NewWeighted(shares.Ahead),
	}
}

// roomPerFile lets every file that is being worked on be fetched ahead, and a lone reader's next file too.
func roomPerFile(shares budget.Rework) int64 { return shares.Ahead / int64(max(shares.Files, 2)) }

// Open returns a reader of one of a view's snapshots. A nil snapshot has no rows.
func Open(ctx context.Context, of *view.View, at *table.Snapshot, layout *schema.Layout, memory budget.Budget) (*Reader, error) {
	tree, err := of.Tree(ctx, at)
	if err != nil {
		return nil, err
	}
	return NewReader(of, tree, layout, memory), nil
}

// Ahead returns a reader that fetches files before they are read, as scan.Reader.Ahead does. Read does that by itself
// within one set, so this is for files that are read in separate calls.
func (r *Reader) Ahead(ctx context.Context, files []scan.File, columns *iceberg.Schema) (ahead *Reader, stop func()) {
	ahead = new(*r)
	ahead.scanner, stop = r.scanner.Ahead(ctx, files, columns)
	return ahead, stop
}

// Read yields the rows of a set in the table form of columns.
func (r *Reader) Read(ctx context.Context, set Set, columns *iceberg.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		scanner, stop := r.scanner.Ahead(ctx, set.Files(), columns)
		defer stop()
		for _, portion := range set {
			for batch, err := range scanner.ReadSome(ctx, portion.File, columns, portion.Positions, portion.Others) {
				if !yield(batch, err) || err != nil {
					return
				}
			}
		}
	}
}

// Present returns the files that may hold the same days as a set's, by their paths.
func (r *Reader) Present(ctx context.Context, near Set) (map[string]scan.File, error) {
	around, err := r.Around(near)
	if err != nil {
		return nil, err
	}
	files, err := r.Files(ctx, around)
	byPath := make(map[string]scan.File, len(files))
	for _, file := range files {
		byPath[file.Data.FilePath()] = file
	}
	return byPath, err
}

// Deleted returns the positions of the rows that a file's deletes remove.
func (r *Reader) Deleted(ctx context.Context, file scan.File) (*roaring64.Bitmap, error) {
	return r.scanner.Deleted(ctx, file)
}

// Between returns the positions that were deleted between two listings of one file, and those that came back.
func (r *Reader) Between(ctx context.Context, was, is scan.File) (gone, back *roaring64.Bitmap, err error) {
	then, err := r.Deleted(ctx, was)
	if err != nil {
		return nil, nil, err
	}
	now, err := r.Deleted(ctx, is)
	if err != nil {
		return nil, nil, err
	}
	return roaring64.AndNot(now, then), roaring64.AndNot(then, now), nil
}

// Positions lists those of a portion's rows. The caller may change the list.
func (r *Reader) Positions(ctx context.Context, portion Portion) (*roaring64.Bitmap, error) {
	outside, err := r.Outside(ctx, portion)
	if err != nil {
		return nil, err
	}
	outside.Flip(0, uint64(portion.File.Data.Count()))
	return outside, nil
}

// Outside lists the positions of the file's other rows, deleted ones included. The caller may change the list.
func (r *Reader) Outside(ctx context.Context, portion Portion) (*roaring64.Bitmap, error) {
	if portion.Positions != nil && !portion.Others {
		outside := portion.Positions.Clone()
		outside.Flip(0, uint64(portion.File.Data.Count()))
		return outside, nil
	}
	outside, err := r.Deleted(ctx, portion.File)
	if err == nil && portion.Positions != nil {
		outside.Or(portion.Positions)
	}
	return outside, err
}

// HasLineage reports whether the table's rows have IDs.
func (r *Reader) HasLineage() bool { return r.hasLineage }

// Stored returns the columns that a row keeps when it moves to another file: the layout's, and any hidden ones.
func (r *Reader) Stored() *iceberg.Schema {
	if r.hasLineage {
		return scan.WithLineage(r.Layout.Schema)
	}
	return r.Layout.Schema
}

// EachFile calls work with 0 to count-1, on as many files at once as the budget was divided for.
func (r *Reader) EachFile(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.shares.Files)
	for i := range count {
		group.Go(func() error {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			return work(ctx, i)
		})
	}
	return group.Wait()
}
