package column

import (
	"bytes"
	"encoding/binary"
	"reflect"

	"github.com/apache/iceberg-go"
)

// PlainValue returns a partition value or a literal as nil, a bool, an int64, a float64, a decimal128.Num or a string
// of bytes. Its own Go type depends on whether its file was just built or was read from a manifest, and on how that
// manifest's writer declared the field.
func PlainValue(value any) any {
	switch value := value.(type) {
	case iceberg.DecimalLiteral:
		return value.Val
	case iceberg.Decimal:
		return value.Val
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanFloat():
		return v.Float()
	case v.Kind() == reflect.Bool:
		return v.Bool()
	case v.Kind() == reflect.String:
		return v.String()
	case (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Type().Elem() == reflect.TypeFor[byte]():
		raw := make([]byte, v.Len())
		reflect.Copy(reflect.ValueOf(raw), v)
		return string(raw)
	}
	return value
}

// PlainValueAs is PlainValue for a value of type t, which may have been a date when the value was stored.
func PlainValueAs(value any, t iceberg.Type) any {
	day, wasDate := value.(iceberg.Date)
	timestamp, isTimestamp := TimestampOf(t)
	if !wasDate || !isTimestamp {
		return PlainValue(value)
	}
	if midnight, ok := timestamp.Midnight(int64(day)); ok {
		return midnight
	}
	return nil
}

// DecodeValue reads a bound in Iceberg's single-value form as a plain value, or returns nil if it is not one of type t.
func DecodeValue(raw []byte, t iceberg.Type) any {
	switch t.(type) {
	case iceberg.Int64Type:
		if len(raw) == 4 { // The bound dates from before the column was widened.
			t = iceberg.Int32Type{}
		}
	case iceberg.Float64Type:
		if len(raw) == 4 {
			t = iceberg.Float32Type{}
		}
	case iceberg.TimestampType, iceberg.TimestampNsType:
		if len(raw) == 4 {
			return PlainValueAs(iceberg.Date(binary.LittleEndian.Uint32(raw)), t)
		}
	case iceberg.FixedType, iceberg.UUIDType: // Their bounds may be cut short.
		t = iceberg.BinaryType{}
	case iceberg.DecimalType: // iceberg-go reads no bytes as zero, and panics at too many.
		if len(raw) == 0 || len(raw) > 16 || bytes.Equal(raw, leastOf128Bits) {
			return nil
		}
	}
	literal, err := iceberg.LiteralFromBytes(t, raw)
	if err != nil {
		return nil
	}
	return PlainValue(literal)
}

var leastOf128Bits = append([]byte{0x80}, make([]byte, 15)...)
