package ledger

import "slices"

// Successors returns SupersededBy of every superseded entry, by its sequence number.
func (l *Ledger) Successors() map[int64][]Entry {
	successors := map[int64][]Entry{}
	for at, entry := range l.entries {
		if entry.Undone() {
			continue
		}
		if by := l.supersededAt(at); by != nil {
			successors[entry.Sequence] = by
		}
	}
	return successors
}

// Bearing returns, oldest first, the later entries that may bear on those of an entry's rows that lie on some days:
// the replaces there, every merge and delete, and whatever overwrote the entry or a run there. It leaves out the undone ones.
func (l *Ledger) Bearing(entry Entry, days DaySet) []*Entry {
	at := l.position(entry.Sequence+1) - 1
	spans := spansOf(days.Intervals(), l.zone)
	firstByKey, _ := slices.BinarySearch(l.byKey, at+1)
	indexes := slices.AppendSeq(slices.Clone(l.byKey[firstByKey:]), l.replaces.near(spans, at))
	if len(l.overwrites) > 0 {
		indexes = append(indexes, l.overwrites[entry.ID]...)
		for i := range l.timeline.near(spans, -1) {
			indexes = append(indexes, l.overwrites[l.entries[i].ID]...)
		}
	}
	slices.Sort(indexes)
	var later []*Entry
	for _, i := range slices.Compact(indexes) {
		if i > at && !l.entries[i].Undone() {
			later = append(later, &l.entries[i])
		}
	}
	return later
}
