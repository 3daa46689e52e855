package take

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/onceberg/onceberg/internal/batch/recycle"
)

// builder grows one array from packed rows, buffer by buffer.
type builder struct {
	dataType arrow.DataType
	shape    shape
	width    int
	length   int
	valid    []byte // nil until a source may have nulls
	values   []byte
	offsets  []int32
	children []builder
}

func newBuilders(fields []arrow.Field) []builder {
	builders := make([]builder, len(fields))
	for i, field := range fields {
		b := &builders[i]
		b.dataType = field.Type
		b.shape, b.width = shapeOf(field.Type)
		if b.shape == bytesShape || b.shape == listShape {
			b.offsets = []int32{0}
		}
		if nested, ok := field.Type.(arrow.NestedType); ok {
			b.children = newBuilders(nested.Fields())
		}
	}
	return builders
}

func (b *builder) reserve(count int) {
	switch b.shape {
	case fixedShape:
		b.values = recycle.Grow(b.values, count*b.width)
	case bytesShape, listShape:
		b.offsets = unsafecast.Slice[int32](recycle.Grow(unsafecast.Slice[byte](b.offsets), 4*count))
	}
}

// copyValidity appends count bits, or for nil bits as many ones. It leaves b.length to its caller.
func (b *builder) copyValidity(bits []byte, count int) {
	if bits != nil && b.valid == nil {
		b.valid = appendBits(nil, 0, nil, 0, b.length)
	}
	if bits != nil || b.valid != nil {
		b.valid = appendBits(b.valid, b.length, bits, 0, count)
	}
}

// unpack appends the count values at the start of packed, and returns the rest of it.
func (b *builder) unpack(packed []byte, count int) []byte {
	if count == 0 {
		return packed
	}
	if packed[0] == 1 {
		b.copyValidity(packed[1:], count)
		packed = packed[1+bitmapSize(count):]
	} else {
		b.copyValidity(nil, count)
		packed = packed[1:]
	}
	b.reserve(count)
	switch b.shape {
	case bitShape:
		b.values = appendBits(b.values, b.length, packed, 0, count)
		packed = packed[bitmapSize(count):]
	case fixedShape:
		b.values = append(b.values, packed[:count*b.width]...)
		packed = packed[count*b.width:]
	case bytesShape:
		size := b.unpackOffsets(packed, count)
		packed = packed[4*(count+1):]
		b.values = append(recycle.Grow(b.values, size), packed[:size]...)
		packed = packed[size:]
	case listShape:
		packed = b.children[0].unpack(packed[4*(count+1):], b.unpackOffsets(packed, count))
	case structShape:
		for i := range b.children {
			packed = b.children[i].unpack(packed, count)
		}
	}
	b.length += count
	return packed
}

// unpackOffsets appends count lengths, for which there is room, and returns their total.
func (b *builder) unpackOffsets(packed []byte, count int) int {
	first := b.offsets[len(b.offsets)-1]
	shift := first - int32(binary.NativeEndian.Uint32(packed))
	b.offsets = b.offsets[:len(b.offsets)+count]
	added := b.offsets[len(b.offsets)-count:]
	for i, end := range unsafecast.Slice[[4]byte](packed[4:])[:count] {
		added[i] = int32(binary.NativeEndian.Uint32(end[:])) + shift
	}
	return int(b.offsets[len(b.offsets)-1] - first)
}

// finish returns the array. wrap makes the buffers of its offsets and values.
func (b *builder) finish(wrap func([]byte) *memory.Buffer) arrow.ArrayData {
	buffers := make([]*memory.Buffer, 1, 3)
	nulls := 0
	if b.valid != nil {
		if nulls = b.length - bitutil.CountSetBits(b.valid, 0, b.length); nulls > 0 {
			buffers[0] = memory.NewBufferBytes(b.valid)
		}
	}
	if b.shape == nullShape {
		return array.NewData(b.dataType, b.length, buffers, nil, b.length, 0)
	}
	if b.offsets != nil {
		buffers = append(buffers, wrap(unsafecast.Slice[byte](b.offsets)))
	}
	if b.shape != listShape && b.shape != structShape {
		buffers = append(buffers, wrap(b.values))
	}
	var children []arrow.ArrayData
	for i := range b.children {
		children = append(children, b.children[i].finish(wrap))
	}
	data := array.NewData(b.dataType, b.length, buffers, children, nulls, 0)
	for _, buffer := range buffers[1:] {
		buffer.Release()
	}
	for _, child := range children {
		child.Release()
	}
	return data
}
