package schema

import (
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/snapshot"
)

// These say what depends on a column, and so keeps an alter from changing it.

const newTableHint = "Add a column beside it, or copy the rows into a new table with `onceberg cat` and `onceberg write`."

func refusal(verb string, field iceberg.NestedField, reason string) *snapshot.Error {
	return snapshot.Errorf(snapshot.ErrRefused, "cannot %s the column %s: %s", verb, cell.Name(field.Name), reason)
}

// holds reports whether a field is, or lies within, a column.
func holds(column iceberg.NestedField, fieldID int) bool {
	_, ok := iceberg.NewSchema(0, column).FindFieldByID(fieldID)
	return ok
}

// checkFree refuses to drop or retype what says where a row belongs. A former partition counts: engines need its
// column to read the manifests of that time.
func (e *editor) checkFree(verb string, field iceberg.NestedField) error {
	if field.ID == e.DateField || field.ID == e.DayField {
		return refusal(verb, field, "the table's days come from it").WithHint(newTableHint)
	}
	for _, spec := range e.md.PartitionSpecs() {
		if slices.ContainsFunc(PartitionFields(&spec), func(p iceberg.PartitionField) bool { return holds(field, p.SourceID()) }) {
			return refusal(verb, field, "the table is, or once was, partitioned by it").WithHint(newTableHint)
		}
	}
	return e.checkUnscoped(verb, field)
}

// checkUnscoped guards the columns whose names and values are in the ledger, and in run IDs.
func (e *editor) checkUnscoped(verb string, field iceberg.NestedField) error {
	if slices.Contains(e.scoped, field.Name) {
		return refusal(verb, field, "runs own their rows by it, with --scope").WithHint(newTableHint)
	}
	return nil
}

func (e *editor) checkNoIdentifier(verb string, field iceberg.NestedField) error {
	if slices.ContainsFunc(e.Schema.IdentifierFieldIDs, func(id int) bool { return holds(field, id) }) {
		return refusal(verb, field, "it identifies the table's rows for other engines").WithHint("Remove the identifier fields with the engine that set them.")
	}
	return nil
}

// checkNoPartitionNamed refuses a partition's name to any column but the one whose values the partition has.
func (e *editor) checkNoPartitionNamed(name string, fieldID int) error {
	for _, spec := range e.md.PartitionSpecs() {
		for _, p := range spec.Fields() {
			own := p.SourceID() == fieldID && p.Transform.Equals(iceberg.IdentityTransform{})
			if strings.EqualFold(p.Name, name) && !own {
				return snapshot.Errorf(snapshot.ErrRefused, "%s is the name of a partition that the table has or once had, which Iceberg forbids a column", cell.Name(name)).
					WithHint("Choose another name.")
			}
		}
	}
	return nil
}
