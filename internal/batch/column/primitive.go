package column

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
)

// primitives describes each type that has no parameters.
var primitives = []struct {
	iceberg.Type
	// names are those that a user may give it.
	names []string
	// form is its table form, and holds lists the Arrow types for which a new table chooses it.
	form  arrow.DataType
	holds []arrow.Type
}{
	{iceberg.BooleanType{}, []string{"boolean", "bool"}, arrow.FixedWidthTypes.Boolean, []arrow.Type{arrow.BOOL}},
	{iceberg.Int32Type{}, []string{"int", "integer", "int32", "smallint", "tinyint"},
		arrow.PrimitiveTypes.Int32, []arrow.Type{arrow.INT8, arrow.INT16, arrow.INT32, arrow.UINT8, arrow.UINT16}},
	{iceberg.Int64Type{}, []string{"long", "bigint", "int64"}, arrow.PrimitiveTypes.Int64, []arrow.Type{arrow.INT64, arrow.UINT32}},
	{iceberg.Float32Type{}, []string{"float", "real", "float32"}, arrow.PrimitiveTypes.Float32, []arrow.Type{arrow.FLOAT16, arrow.FLOAT32}},
	{iceberg.Float64Type{}, []string{"double", "double precision", "float64"}, arrow.PrimitiveTypes.Float64, []arrow.Type{arrow.FLOAT64}},
	{iceberg.DateType{}, []string{"date"}, arrow.FixedWidthTypes.Date32, []arrow.Type{arrow.DATE32, arrow.DATE64}},
	{iceberg.TimeType{}, []string{"time"}, arrow.FixedWidthTypes.Time64us, []arrow.Type{arrow.TIME32, arrow.TIME64}},
	{iceberg.TimestampType{}, []string{"timestamp", "datetime", "timestamp_ntz", "timestamp without time zone"},
		&arrow.TimestampType{Unit: arrow.Microsecond}, []arrow.Type{arrow.TIMESTAMP}},
	{iceberg.TimestampTzType{}, []string{"timestamptz", "timestamp_tz", "timestamp_ltz", "timestamp with time zone"},
		&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, nil},
	{iceberg.TimestampNsType{}, []string{"timestamp_ns"}, &arrow.TimestampType{Unit: arrow.Nanosecond}, nil},
	{iceberg.TimestampTzNsType{}, []string{"timestamptz_ns"}, &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "UTC"}, nil},
	{iceberg.StringType{}, []string{"string", "str", "text", "varchar", "utf8"},
		arrow.BinaryTypes.String, []arrow.Type{arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW, arrow.NULL}},
	{iceberg.BinaryType{}, []string{"binary", "bytes", "blob", "bytea", "varbinary"},
		arrow.BinaryTypes.Binary, []arrow.Type{arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW}},
	{iceberg.UUIDType{}, []string{"uuid"}, &arrow.FixedSizeBinaryType{ByteWidth: 16}, nil},
	{iceberg.UnknownType{}, []string{"unknown"}, arrow.Null, nil},
}

// TypeNamed returns the type with no parameters that has the given name in lower case, or nil.
func TypeNamed(name string) iceberg.Type {
	for _, p := range primitives {
		if slices.Contains(p.names, name) {
			return p.Type
		}
	}
	return nil
}

// TypeHolding returns the type with no parameters for values of an Arrow type, or nil. It knows no zone or unit.
func TypeHolding(id arrow.Type) iceberg.Type {
	for _, p := range primitives {
		if slices.Contains(p.holds, id) {
			return p.Type
		}
	}
	return nil
}
