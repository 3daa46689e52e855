package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/snapshot"
)

// addUndos adds a record for each rollback and revert: those that main's history shows, and those that the ledger
// remembers. They are left out unless the filter names their state.
func (h *history) addUndos() {
	if !slices.Contains(h.filter.States, snapshot.Undoing) {
		return
	}
	current := h.view
	events := map[int64]*Record{}
	event := func(id int64) *Record {
		if events[id] == nil {
			events[id] = h.undoRecord(id)
			h.records = append(h.records, events[id])
		}
		return events[id]
	}
	for _, entry := range slices.Backward(current.Ledger.Entries()) {
		if !entry.Undone() || entry.UndoneBy == 0 || !h.wants(entry, snapshot.Undoing) {
			continue
		}
		record := event(entry.UndoneBy)
		record.Undid = append(record.Undid, current.RunID(entry))
		if record.Expired {
			// It came after the runs that it undid, and only a revert's place is known exactly.
			record.sequence = max(record.sequence, entry.RevertedIn, entry.Sequence+1)
			record.CommittedAt, record.Undo.At = entry.UndoneAt, entry.UndoneAt
		}
	}
	if h.filter.RunID != "" || h.filter.BackfillID != "" || !h.filter.Interval.IsZero() {
		return
	}
	for _, s := range current.Ancestors(current.Head) {
		if action := ledger.Action(s); action == ledger.ActionRollback || action == ledger.ActionRevert {
			event(s.SnapshotID)
		}
	}
}

func (h *history) undoRecord(snapshotID int64) *Record {
	s := h.view.Snapshots[snapshotID]
	record := &Record{Run: snapshot.Run{State: snapshot.Undoing, SnapshotID: snapshotID}, Expired: s == nil, Undo: undoIn(s, snapshotID)}
	if s != nil {
		record.sequence = s.SequenceNumber
		record.CommittedAt = time.UnixMilli(s.TimestampMs).UTC()
		record.Undo.At = record.CommittedAt
	}
	record.Operation = cmp.Or(record.Undo.Verb, "undo")
	return record
}

// undoIn reads what an undo's snapshot, which may be nil, says of it.
func undoIn(s *table.Snapshot, snapshotID int64) *Undo {
	summary := ledger.Summary(s)
	return &Undo{SnapshotID: snapshotID, Verb: summary[snapshot.KeyAction], Actor: summary[snapshot.KeyActor], Reason: summary[snapshot.KeyReason]}
}
