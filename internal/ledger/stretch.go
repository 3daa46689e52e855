package ledger

import (
	"slices"
	"time"

	"github.com/onceberg/onceberg/snapshot"
)

// Stretch is applied runs whose rows lie among each other, and of which no later run has removed any.
// So their rows are all in the table, and their digests add up.
type Stretch struct {
	// Entries come oldest first.
	Entries []Entry
	// Exclusive says that no other rows belong where these do, since replaces cleared the place for them all.
	Exclusive bool
}

// Stretches sorts the applied entries into stretches, and those whose digest cannot speak for their rows.
func (l *Ledger) Stretches() (stretches []Stretch, cut []Entry) {
	whole, partial := l.splitApplied()
	cuts := l.timelineOf(partial)
	for _, members := range l.connect(whole) {
		stretch := Stretch{Exclusive: l.exclusive(members, cuts)}
		for _, i := range members {
			stretch.Entries = append(stretch.Entries, l.entries[i])
		}
		stretches = append(stretches, stretch)
	}
	for _, i := range partial {
		cut = append(cut, l.entries[i])
	}
	return stretches, cut
}

// splitApplied returns the indexes of the applied entries that still have all their rows, and of the others.
func (l *Ledger) splitApplied() (whole, partial []int) {
	type removal struct {
		spans []span
		scope map[string]string
	}
	var later []removal
	removals := newTimeline()
	addRemoval := func(spans []span, scope map[string]string) {
		removals.add(len(later), spans)
		later = append(later, removal{spans, scope})
	}
	isCut := func(i int) bool {
		for n := range removals.near(l.spans[i], -1) {
			if overlap(later[n].spans, l.spans[i]) && ScopesMeet(later[n].scope, l.entries[i].Scope) {
				return true
			}
		}
		return false
	}
	takenBack := l.takenBack()
	for i, entry := range slices.Backward(l.entries) {
		applied := !entry.Undone() && l.supersededAt(i) == nil
		switch {
		case !applied || len(l.spans[i]) == 0:
		case entry.Resolved || isCut(i):
			partial = append(partial, i)
		default:
			whole = append(whole, i)
		}
		switch {
		case entry.Undone():
		case applied && entry.Replaces() || entry.Before != nil:
			addRemoval(l.cleared(i), entry.Scope)
		case entry.Mode == snapshot.Merge:
			// What it removed from other days stays removed even once it is superseded.
			addRemoval(spansOf(entry.Touched.Intervals(), l.zone), entry.Scope)
		case entry.IsDelete():
			addRemoval(l.deletedFrom(entry, takenBack), nil)
		}
	}
	slices.Reverse(whole)
	slices.Reverse(partial)
	return whole, partial
}

func (l *Ledger) timelineOf(indexes []int) timeline {
	t := newTimeline()
	for _, i := range indexes {
		t.add(i, l.spans[i])
	}
	return t
}

func (l *Ledger) meet(i, j int) bool {
	return overlap(l.spans[i], l.spans[j]) && ScopesMeet(l.entries[i].Scope, l.entries[j].Scope)
}

// connect groups the entries that meet, directly or through others.
func (l *Ledger) connect(indexes []int) (groups [][]int) {
	rest := l.timelineOf(indexes)
	grouped := make([]bool, len(l.entries))
	for _, first := range indexes {
		if grouped[first] {
			continue
		}
		group := []int{first}
		grouped[first] = true
		for n := 0; n < len(group); n++ {
			rest.take(l.spans[group[n]], func(other int) bool {
				if !grouped[other] && l.meet(group[n], other) {
					grouped[other] = true
					group = append(group, other)
				}
				return grouped[other]
			})
		}
		slices.Sort(group)
		groups = append(groups, group)
	}
	return groups
}

func (l *Ledger) exclusive(members []int, cuts timeline) bool {
	replaces := newTimeline()
	for _, i := range members {
		if l.entries[i].Replaces() {
			for j := range cuts.near(l.spans[i], i) {
				if l.meet(i, j) {
					return false
				}
			}
			replaces.add(i, l.spans[i])
			continue
		}
		uncleared := l.spans[i]
		for j := range replaces.near(l.spans[i], -1) {
			if ScopeCovers(l.entries[j].Scope, l.entries[i].Scope) {
				uncleared = subtract(uncleared, l.spans[j])
			}
		}
		if len(uncleared) > 0 {
			return false
		}
	}
	return true
}

// DaysIn returns the days that the entry's extent touches.
func (e Entry) DaysIn(zone *time.Location) DaySet {
	if e.GoesByDays() {
		return e.Days
	}
	return DaysOf(e.Interval, zone)
}

// Vague reports whether the entry's extent may take in days that the run had nothing to do with.
func (e Entry) Vague() bool {
	return e.Mode != snapshot.Dynamic && e.GoesByDays() && (e.Days.Anywhere || len(e.Days.Ranges) >= coarseRanges)
}

// Has reports whether a day is in the set.
func (s DaySet) Has(day snapshot.Date) bool {
	return s.Anywhere || slices.ContainsFunc(s.Ranges, func(r DayRange) bool { return r.Start <= day && day < r.End })
}

// All yields the days of the ranges, in order. It yields none for Anywhere.
func (s DaySet) All(yield func(snapshot.Date) bool) {
	for _, r := range s.Ranges {
		for day := r.Start; day < r.End; day++ {
			if !yield(day) {
				return
			}
		}
	}
}
