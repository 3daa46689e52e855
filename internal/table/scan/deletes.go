package scan

import (
	"context"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/snapshot"
)

// The reserved field IDs of a position delete file.
const (
	pathFieldID     = 2147483546
	positionFieldID = 2147483545
)

// Deleted returns the positions of the rows that f's deletes remove.
func (r *Reader) Deleted(ctx context.Context, f File) (*roaring64.Bitmap, error) {
	deleted := roaring64.New()
	var byEquality []iceberg.DataFile
	for _, d := range f.Deletes {
		if d.File.ContentType() == iceberg.EntryContentEqDeletes {
			byEquality = append(byEquality, d.File)
			continue
		}
		positions, err := r.positionsIn(ctx, d.File, f.Data)
		if err != nil {
			return nil, err
		}
		if positions != nil {
			deleted.Or(positions)
		}
	}
	for _, files := range groupByColumns(byEquality) {
		if err := r.markEqual(ctx, f.Data, files, deleted); err != nil {
			return nil, err
		}
	}
	stored := roaring64.New()
	stored.AddRange(0, uint64(f.Data.Count()))
	deleted.And(stored) // A writer may name a position that the file lacks.
	return deleted, nil
}

// positionsIn returns those that a vector or a file of position deletes has for a data file, or nil. They may be shared.
func (r *Reader) positionsIn(ctx context.Context, deletes, data iceberg.DataFile) (*roaring64.Bitmap, error) {
	if IsVector(deletes) {
		return r.ReadVector(ctx, deletes)
	}
	content, err := r.cache.get(deletes.FilePath(), func() (deleteContent, error) { return r.readPositions(ctx, deletes) })
	return content.positions[data.FilePath()], err
}

func (r *Reader) readPositions(ctx context.Context, file iceberg.DataFile) (deleteContent, error) {
	want := request{
		fields: []iceberg.NestedField{
			{ID: pathFieldID, Name: "file_path", Type: iceberg.PrimitiveTypes.String, Required: true},
			{ID: positionFieldID, Name: "pos", Type: iceberg.PrimitiveTypes.Int64, Required: true},
		},
		mapping: iceberg.NameMapping{
			{FieldID: new(pathFieldID), Names: []string{"file_path"}},
			{FieldID: new(positionFieldID), Names: []string{"pos"}},
		},
	}
	byPath := map[string]*roaring64.Bitmap{}
	var path string
	var positions *roaring64.Bitmap
	for batch, err := range r.stored(ctx, file, want) {
		if err != nil {
			return deleteContent{}, err
		}
		paths := batch.Column(0).(*array.String)
		for i, position := range batch.Column(1).(*array.Int64).Int64Values() {
			if position < 0 {
				return deleteContent{}, r.inFile(file, snapshot.Errorf(snapshot.ErrRejected, "it has the position %d", position))
			}
			if positions == nil || paths.Value(i) != path {
				path = strings.Clone(paths.Value(i))
				positions = byPath[path]
				if positions == nil {
					positions = roaring64.New()
					byPath[path] = positions
				}
			}
			positions.Add(uint64(position))
		}
	}
	return deleteContent{positions: byPath}, nil
}
