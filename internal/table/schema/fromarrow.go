package schema

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/snapshot"
)

// The limits of a schema.
const (
	// MaxColumns bounds the top-level columns.
	MaxColumns = 10_000
	// MaxDepth bounds how many lists, maps and structs lie within each other.
	MaxDepth = 100

	maxPrecision = 38
)

// Plain returns the type of the values in t, without dictionary, run-end encoding or extension.
func Plain(t arrow.DataType) arrow.DataType {
	for {
		switch wrapper := t.(type) {
		case arrow.ExtensionType:
			if wrapper.ExtensionName() == "arrow.bool8" {
				return arrow.FixedWidthTypes.Boolean
			}
			t = wrapper.StorageType()
		case *arrow.DictionaryType:
			t = wrapper.ValueType
		case *arrow.RunEndEncodedType:
			t = wrapper.Encoded()
		default:
			return t
		}
	}
}

// TypeOf returns the type of format v2 that a new column gets for an input's field, with no IDs in it.
// Where there is none, the error names the column.
func TypeOf(field arrow.Field) (iceberg.Type, error) {
	t, err := offeredBy(field, 2)
	if err != nil {
		return nil, err
	}
	return replaceType(t, onlyNulls{}, iceberg.StringType{}), nil
}

// TypeOfForm is TypeOf that keeps nanoseconds, and gives unknown for Arrow's nulls. So it is the reverse of table form.
func TypeOfForm(field arrow.Field) (iceberg.Type, error) { return typeAt(field, field.Name, 0) }

// onlyNulls is what an input offers for a column of Arrow's nulls. It widens no column, and a new one gets string:
// DuckDB and ClickHouse cannot open a table that has ever had a column of the type unknown.
type onlyNulls struct{ iceberg.StringType }

// offeredBy returns the type that an input's field offers to a table of a format version.
func offeredBy(field arrow.Field, version int) (iceberg.Type, error) {
	t, err := TypeOfForm(field)
	if err != nil {
		return nil, err
	}
	if version < 3 {
		t = InMicros(t)
	}
	return replaceType(t, iceberg.UnknownType{}, onlyNulls{}), nil
}

// InMicros returns t with microseconds wherever it has nanoseconds.
func InMicros(t iceberg.Type) iceberg.Type {
	t = replaceType(t, iceberg.TimestampNsType{}, iceberg.TimestampType{})
	return replaceType(t, iceberg.TimestampTzNsType{}, iceberg.TimestampTzType{})
}

// replaceType returns t with one primitive type in the place of another, at any depth.
func replaceType(t, old, replacement iceberg.Type) iceberg.Type {
	return column.ChangePrimitives(iceberg.NestedField{Type: t}, func(field iceberg.NestedField) iceberg.Type {
		if field.Type == old {
			return replacement
		}
		return field.Type
	})
}

func typeAt(field arrow.Field, path string, depth int) (iceberg.Type, error) {
	plain := Plain(field.Type)
	if _, nested := plain.(arrow.NestedType); nested && depth >= MaxDepth {
		return nil, snapshot.Errorf(snapshot.ErrRejected, "column %s nests more than %d deep", cell.Name(path), MaxDepth).
			WithHint("Flatten it, or export it as JSON text.")
	}
	switch t := plain.(type) {
	case *arrow.StructType:
		return structAt(t, path, depth+1)
	case *arrow.MapType:
		key, err := typeAt(t.KeyField(), path+".key", depth+1)
		if err != nil {
			return nil, err
		}
		value, err := typeAt(t.ItemField(), path+".value", depth+1)
		return &iceberg.MapType{KeyType: key, ValueType: value}, err
	case arrow.ListLikeType:
		element, err := typeAt(t.ElemField(), path+".element", depth+1)
		return &iceberg.ListType{Element: element}, err
	}
	if t := primitiveOf(plain, column.IsUUID(field)); t != nil {
		return t, nil
	}
	err := snapshot.Errorf(snapshot.ErrRejected, "column %s is %s, and Iceberg has no such type", cell.Name(path), cell.Quote(plain.String()))
	switch {
	case depth == 0 && plain.ID() == arrow.DURATION:
		return nil, err.WithHint("To store the count of its units, add --type %s=long.", cell.Name(path))
	case depth == 0 && arrow.IsDecimal(plain.ID()):
		return nil, err.WithHint("A decimal has at most 38 digits. Name one that fits, or string, with --type %s=TYPE.", cell.Name(path))
	}
	return nil, err.WithHint("Convert it or leave it out in the export.")
}

