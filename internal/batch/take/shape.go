package take

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// shape is how an array lays out its buffers, which is all that copying needs to know of its type.
type shape uint8

const (
	bitShape shape = iota
	fixedShape
	bytesShape
	listShape
	structShape
	nullShape
)

// shapeOf also returns the width in bytes of a fixed shape.
func shapeOf(t arrow.DataType) (shape, int) {
	switch t.ID() {
	case arrow.BOOL:
		return bitShape, 0
	case arrow.STRING, arrow.BINARY:
		return bytesShape, 0
	case arrow.LIST, arrow.MAP:
		return listShape, 0
	case arrow.STRUCT:
		return structShape, 0
	case arrow.NULL:
		return nullShape, 0
	}
	if fixed, ok := t.(arrow.FixedWidthDataType); ok && t.ID() != arrow.DICTIONARY {
		return fixedShape, fixed.BitWidth() / 8
	}
	panic(fmt.Sprintf("type %s is not in table form", t))
}

func buffer(data arrow.ArrayData, i int) []byte {
	if b := data.Buffers()[i]; b != nil {
		return b.Bytes()
	}
	return nil
}

// validity returns nil if data is known to have no nulls.
func validity(data arrow.ArrayData) []byte {
	if bits := buffer(data, 0); data.NullN() != 0 && len(bits) > 0 {
		return bits
	}
	return nil
}

func offsets(data arrow.ArrayData) []int32 { return arrow.GetData[int32](buffer(data, 1)) }
