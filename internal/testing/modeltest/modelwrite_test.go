package modeltest

import (
	"cmp"
	"slices"

	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// setting is what the model needs to know of an attempt, beside the command.
type setting struct {
	// began is the model when the attempt began. Others may have got in since.
	began model
	// columns are the table's afterwards, since it is the table that numbers new ones.
	columns columns
	// restaged says that the run's branch has moved.
	restaged bool
}

// sameRows says whether a job's input is the rows of an earlier commit.
type sameRows func(*commit) bool

// meant returns the job's rows, with its column's name meaning what it did among earlier columns.
func (m model) meant(j job, earlier columns) []row {
	return bind(j.kept(), cmp.Or(earlier.find(j.column).id, m.columns.find(j.column).id))
}

// readings returns the ways in which a job may be compared with earlier commits. They differ only after a change of
// columns or of --dedupe. Under each of them, a repeat of an undone command has the same rows.
func (m model) readings(j job) []sameRows {
	asThen := func(c *commit) bool { return spell(m.meant(j, c.columns)) == spell(c.told) }
	asNow := func(c *commit) bool { return spell(m.meant(j, nil)) == spell(c.told) }
	toAReader := func(c *commit) bool {
		seen := func(rows []row) string {
			if j.dedupe || c.dedupe {
				return spell(distinct(m.columns.visible(rows)))
			}
			return spell(m.columns.visible(rows))
		}
		return seen(m.meant(j, c.columns)) == seen(c.told) || seen(m.meant(j, nil)) == seen(c.told)
	}
	// An overwrite may take the input for other rows if it fills other columns. So may the search for a twin.
	afresh := func(c *commit) bool {
		if c.id != j.id || j.reapply || j.onConflict == writer.ConflictReplace && m.live.has(c) {
			return asNow(c)
		}
		return asThen(c)
	}
	// An input that repeats an undone commit is held, even if it would repeat an overwritten one under older columns.
	undoneFirst := func(c *commit) bool {
		repeatsUndone := m.last(func(c *commit) bool { return c.id == j.id && !m.live.has(c) && asNow(c) }) != nil
		if repeatsUndone && m.live.has(c) && !m.applied(c) {
			return asNow(c)
		}
		return asThen(c)
	}
	// Another ID's rows are no twin if they were changes, or if a column has been cast since.
	ownOnly := func(c *commit) bool {
		return asThen(c) && (c.id == j.id || !c.hasChanges() && c.rewrites == m.rewrites)
	}
	// A retry is read with the first run's sequence, which then counts in its deletes.
	asSequenced := func(c *commit) bool {
		other := j
		other.sequenced = j.sequenced || c.sequenced && j.marked && !j.lacksValue()
		return spell(m.meant(other, c.columns)) == spell(c.told)
	}
	// A blocked run that had no sequence knows a delete by its key alone.
	byKeyAlone := func(c *commit) bool {
		other := j
		other.sequenced = j.sequenced && (c.sequenced || c.id == j.id)
		return asThen(c) || m.onceBlocked.has(c) && spell(m.meant(other, c.columns)) == spell(c.told)
	}
	// An append's reapply does not know its rows after a rewrite.
	uncast := func(c *commit) bool {
		unknown := j.reapply && j.mode == snapshot.Append && m.live.has(c) && c.rewrites != m.rewrites
		return asThen(c) && !unknown
	}
	return []sameRows{asThen, toAReader, afresh, undoneFirst, ownOnly, asSequenced, byKeyAlone, uncast}
}

// decide returns what the ledger may answer. Committed means that the job goes on to land.
func (m model) decide(j job, same sameRows) []outcome {
	answers := m.decideByID(j, same)
	block := m.last(func(c *commit) bool { return m.onceBlocked.has(c) && !m.live.has(c) && j.samePlace(c.job) && same(c) })
	if block == nil || j.reapply {
		return answers
	}
	reappliedSince := m.last(func(c *commit) bool { return c.number > block.number && c.isRun() && same(c) }) != nil
	if m.blocked.has(block) && j.mode == block.mode && !reappliedSince {
		answers = where(answers, func(o outcome) bool { return o != committed })
	}
	return append(answers, held)
}

func (m model) decideByID(j job, same sameRows) []outcome {
	live := m.liveOf(j.id)
	match := m.last(func(c *commit) bool { return c.id == j.id && same(c) })
	known := slices.ContainsFunc(live, same)
	undone := m.last(func(c *commit) bool { return c.id == j.id && !m.live.has(c) && same(c) }) != nil
	if len(live) == 0 {
		twin := m.last(func(c *commit) bool { return m.applied(c) && same(c) }) != nil
		switch {
		case j.reapply:
			return []outcome{committed}
		case undone:
			return []outcome{held}
		case j.mode == snapshot.Append && twin:
			return []outcome{conflict}
		}
		return []outcome{committed}
	}
	current := live[len(live)-1]
	overwrite := j.onConflict == writer.ConflictReplace
	switch {
	case !j.ownsAs(current.job):
		return []outcome{conflict}
	case j.reapply && match != nil && j.isDelete() && !same(current):
		return []outcome{conflict}
	case j.reapply && match != nil:
		return []outcome{committed}
	case same(current), j.onConflict == writer.ConflictSkip, known && !overwrite:
		return []outcome{skipped}
	case match != nil && !m.live.has(match):
		return []outcome{held}
	case !overwrite:
		return []outcome{conflict}
	}
	answers := []outcome{conflict}
	if m.applied(current) {
		answers = []outcome{committed}
	} else if known {
		answers = append(answers, skipped)
	}
	if undone { // The rows were undone, and have been reapplied since.
		answers = append(answers, held)
	}
	return answers
}

// write judges a job that goes to main. parts is what was staged of it, if it is being published.
func (m model) write(j job, s setting, parts []*stagedPart) (all endings) {
	homeless := m.exists && j.column != "" && !j.evolve && m.columns.find(j.column).id == unbound
	for _, same := range m.readings(j) {
		for _, answer := range m.decide(j, same) {
			if answer == committed {
				all = append(all, m.land(j, same, s, parts)...)
			} else {
				all = append(all, m.ends(answer)...)
			}
			mayWrite := j.reapply || j.onConflict == writer.ConflictReplace
			// Only a run's own undone commit holds an input that does not fit. A block of another ID need not.
			heldAsItIs := answer == held && slices.Contains(m.decideByID(j, same), held)
			all = append(all, m.endsIf(homeless && (mayWrite || answer != skipped && !heldAsItIs), rejected)...)
		}
	}
	return all
}

// changedSince reports whether the rows that a job replaces are other than they were.
func (m model) changedSince(began model, j job) bool {
	seen := func(at model) string { return spell(m.columns.visible(where(at.rows(), j.displaces))) }
	return j.replaces() && seen(began) != seen(m)
}

func (m model) land(j job, same sameRows, s setting, parts []*stagedPart) (all endings) {
	starts := parts
	if parts == nil {
		starts = []*stagedPart{{job: j, began: s.began}}
	}
	for _, start := range starts {
		if m.changedSince(start.began, j) {
			return m.ends(conflict)
		}
		all = append(all, m.endsIf(j.replaces() && m.cannotCompareWith(start.began), conflict)...)
		all = append(all, m.endsIf(parts != nil && m.stagedChangesAreStale(start), conflict)...)
	}
	next := commit{job: j, columns: s.columns}
	for _, part := range parts {
		if part.part != 0 {
			next.parts = append(next.parts, part.kept())
		}
	}
	live, names := m.liveOf(j.id), []columns{s.columns, starts[0].began.columns}
	if parts != nil && !starts[0].began.exists && j.column != "" {
		names = append(names, columns{{id: fixedColumns + 1, name: j.column}})
	}
	withdrawals := []set{0}
	if len(live) > 0 {
		current := live[len(live)-1]
		for _, c := range live {
			next.overwrote |= c.bit()
		}
		if same(current) && !j.hasChanges() && m.intact(current) {
			// Whether the rows are its own is known from the snapshots since, as it is for taking them back.
			all = slices.Concat(all, m.ends(skipped), m.endsIf(m.cannotWithdraw(live, true), refused))
			if current.rewrites == m.rewrites {
				return all
			}
		}
		// Changes that are applied again meet the table as it is.
		onTop := j.isDelete() || same(current) && (j.hasChanges() || current.hasChanges())
		if j.mode != snapshot.Replace && j.mode != snapshot.Overwrite && !onTop {
			withdrawals = []set{next.overwrote}
			all = append(all, m.endsIf(m.cannotWithdraw(live, same(current)), refused)...)
		}
		if j.mode == snapshot.Merge && !m.applied(current) {
			// What a superseded merge removed from other days may stay removed.
			withdrawals = append(withdrawals, 0)
		}
		if same(current) {
			names = append(names, current.columns)
		}
	}
	// A column that was renamed or dropped on the way may be known by its name or by its ID.
	for i, among := range names {
		id := among.find(j.column).id
		if j.column != "" && id == unbound {
			if i > 0 || !j.evolve && m.exists {
				continue
			}
			id = unnumbered
		}
		next.told, next.filled = bind(j.kept(), id), id
		for _, next.withdrew = range withdrawals {
			all = append(all, m.commit(next, len(live) > 0 && same(live[len(live)-1]))...)
		}
	}
	return all
}

// commit adds a commit, once its changes have met the rows that are there. One that repeats may have nothing to do.
func (m model) commit(next commit, repeats bool) (all endings) {
	if next.isDelete() {
		return m.with(next).ends(committed)
	}
	next.rows = next.told
	if !next.hasChanges() {
		return m.with(next).ends(committed)
	}
	found := m
	found.live &^= next.withdrew
	var ambiguous bool
	if next.rows, next.erased, ambiguous = next.resolve(found.rows()); ambiguous {
		return m.ends(rejected)
	}
	after := m.with(next)
	if repeats && spell(next.columns.visible(after.rows())) == spell(next.columns.visible(m.rows())) {
		return m.ends(skipped)
	}
	return after.ends(committed)
}

// cannotCompareWith reports whether the rows of an earlier time may no longer be read as they were.
func (m model) cannotCompareWith(began model) bool {
	return began.expiries != m.expiries || began.rewrites != m.rewrites
}

// stagedChangesAreStale reports whether the columns, or the rows that staged changes were made from, are others now.
func (m model) stagedChangesAreStale(p *stagedPart) bool {
	c := commit{job: p.job, told: p.kept()}
	consulted := func(at model) string { return spell(m.columns.visible(where(at.rows(), c.consults))) }
	reshaped := !slices.Equal(p.landed.columns, m.columns) || p.landed.rewrites != m.rewrites
	// An overwrite consults the rows that taking the earlier commit back leaves.
	moved := consulted(p.landed) != consulted(m) || m.newest(p.id) != nil && p.landed.live != m.live
	return p.hasChanges() && (reshaped || (p.sequenced || p.keeps) && moved)
}

// intact reports whether a reapply has nothing to do. Only its own rows count for an append.
func (m model) intact(c *commit) bool {
	if c.isDelete() {
		return !slices.ContainsFunc(m.rows(), c.deletes)
	}
	if c.hasChanges() {
		return spell(m.columns.visible(where(m.rows(), c.consults))) == spell(m.columns.visible(c.told))
	}
	if c.mode == snapshot.Append {
		return len(where(m.placed(), func(p placed) bool { return p.by == c })) == len(c.rows)
	}
	return spell(m.columns.visible(where(m.rows(), c.displaces))) == spell(m.columns.visible(c.rows))
}

// cannotWithdraw reports whether there is a cause to refuse to take an ID's commits back.
func (m model) cannotWithdraw(live []*commit, repeats bool) bool {
	if repeats {
		return live[0].mode == snapshot.Append && (live[0].expiries != m.expiries || live[0].rewrites != m.rewrites)
	}
	return m.cannotUndo(live)
}

// withPart stages a whole run in the place of any parts, or a part in the place of a whole run.
func (m model) withPart(p *stagedPart) model {
	var run stagedRun
	if p.part != 0 {
		run = m.staged[p.id]
		run[0] = nil
	}
	run[p.part] = p
	return m.withStaged(p.id, run)
}

func (m model) stage(j job, s setting) (all endings) {
	was := m.staged[j.id]
	var landings endings
	if j.part != 0 {
		landings = m.writePart(j, s)
	} else {
		landings = m.write(j, s, nil)
	}
	for _, end := range landings {
		switch {
		case end.outcome != committed:
			all = append(all, end)
		case s.restaged:
			part := &stagedPart{job: j, began: s.began, stored: j.kept(), landed: m}
			if j.hasChanges() {
				part.stored = end.model.newest(j.id).rows
			}
			all = append(all, m.withPart(part).ends(staged)...)
		}
	}
	if old := was[j.part]; old != nil && !s.restaged && old.ownsAs(j) && old.reapply == j.reapply && old.marked == j.marked && old.onConflict == j.onConflict {
		repeats := spell(m.meant(old.job, old.began.columns)) == spell(m.meant(j, old.began.columns))
		goesOn := j.part != 0 || slices.ContainsFunc(m.readings(j), func(same sameRows) bool { return slices.Contains(m.decide(j, same), committed) })
		all = append(all, m.endsIf(repeats && goesOn, staged)...)
	}
	return all
}

// writePart judges one part, which says nothing of the whole run's rows.
func (m model) writePart(j job, s setting) endings {
	live := m.liveOf(j.id)
	if len(live) == 0 {
		if m.changedSince(s.began, j) {
			return m.ends(conflict)
		}
		return append(m.ends(committed), m.endsIf(j.replaces() && m.cannotCompareWith(s.began), conflict)...)
	}
	switch current := live[len(live)-1]; {
	case !j.ownsAs(current.job):
		return m.ends(conflict)
	case current.parts == nil, spell(current.parts[j.part-1]) == spell(j.kept()):
		return m.ends(skipped)
	default:
		return append(m.ends(conflict), m.endsIf(current.expiries != m.expiries, skipped)...)
	}
}

// publish judges the publishing of what was staged when it began.
func (m model) publish(id string, effect effect, s setting) (all endings) {
	was := s.began.staged[id]
	parts := was.parts()
	if len(parts) == 0 {
		switch newest := m.newest(id); {
		case newest == nil:
			return m.ends(notFound)
		case m.live.has(newest):
			return m.ends(skipped)
		}
		return m.ends(held)
	}
	j := parts[0].job
	if j.part != 0 {
		if len(parts) < 2 || !j.ownsAs(parts[1].job) {
			return m.ends(refused)
		}
		j.rows = slices.Concat(parts[0].kept(), parts[1].kept())
	}
	j.part, j.effect = 0, effect
	left := m.staged[id]
	for i := range left {
		if left[i] == was[i] {
			left[i] = nil
		}
	}
	for _, end := range m.write(j, s, parts) {
		if end.outcome == committed && m.staged[id] != was {
			end = ending{conflict, m}
		} else if end.outcome == committed || end.outcome == skipped {
			end.model = end.model.withStaged(id, left)
		}
		all = append(all, end)
	}
	// Staged files have every column that the table had, and one of those may be gone.
	lost := func(p *stagedPart) bool {
		created := !p.began.exists && p.column != "" && m.columns.find(p.column).id != fixedColumns+1
		return created || slices.ContainsFunc(p.began.columns, func(c column) bool { return m.columns.find(c.name).id != c.id })
	}
	all = append(all, m.endsIf(slices.ContainsFunc(parts, lost), rejected)...)
	// Staged changes cannot be read again, so under other columns they are not known to be those of a commit.
	all = append(all, m.endsIf(m.stagedChangesAreStale(parts[0]), conflict)...)
	return append(all, m.endsIf(m.staged[id] != was, conflict)...)
}

func (m model) discard(id string) endings {
	if len(m.staged[id].parts()) == 0 {
		return m.ends(skipped)
	}
	return m.withStaged(id, stagedRun{}).ends(committed)
}
