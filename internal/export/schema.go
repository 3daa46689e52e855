package export

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/table/schema"
)

// icebergSchema is the reverse of column.ArrowSchema, with fresh field IDs.
func icebergSchema(tableForm *arrow.Schema) *iceberg.Schema {
	return iceberg.NewSchema(0, new(numbering).fields(tableForm.Fields()...)...)
}

type numbering struct{ last int }

// fields numbers siblings before their children, as a new table does.
func (n *numbering) fields(tableForm ...arrow.Field) []iceberg.NestedField {
	first := n.last + 1
	n.last += len(tableForm)
	fields := make([]iceberg.NestedField, len(tableForm))
	for i, field := range tableForm {
		fields[i] = iceberg.NestedField{ID: first + i, Name: field.Name, Type: n.typeOf(field), Required: !field.Nullable}
	}
	return fields
}

func (n *numbering) typeOf(field arrow.Field) iceberg.Type {
	switch t := field.Type.(type) {
	case *arrow.StructType:
		return &iceberg.StructType{FieldList: n.fields(t.Fields()...)}
	case *arrow.ListType:
		element := n.fields(t.ElemField())[0]
		return &iceberg.ListType{ElementID: element.ID, Element: element.Type, ElementRequired: element.Required}
	case *arrow.MapType:
		entry := n.fields(t.KeyField(), t.ItemField())
		key, value := entry[0], entry[1]
		return &iceberg.MapType{KeyID: key.ID, KeyType: key.Type, ValueID: value.ID, ValueType: value.Type, ValueRequired: value.Required}
	case *arrow.NullType:
		return iceberg.StringType{}
	case *arrow.FixedSizeBinaryType:
		if !column.IsUUID(field) {
			return iceberg.FixedTypeOf(t.ByteWidth) // Another engine's may be wider than TypeOf allows.
		}
	}
	primitive, err := schema.TypeOfForm(field)
	if err != nil {
		panic(fmt.Sprintf("type %s is not in table form", field.Type))
	}
	return primitive
}
