package testrows

import (
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/internal/batch/column"
)

// Batch draws a batch in table form of up to maxRows rows. See Random.
func Batch(schema *iceberg.Schema, maxRows int) *rapid.Generator[arrow.RecordBatch] {
	return rapid.Custom(func(t *rapid.T) arrow.RecordBatch {
		rows := rapid.IntRange(0, maxRows).Draw(t, "rows")
		if rapid.Bool().Draw(t, "many") {
			rows = maxRows - rows
		}
		return Random(schema, rows, rapid.Uint64().Draw(t, "seed"))
	})
}

// Random returns a batch in table form that depends only on its arguments. It need not be released.
//
// Columns have no nulls, some or nothing else, and few distinct values or many, with each type's edge values among
// them. Arrays at every depth may be slices, and have leftovers under their nulls. A map's keys are distinct.
func Random(schema *iceberg.Schema, rows int, seed uint64) arrow.RecordBatch {
	m := maker{rand.New(rand.NewPCG(seed, 0))}
	columns := make([]arrow.Array, schema.NumFields())
	for i, field := range schema.Fields() {
		columns[i] = array.MakeFromData(m.array(field.Type, field.Required, rows))
	}
	return array.NewRecordBatch(column.ArrowSchema(schema), columns, int64(rows))
}

type maker struct{ *rand.Rand }

func (m maker) array(t iceberg.Type, required bool, length int) arrow.ArrayData {
	offset := m.IntN(2) * m.IntN(12)
	total := offset + length + m.IntN(2)
	buffers := []*memory.Buffer{nil}
	var children []arrow.ArrayData
	switch t := t.(type) {
	case iceberg.UnknownType:
		return array.NewData(arrow.Null, length, buffers, nil, length, offset)
	case *iceberg.StructType:
		for _, field := range t.FieldList {
			children = append(children, m.array(field.Type, field.Required, total))
		}
	case *iceberg.ListType:
		ends := []int32{m.Int32N(3)}
		for i := range total {
			ends = append(ends, ends[i]+m.Int32N(4))
		}
		buffers = append(buffers, offsetBuffer(ends))
		children = append(children, m.array(t.Element, t.ElementRequired, int(ends[total])))
	case *iceberg.MapType:
		ends, entries := m.entries(t, total)
		buffers = append(buffers, offsetBuffer(ends))
		children = append(children, entries)
	default:
		buffers = append(buffers, primitiveBuffers(t, m.values(t, total))...)
	}
	nulls := 0
	if share := []float64{0, 0, 0.05, 0.3, 0.3, 0.8, 1}[m.IntN(7)]; share > 0 && !required {
		valid := make([]byte, bitutil.BytesForBits(int64(total)))
		for i := range total {
			bitutil.SetBitTo(valid, i, m.Float64() >= share)
		}
		buffers[0] = memory.NewBufferBytes(valid)
		nulls = length - bitutil.CountSetBits(valid, offset, length)
	}
	return array.NewData(column.ArrowType(t), length, buffers, children, nulls, offset)
}

func (m maker) entries(t *iceberg.MapType, maps int) ([]int32, arrow.ArrayData) {
	var keys [][]byte
	ends := []int32{0}
	for range maps {
		seen := map[string]bool{}
		for range m.IntN(4) {
			if key := m.value(t.KeyType); !seen[string(key)] && !isAmbiguousFloat(t.KeyType, key) {
				seen[string(key)], keys = true, append(keys, key)
			}
		}
		ends = append(ends, int32(len(keys)))
	}
	keyBuffers := append([]*memory.Buffer{nil}, primitiveBuffers(t.KeyType, keys)...)
	children := []arrow.ArrayData{
		array.NewData(column.ArrowType(t.KeyType), len(keys), keyBuffers, nil, 0, 0),
		m.array(t.ValueType, t.ValueRequired, len(keys)),
	}
	return ends, array.NewData(column.ArrowType(t).(*arrow.MapType).Elem(), len(keys), []*memory.Buffer{nil}, children, 0, 0)
}

// values draws from a pool of one value, of a few, or of as many as are wanted.
func (m maker) values(t iceberg.Type, count int) [][]byte {
	values := make([][]byte, count)
	pool := []int{1, 3, 20, count, count}[m.IntN(5)]
	for i := range values {
		if i < pool {
			values[i] = m.value(t)
		} else {
			values[i] = values[m.IntN(pool)]
		}
	}
	return values
}

func offsetBuffer(ends []int32) *memory.Buffer { return memory.NewBufferBytes(arrow.GetBytes(ends)) }

func primitiveBuffers(t iceberg.Type, values [][]byte) []*memory.Buffer {
	data, ends := make([]byte, 0, 16), []int32{0}
	for _, value := range values {
		data = append(data, value...)
		ends = append(ends, int32(len(data)))
	}
	switch t.(type) {
	case iceberg.StringType, iceberg.BinaryType:
		return []*memory.Buffer{offsetBuffer(ends), memory.NewBufferBytes(data[:len(data):len(data)])}
	case iceberg.BooleanType:
		bits := make([]byte, bitutil.BytesForBits(int64(len(data))))
		for i, v := range data {
			bitutil.SetBitTo(bits, i, v == 1)
		}
		data = bits
	}
	return []*memory.Buffer{memory.NewBufferBytes(data[:len(data):len(data)])}
}
