package column

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
)

func TestABoundIsDecodedOnlyIfItFitsItsType(t *testing.T) {
	decimal := iceberg.DecimalTypeOf(38, 2)
	for _, c := range []struct {
		kind iceberg.Type
		raw  []byte
		want any
	}{
		{iceberg.Int64Type{}, []byte{0xfe, 0xff, 0xff, 0xff}, int64(-2)},
		{iceberg.Int64Type{}, []byte{1, 2, 3}, nil},
		{iceberg.Float64Type{}, []byte{0, 0, 0xc0, 0x3f}, 1.5},
		{iceberg.TimestampTzType{}, []byte{1, 0, 0, 0}, nil},
		{iceberg.TimestampType{}, []byte{0xff, 0xff, 0xff, 0xff}, int64(-86_400e6)},
		{iceberg.TimestampNsType{}, []byte{1, 0, 0, 0}, int64(86_400e9)},
		{iceberg.TimestampNsType{}, []byte{0, 0, 2, 0}, nil},
		{iceberg.FixedTypeOf(4), []byte("ab"), "ab"},
		{iceberg.StringType{}, []byte{}, ""},
		{iceberg.StringType{}, nil, nil},
		{decimal, []byte{0xff, 0}, decimal128.FromI64(-256)},
		{decimal, []byte{}, nil},
		{decimal, leastOf128Bits, nil},
		{decimal, []byte("seventeen bytes!!"), nil},
	} {
		if got := DecodeValue(c.raw, c.kind); got != c.want {
			t.Errorf("%x as %s is %v, want %v", c.raw, c.kind, got, c.want)
		}
	}
}
