package snapshot

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Mode is how a run's rows join the table.
type Mode string

// The modes. The empty Mode means Replace.
const (
	// Replace puts the rows in the place of those in the interval and scope.
	Replace Mode = "replace"
	// Append adds the rows.
	Append Mode = "append"
	// Merge updates the rows with a known key, wherever they are, and inserts the rest.
	Merge Mode = "merge"
	// Dynamic replaces the days that the input has rows for.
	Dynamic Mode = "dynamic"
	// Overwrite puts the rows in the place of all those in the table, or in the scope.
	Overwrite Mode = "overwrite"
	// Delete is the mode of a run that only removes rows. A write cannot take it.
	Delete Mode = "delete"
)

// State is what became of a run.
type State string

// The states of a run.
const (
	// Applied means that the run is in the table.
	Applied State = "applied"
	// Superseded means that later runs have replaced everything that the run owned.
	Superseded State = "superseded"
	// Undone means that the run was rolled back or reverted.
	Undone State = "undone"
	// Staged means that the run waits on a branch.
	Staged State = "staged"
	// External marks, in a table's history, a commit that another engine made.
	External State = "external"
	// Undoing marks, in a table's history, a rollback or a revert.
	Undoing State = "undo"
)

// Run describes one result that should exist once.
// The versions, SelectedBy, Attempt, Meta and ReplacedRows are kept with the snapshot, and are empty once it has expired.
type Run struct {
	ID       string
	Mode     Mode
	Interval Interval
	// Scope narrows what the run owns to the rows with these values, by column.
	Scope map[string]string
	// Before is the first day that a delete by age keeps, and SelectedBy names the columns of any other delete.
	Before                     *Date
	SelectedBy                 []string
	SourceVersion, CalcVersion string
	// Attempt names the execution that committed the run.
	Attempt string
	Meta    map[string]string
	// BackfillID names the backfill that committed the run, if one did.
	BackfillID string

	// Digest is a hash of the rows that ignores their order, batching and file format.
	Digest       string
	Rows         int64
	ReplacedRows int64
	SnapshotID   int64
	CommittedAt  time.Time
	State        State
}

// DefaultID returns the ID of a run that was given none, made from its interval, scope and versions:
// 2026-10-05, or 2026-10-05,region=eu+source=7+calc=v2. A delete by age has before-2026-10-05.
// It is a stored format and never changes.
func (r Run) DefaultID() string {
	var id strings.Builder
	if r.Before != nil {
		id.WriteString("before-" + r.Before.String())
	}
	id.WriteString(r.Interval.String())
	for _, column := range slices.Sorted(maps.Keys(r.Scope)) {
		fmt.Fprintf(&id, ",%s=%s", escape(column), escape(r.Scope[column]))
	}
	if r.SourceVersion != "" {
		id.WriteString("+source=" + escape(r.SourceVersion))
	}
	if r.CalcVersion != "" {
		id.WriteString("+calc=" + escape(r.CalcVersion))
	}
	if r.Mode == Overwrite {
		return strings.TrimLeft(id.String(), "+,")
	}
	return strings.TrimPrefix(id.String(), "+")
}

// escape keeps different runs from sharing an ID. It looks only at ASCII, which no Unicode release can change.
func escape(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b <= ' ' || b == unicode.MaxASCII || strings.IndexByte("%,+=", b) >= 0 {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}
