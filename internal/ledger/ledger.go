// Package ledger is what a table remembers of its runs, and the decisions that follow from it. It does no I/O.
//
// The ledger lives in the table's properties, so that it outlasts the snapshots. No commit requirement can assert a
// property, so it may be stored only by a commit that moves main to a new snapshot.
package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/snapshot"
)

// Ledger lists every commit of a run. Reading is safe for concurrent use; change only a Clone.
type Ledger struct {
	zone    *time.Location
	entries []Entry // By sequence number.
	spans   [][]span
	dirty   [shards]bool
	// rewrites are in order, and newRewrite says that the table's properties lack the last.
	rewrites   []Rewrite
	newRewrite bool

	// These index the entries, so that a question about one run does not walk them all.
	byID, overwrites   lists[string]
	byHashKey          lists[string]
	byDigest           lists[digest.Sum]
	blocked            lists[snapshot.Interval]
	timeline, replaces timeline
	// byKey holds the merges and the deletes, which may remove rows from any day.
	byKey []int
}

// newLedger returns the ledger of entries, which are in order and become its own.
func newLedger(entries []Entry, zone *time.Location) *Ledger {
	l := &Ledger{
		zone: zone, entries: entries[:0], byID: make(lists[string], len(entries)), overwrites: lists[string]{}, byHashKey: lists[string]{},
		byDigest: make(lists[digest.Sum], len(entries)), blocked: lists[snapshot.Interval]{}, timeline: newTimeline(), replaces: newTimeline(),
	}
	for _, entry := range entries {
		l.index(entry)
	}
	return l
}

// Clone returns a copy that can be changed.
func (l *Ledger) Clone() *Ledger {
	clone := *l
	clone.entries = slices.Clone(l.entries)
	clone.spans = slices.Clip(l.spans)
	clone.byID = l.byID.clone()
	clone.overwrites = l.overwrites.clone()
	clone.byHashKey = l.byHashKey.clone()
	clone.byDigest = l.byDigest.clone()
	clone.blocked = l.blocked.clone()
	clone.timeline = l.timeline.clone()
	clone.replaces = l.replaces.clone()
	clone.byKey = slices.Clip(l.byKey)
	clone.rewrites = slices.Clip(l.rewrites)
	return &clone
}

// Entries returns every entry, oldest first. The caller must not change them.
func (l *Ledger) Entries() []Entry { return l.entries }

// Of returns the entries of a run ID, oldest first.
func (l *Ledger) Of(id string) []Entry {
	var entries []Entry
	for _, i := range l.byID[StoredID(id)] {
		entries = append(entries, l.entries[i])
	}
	return entries
}

// Newest returns the last entry of a run ID, undone or not.
func (l *Ledger) Newest(id string) (Entry, bool) {
	indexes := l.byID[StoredID(id)]
	if len(indexes) == 0 {
		return Entry{}, false
	}
	return l.entries[indexes[len(indexes)-1]], true
}

// Find returns the entry of a run ID that a snapshot committed.
func (l *Ledger) Find(id string, snapshotID int64) (Entry, bool) {
	for _, entry := range l.Of(id) {
		if entry.SnapshotID == snapshotID {
			return entry, true
		}
	}
	return Entry{}, false
}

// After returns the entries with a higher sequence number, oldest first. The caller must not change them.
func (l *Ledger) After(sequence int64) []Entry { return l.entries[l.position(sequence+1):] }

// Add records a commit, whose sequence number is the highest so far.
func (l *Ledger) Add(entry Entry) {
	l.index(entry)
	l.dirty[shardOf(entry)] = true
}

// Revert records that the snapshot with this ID and sequence number took an entry's rows out again.
func (l *Ledger) Revert(entry Entry, snapshotID, sequence int64, now time.Time) {
	stored := &l.entries[l.position(entry.Sequence)]
	stored.RevertedIn, stored.RevertRolledBack, stored.UndoneBy, stored.UndoneAt = sequence, false, snapshotID, now
	l.dirty[shardOf(entry)] = true
}

// Block holds an entry's rows under any ID, whenever it is undone.
func (l *Ledger) Block(entry Entry) {
	at := l.position(entry.Sequence)
	l.entries[at].Blocked = true
	l.blocked.add(l.entries[at].Interval, at)
	l.dirty[shardOf(entry)] = true
}

// Dirty reports whether the ledger knows something that the table's properties do not.
func (l *Ledger) Dirty() bool { return slices.Contains(l.dirty[:], true) }

func (l *Ledger) index(entry Entry) {
	at := len(l.entries)
	spans := spansOf(entry.Extent(), l.zone)
	l.entries = append(l.entries, entry)
	l.spans = append(l.spans, spans)
	l.byID.add(entry.ID, at)
	l.timeline.add(at, spans)
	if entry.Replaces() || entry.Before != nil {
		l.replaces.add(at, l.cleared(at))
	}
	if entry.Mode == snapshot.Merge || entry.IsDelete() {
		l.byKey = append(l.byKey, at)
	}
	if entry.Overwrites {
		l.overwrites.add(entry.ID, at)
	}
	if entry.Blocked {
		l.blocked.add(entry.Interval, at)
	}
	if entry.Rows > 0 {
		l.byHashKey.add(entry.Recipe.HashKey(), at)
		l.byDigest.add(entry.Digest, at)
	}
}

// position returns the index of the first entry with at least this sequence number.
func (l *Ledger) position(sequence int64) int {
	i, _ := slices.BinarySearchFunc(l.entries, sequence, func(e Entry, s int64) int { return cmp.Compare(e.Sequence, s) })
	return i
}
