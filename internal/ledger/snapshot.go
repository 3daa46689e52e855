package ledger

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/snapshot"
)

// The values of snapshot.KeyAction.
const (
	ActionWrite    = "write"
	ActionStage    = "stage"
	ActionRollback = "rollback"
	ActionRevert   = "revert"
	ActionCompact  = "compact"
	ActionRepair   = "repair"
	ActionAlter    = "alter"
	ActionMark     = "mark"
)

// NoParent is the value of snapshot.KeyParent in a first snapshot.
const NoParent = "none"

// Parent returns the ID of a snapshot's parent, or 0. Expiry may erase the ID, so another engine's snapshot that has
// none is known to be a first one only by its sequence number.
func Parent(s *table.Snapshot) (id int64, known bool) {
	if s.ParentSnapshotID != nil {
		return *s.ParentSnapshotID, true
	}
	recorded := Summary(s)[snapshot.KeyParent]
	id, err := strconv.ParseInt(recorded, 10, 64)
	return id, err == nil || recorded == NoParent || s.SequenceNumber == 1
}

// Summary returns a snapshot's summary. It is empty for a nil snapshot.
func Summary(s *table.Snapshot) map[string]string {
	if s == nil || s.Summary == nil {
		return nil
	}
	return s.Summary.Properties
}

// Action returns what we did in a snapshot, or "" for another engine's.
func Action(s *table.Snapshot) string { return Summary(s)[snapshot.KeyAction] }

// KeepsRows reports whether a snapshot holds the same rows as its parent, as a compaction by any engine does.
func KeepsRows(s *table.Snapshot) bool {
	action := Action(s)
	return action == ActionMark || action == ActionRollback && !RemovedRows(s) ||
		s.Summary != nil && s.Summary.Operation == table.OpReplace
}

// RemovedRows reports whether a snapshot that we wrote removed any data file, or changed a deletion vector.
func RemovedRows(s *table.Snapshot) bool {
	summary := Summary(s)
	return cmp.Or(summary["deleted-data-files"], summary["added-dvs"], summary["removed-dvs"]) != ""
}

// Engine returns the name and version that another engine left in its snapshot, if it did.
func Engine(s *table.Snapshot) string {
	summary := Summary(s)
	name := summary["engine-name"]
	if summary["trino_query_id"] != "" {
		name = cmp.Or(name, "trino")
	}
	if summary["spark.app.id"] != "" {
		name = cmp.Or(name, "spark")
	}
	return strings.TrimSpace(name + " " + summary["engine-version"])
}

// Operation returns Iceberg's word for what a snapshot did: append, overwrite, delete or replace.
func Operation(s *table.Snapshot) string {
	if s.Summary == nil {
		return ""
	}
	return string(s.Summary.Operation)
}
