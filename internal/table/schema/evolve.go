package schema

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/snapshot"
)

// Evolve returns the layout with the input's new columns, which are optional, and its wider types.
// It returns the receiver itself if nothing changes. A type that Iceberg cannot promote to is left for the cast to judge.
func (l *Layout) Evolve(input *arrow.Schema, lastColumnID int) (*Layout, error) {
	current := indexColumns(l.Schema.Fields())
	declared := newDeclarations(l.declared)
	offered := make([]iceberg.NestedField, 0, input.NumFields())
	var added []string
	for _, field := range input.Fields() {
		isNew := current.find(field.Name) == nil
		t, err := offeredBy(field, l.Version)
		if named := declared.find(field.Name); named != nil && (isNew || !Is[iceberg.UnknownType](named)) {
			t = named
		} else if err != nil && isNew {
			return nil, err
		} else if err != nil {
			continue
		}
		if isNew {
			added = append(added, field.Name)
		}
		offered = append(offered, iceberg.NestedField{Name: field.Name, Type: t})
	}
	if err := l.checkAdded(input, added); err != nil {
		return nil, err
	}
	ids := numbering{last: max(lastColumnID, l.Schema.HighestFieldID())}
	fields := ids.merge(current.fields, offered)
	merged := indexColumns(fields)
	for _, name := range declared.spelled {
		if _, err := merged.need("type", name, "input"); err != nil {
			return nil, err
		}
	}
	if sameFields(fields, current.fields) {
		return l, nil
	}
	if err := checkSchema(fields); err != nil {
		return nil, err
	}
	evolved := *l
	id := max(l.nextSchemaID, l.Schema.ID+1)
	evolved.Schema = iceberg.NewSchemaWithIdentifiers(id, l.Schema.IdentifierFieldIDs, fields...)
	evolved.nextSchemaID = id + 1
	return &evolved, nil
}

func (l *Layout) checkAdded(input *arrow.Schema, added []string) error {
	if len(added) == 0 {
		return nil
	}
	names := make([]string, input.NumFields())
	for i := range names {
		names[i] = input.Field(i).Name
	}
	if err := checkNames(names, "the input"); err != nil {
		return err
	}
	partitions := slices.Clone(l.formerPartitions)
	for _, partition := range PartitionFields(&l.Spec) {
		partitions = append(partitions, partition.Name)
	}
	for _, partition := range partitions {
		if slices.ContainsFunc(added, func(name string) bool { return strings.EqualFold(name, partition) }) {
			return snapshot.Errorf(snapshot.ErrRejected, "the new column %s has the name of a partition that the table has or once had, which Iceberg forbids",
				cell.Name(partition)).WithHint("Rename it in the export.")
		}
	}
	return nil
}

// merge returns the current fields, widened to hold the offered ones of the same name, and then the other offered ones.
func (n *numbering) merge(current, offered []iceberg.NestedField) []iceberg.NestedField {
	merged := slices.Clone(current)
	names := indexColumns(current).names
	for _, field := range offered {
		if i, ok := names.Find(field.Name); ok {
			merged[i].Type = n.widen(merged[i].Type, field.Type)
		} else {
			merged = append(merged, n.field(field.Name, field.Type))
		}
	}
	return merged
}

// widen returns current, promoted as far towards offered as every format version allows. Unknown can become anything.
func (n *numbering) widen(current, offered iceberg.Type) iceberg.Type {
	switch t := current.(type) {
	case *iceberg.StructType:
		if other, ok := offered.(*iceberg.StructType); ok {
			return &iceberg.StructType{FieldList: n.merge(t.FieldList, other.FieldList)}
		}
	case *iceberg.ListType:
		if other, ok := offered.(*iceberg.ListType); ok {
			wider := *t
			wider.Element = n.widen(t.Element, other.Element)
			return &wider
		}
	case *iceberg.MapType:
		if other, ok := offered.(*iceberg.MapType); ok {
			wider := *t
			if Promotes(t.KeyType, other.KeyType) {
				wider.KeyType = other.KeyType
			}
			wider.ValueType = n.widen(t.ValueType, other.ValueType)
			return &wider
		}
	case iceberg.UnknownType:
		if !Is[onlyNulls](offered) {
			return n.within(offered)
		}
	case iceberg.DecimalType:
		if other, ok := offered.(iceberg.DecimalType); ok && other.Scale() <= t.Scale() {
			offered = iceberg.DecimalTypeOf(min(other.Precision()-other.Scale()+t.Scale(), maxPrecision), t.Scale())
		}
	}
	if Promotes(current, offered) {
		return offered
	}
	return current
}

// Promotes reports whether onceberg widens a column of one primitive type to the other.
func Promotes(from, to iceberg.Type) bool {
	switch from := from.(type) {
	case iceberg.UnknownType:
		return !Is[iceberg.UnknownType](to) && !Is[onlyNulls](to)
	case iceberg.Int32Type:
		return Is[iceberg.Int64Type](to)
	case iceberg.Float32Type:
		return Is[iceberg.Float64Type](to)
	case iceberg.DecimalType:
		wider, ok := to.(iceberg.DecimalType)
		return ok && wider.Scale() == from.Scale() && wider.Precision() > from.Precision()
	}
	return false
}

// PromotedDates returns the IDs of the fields that were dates in one schema, and are timestamps in a later one.
// Format v3 lets other engines make that change, after which the same values have another digest.
func PromotedDates(then, now *iceberg.Schema) (ids []int) {
	fields, _ := iceberg.IndexByID(then) // It fails only for a schema that no table could have.
	for id, field := range fields {
		if present, _ := now.FindTypeByID(id); Is[iceberg.DateType](field.Type) && IsTimestamp(present) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Declares reports whether options have named a column's type.
func (l *Layout) Declares(name string) bool { return newDeclarations(l.declared).find(name) != nil }

// Undeclared returns the layout without the types that options have named, so that only an input evolves it.
func (l *Layout) Undeclared() *Layout {
	plain := *l
	plain.declared = nil
	return &plain
}
