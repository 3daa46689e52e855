package datafile

import (
	"bytes"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/format/parquetwrite"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// partitionField numbers the values of one field of a partition spec, from 1. Null is 0.
type partitionField struct {
	id     int
	result iceberg.Type
	path   []int // to the source column, through structs; nil if every value is null

	// One of these is set.
	onNumbers func([]int64)
	onBytes   func([]byte) []byte
	buckets   int // of a source that is not a number

	numbers numbering
	texts   map[string]int32
	values  []any // by number
	keys    []int64
	decimal [16]byte
}

func newPartitionField(schema *iceberg.Schema, field iceberg.PartitionField) (*partitionField, error) {
	f := &partitionField{id: field.FieldID, values: []any{nil}}
	if _, void := field.Transform.(iceberg.VoidTransform); void {
		return f, nil
	}
	var source iceberg.Type
	usable := false
	switch f.path, source = findSource(schema.Fields(), field.SourceID()); source.(type) {
	case nil, iceberg.NestedType:
	case iceberg.UnknownType:
		f.path = nil
		return f, nil
	case iceberg.StringType, iceberg.BinaryType, iceberg.FixedType, iceberg.UUIDType, iceberg.DecimalType:
		if bucket, ok := field.Transform.(iceberg.BucketTransform); ok {
			f.buckets = bucket.NumBuckets
			usable = bucket.NumBuckets > 0
		} else {
			f.texts = map[string]int32{}
			f.onBytes, usable = bytesTransform(field.Transform, source)
		}
	default:
		f.onNumbers, usable = numberTransform(field.Transform, source)
	}
	if !usable {
		return nil, snapshot.Errorf(snapshot.ErrRefused, "cannot compute the partition field %q, which is %s of field %d",
			field.Name, field.Transform, field.SourceID()).WithHint("Drop the field from the table's partition spec.")
	}
	f.result = field.Transform.ResultType(source)
	return f, nil
}

func findSource(fields []iceberg.NestedField, id int) ([]int, iceberg.Type) {
	for i, field := range fields {
		if field.ID == id {
			return []int{i}, field.Type
		}
		if parent, ok := field.Type.(*iceberg.StructType); ok {
			if path, source := findSource(parent.FieldList, id); source != nil {
				return append([]int{i}, path...), source
			}
		}
	}
	return nil, nil
}

// number sets each of out to the number of its row's value.
func (f *partitionField) number(batch arrow.RecordBatch, out []int32) {
	clear(out)
	if f.path == nil {
		return
	}
	// A null in the column or in a struct around it is marked -1, so that what lies under it gets no number.
	column := batch.Column(f.path[0])
	schema.FillNulls(column, out, -1)
	for _, child := range f.path[1:] {
		column = column.(*array.Struct).Field(child)
		schema.FillNulls(column, out, -1)
	}
	if f.onBytes != nil {
		f.numberBytes(column, out)
		return
	}
	f.keys = slices.Grow(f.keys[:0], len(out))[:len(out)]
	if f.onNumbers != nil {
		widen(column, f.keys)
		f.onNumbers(f.keys)
	} else {
		f.hashBytes(column)
	}
	last := int64(0)
	number := int32(0)
	for i, key := range f.keys {
		if out[i] < 0 {
			out[i] = 0
			continue
		}
		if key != last || number == 0 {
			last = key
			number = f.numbers.of(key) + 1
			if int(number) == len(f.values) {
				f.values = append(f.values, numberValue(f.result, key))
			}
		}
		out[i] = number
	}
}

// widen copies column to out. A float becomes the bits of a double, with one NaN.
func widen(column arrow.Array, out []int64) {
	floatBits := func(v float64) int64 {
		if math.IsNaN(v) {
			return 0x7ff8 << 48
		}
		return int64(math.Float64bits(v))
	}
	switch column := column.(type) {
	case *array.Boolean:
		for i := range out {
			out[i] = 0
			if column.Value(i) {
				out[i] = 1
			}
		}
	case *array.Float32:
		for i, v := range column.Float32Values() {
			out[i] = floatBits(float64(v))
		}
	case *array.Float64:
		for i, v := range column.Float64Values() {
			out[i] = floatBits(v)
		}
	case *array.Int32, *array.Date32:
		for i, v := range arrow.GetValues[int32](column.Data(), 1) {
			out[i] = int64(v)
		}
	default:
		copy(out, arrow.GetValues[int64](column.Data(), 1))
	}
}

// bytesOf returns what gives a row's bytes, which are valid until its next call.
func (f *partitionField) bytesOf(column arrow.Array) func(row int) []byte {
	switch column := column.(type) {
	case *array.Decimal128:
		return func(row int) []byte { return appendDecimal(f.decimal[:0], column.Value(row)) }
	case *array.FixedSizeBinary:
		return column.Value
	}
	ends := arrow.GetOffsets[int32](column.Data(), 1)
	var data []byte
	if buffer := column.Data().Buffers()[2]; buffer != nil {
		data = buffer.Bytes()
	}
	return func(row int) []byte { return data[ends[row]:ends[row+1]] }
}

func (f *partitionField) hashBytes(column arrow.Array) {
	at := f.bytesOf(column)
	_, decimal := column.(*array.Decimal128)
	for i := range f.keys {
		value := at(i)
		if decimal {
			value = parquetwrite.TrimSign(value)
		}
		f.keys[i] = bucketOf(value, f.buckets)
	}
}

func (f *partitionField) numberBytes(column arrow.Array, out []int32) {
	at := f.bytesOf(column)
	var last []byte
	var number int32
	for i := range out {
		if out[i] < 0 {
			out[i] = 0
			continue
		}
		if value := f.onBytes(at(i)); number == 0 || !bytes.Equal(value, last) {
			number = f.texts[string(value)]
			if number == 0 {
				number = int32(len(f.values))
				f.texts[string(value)] = number
				f.values = append(f.values, bytesValue(f.result, value))
			}
			last = append(last[:0], value...)
		}
		out[i] = number
	}
}
