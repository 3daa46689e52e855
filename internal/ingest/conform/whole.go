package conform

import (
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/internal/batch/recycle"
	"github.com/onceberg/onceberg/internal/batch/take"
)

// castWhole casts a column at once, for the forms that pandas, Polars and Spark export every day.
// It returns nil for other forms, or if any value may be bad. They are then cast one by one.
func castWhole(values arrow.Array, to arrow.DataType, required bool) arrow.Array {
	if same := asIs(values, to, required); same != nil || values.Len() == 0 {
		return same
	}
	plain := recode(values, to)
	if plain == nil {
		return nil
	}
	defer plain.Release()
	return asIs(plain, to, required)
}

func recode(values arrow.Array, to arrow.DataType) arrow.Array {
	switch a := values.(type) {
	case *array.LargeString:
		return narrow(a, a.ValueOffsets(), arrow.BinaryTypes.String)
	case *array.LargeBinary:
		return narrow(a, a.ValueOffsets(), arrow.BinaryTypes.Binary)
	case *array.StringView:
		return packText(a)
	case *array.Dictionary:
		return lookUp(a, to)
	case *array.Timestamp:
		if to, ok := to.(*arrow.TimestampType); ok {
			return castExactly(a, &arrow.TimestampType{Unit: to.Unit, TimeZone: a.DataType().(*arrow.TimestampType).TimeZone})
		}
	}
	if arrow.IsInteger(values.DataType().ID()) && arrow.IsInteger(to.ID()) {
		return castExactly(values, to)
	}
	return nil
}

// narrow gives large text or binary offsets of 32 bits, and shares its bytes. arrow-go's cast allocates for the rows
// before a slice.
func narrow(values arrow.Array, wide []int64, to arrow.DataType) arrow.Array {
	first := wide[0]
	size := wide[len(wide)-1] - first
	if size > math.MaxInt32 {
		return nil
	}
	offsetBuffer := recycle.Buffer(arrow.Int32SizeBytes * len(wide))
	defer offsetBuffer.Release()
	offsets := arrow.GetData[int32](offsetBuffer.Bytes())[:len(wide)]
	for i, offset := range wide {
		offsets[i] = int32(offset - first)
	}
	if size == 0 { // There may be no buffer of bytes at all.
		return withNullsOf(values, to, offsetBuffer, memory.NewBufferBytes(nil))
	}
	content := memory.SliceBuffer(values.Data().Buffers()[2], int(first), int(size))
	defer content.Release()
	return withNullsOf(values, to, offsetBuffer, content)
}

// packText is our own, since arrow-go's cast allocates for each value of a view.
func packText(values *array.StringView) arrow.Array {
	offsetBuffer := recycle.Buffer(arrow.Int32SizeBytes * (values.Len() + 1))
	defer offsetBuffer.Release()
	offsets := arrow.GetData[int32](offsetBuffer.Bytes())
	size := 0
	dense := values.NullN() == 0
	offsets[0] = 0
	for i := range values.Len() {
		if dense || values.IsValid(i) {
			size += values.ValueLen(i)
		}
		offsets[i+1] = int32(size)
	}
	if size > math.MaxInt32 {
		return nil
	}
	buffer := recycle.Buffer(size)
	defer buffer.Release()
	content := buffer.Bytes()
	for i := range values.Len() {
		if offsets[i] < offsets[i+1] {
			copy(content[offsets[i]:], values.Value(i))
		}
	}
	return withNullsOf(values, arrow.BinaryTypes.String, offsetBuffer, buffer)
}

// castExactly returns nil if any value would change.
func castExactly(values arrow.Array, to arrow.DataType) arrow.Array {
	cast, _ := compute.CastToType(compute.WithAllocator(context.Background(), recycle.Allocator), values, to)
	return cast
}

// lookUp decodes a dictionary by casting each entry once. One that is larger than the batch is not worth it.
func lookUp(values *array.Dictionary, to arrow.DataType) arrow.Array {
	size := values.Dictionary().Len()
	if size == 0 || size > values.Len() {
		return nil
	}
	entries := castWhole(values.Dictionary(), to, true)
	if entries == nil {
		return nil
	}
	defer entries.Release()
	// The kernel overruns a buffer that has more capacity than it asked for, so it gets no recycle.Allocator.
	found, _ := compute.TakeArray(context.Background(), entries, values.Indices())
	return found
}

// Repeat returns an array that has the one value of another in every row.
func Repeat(one arrow.Array, rows int) arrow.Array {
	batch := batchOf(arrow.Field{Type: one.DataType(), Nullable: true}, one)
	defer batch.Release()
	return onlyColumn(take.Rows(batch, make([]int32, rows)))
}

func batchOf(field arrow.Field, values arrow.Array) arrow.RecordBatch {
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{values}, int64(values.Len()))
}

// onlyColumn releases a batch but for its column.
func onlyColumn(batch arrow.RecordBatch) arrow.Array {
	defer batch.Release()
	batch.Column(0).Retain()
	return batch.Column(0)
}

// withNullsOf returns an array over buffers that is null where values is.
func withNullsOf(values arrow.Array, t arrow.DataType, buffers ...*memory.Buffer) arrow.Array {
	var validity *memory.Buffer
	if values.NullN() > 0 {
		validity = memory.NewBufferBytes(make([]byte, (values.Len()+7)/8))
		bitutil.CopyBitmap(values.NullBitmapBytes(), values.Data().Offset(), values.Len(), validity.Bytes(), 0)
	}
	data := array.NewData(t, values.Len(), append([]*memory.Buffer{validity}, buffers...), nil, values.NullN(), 0)
	defer data.Release()
	return array.MakeFromData(data)
}
