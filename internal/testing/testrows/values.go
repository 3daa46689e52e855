package testrows

import (
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Float is a float that compares by its bits, so that NaN equals NaN and -0 differs from 0.
type Float uint64

// Value returns the float.
func (f Float) Value() float64 { return math.Float64frombits(uint64(f)) }

func (f Float) String() string { return strconv.FormatFloat(f.Value(), 'g', -1, 64) }

func floatOf(v float64) Float {
	if math.IsNaN(v) {
		v = math.NaN()
	}
	return Float(math.Float64bits(v))
}

// Decimal is the digits of an unscaled decimal.
type Decimal string

// Values returns the rows of batches, in a form for cmp.Diff that shares no memory with them. See Value.
func Values(batches ...arrow.RecordBatch) [][]any {
	var rows [][]any
	for _, batch := range batches {
		for i := range int(batch.NumRows()) {
			row := make([]any, batch.NumCols())
			for j, column := range batch.Columns() {
				row[j] = Value(column, i)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// Value returns nil, a bool, an int64 for any integer, date or time, a Float, a Decimal, a string for text or bytes,
// or a []any for a struct or a list. A map is a list of structs of a key and a value.
func Value(column arrow.Array, i int) any {
	if column.IsNull(i) || column.DataType().ID() == arrow.NULL {
		return nil
	}
	switch column := column.(type) {
	case array.ExtensionArray:
		return Value(column.Storage(), i)
	case *array.Boolean:
		return column.Value(i)
	case *array.Int32, *array.Date32:
		return int64(arrow.GetValues[int32](column.Data(), 1)[i])
	case *array.Int64, *array.Time64, *array.Timestamp:
		return arrow.GetValues[int64](column.Data(), 1)[i]
	case *array.Float32:
		return floatOf(float64(column.Value(i)))
	case *array.Float64:
		return floatOf(column.Value(i))
	case *array.Decimal128:
		return Decimal(column.Value(i).BigInt().String())
	case *array.String:
		return string([]byte(column.Value(i)))
	case interface{ Value(int) []byte }:
		return string(column.Value(i))
	case *array.Struct:
		fields := make([]any, column.NumField())
		for j := range fields {
			fields[j] = Value(column.Field(j), i)
		}
		return fields
	case array.ListLike:
		start, end := column.ValueOffsets(i)
		elements := make([]any, end-start)
		for j := range elements {
			elements[j] = Value(column.ListValues(), int(start)+j)
		}
		return elements
	}
	panic(fmt.Sprintf("type %s is not in table form", column.DataType()))
}
