package ledger

import (
	"math"
	"slices"
	"time"

	"github.com/onceberg/onceberg/snapshot"
)

// span is a stretch of time in microseconds, end excluded.
type span struct{ start, end int64 }

func spansOf(intervals []snapshot.Interval, zone *time.Location) []span {
	if intervals == nil {
		return []span{{math.MinInt64, math.MaxInt64}}
	}
	spans := make([]span, len(intervals))
	for i, interval := range intervals {
		start, end := interval.Times(zone)
		spans[i] = span{start.UnixMicro(), end.UnixMicro()}
	}
	return spans
}

func overlap(a, b []span) bool {
	for _, x := range a {
		for _, y := range b {
			if x.start < y.end && y.start < x.end {
				return true
			}
		}
	}
	return false
}

func subtract(from, cuts []span) []span {
	for _, cut := range cuts {
		var rest []span
		for _, s := range from {
			if s.start < cut.start {
				rest = append(rest, span{s.start, min(s.end, cut.start)})
			}
			if s.end > cut.end {
				rest = append(rest, span{max(s.start, cut.end), s.end})
			}
		}
		from = rest
	}
	return from
}

// ScopeCovers reports whether every row in the inner scope is in the outer one.
func ScopeCovers(outer, inner map[string]string) bool {
	for column, value := range outer {
		if other, ok := inner[column]; !ok || other != value {
			return false
		}
	}
	return true
}

// ScopesMeet reports whether a row can be in both scopes.
func ScopesMeet(a, b map[string]string) bool {
	for column, value := range a {
		if other, ok := b[column]; ok && other != value {
			return false
		}
	}
	return true
}

// State says what became of one of the ledger's entries.
func (l *Ledger) State(entry Entry) snapshot.State {
	switch {
	case entry.Undone():
		return snapshot.Undone
	case len(l.SupersededBy(entry)) > 0:
		return snapshot.Superseded
	default:
		return snapshot.Applied
	}
}

// InEffect reports whether what an entry did is still in the table's history: it is not undone, and no later commit
// of its ID has taken it back to put other rows in its place.
func (l *Ledger) InEffect(entry Entry) bool {
	_, overwritten := l.OverwrittenBy(entry)
	return !entry.Undone() && !overwritten
}

// OverwrittenBy returns the first later commit of an entry's ID that took its place, and that is not undone.
func (l *Ledger) OverwrittenBy(entry Entry) (Entry, bool) {
	for _, i := range l.overwrites[entry.ID] {
		if later := &l.entries[i]; later.Sequence > entry.Sequence && !later.Undone() {
			return *later, true
		}
	}
	return Entry{}, false
}

// SupersededBy returns the later entries that between them took the place of all of an entry's rows, or nil.
// It is worked out and not stored, so undoing those entries makes this one applied again.
func (l *Ledger) SupersededBy(entry Entry) []Entry {
	return l.supersededAt(l.position(entry.Sequence))
}

func (l *Ledger) supersededAt(at int) []Entry {
	if overwrite, ok := l.OverwrittenBy(l.entries[at]); ok {
		return []Entry{overwrite}
	}
	return l.replacedBy(at, l.spans[at], l.InEffect)
}

// cleared returns the time from which a replace, or a delete by age, removed every earlier row.
func (l *Ledger) cleared(at int) []span {
	if before := l.entries[at].Before; before != nil {
		return []span{{math.MinInt64, before.Start(l.zone).UnixMicro()}}
	}
	return l.spans[at]
}

// replacedBy returns the replaces, among the later entries that count, that between them cover these spans of an entry.
func (l *Ledger) replacedBy(at int, remaining []span, counts func(Entry) bool) []Entry {
	var by []Entry
	for i := range l.replaces.near(remaining, at) {
		other := &l.entries[i]
		if !overlap(remaining, l.cleared(i)) || !ScopeCovers(other.Scope, l.entries[at].Scope) || !counts(*other) {
			continue
		}
		by = append(by, *other)
		if remaining = subtract(remaining, l.cleared(i)); len(remaining) == 0 {
			return by
		}
	}
	return nil
}

// OnTop returns the entries that are applied during an interval. Those that only a revert has uncovered there come
// apart, so that reverting an interval again goes no further back.
func (l *Ledger) OnTop(interval snapshot.Interval) (top, uncovered []Entry) {
	outside := subtract(spansOf(nil, l.zone), spansOf([]snapshot.Interval{interval}, l.zone))
	reverted := func(e Entry) bool { return e.Undone() && !e.RolledBack && !e.IsDelete() }
	for at, entry := range l.entries {
		during := subtract(l.spans[at], outside)
		if len(during) == 0 || !l.InEffect(entry) || l.replacedBy(at, during, l.InEffect) != nil {
			continue
		}
		overwritten := slices.ContainsFunc(l.Of(entry.ID), func(e Entry) bool { return e.Sequence > entry.Sequence && e.Overwrites && reverted(e) })
		if overwritten || l.replacedBy(at, during, func(e Entry) bool { return reverted(e) || l.InEffect(e) }) != nil {
			uncovered = append(uncovered, entry)
		} else {
			top = append(top, entry)
		}
	}
	return top, uncovered
}

// Overlapping returns the entries that are not undone and whose rows may lie in these intervals (nil for all time)
// and this scope, oldest first.
func (l *Ledger) Overlapping(intervals []snapshot.Interval, scope map[string]string) []Entry {
	spans := spansOf(intervals, l.zone)
	var entries []Entry
	for i := range l.timeline.near(spans, -1) {
		if overlap(spans, l.spans[i]) && !l.entries[i].Undone() && ScopesMeet(scope, l.entries[i].Scope) {
			entries = append(entries, l.entries[i])
		}
	}
	return slices.Clip(entries)
}
