package rewrite

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
)

// ForMerge makes Remove follow the table's write.merge.mode, and not its write.delete.mode.
func (e *Edit) ForMerge() { e.modeKey = "write.merge.mode" }

// usesVectors reports whether Remove leaves rows in their files.
func (e *Edit) usesVectors() bool {
	return e.HasLineage() && strings.EqualFold(e.view.Properties[e.modeKey], table.WriteModeMergeOnRead)
}

// hide takes rows out by adding them to their files' deletion vectors. It returns the portions that it leaves to be
// rewritten or dropped: those that are all that their file has left, and those in files that this edit adds.
func (e *Edit) hide(ctx context.Context, rows rowset.Set) (left rowset.Set, err error) {
	vectors := make([]datafile.Vector, len(rows))
	err = e.EachFile(ctx, len(rows), func(ctx context.Context, i int) error {
		others, some := rows[i].Rest()
		if !some || e.isAdded[rows[i].Path()] {
			return nil
		}
		file := rows[i].File.Data
		deleted, err := e.Outside(ctx, others)
		if err == nil && int64(deleted.GetCardinality()) < file.Count() {
			vectors[i] = datafile.Vector{Data: file, Positions: deleted}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, portion := range rows {
		if vectors[i].Data == nil {
			left = append(left, portion)
		}
	}
	return left, e.setVectors(ctx, slices.DeleteFunc(vectors, func(v datafile.Vector) bool { return v.Data == nil }))
}

// revive brings rows back by taking them out of their files' deletion vectors. It returns the portions that have to be
// copied: their file has left the table, or has equality deletes that might take them again.
func (e *Edit) revive(ctx context.Context, rows rowset.Set) (left rowset.Set, err error) {
	partial := rows.Where(func(p rowset.Portion) bool { return p.Positions != nil })
	if !e.HasLineage() || len(partial) == 0 {
		return rows, nil
	}
	present, err := e.Present(ctx, partial)
	if err != nil {
		return nil, err
	}
	var vectors []datafile.Vector
	for _, portion := range rows {
		file := present[portion.Path()]
		if _, has := file.Vector(); !has || len(file.Deletes) > 1 {
			left = append(left, portion)
			continue
		}
		back, err := e.Positions(ctx, portion)
		if err != nil {
			return nil, err
		}
		deleted, err := e.Deleted(ctx, file)
		if err != nil {
			return nil, err
		}
		deleted.AndNot(back)
		vectors = append(vectors, datafile.Vector{Data: file.Data, Positions: deleted})
		e.revives = true
	}
	return left, e.setVectors(ctx, vectors)
}

// setVectors writes deletion vectors, and puts them in the place of their files' others.
func (e *Edit) setVectors(ctx context.Context, vectors []datafile.Vector) error {
	written, err := store.Map(ctx, vectors, e.writeVector)
	for i, file := range written {
		e.vectors[vectors[i].Data.FilePath()] = file
	}
	return err
}

// writeVector returns a file that an earlier try may have written, or nil for an empty vector. Spark passes over one
// of those when it deletes, and so would give its data file a second.
func (e *Edit) writeVector(ctx context.Context, vector datafile.Vector) (iceberg.DataFile, error) {
	if vector.Positions.IsEmpty() {
		return nil, nil
	}
	hash := sha256.New()
	fmt.Fprintln(hash, "vector of", vector.Data.FilePath())
	_, _ = vector.Positions.WriteTo(hash) // A hash does not fail.
	files, err := e.rewriter.once(copyKey(hash.Sum(nil)), func() ([]iceberg.DataFile, error) {
		file, err := datafile.WriteVector(ctx, e.rewriter.options(e), vector, *e.Tree.Spec(vector.Data))
		return []iceberg.DataFile{file}, err
	})
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// withVector returns one of the tree's files as the edit has it.
func (e *Edit) withVector(file scan.File) scan.File {
	if vector, changed := e.vectors[file.Data.FilePath()]; changed {
		return file.WithVector(vector)
	}
	return file
}
