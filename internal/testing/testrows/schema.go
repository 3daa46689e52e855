// Package testrows makes random schemas and batches for property tests, and turns batches into values to compare.
package testrows

import (
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"pgregory.net/rapid"
)

// Primitive draws any primitive type that data files store.
func Primitive() *rapid.Generator[iceberg.Type] {
	p := iceberg.PrimitiveTypes
	plain := []iceberg.Type{
		p.Int64, p.String, p.Int32, p.Bool, p.Float32, p.Float64, p.Date, p.Time, p.Timestamp, p.TimestampTz, p.Binary, p.UUID,
		p.TimestampNs, p.TimestampTzNs,
	}
	return rapid.Custom(func(t *rapid.T) iceberg.Type {
		switch kind := even(t, len(plain)+3, "type"); {
		case kind < len(plain):
			return plain[kind]
		case kind == len(plain):
			return iceberg.FixedTypeOf(rapid.IntRange(1, 40).Draw(t, "length"))
		default:
			precision := 1 + even(t, 38, "precision")
			return iceberg.DecimalTypeOf(precision, rapid.IntRange(0, precision).Draw(t, "scale"))
		}
	})
}

// even draws a number under n without rapid's liking for small ones.
func even(t *rapid.T, n int, label string) int {
	return int(rapid.Uint64().Draw(t, label) * 0x9e3779b97f4a7c15 >> 33 % uint64(n))
}

// Schema draws up to six columns, some of them structs, lists and maps up to three deep. Field IDs count from 1.
func Schema() *rapid.Generator[*iceberg.Schema] { return schemaOfDepth(3) }

// FlatSchema is Schema with primitive columns only.
func FlatSchema() *rapid.Generator[*iceberg.Schema] { return schemaOfDepth(0) }

// SchemaWithUnknown is Schema in which each struct, and the row, may also start with a field of the type unknown.
func SchemaWithUnknown() *rapid.Generator[*iceberg.Schema] {
	return rapid.Custom(func(t *rapid.T) *iceberg.Schema {
		d := schemaDraw{t: t, unknown: true}
		return iceberg.NewSchema(0, d.fields(6, 3)...)
	})
}

func schemaOfDepth(depth int) *rapid.Generator[*iceberg.Schema] {
	return rapid.Custom(func(t *rapid.T) *iceberg.Schema {
		d := schemaDraw{t: t}
		return iceberg.NewSchema(0, d.fields(6, depth)...)
	})
}

type schemaDraw struct {
	t       *rapid.T
	lastID  int
	unknown bool
}

func (d *schemaDraw) id() int {
	d.lastID++
	return d.lastID
}

func (d *schemaDraw) required() bool { return even(d.t, 3, "required") == 2 }

func (d *schemaDraw) fields(most, depth int) []iceberg.NestedField {
	fields := make([]iceberg.NestedField, 1+even(d.t, most, "fields"))
	for i := range fields {
		id := d.id()
		fields[i] = iceberg.NestedField{ID: id, Name: fmt.Sprintf("c%d", id), Required: d.required()}
	}
	for i := range fields {
		fields[i].Type = d.anyType(depth)
	}
	if d.unknown && even(d.t, 2, "unknown") == 1 {
		id := d.id()
		fields = slices.Insert(fields, 0, iceberg.NestedField{ID: id, Name: fmt.Sprintf("c%d", id), Type: iceberg.UnknownType{}})
	}
	return fields
}

func (d *schemaDraw) anyType(depth int) iceberg.Type {
	if depth > 0 {
		switch even(d.t, 8, "nesting") {
		case 5:
			return &iceberg.StructType{FieldList: d.fields(3, depth-1)}
		case 6:
			return &iceberg.ListType{ElementID: d.id(), ElementRequired: d.required(), Element: d.anyType(depth - 1)}
		case 7:
			return &iceberg.MapType{
				KeyID: d.id(), ValueID: d.id(), KeyType: d.anyType(0), ValueRequired: d.required(), ValueType: d.anyType(depth - 1),
			}
		}
	}
	return Primitive().Draw(d.t, "primitive")
}
