// Package rewrite takes rows out of a table and puts them back, by dropping data files and writing new ones,
// or by changing their deletion vectors.
package rewrite

import (
	"context"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/semaphore"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/manifest"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/trace"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Edit is a snapshot's files, with the changes made so far. It lasts for one try of a commit.
type Edit struct {
	// Reader sees the changes.
	*rowset.Reader

	rewriter *Rewriter
	view     *view.View
	added    []addedFile
	isAdded  map[string]bool
	removed  map[string]iceberg.DataFile
	// vectors holds the new deletion vectors, or nil for none, by their data files' paths.
	vectors map[string]iceberg.DataFile
	// revives says that a row has been taken out of one.
	revives bool
	// modeKey is the table property that says how rows are removed.
	modeKey string
}

// addedFile is a file with days between which, both included, its rows lie.
type addedFile struct {
	iceberg.DataFile
	first, last snapshot.Date
	// borrowed is set for an old file, which stands in for its copy.
	borrowed *scan.File
}

// Edit starts to change one of a view's trees. Rows are read and written in the given layout.
func (r *Rewriter) Edit(of *view.View, tree *manifest.Tree, layout *schema.Layout) *Edit {
	e := &Edit{
		Reader: rowset.NewReader(of, tree, layout, r.memory), rewriter: r, view: of, modeKey: table.WriteDeleteModeKey,
		isAdded: map[string]bool{}, removed: map[string]iceberg.DataFile{}, vectors: map[string]iceberg.DataFile{},
	}
	e.Files = e.files
	return e
}

func (e *Edit) files(ctx context.Context, within *region.Region) ([]scan.File, error) {
	files, err := e.Tree.Files(ctx, within)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f scan.File) bool { return e.removed[f.Data.FilePath()] != nil })
	for i, file := range files {
		files[i] = e.withVector(file)
	}
	for _, file := range e.added {
		if within == nil || within.MayMeetDays(file.first, file.last) && within.File(file.DataFile, e.Tree.Spec(file.DataFile)) != region.None {
			listed := scan.File{Data: file.DataFile, Sequence: math.MaxInt64}
			if file.borrowed != nil {
				listed.Formerly = &file.borrowed.Sequence
			}
			files = append(files, listed)
		}
	}
	return files, nil
}

// Net returns the net change to the tree.
func (e *Edit) Net() manifest.Edit {
	net := manifest.Edit{Remove: slices.Collect(maps.Values(e.removed)), Revives: e.revives}
	for _, path := range slices.Sorted(maps.Keys(e.vectors)) {
		if vector := e.vectors[path]; vector != nil {
			net.Vectors = append(net.Vectors, vector)
		} else {
			net.Cleared = append(net.Cleared, path)
		}
	}
	for _, file := range e.added {
		net.Add = append(net.Add, file.DataFile)
	}
	return net
}

// Add adds data files.
func (e *Edit) Add(files ...iceberg.DataFile) {
	for _, file := range files {
		e.add(file, nil)
	}
}

func (e *Edit) add(file iceberg.DataFile, borrowed *scan.File) {
	first, last, known := region.FileDays(e.Layout, file, e.Tree.Spec(file))
	if !known {
		first, last = math.MinInt32, math.MaxInt32
	}
	e.added = append(e.added, addedFile{file, first, last, borrowed})
	e.isAdded[file.FilePath()] = true
}

// Drop removes whole data files.
func (e *Edit) Drop(files ...iceberg.DataFile) {
	for _, file := range files {
		if e.isAdded[file.FilePath()] {
			delete(e.isAdded, file.FilePath())
		} else {
			e.removed[file.FilePath()] = file
			delete(e.vectors, file.FilePath())
		}
	}
	if len(e.isAdded) < len(e.added) {
		e.added = slices.DeleteFunc(e.added, func(file addedFile) bool { return !e.isAdded[file.FilePath()] })
	}
}

// Remove takes rows out. Unless the table asks for deletion vectors, it drops their files, and writes the other rows
// of those files again.
func (e *Edit) Remove(ctx context.Context, rows rowset.Set) (err error) {
	if e.usesVectors() {
		if rows, err = e.hide(ctx, rows); err != nil {
			return err
		}
	}
	var rest rowset.Set
	files := make([]iceberg.DataFile, len(rows))
	for i, portion := range rows {
		files[i] = portion.File.Data
		if others, some := portion.Rest(); some {
			rest = append(rest, others)
		}
	}
	e.Drop(files...)
	return e.Restore(ctx, rest)
}

