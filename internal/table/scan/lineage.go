package scan

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/recycle"
)

// WithLineage returns a schema with the hidden columns of format v3 at its end: a row's ID, and then the sequence
// number of its last update.
func WithLineage(schema *iceberg.Schema) *iceberg.Schema {
	fields := schema.Fields()
	for _, hidden := range []iceberg.NestedField{iceberg.RowID(), iceberg.LastUpdatedSequenceNumber()} {
		// Readers find them by their field IDs, so they can give way to a column of the same name.
		for slices.ContainsFunc(fields, func(f iceberg.NestedField) bool { return f.Name == hidden.Name }) {
			hidden.Name += "_"
		}
		fields = append(fields, hidden)
	}
	return iceberg.NewSchema(schema.ID, fields...)
}

// Inherited returns what stands for a null in a file's hidden columns: the ID of its first row, and its sequence
// number. A file has neither before a snapshot of format v3 lists it.
func (f File) Inherited() (firstRowID, sequence int64, has bool) {
	if first := f.Data.FirstRowID(); first != nil {
		return *first, *cmp.Or(f.Formerly, &f.Sequence), true
	}
	return 0, 0, false
}

// lineage fills in a file's hidden columns. It has an entry for each that is read.
type lineage []inheritance

// inheritance gives the row at a position the value first + step*position.
type inheritance struct {
	column      int
	first, step int64
}

func lineageOf(f File, schema *iceberg.Schema) (l lineage) {
	firstRowID, sequence, has := f.Inherited()
	for i := 0; has && i < schema.NumFields(); i++ {
		switch schema.Field(i).ID {
		case iceberg.RowIDFieldID:
			l = append(l, inheritance{i, firstRowID, 1})
		case iceberg.LastUpdatedSequenceNumberFieldID:
			l = append(l, inheritance{i, sequence, 0})
		}
	}
	return l
}

// fill returns a batch that starts at a position with no null in its hidden columns, for the caller to release.
func (l lineage) fill(batch arrow.RecordBatch, position int64) arrow.RecordBatch {
	if len(l) == 0 {
		batch.Retain()
		return batch
	}
	columns := slices.Clone(batch.Columns())
	for _, each := range l {
		columns[each.column] = each.fill(columns[each.column].(*array.Int64), position)
		defer columns[each.column].Release()
	}
	return array.NewRecordBatch(batch.Schema(), columns, batch.NumRows())
}

func (h inheritance) fill(stored *array.Int64, position int64) arrow.Array {
	buffer := recycle.Buffer(stored.Len() * arrow.Int64SizeBytes)
	defer buffer.Release()
	values := arrow.GetData[int64](buffer.Bytes())[:stored.Len()]
	for i := range values {
		if stored.IsNull(i) {
			values[i] = h.first + h.step*(position+int64(i))
		} else {
			values[i] = stored.Value(i)
		}
	}
	data := array.NewData(stored.DataType(), len(values), []*memory.Buffer{nil, buffer}, nil, 0, 0)
	defer data.Release()
	return array.MakeFromData(data)
}
