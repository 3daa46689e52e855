package ledger

import (
	"slices"

	"github.com/onceberg/onceberg/snapshot"
)

// A delete also keeps out the rows that undoing an earlier run would bring back. So what it has removed can grow after
// its commit, and its own snapshot then no longer shows all of it.

// takeBack is an entry whose work the snapshot with a sequence number took out of the table again.
type takeBack struct {
	entry *Entry
	in    int64
	// by is the commit that overwrote it, if it was not reverted.
	by *Entry
}

func (t takeBack) spans(deletion Entry) bool {
	return t.entry.Sequence < deletion.Sequence && deletion.Sequence < t.in
}

func (l *Ledger) takenBack() (all []takeBack) {
	for i := range l.entries {
		entry := &l.entries[i]
		switch by, overwritten := l.OverwrittenBy(*entry); {
		case entry.RolledBack:
		case entry.Undone():
			all = append(all, takeBack{entry: entry, in: entry.RevertedIn})
		case overwritten && !entry.IsDelete():
			all = append(all, takeBack{entry, by.Sequence, &by})
		}
	}
	return all
}

// TakenBackSince returns the entries before a delete that have been reverted or overwritten after it. An overwrite
// that is going does not count. going may be nil.
func (l *Ledger) TakenBackSince(deletion Entry, going func(Entry) bool) (entries []Entry) {
	for _, t := range l.takenBack() {
		if t.spans(deletion) && (t.by == nil || going == nil || !going(*t.by)) {
			entries = append(entries, *t.entry)
		}
	}
	return entries
}

// deletedFrom returns at least the time from which a delete has removed rows, or kept them out.
func (l *Ledger) deletedFrom(deletion Entry, takenBack []takeBack) []span {
	spans := spansOf(deletion.Touched.Intervals(), l.zone)
	for _, t := range takenBack {
		if !t.spans(deletion) {
			continue
		}
		// The rows that came back may be those that any commit of its ID had removed, or had written.
		for _, i := range l.byID[t.entry.ID] {
			spans = slices.Concat(spans, l.spans[i], spansOf(l.entries[i].Touched.Intervals(), l.zone))
		}
	}
	return spans
}

// Retentions returns the deletes by age that are not undone, oldest first.
func (l *Ledger) Retentions() (entries []Entry) {
	for _, i := range l.byKey {
		if e := l.entries[i]; e.Before != nil && !e.Undone() {
			entries = append(entries, e)
		}
	}
	return entries
}

// DeletedBy reports whether a run that is not undone had deleted rows by the time of a sequence number.
func (l *Ledger) DeletedBy(sequence int64) bool {
	return slices.ContainsFunc(l.byKey, func(i int) bool {
		e := &l.entries[i]
		return (e.Mode == snapshot.Delete || e.Deletes) && e.Sequence <= sequence && !e.Undone()
	})
}
