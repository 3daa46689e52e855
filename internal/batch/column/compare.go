package column

import (
	"bytes"
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Compare orders two cells of one primitive type, in table form. Null comes first.
func Compare(a arrow.Array, i int, b arrow.Array, j int) int {
	if IsNull(a, i) || IsNull(b, j) {
		return cmp.Compare(rank(!IsNull(a, i)), rank(!IsNull(b, j)))
	}
	switch a := a.(type) {
	case *array.Boolean:
		return cmp.Compare(rank(a.Value(i)), rank(b.(*array.Boolean).Value(j)))
	case *array.String:
		return cmp.Compare(a.Value(i), b.(*array.String).Value(j))
	case interface{ Value(int) []byte }:
		return bytes.Compare(a.Value(i), b.(interface{ Value(int) []byte }).Value(j))
	case *array.Decimal128:
		return a.Value(i).Cmp(b.(*array.Decimal128).Value(j))
	case *array.Float32:
		return cmp.Compare(a.Value(i), b.(*array.Float32).Value(j))
	case *array.Float64:
		return cmp.Compare(a.Value(i), b.(*array.Float64).Value(j))
	case *array.Int32, *array.Date32:
		return cmp.Compare(arrow.GetValues[int32](a.Data(), 1)[i], arrow.GetValues[int32](b.Data(), 1)[j])
	default:
		return cmp.Compare(arrow.GetValues[int64](a.Data(), 1)[i], arrow.GetValues[int64](b.Data(), 1)[j])
	}
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}
