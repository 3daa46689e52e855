package writer

import (
	"time"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/op/run"
	"github.com/onceberg/onceberg/snapshot"
)

// Status is how a verb ended, when it did not fail.
type Status string

// The statuses.
const (
	// Committed means that this call changed the table.
	Committed Status = "committed"
	// Skipped means that the work was done earlier.
	Skipped Status = "skipped"
	// Staged means that the run is on its branch.
	Staged Status = "staged"
	// Empty means that the input had no rows, and nothing was recorded.
	Empty Status = "empty"
	// Planned means that a dry run would have changed the table.
	Planned Status = "planned"
)

// Result is what became of a run. With an error it still holds what was known, such as the run's ID. Its Status is
// then empty, except after a failed side effect.
type Result struct {
	Status Status
	// Run is the run as committed, now or earlier.
	snapshot.Run
	// Zone is where the table's days begin.
	Zone *time.Location
	// Files counts the data files of the run's rows that this call added.
	Files int
	// Compared says that the rows were read and hashed. It is false for a skip that went by the ID alone.
	Compared bool
	// SupersededBy names the later runs that have replaced a skipped one.
	SupersededBy []string
	// Branch holds the run, if it is staged.
	Branch string
	// Outside and Duplicates count the rows that were dropped on request.
	Outside, Duplicates int64
	// Deleted counts the table's rows that a delete, or a merge's deletes, removed. They are among ReplacedRows.
	// Late counts the changes that SequenceBy dropped for a row of the table. A skip has neither.
	Deleted, Late int64
	// Unmatched counts the keys of a delete that no row had.
	Unmatched int64
	// Created says that the commit created the table.
	Created bool
	// Columns lists every column of a table that was created, or those that Evolve added or widened.
	Columns []Column
	// EffectsDone names the side effects that this call ran, and EffectsOwed those that are still owed.
	EffectsDone, EffectsOwed []string
	// Warnings tell what was dropped, guessed or changed on the way in. A skip has none.
	Warnings []snapshot.Warning
}

// Column is one of a table's top-level columns.
type Column struct {
	Name string
	// Type is an Iceberg type, as Options.Types takes it.
	Type     string
	Required bool
}

func resultOf(r run.Result) Result {
	return Result{
		Status: Status(r.Status), Run: r.Run, Zone: r.Zone, Files: r.Files, Compared: r.Compared, SupersededBy: r.SupersededBy,
		Branch: r.Branch, Outside: r.Outside, Duplicates: r.Duplicates, Created: r.Created, Columns: columnsOf(r.Columns),
		EffectsDone: r.EffectsDone, EffectsOwed: r.EffectsOwed, Warnings: r.Warnings, Deleted: r.Deleted, Late: r.Late,
		Unmatched: r.Unmatched,
	}
}

func columnsOf(fields []iceberg.NestedField) (columns []Column) {
	for _, field := range fields {
		columns = append(columns, Column{Name: field.Name, Type: cell.TypeName(field.Type), Required: field.Required})
	}
	return columns
}

// statusOf is the status of a verb that did not fail, and that found something to change or did not.
func statusOf(t *commit.Table, changed bool) Status {
	switch {
	case !changed:
		return Skipped
	case t.DryRun():
		return Planned
	default:
		return Committed
	}
}