// Restore adds a copy of rows. It never adds the old file itself: Java's expiry deletes a path that was once removed.
func (e *Edit) Restore(ctx context.Context, rows rowset.Set) error {
	return e.Join(ctx, slices.Collect(slices.Chunk(rows, 1)))
}

// Join adds a copy of each set of rows, written together in as few files as they fit in.
func (e *Edit) Join(ctx context.Context, sets []rowset.Set) error {
	copies := make([][]iceberg.DataFile, len(sets))
	err := e.EachFile(ctx, len(sets), func(ctx context.Context, i int) (err error) {
		copies[i], err = e.rewriter.copy(ctx, e, sets[i])
		return err
	})
	e.Add(slices.Concat(copies...)...)
	return err
}

// Convert puts in the place of each file the rows that read gives for it, in the edit's Stored columns.
func (e *Edit) Convert(ctx context.Context, files []scan.File, read func(context.Context, scan.File) iter.Seq2[arrow.RecordBatch, error]) error {
	converted := make([][]iceberg.DataFile, len(files))
	err := e.EachFile(ctx, len(files), func(ctx context.Context, i int) (err error) {
		converted[i], err = e.rewriter.once(keyOf(e.Layout, rowset.Whole(files[i:i+1])), func() ([]iceberg.DataFile, error) {
			return e.rewriter.write(ctx, e, read(ctx, files[i]))
		})
		return err
	})
	for _, file := range files {
		e.Drop(file.Data)
	}
	e.Add(slices.Concat(converted...)...)
	return err
}

// Undo carries out an undo.
func (e *Edit) Undo(ctx context.Context, undo trace.Undo) error {
	if err := e.UndoBorrowing(ctx, undo); err != nil {
		return err
	}
	return e.CopyBorrowed(ctx)
}

// UndoBorrowing is Undo, except that a file which comes back whole stands in for its copy. CopyBorrowed must follow
// before Net. So many undos wait for their copies together, and a file that a later one takes out is never copied.
func (e *Edit) UndoBorrowing(ctx context.Context, undo trace.Undo) error {
	if err := e.Remove(ctx, undo.Out); err != nil {
		return err
	}
	back, err := e.revive(ctx, undo.Back)
	if err != nil {
		return err
	}
	var parts rowset.Set
	for _, portion := range back {
		if e.standsForCopy(portion) {
			e.add(portion.File.Data, &portion.File)
		} else {
			parts = append(parts, portion)
		}
	}
	return e.Restore(ctx, parts)
}

// standsForCopy reports whether a copy of some rows would be just like their file.
func (e *Edit) standsForCopy(rows rowset.Portion) bool {
	file := rows.File.Data
	return rows.IsEntireFile() && file.SpecID() == int32(e.Layout.Spec.ID()) && !e.Layout.WouldSort(file)
}

// copiesAsItIs reports whether a copy of some rows is a copy of their file's bytes. A new file inherits new row IDs, so
// in format v3 the copy has to store the old ones.
func (e *Edit) copiesAsItIs(rows rowset.Portion) bool {
	return !e.HasLineage() && e.standsForCopy(rows)
}

// streamMemory is the most that a copy holds if the store cannot make it: what it has read, and a part to upload.
const streamMemory = 10 << 20

// CopyBorrowed puts a copy in the place of each borrowed file.
func (e *Edit) CopyBorrowed(ctx context.Context) error {
	var borrowed []iceberg.DataFile
	var rows rowset.Set
	for _, file := range e.added {
		if file.borrowed != nil {
			borrowed = append(borrowed, file.DataFile)
			rows = append(rows, rowset.Portion{File: *file.borrowed})
		}
	}
	e.Drop(borrowed...)
	if e.HasLineage() {
		return e.Restore(ctx, rows)
	}
	room := semaphore.NewWeighted(max(e.rewriter.memory.Rework().Match, streamMemory))
	copies, err := store.Map(ctx, borrowed, func(ctx context.Context, file iceberg.DataFile) ([]iceberg.DataFile, error) {
		memory := min(2*file.FileSizeBytes(), streamMemory)
		if err := room.Acquire(ctx, memory); err != nil {
			return nil, err
		}
		defer room.Release(memory)
		return e.rewriter.copy(ctx, e, rowset.Fresh([]iceberg.DataFile{file}))
	})
	e.Add(slices.Concat(copies...)...)
	return err
}

// Tracer returns one that sees the changes. The arguments are its fields.
func (e *Edit) Tracer(book *ledger.Ledger, going func(ledger.Entry) bool) trace.Tracer {
	return trace.Tracer{View: e.view, Ledger: book, Going: going, Rows: e.Reader}
}
