// Package column fixes how a table's columns look in memory, and how a name that someone typed finds one.
//
// A batch in table form has one column for each top-level field of an Iceberg schema, in order, of exactly the type
// that ArrowType gives. Its arrays may be slices of larger ones. Every stage after the cast works on table form alone.
package column

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/recycle"
)

// The field metadata that marks 16 fixed bytes as a UUID. It is that of Arrow's canonical extension.
const (
	extensionKey  = "ARROW:extension:name"
	uuidExtension = "arrow.uuid"
)

// ArrowSchema returns the table form of schema.
func ArrowSchema(schema *iceberg.Schema) *arrow.Schema {
	return arrow.NewSchema(arrowFields(schema.Fields()), nil)
}

// ArrowField returns the table form of one field.
func ArrowField(name string, t iceberg.Type, required bool) arrow.Field {
	field := arrow.Field{Name: name, Type: ArrowType(t), Nullable: !required}
	if _, ok := t.(iceberg.UUIDType); ok {
		field.Metadata = arrow.NewMetadata([]string{extensionKey}, []string{uuidExtension})
	}
	return field
}

// IsUUID reports whether field holds UUIDs, as an extension type or in table form.
func IsUUID(field arrow.Field) bool {
	if extension, ok := field.Type.(arrow.ExtensionType); ok {
		return extension.ExtensionName() == uuidExtension
	}
	name, _ := field.Metadata.GetValue(extensionKey)
	return name == uuidExtension
}

// ArrowType returns the one Arrow type that stands for t.
func ArrowType(t iceberg.Type) arrow.DataType {
	switch t := t.(type) {
	case iceberg.DecimalType:
		return &arrow.Decimal128Type{Precision: int32(t.Precision()), Scale: int32(t.Scale())}
	case iceberg.FixedType:
		return &arrow.FixedSizeBinaryType{ByteWidth: t.Len()}
	case *iceberg.StructType:
		return arrow.StructOf(arrowFields(t.FieldList)...)
	case *iceberg.ListType:
		return arrow.ListOfField(ArrowField("element", t.Element, t.ElementRequired))
	case *iceberg.MapType:
		return arrow.MapOfFields(ArrowField("key", t.KeyType, true), ArrowField("value", t.ValueType, t.ValueRequired))
	case iceberg.GeometryType, iceberg.GeographyType, iceberg.VariantType:
		return arrow.BinaryTypes.Binary // A shape is read as its WKB. A variant is never read.
	}
	for _, p := range primitives {
		if p.Type == t {
			return p.form
		}
	}
	panic(fmt.Sprintf("type %s has no table form", t))
}

func arrowFields(fields []iceberg.NestedField) []arrow.Field {
	out := make([]arrow.Field, len(fields))
	for i, field := range fields {
		out[i] = ArrowField(field.Name, field.Type, field.Required)
	}
	return out
}

// IsZoned reports whether t is a timestamp that is an instant, and not only what a clock showed.
func IsZoned(t arrow.DataType) bool {
	timestamp, ok := t.(*arrow.TimestampType)
	return ok && timestamp.TimeZone != ""
}

// IsNull reports whether a cell in table form is null. Arrow's own method says no for a column of the type unknown.
func IsNull(values arrow.Array, i int) bool {
	_, unknown := values.(*array.Null)
	return unknown || values.IsNull(i)
}

// Nulls returns so many nulls of a type in table form. Arrow's own function panics where unknown lies within a struct.
func Nulls(t arrow.DataType, rows int) arrow.Array {
	builder := array.NewBuilder(recycle.Allocator, t)
	defer builder.Release()
	builder.AppendNulls(rows)
	return builder.NewArray()
}

// Holds reports whether t, or any type within it, is one for which is says yes.
func Holds(t arrow.DataType, is func(arrow.DataType) bool) bool {
	if nested, ok := t.(arrow.NestedType); ok {
		return slices.ContainsFunc(nested.Fields(), func(field arrow.Field) bool { return Holds(field.Type, is) })
	}
	return is(t)
}

// SmallDecimal returns a decimal's unscaled value, if that fits in 64 bits.
func SmallDecimal(n decimal128.Num) (int64, bool) {
	low := int64(n.LowBits())
	return low, n.HighBits() == low>>63
}
