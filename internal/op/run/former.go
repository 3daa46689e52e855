package run

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/schema"
)

// formerShape is the table as a retry may still see it: with the columns that have been dropped since the first run,
// and the old names of those renamed.
type formerShape struct {
	layout  *schema.Layout
	aliases map[string]int
	// untyped lists the fields that were of the type unknown. Text that was null in them may not be in their present type.
	untyped []int
}

// recall returns the shape for a retry of the run with a recipe. A column that marked that run's deletes, and that the
// table has gained since, is left out.
func recall(base Base, recipe ledger.Recipe, marker string) formerShape {
	now := base.Layout.Schema
	if recipe.SchemaID == now.ID {
		return formerShape{layout: base.Layout}
	}
	then := base.View.Schema(recipe.SchemaID)
	if then == nil {
		return formerShape{layout: base.Layout}
	}
	fields := slices.DeleteFunc(now.Fields(), func(f iceberg.NestedField) bool {
		_, existed := then.FindFieldByID(f.ID)
		return !existed && column.Fold(f.Name) == column.Fold(marker)
	})
	aliases := map[string]int{}
	for _, old := range then.Fields() {
		current, kept := now.FindFieldByID(old.ID)
		if kept && current.Name == old.Name {
			continue
		}
		// The old name means the old column, even if a newer one has taken it.
		fields = slices.DeleteFunc(fields, func(f iceberg.NestedField) bool {
			_, existed := then.FindFieldByID(f.ID)
			return f.Name == old.Name && !existed
		})
		switch {
		case slices.ContainsFunc(fields, func(f iceberg.NestedField) bool { return f.Name == old.Name }):
		case kept:
			aliases[old.Name] = old.ID
		default:
			old.Required = false
			fields = append(fields, old)
		}
	}
	fields = withFormerTypes(base, then, fields, aliases)
	former := withDefaultsOf(then, iceberg.NewSchema(now.ID, withTypeAt(fields, schema.PromotedDates(then, now), iceberg.DateType{})...))
	return formerShape{base.Layout.WithSchema(former), aliases, untypedIn(then)}
}

// withTypeAt returns fields in which those with some IDs, at any depth, have the type t.
func withTypeAt(fields []iceberg.NestedField, ids []int, t iceberg.Type) []iceberg.NestedField {
	if len(ids) == 0 {
		return fields
	}
	whole := iceberg.NestedField{Type: &iceberg.StructType{FieldList: fields}}
	changed := column.ChangePrimitives(whole, func(field iceberg.NestedField) iceberg.Type {
		if slices.Contains(ids, field.ID) {
			return t
		}
		return field.Type
	})
	return changed.(*iceberg.StructType).FieldList
}

// untypedIn returns the IDs of the fields of the type unknown.
func untypedIn(columns *iceberg.Schema) (ids []int) {
	fields, _ := iceberg.IndexByID(columns) // It fails only for a schema that no table could have.
	for id, field := range fields {
		if schema.Is[iceberg.UnknownType](field.Type) {
			ids = append(ids, id)
		}
	}
	return ids
}

// withFormerTypes makes the present name of a column that has been rewritten, and renamed too, mean its former field.
func withFormerTypes(base Base, then *iceberg.Schema, fields []iceberg.NestedField, aliases map[string]int) []iceberg.NestedField {
	for _, old := range then.Fields() {
		successor := base.ledger.Successor(old.ID)
		at := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.ID == successor })
		if successor != old.ID && at >= 0 {
			aliases[fields[at].Name] = old.ID
			fields = slices.Delete(fields, at, at+1)
		}
	}
	return fields
}

// withPresentNames returns a run's options with the layout's name for each column that they know by another.
func (f formerShape) withPresentNames(spec Spec) Spec {
	if len(f.aliases) == 0 {
		return spec
	}
	former := slices.Collect(maps.Keys(f.aliases))
	present := func(name string) string {
		if i, renamed := column.NewNames(former).Find(name); renamed {
			return f.layout.Field(f.aliases[former[i]]).Name
		}
		return name
	}
	list := func(names []string) (renamed []string) {
		for _, name := range names {
			renamed = append(renamed, present(name))
		}
		return renamed
	}
	pairs := func(values map[string]string) map[string]string {
		renamed := map[string]string{}
		for name, value := range values {
			renamed[present(name)] = value
		}
		return renamed
	}
	spec.Table.Types = pairs(spec.Table.Types)
	spec.Changes.Marker = present(spec.Changes.Marker)
	spec.Checks.Ignore = list(spec.Checks.Ignore)
	spec.Checks.Key = list(spec.Checks.Key)
	spec.Checks.LatestBy = present(spec.Checks.LatestBy)
	spec.Checks.ExpectSums = pairs(spec.Checks.ExpectSums)
	return spec
}

// columns lists every name under which a source may give a column.
func (f formerShape) columns() *arrow.Schema {
	told := iceberg.NewSchema(0, withTypeAt(f.layout.Schema.Fields(), f.untyped, iceberg.UnknownType{})...)
	fields := column.ArrowSchema(told).Fields()
	for name, id := range f.aliases {
		field, _ := told.FindFieldByID(id)
		fields = append(fields, column.ArrowField(name, field.Type, false))
	}
	return arrow.NewSchema(fields, nil)
}

// evolve adds the input's new columns. A column's old name is not new.
func (f formerShape) evolve(input *arrow.Schema, lastColumnID int) (*schema.Layout, error) {
	former := column.NewNames(slices.Collect(maps.Keys(f.aliases)))
	offered := slices.DeleteFunc(input.Fields(), func(field arrow.Field) bool {
		_, renamed := former.Find(field.Name)
		return renamed
	})
	layout := f.layout
	if len(f.aliases) > 0 {
		layout = layout.Undeclared() // The types that the run named are the table's by now.
	}
	return layout.Evolve(arrow.NewSchema(offered, nil), lastColumnID)
}