func structAt(t *arrow.StructType, path string, depth int) (iceberg.Type, error) {
	if t.NumFields() == 0 {
		return nil, snapshot.Errorf(snapshot.ErrRejected, "column %s is a struct with no fields, which Parquet cannot store", cell.Name(path)).
			WithHint("Name its fields with --type, or leave it out in the export.")
	}
	fields := make([]iceberg.NestedField, t.NumFields())
	for i, field := range t.Fields() {
		fieldType, err := typeAt(field, path+"."+field.Name, depth)
		if err != nil {
			return nil, err
		}
		fields[i] = iceberg.NestedField{Name: field.Name, Type: fieldType}
	}
	if err := checkNames(namesOf(fields), "column "+cell.Name(path)); err != nil {
		return nil, err
	}
	return &iceberg.StructType{FieldList: fields}, nil
}

func primitiveOf(t arrow.DataType, isUUID bool) iceberg.Type {
	switch t.ID() {
	case arrow.NULL:
		return iceberg.UnknownType{}
	case arrow.TIMESTAMP:
		return column.TimestampIn(t).Type()
	case arrow.UINT64:
		return iceberg.DecimalTypeOf(20, 0)
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		decimal := t.(arrow.DecimalType)
		scale := int(decimal.GetScale())
		if precision := max(int(decimal.GetPrecision())-min(scale, 0), scale, 1); precision <= maxPrecision {
			return iceberg.DecimalTypeOf(precision, max(scale, 0))
		}
	case arrow.FIXED_SIZE_BINARY:
		switch width := t.(*arrow.FixedSizeBinaryType).ByteWidth; {
		case isUUID && width == 16:
			return iceberg.UUIDType{}
		case width < 1 || width > maxFixedLength:
			return iceberg.BinaryType{}
		default:
			return iceberg.FixedTypeOf(width)
		}
	}
	return column.TypeHolding(t.ID())
}

// checkNames rejects names that other engines could not tell apart: most of them ignore letter case.
func checkNames(names []string, owner string) *snapshot.Error {
	seen := make(map[string]int, len(names))
	for i, name := range names {
		var problem string
		first, repeated := seen[strings.ToLower(name)]
		switch {
		case strings.TrimSpace(name) == "":
			problem = fmt.Sprintf("column %d of %s has no name", i+1, owner)
		case !utf8.ValidString(name):
			problem = fmt.Sprintf("the name of column %d of %s, %s, is not valid UTF-8", i+1, owner, cell.Quote(name))
		case repeated && names[first] == name:
			problem = fmt.Sprintf("columns %d and %d of %s are both named %s", first+1, i+1, owner, cell.Quote(name))
		case repeated:
			problem = fmt.Sprintf("columns %s and %s of %s differ only in letter case", cell.Quote(names[first]), cell.Quote(name), owner)
		default:
			seen[strings.ToLower(name)] = i
			continue
		}
		return snapshot.Errorf(snapshot.ErrRejected, "%s", problem).WithHint("Give every column a name of its own in the export.")
	}
	return nil
}

// checkSchema rejects a schema that is too wide, that no data file can hold, or that has two fields with one path, such
// as "a.b" and b within a.
func checkSchema(fields []iceberg.NestedField) error {
	if len(fields) > MaxColumns {
		return snapshot.Errorf(snapshot.ErrRejected, "%d columns are more than the limit of %d", len(fields), MaxColumns).
			WithHint("Split the table, or put the rarer values in a map.")
	}
	if err := checkPaths(fields, "", map[string]bool{}); err != nil {
		return err
	}
	if problem := unwritable(fields); problem != "" {
		return snapshot.Errorf(snapshot.ErrInvalid, "%s", problem).WithHint("Name another type.")
	}
	return nil
}

func checkPaths(fields []iceberg.NestedField, prefix string, seen map[string]bool) error {
	for _, field := range fields {
		path := prefix + field.Name
		if seen[path] {
			return snapshot.Errorf(snapshot.ErrRejected, "%s would name two columns, one of them nested", cell.Quote(path)).
				WithHint("Rename the column that has a dot in its name.")
		}
		seen[path] = true
		if nested, ok := field.Type.(iceberg.NestedType); ok {
			if err := checkPaths(nested.Fields(), path+".", seen); err != nil {
				return err
			}
		}
	}
	return nil
}

// numbering hands out field IDs depth first, as iceberg-go does when it creates a table.
type numbering struct{ last int }

func (n *numbering) next() int {
	n.last++
	return n.last
}

func (n *numbering) field(name string, t iceberg.Type) iceberg.NestedField {
	t = replaceType(t, onlyNulls{}, iceberg.StringType{})
	// This fails only for a missing type.
	numbered, _ := iceberg.AssignFreshSchemaIDs(iceberg.NewSchema(0, iceberg.NestedField{Name: name, Type: t}), n.next)
	return numbered.Field(0)
}

// within numbers the fields within a type, for a field that has its own ID already.
func (n *numbering) within(t iceberg.Type) iceberg.Type {
	n.last--
	return n.field("", t).Type
}
