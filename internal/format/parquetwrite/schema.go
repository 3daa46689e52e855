package parquetwrite

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Leaf is a column of the file: a field of a primitive type, at any depth.
type Leaf struct {
	ID   int
	Type iceberg.Type
	// Repeated is true under a list or a map.
	Repeated bool

	physical format.Type
	width    int // of a value in a page; 0 for a byte array
	decimal  bool
	names    []string
	path     []node // from the top-level column down
	siblings int    // leaves under the same top-level column, this one included
	maxDef   byte
	maxRep   byte
}

// node is one Arrow array on the way to a leaf.
type node struct {
	child    int // its place in the batch or in its parent
	optional bool
	list     bool // a list or a map
}

// maxDepth keeps levels within a byte.
const maxDepth = 100

// schemaBuilder lays an Iceberg schema out as the specification's appendix on Parquet does.
type schemaBuilder struct {
	elements []schemaElement
	leaves   []Leaf
}

func (b *schemaBuilder) root(schema *iceberg.Schema) error {
	b.elements = []schemaElement{{Name: "table", Children: thrift.New(countStored(schema.Fields()))}}
	for i, field := range schema.Fields() {
		first := len(b.leaves)
		if err := b.field(field, i, Leaf{}); err != nil {
			return err
		}
		for j := first; j < len(b.leaves); j++ {
			b.leaves[j].siblings = len(b.leaves) - first
		}
	}
	return nil
}

// isStored is false for a field of the type unknown, which data files leave out.
func isStored(field iceberg.NestedField) bool { return field.Type != iceberg.UnknownType{} }

func countStored(fields []iceberg.NestedField) (count int32) {
	for _, field := range fields {
		if isStored(field) {
			count++
		}
	}
	return count
}

// field adds a field under the nodes that at has come through.
func (b *schemaBuilder) field(field iceberg.NestedField, child int, at Leaf) error {
	if len(at.path) >= maxDepth {
		return fmt.Errorf("column %q is nested over %d deep", at.names[0], maxDepth)
	}
	if !isStored(field) {
		return nil
	}
	at.names = append(slices.Clip(at.names), field.Name)
	at.path = append(slices.Clip(at.path), node{child: child, optional: !field.Required})
	e := schemaElement{Name: field.Name, FieldID: thrift.New(int32(field.ID)), Repetition: thrift.New(format.Required)}
	if !field.Required {
		e.Repetition = thrift.New(format.Optional)
		at.maxDef++
	}
	var children []iceberg.NestedField
	switch t := field.Type.(type) {
	case *iceberg.StructType:
		children = t.FieldList
		if countStored(children) == 0 {
			return fmt.Errorf("column %q has a struct with no fields, which Parquet cannot hold", at.names[0])
		}
		e.Children = thrift.New(countStored(children))
		b.elements = append(b.elements, e)
	case *iceberg.ListType:
		children = []iceberg.NestedField{t.ElementField()}
		e.annotate(deprecated.List, &format.ListType{})
		at = b.repeated(e, "list", 1, at)
	case *iceberg.MapType:
		children = []iceberg.NestedField{t.KeyField(), t.ValueField()}
		e.annotate(deprecated.Map, &format.MapType{})
		at = b.repeated(e, "key_value", 2, at)
		at.path = append(at.path, node{}) // Arrow has a struct of key and value here.
	default:
		return b.primitive(e, field, at)
	}
	for i, child := range children {
		if _, inStruct := field.Type.(*iceberg.StructType); !inStruct && !isStored(child) {
			return fmt.Errorf("column %q has a list or a map of the type unknown, which Parquet cannot hold", at.names[0])
		}
		if err := b.field(child, i, at); err != nil {
			return err
		}
	}
	return nil
}

// repeated adds the two outer levels of a list or a map.
func (b *schemaBuilder) repeated(outer schemaElement, inner string, children int32, at Leaf) Leaf {
	outer.Children = thrift.New[int32](1)
	b.elements = append(b.elements, outer, schemaElement{Name: inner, Repetition: thrift.New(format.Repeated), Children: thrift.New(children)})
	at.names = append(at.names, inner)
	at.path[len(at.path)-1].list = true
	at.Repeated = true
	at.maxDef++
	at.maxRep++
	return at
}

// annotate says how to read the physical type, in the old way and the new.
func (e *schemaElement) annotate(converted deprecated.ConvertedType, logical format.LogicalTypeValue) {
	e.Converted = thrift.New(converted)
	e.Logical.Value = logical
}

func (b *schemaBuilder) primitive(e schemaElement, field iceberg.NestedField, leaf Leaf) error {
	leaf.ID, leaf.Type = field.ID, field.Type
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch t := field.Type.(type) {
	case iceberg.BooleanType:
		leaf.physical, leaf.width = format.Boolean, 1
	case iceberg.Int32Type:
		leaf.physical, leaf.width = format.Int32, 4
	case iceberg.Int64Type:
		leaf.physical, leaf.width = format.Int64, 8
	case iceberg.Float32Type:
		leaf.physical, leaf.width = format.Float, 4
	case iceberg.Float64Type:
		leaf.physical, leaf.width = format.Double, 8
	case iceberg.DateType:
		leaf.physical = format.Int32
		leaf.width = 4
		e.annotate(deprecated.Date, &format.DateType{})
	case iceberg.TimeType:
		leaf.physical = format.Int64
		leaf.width = 8
		e.annotate(deprecated.TimeMicros, &format.TimeType{Unit: micros})
	case iceberg.TimestampType, iceberg.TimestampTzType:
		leaf.physical = format.Int64
		leaf.width = 8
		e.annotate(deprecated.TimestampMicros, &format.TimestampType{Unit: micros, IsAdjustedToUTC: t.Equals(iceberg.TimestampTzType{})})
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType: // The old way has no name for them.
		leaf.physical = format.Int64
		leaf.width = 8
		nanos := format.TimeUnit{Value: &format.NanoSeconds{}}
		e.Logical.Value = &format.TimestampType{Unit: nanos, IsAdjustedToUTC: t.Equals(iceberg.TimestampTzNsType{})}
	case iceberg.StringType:
		leaf.physical = format.ByteArray
		e.annotate(deprecated.UTF8, &format.StringType{})
	case iceberg.BinaryType:
		leaf.physical = format.ByteArray
	case iceberg.UUIDType:
		leaf.physical = format.FixedLenByteArray
		leaf.width = 16
		e.Logical.Value = &format.UUIDType{}
	case iceberg.FixedType:
		leaf.physical = format.FixedLenByteArray
		leaf.width = t.Len()
		if t.Len() <= 0 {
			return fmt.Errorf("column %q has type %s, which Parquet cannot hold", leaf.names[0], t)
		}
	case iceberg.DecimalType:
		leaf.decimal = true
		e.Scale = thrift.New(int32(t.Scale()))
		e.Precision = int32(t.Precision())
		e.annotate(deprecated.Decimal, &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision})
		leaf.physical, leaf.width = decimalStorage(t.Precision())
	default:
		return fmt.Errorf("column %q has type %s, which onceberg cannot write", leaf.names[0], t)
	}
	b.leaves = append(b.leaves, leaf)
	e.Type = thrift.New(leaf.physical)
	if leaf.physical == format.FixedLenByteArray {
		e.Length = int32(leaf.width)
	}
	b.elements = append(b.elements, e)
	return nil
}

func decimalStorage(precision int) (format.Type, int) {
	switch {
	case precision <= 9:
		return format.Int32, 4
	case precision <= 18:
		return format.Int64, 8
	default:
		return format.FixedLenByteArray, int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
	}
}
