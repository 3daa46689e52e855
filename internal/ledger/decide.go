package ledger

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/snapshot"
)

// Policy is what the caller asked for when the ledger already knows the run.
type Policy struct {
	// Skip takes an applied ID as done, whatever its rows.
	Skip bool
	// Overwrite puts other rows in the place of an applied ID's.
	Overwrite bool
	// Reapply commits the same rows again.
	Reapply bool
}

// Verdict is what to do with a run.
type Verdict int

// The verdicts. Decision.Entry is the entry that each speaks of.
const (
	// Commit the run. Nothing of its ID is in the table.
	Commit Verdict = iota
	// Compare the rows with the entry's, and write nothing.
	Compare
	// Skip: the entry has the same rows.
	Skip
	// SkipUncompared: the entry has the ID, and the caller asked for no more.
	SkipUncompared
	// Overwrite the entry's rows.
	Overwrite
	// Reapply the entry's own rows, unless the table holds just them.
	Reapply
	// Held: the entry has the same rows, and was undone.
	Held
	// OtherRows is a conflict: the entry has the ID and other rows.
	OtherRows
	// OtherOwnership is a conflict: the entry has the ID and another mode, interval or scope.
	OtherOwnership
	// Twin is a conflict: the entry has the rows of this append, under another ID.
	Twin
)

// Decision is a verdict with its evidence.
type Decision struct {
	Verdict Verdict
	Entry   Entry
}

// Commits reports whether the run's rows are to go into the table.
func (d Decision) Commits() bool {
	return d.Verdict == Commit || d.Verdict == Overwrite || d.Verdict == Reapply
}

// Digests holds the digest of one run's rows under each recipe that matters, by Recipe.HashKey.
type Digests map[string]digest.Sum

// Match reports whether the rows are an entry's.
func (d Digests) Match(entry Entry) bool {
	sum, hashed := d[entry.Recipe.HashKey()]
	if hashed && sum == entry.Digest {
		return true
	}
	_, same := d[commitKey(entry)]
	return same
}

// SameAs notes that the rows are an entry's if they are read as that entry read its own.
func (d Digests) SameAs(entry Entry) { d[commitKey(entry)] = entry.Digest }

func commitKey(entry Entry) string { return strconv.FormatInt(entry.SnapshotID, 10) }

// Holding returns the undone entries whose rows a run must not bring back, oldest first: those of its ID, and those
// that were blocked in its interval and scope.
func (l *Ledger) Holding(run Entry) (entries []Entry) {
	indexes := slices.Concat(l.byID[run.ID], l.blocked[run.Interval])
	slices.Sort(indexes)
	for _, i := range slices.Compact(indexes) {
		e := &l.entries[i]
		if e.Undone() && (e.ID == run.ID || e.Blocked && e.Interval == run.Interval && maps.Equal(e.Scope, run.Scope)) {
			entries = append(entries, *e)
		}
	}
	return entries
}

// Lookalikes returns the entries of other IDs that have as many rows as a run, and so may have the same ones, but for
// those whose recipe the digests cover.
func (l *Ledger) Lookalikes(run Entry, digests Digests) iter.Seq[*Entry] {
	var unhashed [][]int
	for key, indexes := range l.byHashKey {
		if _, hashed := digests[key]; !hashed {
			unhashed = append(unhashed, indexes)
		}
	}
	return l.alike(run, unhashed, func(*Entry) bool { return true })
}

// Twins returns the entries of other IDs that have a run's rows, oldest first.
func (l *Ledger) Twins(run Entry, digests Digests) iter.Seq[*Entry] {
	var equal [][]int
	for _, sum := range digests {
		equal = append(equal, l.byDigest[sum])
	}
	return l.alike(run, equal, func(e *Entry) bool { return digests.Match(*e) })
}

// alike yields the wanted entries, among some, that have another ID than a run and as many rows.
func (l *Ledger) alike(run Entry, among [][]int, wanted func(*Entry) bool) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for i := range merged(-1, among...) {
			if e := &l.entries[i]; e.Rows == run.Rows && e.ID != run.ID && wanted(e) && !yield(e) {
				return
			}
		}
	}
}

// Foresee says what can be known of a run before its rows are read. Commit means that files may be needed.
func (l *Ledger) Foresee(run Entry, policy Policy) Decision {
	live, ok := l.live(run.ID)
	switch {
	case !ok:
		return Decision{Verdict: Commit}
	case !run.OwnsAs(live):
		return Decision{OtherOwnership, live}
	case policy.Reapply || policy.Overwrite:
		return Decision{Commit, live}
	case policy.Skip:
		return Decision{SkipUncompared, live}
	default:
		return Decision{Compare, live}
	}
}

// Decide says what to do with a run, given what the table remembers of its ID.
// digests must cover the recipe of every entry with that ID, and of every lookalike.
func (l *Ledger) Decide(run Entry, digests Digests, policy Policy) Decision {
	if early := l.Foresee(run, policy); early.Verdict == OtherOwnership {
		return early
	}
	live, isLive := l.live(run.ID)
	same, isSame := l.last(run.ID, func(e Entry) bool { return !e.Undone() && digests.Match(e) })
	held, isHeld := Entry{}, false
	for _, entry := range l.Holding(run) {
		// A reapply lifts a block, and does not make another run's rows this ID's own.
		if digests.Match(entry) && (entry.ID == run.ID || !policy.Reapply) {
			held, isHeld = entry, true
		}
	}
	// An overwrite can go back to rows that an earlier one overwrote, unless they were undone in between.
	goesBack := isSame && policy.Overwrite && same.Sequence != live.Sequence && l.State(live) == snapshot.Applied
	switch {
	case policy.Reapply && isLive && digests.Match(live):
		return Decision{Reapply, live}
	case policy.Reapply && isLive && (isSame || isHeld):
		return Decision{Overwrite, live}
	case policy.Reapply && !isLive:
		return Decision{Verdict: Commit}
	case goesBack && held.Sequence < same.Sequence && !held.Blocked:
		return Decision{Overwrite, live}
	case isSame && !goesBack:
		return Decision{Skip, same}
	case isLive && policy.Skip:
		return Decision{SkipUncompared, live}
	case isHeld:
		return Decision{Held, held}
	case isLive && policy.Overwrite && l.State(live) == snapshot.Applied:
		return Decision{Overwrite, live}
	case isLive:
		return Decision{OtherRows, live}
	}
	if run.Mode == snapshot.Append {
		for other := range l.Twins(run, digests) {
			if l.State(*other) == snapshot.Applied {
				return Decision{Twin, *other}
			}
		}
	}
	return Decision{Verdict: Commit}
}

func (l *Ledger) live(id string) (Entry, bool) {
	return l.last(id, func(e Entry) bool { return !e.Undone() })
}

func (l *Ledger) last(id string, wanted func(Entry) bool) (Entry, bool) {
	for _, i := range slices.Backward(l.byID[StoredID(id)]) {
		if wanted(l.entries[i]) {
			return l.entries[i], true
		}
	}
	return Entry{}, false
}
