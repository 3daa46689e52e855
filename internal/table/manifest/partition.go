package manifest

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
)

// partitionColumn encodes the values that a manifest's files have for one partition field, and keeps their range.
type partitionColumn struct {
	field           iceberg.NestedField
	hasNull, hasNaN bool
	// least and most are plain values.
	least, most any
}

// add takes a file's value, and returns it as Avro stores it.
func (c *partitionColumn) add(value any) (any, error) {
	plain := column.PlainValueAs(value, c.field.Type)
	_, isDecimal := c.field.Type.(iceberg.DecimalType)
	if raw, isBytes := plain.(string); isBytes && isDecimal {
		plain = column.DecodeValue([]byte(raw), c.field.Type)
	}
	if _, dropped := c.field.Type.(iceberg.UnknownType); value == nil || dropped {
		c.hasNull = true
		return nil, nil
	}
	stored := avroValue(plain, c.field.Type)
	if stored == nil {
		return nil, fmt.Errorf("the value %v of partition %q is not of type %s", value, c.field.Name, c.field.Type)
	}
	if x, ok := plain.(float64); ok && math.IsNaN(x) {
		c.hasNaN = true
		return stored, nil
	}
	if c.least == nil || before(plain, c.least) {
		c.least = plain
	}
	if c.most == nil || before(c.most, plain) {
		c.most = plain
	}
	return stored, nil
}

func (c *partitionColumn) summary() iceberg.FieldSummary {
	return iceberg.FieldSummary{ContainsNull: c.hasNull, ContainsNaN: new(c.hasNaN), LowerBound: c.bound(c.least), UpperBound: c.bound(c.most)}
}

// bound returns a plain value in Iceberg's single-value form. That of an empty text is empty, and not null, which
// readers would take for a manifest of nothing but nulls.
func (c *partitionColumn) bound(plain any) *[]byte {
	var raw []byte
	switch value := plain.(type) {
	case nil:
		return nil
	case string:
		raw = append([]byte{}, value...)
	case decimal128.Num:
		raw, _ = iceberg.DecimalLiteral{Val: value}.MarshalBinary() // It never fails.
	default:
		raw, _ = binary.Append(nil, binary.LittleEndian, avroValue(plain, c.field.Type)) // It fails only for other types.
	}
	return &raw
}

// avroValue returns a plain value in the Go type that Avro takes for t, or nil if it is not of that type.
func avroValue(plain any, t iceberg.Type) any {
	switch t := t.(type) {
	case iceberg.BooleanType:
		return as(plain, func(v bool) any { return v })
	case iceberg.Int32Type, iceberg.DateType:
		return as(plain, func(v int64) any { return int32(v) })
	case iceberg.Int64Type, iceberg.TimeType, iceberg.TimestampType, iceberg.TimestampTzType, iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return as(plain, func(v int64) any { return v })
	case iceberg.Float32Type:
		return as(plain, func(v float64) any { return float32(v) })
	case iceberg.Float64Type:
		return as(plain, func(v float64) any { return v })
	case iceberg.StringType:
		return as(plain, func(v string) any { return v })
	case iceberg.DecimalType:
		return as(plain, func(v decimal128.Num) any {
			whole := binary.BigEndian.AppendUint64(nil, uint64(v.HighBits()))
			whole = binary.BigEndian.AppendUint64(whole, v.LowBits())
			return whole[len(whole)-decimalSize(t):]
		})
	default:
		return as(plain, func(v string) any { return []byte(v) })
	}
}

func as[T any](plain any, convert func(T) any) any {
	if value, ok := plain.(T); ok {
		return convert(value)
	}
	return nil
}

// before orders two plain values of one type. -0 comes before 0.
func before(a, b any) bool {
	switch a := a.(type) {
	case bool:
		return !a && b.(bool)
	case int64:
		return a < b.(int64)
	case float64:
		return a < b.(float64) || math.Signbit(a) && !math.Signbit(b.(float64))
	case decimal128.Num:
		return a.Less(b.(decimal128.Num))
	default:
		return a.(string) < b.(string)
	}
}
