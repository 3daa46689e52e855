package run

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/snapshot"
)

// recentRuns is how many say what is usual.
const recentRuns = 14

// checkMinimum rejects a run that has fewer rows than it was told to have. A part's are counted with the whole run's.
func (p Prepared) checkMinimum(base Base) error {
	const hint = "Find out whether the export is complete. If it is, write it without --min-rows."
	least, rows := p.spec.Checks.Minimum, p.entry.Rows+p.deletes
	if p.spec.inParts() || p.stagedChanges != nil {
		return nil
	}
	if rows < least.Rows {
		return snapshot.Errorf(snapshot.ErrRejected, "run %s has %d rows, and --min-rows is %d", p.known.ID, rows, least.Rows).WithHint(hint)
	}
	if least.Percent == 0 {
		return nil
	}
	usual, known := usualRows(base.ledger, p.entry, base.Layout.Zone)
	if known && float64(rows) < usual*least.Percent/100 {
		return snapshot.Errorf(snapshot.ErrRejected, "run %s has %d rows, which is under %g%% of the usual %.0f", p.known.ID, rows, least.Percent, usual).WithHint(hint)
	}
	return nil
}

// usualRows returns the median rows of the last runs like this one: those of its mode and scope, and of intervals as
// long. They are the last before its own interval, if there are any.
func usualRows(book *ledger.Ledger, run ledger.Entry, zone *time.Location) (median float64, known bool) {
	start, end := run.Interval.Times(zone)
	var earlier, later []ledger.Entry
	seen := map[snapshot.Interval]bool{run.Interval: true}
	for _, other := range slices.Backward(book.Entries()) {
		from, to := other.Interval.Times(zone)
		// Months differ in length, and so do the days on which the clocks change.
		asLong := (to.Sub(from) - end.Sub(start)).Abs() <= end.Sub(start)/5
		if !asLong || other.Undone() || other.ID == run.ID || other.Mode != run.Mode || !maps.Equal(other.Scope, run.Scope) {
			continue
		}
		if seen[other.Interval] && !run.Interval.IsZero() {
			continue
		}
		seen[other.Interval] = true
		if from.After(start) {
			later = append(later, other)
		} else {
			earlier = append(earlier, other)
		}
	}
	if len(earlier) == 0 {
		earlier = later
	}
	away := func(e ledger.Entry) time.Duration {
		from, _ := e.Interval.Times(zone)
		return from.Sub(start).Abs()
	}
	slices.SortStableFunc(earlier, func(a, b ledger.Entry) int { return cmp.Compare(away(a), away(b)) })
	var counts []int64
	for _, other := range earlier[:min(len(earlier), recentRuns)] {
		counts = append(counts, other.Rows)
	}
	if len(counts) == 0 {
		return 0, false
	}
	slices.Sort(counts)
	return float64(counts[(len(counts)-1)/2]+counts[len(counts)/2]) / 2, true
}
