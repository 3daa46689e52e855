package scan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/match"
	"github.com/onceberg/onceberg/snapshot"
)

func equalityIDs(file iceberg.DataFile) []int {
	return slices.Compact(slices.Sorted(slices.Values(file.EqualityFieldIDs())))
}

// groupByColumns puts together the equality delete files that compare the same columns.
func groupByColumns(files []iceberg.DataFile) [][]iceberg.DataFile {
	groups := map[string][]iceberg.DataFile{}
	for _, file := range files {
		columns := fmt.Sprint(equalityIDs(file))
		groups[columns] = append(groups[columns], file)
	}
	return slices.Collect(maps.Values(groups))
}

// markEqual adds to deleted the rows of data that equal a row of deletes, which all compare the same columns.
// It is a join of its own, over just those columns, so that any number of deletes fits in memory.
func (r *Reader) markEqual(ctx context.Context, data iceberg.DataFile, deletes []iceberg.DataFile, deleted *roaring64.Bitmap) error {
	key, err := r.equalityKey(equalityIDs(deletes[0]))
	if err != nil {
		return r.inFile(deletes[0], err)
	}
	join := match.New(r.share)
	defer join.Close()
	for _, file := range deletes {
		if err := r.wantDeleted(ctx, file, key, join); err != nil {
			return err
		}
	}
	var position int64
	err = r.hashKeys(ctx, data, key, func(hashes []digest.Sum) error {
		first := position
		position += int64(len(hashes))
		return join.Offer(0, first, hashes)
	})
	if err != nil {
		return err
	}
	result, err := join.Finish(ctx, match.Every)
	if rows := result.Rows[0]; rows != nil {
		deleted.Or(rows)
	}
	return err
}

func (r *Reader) wantDeleted(ctx context.Context, file iceberg.DataFile, key *equalityKey, join *match.Join) error {
	if file.Count() > r.cache.budget/2/keySize {
		return r.hashKeys(ctx, file, key, join.Want)
	}
	content, err := r.cache.get(file.FilePath(), func() (content deleteContent, err error) {
		err = r.hashKeys(ctx, file, key, func(hashes []digest.Sum) error {
			content.keys = append(content.keys, hashes...)
			return nil
		})
		return content, err
	})
	if err != nil {
		return err
	}
	return join.Want(content.keys)
}

func (r *Reader) hashKeys(ctx context.Context, file iceberg.DataFile, key *equalityKey, use func([]digest.Sum) error) error {
	// A delete file that lacked a column would seem to delete the rows that are null there.
	want := request{fields: key.paths, mapping: r.mapping, complete: file.ContentType() == iceberg.EntryContentEqDeletes}
	var hashes []digest.Sum
	for batch, err := range r.stored(ctx, file, want) {
		if err != nil {
			return err
		}
		hashes = key.hash(batch, hashes)
		if err := use(hashes); err != nil {
			return err
		}
	}
	return nil
}

// equalityKey is the columns that an equality delete compares.
type equalityKey struct {
	paths  []iceberg.NestedField // For each column, the top-level field with nothing in it but that column.
	flat   *arrow.Schema
	hasher *digest.Hasher
}

// equalityKey finds each column in the newest schema that has it, since a delete outlives a dropped column.
func (r *Reader) equalityKey(ids []int) (*equalityKey, error) {
	if len(ids) == 0 {
		return nil, snapshot.Errorf(snapshot.ErrRefused, "it deletes by equality and names no column")
	}
	schemas := r.md.Schemas()
	slices.SortFunc(schemas, func(a, b *iceberg.Schema) int { return b.ID - a.ID })
	var fields []iceberg.NestedField
	for _, schema := range slices.Insert(schemas, 0, r.md.CurrentSchema()) {
		fields = append(fields, schema.Fields()...)
	}
	key := &equalityKey{}
	var leaves []iceberg.NestedField
	for _, id := range ids {
		path, leaf, ok := pathTo(fields, id)
		if !ok {
			return nil, snapshot.Errorf(snapshot.ErrRefused, "it compares the field %d, which is no primitive column of the table", id)
		}
		leaf.Name = fmt.Sprint(id) // Fields of two structs may share a name.
		key.paths = append(key.paths, path)
		leaves = append(leaves, leaf)
	}
	flat := iceberg.NewSchema(0, leaves...)
	key.flat = column.ArrowSchema(flat)
	key.hasher = digest.NewKey(flat, ids)
	return key, nil
}

// pathTo returns the first field that holds the primitive id, in structs alone, cut down to it and made optional.
func pathTo(fields []iceberg.NestedField, id int) (path, leaf iceberg.NestedField, ok bool) {
	for _, field := range fields {
		field.Required = false
		if _, nested := field.Type.(iceberg.NestedType); !nested && field.ID == id {
			return field, field, true
		}
		if members, isStruct := field.Type.(*iceberg.StructType); isStruct {
			if path, leaf, ok = pathTo(members.FieldList, id); ok {
				field.Type = &iceberg.StructType{FieldList: []iceberg.NestedField{path}}
				return field, leaf, true
			}
		}
	}
	return path, leaf, false
}

// hash hashes a batch of the key's paths. Null equals null, and a field of a struct that is null is null.
func (k *equalityKey) hash(batch arrow.RecordBatch, dst []digest.Sum) []digest.Sum {
	leaves := make([]arrow.Array, batch.NumCols())
	for i, path := range batch.Columns() {
		leaves[i] = leafOf(path)
		defer leaves[i].Release()
	}
	flat := array.NewRecordBatch(k.flat, leaves, batch.NumRows())
	defer flat.Release()
	return k.hasher.Rows(flat, dst)
}

func leafOf(path arrow.Array) arrow.Array {
	parent, ok := path.(*array.Struct)
	if !ok {
		path.Retain()
		return path
	}
	leaf := leafOf(parent.Field(0))
	if leaf.NullN() == leaf.Len() {
		return leaf
	}
	defer leaf.Release()
	data := leaf.Data()
	nulls := 0
	valid := make([]byte, bitutil.BytesForBits(int64(data.Offset()+data.Len())))
	for i := range data.Len() {
		if parent.IsValid(i) && leaf.IsValid(i) {
			bitutil.SetBit(valid, data.Offset()+i)
		} else {
			nulls++
		}
	}
	buffers := append([]*memory.Buffer{memory.NewBufferBytes(valid)}, data.Buffers()[1:]...)
	masked := array.NewData(data.DataType(), data.Len(), buffers, nil, nulls, data.Offset())
	defer masked.Release()
	return array.MakeFromData(masked)
}
