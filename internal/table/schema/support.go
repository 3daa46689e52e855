package schema

import (
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/snapshot"
)

// These say which types and features onceberg can read and write, and in which format version.

const keyProperty = "encryption.key-id"

const (
	upgradeToV3  = "Upgrade the table with `onceberg alter TABLE --format-version 3`, which cannot be undone. Or name another type."
	newTableInV3 = "Add --table-property format-version=3, or name another type."
	otherEngine  = "Use the engine that made this table. `onceberg info`, `runs` and `status` still show it."
)

// CheckFeatures fails with snapshot.ErrRefused if the table has a type or a feature that we cannot write rightly.
func CheckFeatures(md table.Metadata) error {
	if err := CheckFiles(md); err != nil {
		return err
	}
	if problem := unwritable(md.CurrentSchema().Fields()); problem != "" {
		return snapshot.Errorf(snapshot.ErrRefused, "%s", problem).WithHint(otherEngine)
	}
	if path, t := findType(md.CurrentSchema().Fields(), needsV3); t != nil && md.Version() < 3 {
		return snapshot.Errorf(snapshot.ErrRefused, "column %s is %s, which is not a type of Iceberg format v%d", cell.Name(path), t, md.Version()).
			WithHint(otherEngine)
	}
	spec := md.PartitionSpec()
	for _, field := range PartitionFields(&spec) {
		if _, unknown := field.Transform.(iceberg.UnknownTransform); unknown || len(field.SourceIDs) > 1 {
			return uncomputable(field)
		}
	}
	return nil
}

// CheckFiles fails with snapshot.ErrRefused if we can neither read nor write the table's manifests and data files.
// Its metadata file still tells its columns, snapshots and runs.
func CheckFiles(md table.Metadata) error {
	var problem string
	switch {
	case md.Version() < 3:
		return nil
	case md.Version() > 3:
		problem = fmt.Sprintf("the table is in Iceberg format v%d, and onceberg knows formats up to v3", md.Version())
	case md.Properties()[keyProperty] != "":
		problem = "the table has the property " + keyProperty + ", and onceberg does not support encryption"
	case len(slices.Collect(md.EncryptionKeys())) > 0:
		problem = "the table has encryption-keys, and onceberg does not support encryption"
	default:
		return nil
	}
	return snapshot.Errorf(snapshot.ErrRefused, "%s", problem).WithHint(otherEngine)
}

func uncomputable(field iceberg.PartitionField) error {
	transform := cell.Quote(field.Transform.String())
	if len(field.SourceIDs) > 1 {
		transform += fmt.Sprintf(" of %d columns", len(field.SourceIDs))
	}
	return snapshot.Errorf(snapshot.ErrRefused, "the table's partition %s uses the transform %s, which onceberg cannot compute for it",
		cell.Name(field.Name), transform).WithHint("Write it with the engine that made it.")
}

// unwritable describes the first field that we cannot put in a data file. It is empty if there is none.
func unwritable(fields []iceberg.NestedField) string {
	path, t := findType(fields, func(t iceberg.Type) bool {
		return Is[iceberg.VariantType](t) || Is[iceberg.GeometryType](t) || Is[iceberg.GeographyType](t)
	})
	if t != nil {
		return fmt.Sprintf("column %s is %s, which onceberg cannot write", cell.Name(path), t.Type())
	}
	if needsUnknownStored(&iceberg.StructType{FieldList: fields}) {
		return "every column is of the type unknown, which data files leave out"
	}
	if path, t = findType(fields, needsUnknownStored); t != nil {
		return fmt.Sprintf("column %s is %s, which Parquet cannot hold, since data files leave out the type unknown", cell.Name(path), cell.TypeName(t))
	}
	return ""
}

// needsUnknownStored reports whether t is a list or a map of unknown, or a struct of nothing else.
func needsUnknownStored(t iceberg.Type) bool {
	nested, ok := t.(iceberg.NestedType)
	isUnknown := func(field iceberg.NestedField) bool { return Is[iceberg.UnknownType](field.Type) }
	if !ok || !slices.ContainsFunc(nested.Fields(), isUnknown) {
		return false
	}
	return !Is[*iceberg.StructType](t) || len(slices.DeleteFunc(slices.Clone(nested.Fields()), isUnknown)) == 0
}

// CheckReadable fails with snapshot.ErrRefused if the values of any of the fields cannot be read.
func CheckReadable(fields []iceberg.NestedField) error {
	if path, t := findType(fields, Is[iceberg.VariantType]); t != nil {
		return snapshot.Errorf(snapshot.ErrRefused, "column %s is variant, which onceberg cannot read", cell.Name(path)).
			WithHint("`onceberg cat TABLE --select COL,...` prints the other columns.")
	}
	return nil
}

// checkVersion refuses the types of format v3 that a flag names for an older table.
func checkVersion(flag string, types map[string]iceberg.Type, version int, hint string) error {
	for _, name := range sortedKeys(types) {
		if _, t := findType([]iceberg.NestedField{{Type: types[name]}}, needsV3); t != nil && version < 3 {
			return snapshot.Errorf(snapshot.ErrRefused, "--%s %s: the type %s needs Iceberg format v3, and the table is in v%d", flag, cell.Name(name), t, version).
				WithHint("%s", hint)
		}
	}
	return nil
}

func needsV3(t iceberg.Type) bool {
	return Is[iceberg.TimestampNsType](t) || Is[iceberg.TimestampTzNsType](t) || Is[iceberg.UnknownType](t)
}

// findType returns the first type at any depth for which is says yes, or nil, and the path to its field.
func findType(fields []iceberg.NestedField, is func(iceberg.Type) bool) (path string, found iceberg.Type) {
	for _, field := range fields {
		if is(field.Type) {
			return field.Name, field.Type
		}
		if nested, ok := field.Type.(iceberg.NestedType); ok {
			if path, found = findType(nested.Fields(), is); found != nil {
				return field.Name + "." + path, found
			}
		}
	}
	return "", nil
}
