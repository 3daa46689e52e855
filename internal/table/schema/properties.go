package schema

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/snapshot"
)

// The table properties that hold the layout. They are a stored format.
const (
	propertyPrefix = "onceberg."
	zoneProperty   = propertyPrefix + "timezone"

	dateProperties fieldProperties = propertyPrefix + "date"
	dayProperties  fieldProperties = propertyPrefix + "day"
)

const codecProperty = "write.parquet.compression-codec"

// fieldProperties is the prefix of two properties that point at a column: its ID, 0 for none, and its first name.
// The ID follows a rename. The name is needed too, because a catalog may renumber the fields of a new table.
type fieldProperties string

func (p fieldProperties) id() string   { return string(p) + "-field-id" }
func (p fieldProperties) name() string { return string(p) + "-column" }

func (p fieldProperties) store(properties map[string]string, field iceberg.NestedField) {
	properties[p.id()] = strconv.Itoa(field.ID)
	if field.ID != 0 {
		properties[p.name()] = field.Name
	}
}

// load returns the column among the current ones, or nil.
func (p fieldProperties) load(properties map[string]string, schemas []*iceberg.Schema, current []iceberg.NestedField) *iceberg.NestedField {
	id, _ := strconv.Atoi(properties[p.id()])
	named := func(f iceberg.NestedField) bool { return f.Name == properties[p.name()] }
	first := current
	if i := slices.IndexFunc(schemas, func(s *iceberg.Schema) bool { return s.ID == 0 }); i >= 0 {
		first = schemas[i].Fields()
	}
	if i := slices.IndexFunc(first, named); i >= 0 {
		id = first[i].ID
	}
	i := slices.IndexFunc(current, func(f iceberg.NestedField) bool { return f.ID == id })
	if i < 0 {
		i = slices.IndexFunc(current, named) // The column was dropped and added again.
	}
	if i < 0 {
		return nil
	}
	return &current[i]
}

// newProperties returns the properties of a new table, but for its layout.
func newProperties(given map[string]string) (map[string]string, error) {
	if err := checkSettable(given); err != nil {
		return nil, err
	}
	properties := map[string]string{codecProperty: "zstd"}
	maps.Copy(properties, given)
	return properties, nil
}

// FormatVersion returns that of a new table.
func (o Options) FormatVersion() int {
	if o.Properties[table.PropertyFormatVersion] == "3" {
		return 3
	}
	return 2
}

func checkSettable(given map[string]string) error {
	for _, key := range sortedKeys(given) {
		if key == table.PropertyFormatVersion {
			if given[key] != "2" && given[key] != "3" {
				return snapshot.Errorf(snapshot.ErrInvalid, "--table-property format-version is %s, and onceberg writes formats 2 and 3", cell.Quote(given[key]))
			}
		} else if reason := Reserved(key); reason != "" {
			return snapshot.Errorf(snapshot.ErrInvalid, "--table-property %s cannot be set: %s", cell.Quote(key), reason)
		}
	}
	return nil
}

// Reserved says why a user cannot change a property, or is empty.
func Reserved(key string) string {
	switch {
	case key == table.PropertyFormatVersion:
		return "`onceberg alter --format-version` upgrades a table"
	case strings.TrimSpace(key) == "":
		return "a property needs a name"
	case strings.HasPrefix(strings.ToLower(strings.TrimSpace(key)), propertyPrefix):
		return "onceberg keeps its own records under " + propertyPrefix + "*"
	case slices.Contains(table.ReservedProperties[:], key):
		return "Iceberg reserves that name"
	}
	return ""
}

// Properties returns the table properties that fix the zone and the date column, for a table that does not record them.
func (l *Layout) Properties() map[string]string {
	properties := map[string]string{zoneProperty: l.Zone.String()}
	if l.DateField != 0 {
		dateProperties.store(properties, l.Field(l.DateField))
	}
	return properties
}
