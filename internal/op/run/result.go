package run

import (
	"slices"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/snapshot"
)

// Status is how a run ended. The values are those of writer.Status.
type Status string

// The statuses.
const (
	Committed Status = "committed"
	Skipped   Status = "skipped"
	Staged    Status = "staged"
	Empty     Status = "empty"
	Planned   Status = "planned"
)

// Result is what became of a run. writer.Result describes the fields.
type Result struct {
	Status Status
	snapshot.Run
	Zone                     *time.Location
	Files                    int
	Compared                 bool
	SupersededBy             []string
	Branch                   string
	Outside, Duplicates      int64
	Deleted, Late, Unmatched int64
	Created                  bool
	Columns                  []iceberg.NestedField
	EffectsDone, EffectsOwed []string
	Warnings                 []snapshot.Warning
}

// failed returns what is still true of a run whose commit failed.
func (r Result) failed() Result {
	r.Status = ""
	r.State = ""
	r.SnapshotID = 0
	r.Files = 0
	r.Created = false
	r.Columns = nil
	return r
}

// planned returns the result as a dry run reports it.
func (r Result) planned() Result {
	r.Status = Planned
	r.State = ""
	r.SnapshotID = 0
	return r
}

// changedColumns returns the columns of after that before lacks or has otherwise.
func changedColumns(before, after *iceberg.Schema) []iceberg.NestedField {
	return slices.DeleteFunc(after.Fields(), func(field iceberg.NestedField) bool {
		old, existed := before.FindFieldByID(field.ID)
		return existed && old.Type.Equals(field.Type)
	})
}
