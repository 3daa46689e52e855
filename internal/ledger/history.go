package ledger

import (
	"slices"
	"time"
)

// History is what survives of main's chain of parents.
type History struct {
	// Sequences are the sequence numbers of the chain, oldest first.
	Sequences []int64
	// Complete says that the oldest is known to have had no parent.
	Complete bool
	// ExpiredParent is the snapshot ID of the oldest one's parent, if that is known.
	ExpiredParent int64
}

// Reconcile marks the entries that history jumps over as rolled back, and clears the mark on those that it passes
// through. Entries older than the history stay as they are. by and now describe the rollback, if it is ours.
func (l *Ledger) Reconcile(history History, by int64, now time.Time) {
	chain := history.Sequences
	if i := slices.IndexFunc(l.entries, func(e Entry) bool { return e.SnapshotID == history.ExpiredParent }); i >= 0 {
		chain = append([]int64{l.entries[i].Sequence}, chain...)
	}
	jumped := func(sequence int64, before bool) bool {
		i, found := slices.BinarySearch(chain, sequence)
		if i == 0 && !found && !history.Complete {
			return before
		}
		return !found
	}
	for i := range l.entries {
		entry := &l.entries[i]
		rolledBack := jumped(entry.Sequence, entry.RolledBack)
		revertRolledBack := entry.RevertedIn != 0 && jumped(entry.RevertedIn, entry.RevertRolledBack)
		if rolledBack == entry.RolledBack && revertRolledBack == entry.RevertRolledBack {
			continue
		}
		wasUndone := entry.Undone()
		entry.RolledBack, entry.RevertRolledBack = rolledBack, revertRolledBack
		if entry.Undone() && !wasUndone {
			entry.UndoneBy, entry.UndoneAt = by, now
		}
		l.dirty[shardOf(*entry)] = true
	}
}
