package metafile

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/column"
)

// Columns' defaults belong to format v3, but some writers give them to v2 tables too. iceberg-go rounds a long one as
// it parses, and refuses to add a schema that has one. So they are put into its metadata from outside.

// withExactDefaults gives metadata, which was just parsed from data, its defaults with every digit.
func withExactDefaults(metadata table.Metadata, data []byte) error {
	if !bytes.Contains(data, []byte(`-default"`)) {
		return nil
	}
	whole, err := decodeExactly(data)
	if err != nil {
		return err
	}
	written, _ := whole["schemas"].([]any)
	schemas := metadata.Schemas()
	for i, schema := range schemas {
		fields := map[string]object{}
		collectFields(withID(written, "schema-id", schema.ID), fields)
		schemas[i] = column.ChangeFields(schema, func(field *iceberg.NestedField) {
			if exact, ok := fields[identity(object{"id": field.ID})]; ok {
				field.InitialDefault = exact["initial-default"]
				field.WriteDefault = exact["write-default"]
			}
		})
	}
	setSchemas(metadata, schemas)
	return nil
}

// collectFields finds the fields of the structs within a type, by their identity.
func collectFields(t any, found map[string]object) {
	nested, _ := t.(object)
	for _, key := range []string{"element", "key", "value"} {
		if inner, ok := nested[key]; ok {
			collectFields(inner, found)
		}
	}
	fields, _ := nested["fields"].([]any)
	for _, field := range fields {
		if field, ok := field.(object); ok {
			found[identity(field)] = field
			collectFields(field["type"], found)
		}
	}
}

// update is table.UpdateTableMetadata for schemas that may have defaults.
func update(base table.Metadata, updates []table.Update, location string) (table.Metadata, error) {
	updates = slices.Clone(updates)
	added := map[int]*iceberg.Schema{}
	for i, change := range updates {
		if change.Action() != table.UpdateAddSchema {
			continue
		}
		schema := exported(change, "Schema").Interface().(*iceberg.Schema)
		if len(column.WithDefaults(schema)) > 0 {
			added[schema.ID] = schema
			updates[i] = table.NewAddSchemaUpdate(column.ChangeFields(schema, func(field *iceberg.NestedField) {
				field.InitialDefault = nil
				field.WriteDefault = nil
				field.Doc += " " // Or iceberg-go might take it for an earlier schema that had no defaults.
			}))
		}
	}
	metadata, err := updateSharing(base, updates, location)
	if err != nil || len(added) == 0 {
		return metadata, err
	}
	schemas := metadata.Schemas()
	for i, schema := range schemas {
		if whole, ok := added[schema.ID]; ok {
			schemas[i] = whole
		}
	}
	setSchemas(metadata, schemas)
	return metadata, nil
}

// setSchemas changes metadata that nobody else has yet.
func setSchemas(metadata table.Metadata, schemas []*iceberg.Schema) {
	exported(metadata, "SchemaList").Set(reflect.ValueOf(schemas))
}

// exported returns an exported field of a struct whose type iceberg-go does not export.
func exported(pointer any, name string) reflect.Value {
	return reflect.ValueOf(pointer).Elem().FieldByName(name)
}
