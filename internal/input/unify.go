package input

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/table/schema"
)

// tableForm leaves a field of nothing but nulls as it is, and keeps nanoseconds only if it is asked to.
func tableForm(field arrow.Field, nanos bool) (arrow.Field, error) {
	t, err := schema.TypeOfForm(field)
	if err != nil {
		return field, err
	}
	if !nanos {
		t = schema.InMicros(t)
	}
	return column.ArrowField(field.Name, t, false), nil
}

// unify returns a field, named as a is, whose type is meant for the values of both. Each must have an Iceberg type.
func unify(a, b arrow.Field) (arrow.Field, bool) {
	x, y := schema.Plain(a.Type), schema.Plain(b.Type)
	if x.ID() == arrow.NULL {
		b.Name = a.Name
		return b, true
	}
	if y.ID() == arrow.NULL {
		return a, true
	}
	united := arrow.Field{Name: a.Name, Nullable: true}
	ok := false
	switch x := x.(type) {
	case *arrow.StructType:
		if y, isStruct := y.(*arrow.StructType); isStruct {
			united.Type, ok = unifyStructs(x, y)
		}
	case *arrow.MapType:
		if y, isMap := y.(*arrow.MapType); isMap {
			key, keysAgree := unify(x.KeyField(), y.KeyField())
			value, valuesAgree := unify(x.ItemField(), y.ItemField())
			ok = keysAgree && valuesAgree
			key.Nullable = false
			if ok {
				united.Type = arrow.MapOfFields(key, value)
			}
		}
	case arrow.ListLikeType:
		if y, isList := y.(arrow.ListLikeType); isList && y.ID() != arrow.MAP {
			var element arrow.Field
			if element, ok = unify(x.ElemField(), y.ElemField()); ok {
				united.Type = arrow.ListOfField(element)
			}
		}
	default:
		first, _ := schema.TypeOfForm(a)
		second, _ := schema.TypeOfForm(b)
		if t := wider(first, second); t != nil {
			return column.ArrowField(a.Name, t, false), true
		}
	}
	return united, ok
}

func unifyStructs(a, b *arrow.StructType) (arrow.DataType, bool) {
	fields := slices.Clone(a.Fields())
	names := column.NewNames(fieldNames(arrow.NewSchema(fields, nil)))
	for _, field := range b.Fields() {
		i, ok := names.Find(field.Name)
		if !ok {
			fields = append(fields, field)
		} else if fields[i], ok = unify(fields[i], field); !ok {
			return nil, false
		}
	}
	return arrow.StructOf(fields...), true
}

// wider returns the type for the values of two others, or nil. A long may not fit a double: the cast checks each value.
func wider(a, b iceberg.Type) iceberg.Type {
	isInteger := func(t iceberg.Type) bool { return t.Equals(iceberg.Int32Type{}) || t.Equals(iceberg.Int64Type{}) }
	isFloat := func(t iceberg.Type) bool { return t.Equals(iceberg.Float32Type{}) || t.Equals(iceberg.Float64Type{}) }
	switch {
	case a.Equals(b):
		return a
	case schema.InMicros(a).Equals(b):
		return a
	case schema.InMicros(b).Equals(a):
		return b
	case isInteger(a) && isInteger(b):
		return iceberg.Int64Type{}
	case (isInteger(a) || isFloat(a)) && (isInteger(b) || isFloat(b)):
		return iceberg.Float64Type{}
	}
	x, isExact := asDecimal(a)
	y, bothExact := asDecimal(b)
	if !isExact || !bothExact {
		return nil
	}
	scale := max(x.Scale(), y.Scale())
	return iceberg.DecimalTypeOf(min(38, scale+max(x.Precision()-x.Scale(), y.Precision()-y.Scale())), scale)
}

func asDecimal(t iceberg.Type) (iceberg.DecimalType, bool) {
	switch t := t.(type) {
	case iceberg.Int32Type:
		return iceberg.DecimalTypeOf(10, 0), true
	case iceberg.Int64Type:
		return iceberg.DecimalTypeOf(19, 0), true
	case iceberg.DecimalType:
		return t, true
	}
	return iceberg.DecimalType{}, false
}
