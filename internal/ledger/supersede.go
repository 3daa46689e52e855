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

// SupersededBy returns the later entries that between them took the place of all of an entry's rows, or nil.
// It is worked out and not stored, so undoing those entries makes this one applied again.
func (l *Ledger) SupersededBy(entry Entry) []Entry {
	at := l.position(entry.Sequence)
	remaining := l.spans[at]
	var by []Entry
	for i := at + 1; i < len(l.entries); i++ {
		later := &l.entries[i]
		if later.Overwrites && later.ID == entry.ID && !later.Undone() {
			return []Entry{*later}
		}
		if !overlap(remaining, l.spans[i]) || later.Undone() || !later.Replaces() || !ScopeCovers(later.Scope, entry.Scope) {
			continue
		}
		by = append(by, *later)
		if remaining = subtract(remaining, l.spans[i]); len(remaining) == 0 {
			return by
		}
	}
	return nil
}

// Overlapping returns the entries that are not undone and whose rows may lie in these intervals (nil for all time)
// and this scope, oldest first.
func (l *Ledger) Overlapping(intervals []snapshot.Interval, scope map[string]string) []Entry {
	spans := spansOf(intervals, l.zone)
	var entries []Entry
	for i := range l.entries {
		if overlap(spans, l.spans[i]) && !l.entries[i].Undone() && ScopesMeet(scope, l.entries[i].Scope) {
			entries = append(entries, l.entries[i])
		}
	}
	return slices.Clip(entries)
}
