package column

import (
	"slices"

	"github.com/apache/iceberg-go"
)

// ChangeFields returns a copy of a schema in which change has been applied to every field of a struct, at any depth.
func ChangeFields(schema *iceberg.Schema, change func(*iceberg.NestedField)) *iceberg.Schema {
	whole := changeType(&iceberg.StructType{FieldList: schema.Fields()}, change)
	return iceberg.NewSchemaWithIdentifiers(schema.ID, schema.IdentifierFieldIDs, whole.(*iceberg.StructType).FieldList...)
}

func changeType(t iceberg.Type, change func(*iceberg.NestedField)) iceberg.Type {
	switch t := t.(type) {
	case *iceberg.StructType:
		fields := slices.Clone(t.FieldList)
		for i := range fields {
			fields[i].Type = changeType(fields[i].Type, change)
			change(&fields[i])
		}
		return &iceberg.StructType{FieldList: fields}
	case *iceberg.ListType:
		list := *t
		list.Element = changeType(t.Element, change)
		return &list
	case *iceberg.MapType:
		entries := *t
		entries.KeyType = changeType(t.KeyType, change)
		entries.ValueType = changeType(t.ValueType, change)
		return &entries
	}
	return t
}

// ChangePrimitives returns a field's type, with what change gives in the place of each primitive type at any depth.
func ChangePrimitives(field iceberg.NestedField, change func(iceberg.NestedField) iceberg.Type) iceberg.Type {
	switch t := field.Type.(type) {
	case *iceberg.StructType:
		fields := slices.Clone(t.FieldList)
		for i := range fields {
			fields[i].Type = ChangePrimitives(fields[i], change)
		}
		return &iceberg.StructType{FieldList: fields}
	case *iceberg.ListType:
		list := *t
		list.Element = ChangePrimitives(t.ElementField(), change)
		return &list
	case *iceberg.MapType:
		entries := *t
		entries.KeyType = ChangePrimitives(t.KeyField(), change)
		entries.ValueType = ChangePrimitives(t.ValueField(), change)
		return &entries
	}
	return change(field)
}

// WithDefaults returns the IDs of a schema's fields that have a default, at any depth, in order.
func WithDefaults(schema *iceberg.Schema) (ids []int) {
	fields, _ := iceberg.IndexByID(schema) // It fails only for a schema that no table could have.
	for id, field := range fields {
		if field.InitialDefault != nil || field.WriteDefault != nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
