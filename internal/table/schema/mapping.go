package schema

import (
	"encoding/json"

	"github.com/apache/iceberg-go"
)

// ExtendMapping returns a table's name mapping, as its property holds it, with the fields and the names that a new
// schema adds.
// Engines need it to read the files that were added to the table without field IDs.
func ExtendMapping(mapping iceberg.NameMapping, before, after *iceberg.Schema) (string, error) {
	const top = -1
	added := map[int][]iceberg.NestedField{}
	renamed := map[int]iceberg.NestedField{}
	var find func(parent int, fields []iceberg.NestedField)
	find = func(parent int, fields []iceberg.NestedField) {
		for _, field := range fields {
			old, existed := before.FindFieldByID(field.ID)
			if existed && old.Name != field.Name {
				renamed[field.ID] = field
			}
			if !existed {
				added[parent] = append(added[parent], field)
			} else if nested, ok := field.Type.(iceberg.NestedType); ok {
				find(field.ID, nested.Fields())
			}
		}
	}
	find(top, after.Fields())
	extended, err := iceberg.UpdateNameMapping(mapping, renamed, added)
	if err != nil {
		return "", err
	}
	encoded, err := json.Marshal(extended)
	return string(encoded), err
}
