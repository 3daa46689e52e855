package cli

import (
	"cmp"
	"fmt"

	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// outcomeOf returns what follows the status and the run ID in a result's line.
func outcomeOf(r writer.Result) string {
	written := count(r.Rows, "row")
	if r.Files > 0 {
		written += " in " + count(r.Files, "file")
	}
	if r.ReplacedRows > r.Deleted {
		written += ", replacing " + number(r.ReplacedRows-r.Deleted)
	}
	if r.Deleted > 0 {
		written += ", deleting " + number(r.Deleted)
	}
	if r.Mode == snapshot.Delete {
		written = "deleting " + count(r.Deleted, "row")
	}
	switch r.Status {
	case writer.Skipped:
		if r.Mode == snapshot.Delete {
			return fmt.Sprintf("the same delete is already in snapshot %d", r.SnapshotID)
		}
		if r.Compared {
			return "the same " + alreadyIn(r)
		}
		return alreadyIn(r) + "; the input was not compared"
	case writer.Staged:
		return fmt.Sprintf("%s on branch %s, snapshot %d", written, r.Branch, r.SnapshotID)
	case writer.Empty:
		return "no rows, so nothing was written or recorded"
	case writer.Planned:
		return written + ". This was a dry run"
	default:
		return fmt.Sprintf("%s, snapshot %d", written, r.SnapshotID)
	}
}

// alreadyIn says where the rows of a skipped run went.
func alreadyIn(r writer.Result) string {
	switch rows := count(r.Rows, "row"); {
	case len(r.SupersededBy) > 0:
		return fmt.Sprintf("%s went in with snapshot %d, since superseded by %s", rows, r.SnapshotID, some(r.SupersededBy))
	case r.Rows == 1:
		return fmt.Sprintf("%s is already in snapshot %d", rows, r.SnapshotID)
	default:
		return fmt.Sprintf("%s are already in snapshot %d", rows, r.SnapshotID)
	}
}

// runLine is the JSON of one run of write, publish, backfill or delete.
type runLine struct {
	Status       string        `json:"status"`
	RunID        *string       `json:"run_id"`
	SnapshotID   *string       `json:"snapshot_id"`
	Rows         int64         `json:"rows"`
	ReplacedRows int64         `json:"replaced_rows"`
	Files        int           `json:"files"`
	Digest       *string       `json:"digest"`
	Compared     bool          `json:"compared"`
	Start        *string       `json:"start"`
	End          *string       `json:"end"`
	BackfillID   *string       `json:"backfill_id"`
	SupersededBy []string      `json:"superseded_by"`
	Branch       *string       `json:"branch"`
	Duplicates   int64         `json:"duplicate_rows"`
	Outside      int64         `json:"outside_rows"`
	Deleted      int64         `json:"deleted_rows"`
	Late         int64         `json:"late_rows"`
	Unmatched    int64         `json:"unmatched_keys"`
	Created      bool          `json:"created"`
	Columns      []columnLine  `json:"columns"`
	EffectsDone  []string      `json:"effects_done"`
	EffectsOwed  []string      `json:"effects_owed"`
	Warnings     []warningLine `json:"warnings"`
	failureFields
}

type columnLine struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Required bool   `json:"required"`
}

func columnLines(columns []writer.Column) []columnLine {
	lines := []columnLine{}
	for _, column := range columns {
		lines = append(lines, columnLine(column))
	}
	return lines
}

type warningLine struct {
	Code    snapshot.WarningCode `json:"code"`
	Column  *string              `json:"column"`
	Message string               `json:"message"`
}

// failureFields end a line of JSON that tells of a failure, and are left out of any other.
type failureFields struct {
	Error *string `json:"error,omitempty"`
	Hint  *string `json:"hint,omitempty"`
}

func (f failure) fields() failureFields {
	if f.code == exitDone {
		return failureFields{}
	}
	return failureFields{Error: &f.Error, Hint: &f.Hint}
}

// newRunLine takes the zero failure for a run that had none.
func newRunLine(r writer.Result, f failure) runLine {
	line := runLine{
		Status: cmp.Or(string(r.Status), f.Status), RunID: jsonText(r.ID), SnapshotID: jsonID(r.SnapshotID),
		Rows: r.Rows, ReplacedRows: r.ReplacedRows, Files: r.Files, Digest: jsonText(r.Digest), Compared: r.Compared,
		BackfillID: jsonText(r.BackfillID), SupersededBy: jsonList(r.SupersededBy), Branch: jsonText(r.Branch),
		Duplicates: r.Duplicates, Outside: r.Outside, Deleted: r.Deleted, Late: r.Late, Unmatched: r.Unmatched,
		Created: r.Created, Columns: columnLines(r.Columns), Warnings: []warningLine{},
		EffectsDone: jsonList(r.EffectsDone), EffectsOwed: jsonList(r.EffectsOwed), failureFields: f.fields(),
	}
	line.Start, line.End = jsonInterval(r.Interval, r.Zone)
	for _, warning := range r.Warnings {
		line.Warnings = append(line.Warnings, warningLine{warning.Code, jsonText(warning.Column), warning.Message})
	}
	return line
}
