package modeltest

import "slices"

// cannotUndo reports whether the manual gives a cause to refuse to undo these live commits, oldest first, together.
func (m model) cannotUndo(commits []*commit) bool {
	for _, c := range slices.Backward(commits) {
		table := m.placed()
		gone := func(p placed) bool {
			deleted := slices.ContainsFunc(m.liveAfter(c), func(later *commit) bool { return later.isDelete() && later.deletes(p.row) })
			return !slices.Contains(table, p) && !deleted
		}
		builtOn := func(later *commit) bool { return m.builtOn(later, c) }
		if c.isDelete() && m.takenBackSince(c) || c.rewrites != m.rewrites {
			return true
		}
		if c.expiries != m.expiries || slices.ContainsFunc(c.in, gone) || slices.ContainsFunc(m.liveAfter(c), builtOn) {
			return true
		}
		m.live &^= c.bit()
	}
	return false
}

// builtOn reports whether a later commit removed rows that c moved, or would have had they been there.
func (m model) builtOn(later, c *commit) bool {
	if slices.ContainsFunc(slices.Concat(c.in, c.out), func(p placed) bool { return later.consults(p.row) }) {
		return true
	}
	// An overwrite counts on the rows of the commits before it being gone.
	return slices.ContainsFunc(where(m.commits, later.overwrote.has), func(earlier *commit) bool {
		return earlier == c || slices.ContainsFunc(c.out, func(p placed) bool { return earlier.covers(p.row) })
	})
}

func (m model) revert(chosen []*commit) endings {
	chosen = where(m.commits, func(c *commit) bool { return m.live.has(c) && slices.Contains(chosen, c) })
	if len(chosen) == 0 {
		return m.ends(skipped)
	}
	after := m
	for _, c := range chosen {
		after.live &^= c.bit()
	}
	exact := after.replaysAlike() || !m.replaysAlike()
	return append(after.endsIf(exact, committed), m.endsIf(m.cannotUndo(chosen), refused)...)
}

// revertRuns undoes the commit of each ID that was its newest when the command began.
func (m model) revertRuns(ids []string, block bool, began model) endings {
	var chosen []*commit
	for _, id := range ids {
		chosen = append(chosen, began.newest(id))
	}
	if slices.Contains(chosen, nil) {
		return m.ends(notFound)
	}
	all := m.revert(chosen)
	if !block {
		return all
	}
	if len(all) > 0 && all[0].outcome == skipped { // To block what is undone already may take a commit.
		all = append(all, m.ends(committed)...)
	}
	for i, end := range all {
		for _, c := range chosen {
			if end.outcome != refused {
				all[i].model.onceBlocked |= c.bit()
			}
			if end.outcome == committed && m.live.has(c) {
				all[i].model.blocked |= c.bit()
			}
		}
	}
	return all
}

// dayRevert is a day that was reverted, and the commits as that left them.
type dayRevert struct {
	day, commits int
	live         set
}

// revertDay undoes the runs that were applied on a day when the command began. A repeat goes no further back.
func (m model) revertDay(day int, began model) (all endings) {
	if began.lastByDay == (dayRevert{day, len(began.commits), began.live}) {
		return m.ends(skipped)
	}
	hides := func(later, c *commit) bool { return later.overwrote.has(c) || later.replacesOn(day, c) }
	var chosen []*commit
	var uncovered set
	for _, c := range where(began.runs(), func(c *commit) bool { return c.coversDay(day) && began.applied(c) }) {
		later := began.commits[c.number+1:]
		if slices.ContainsFunc(later, func(l *commit) bool { return began.effective().has(l) && hides(l, c) }) {
			continue
		}
		chosen = append(chosen, c)
		if slices.ContainsFunc(later, func(l *commit) bool { return !began.live.has(l) && hides(l, c) }) {
			uncovered |= c.bit()
		}
	}
	// A run that a revert has uncovered stays, and one that a rollback has goes. The model does not know which it was.
	for stay := uncovered; ; stay = (stay - 1) & uncovered {
		all = append(all, m.revert(where(chosen, func(c *commit) bool { return !stay.has(c) }))...)
		if stay == 0 {
			break
		}
	}
	for i, end := range all {
		if end.outcome == committed {
			all[i].model.lastByDay = dayRevert{day, len(m.commits), end.model.live}
		}
	}
	return all
}

func (m model) revertBackfill(id string, began model) endings {
	chosen := where(began.commits, func(c *commit) bool {
		return c == began.last(func(other *commit) bool { return other.backfill == id && other.id == c.id })
	})
	if len(chosen) == 0 {
		return m.ends(notFound)
	}
	return m.revert(chosen)
}

func (m model) rollback(c *commit, withLater bool) endings {
	switch {
	case !m.live.has(c):
		return m.ends(skipped)
	case !withLater && m.live&^c.bit() != c.before:
		return m.ends(refused)
	}
	after := m
	after.live = c.before
	after.blocked = 0
	return append(after.ends(committed), m.endsIf(c.expiries != m.expiries || c.rewrites != m.rewrites, refused)...)
}

// judge returns every way in which one of our commands may end, other than a backfill.
func (m model) judge(c command, s setting) endings {
	if c.verb.isAlter() {
		return m.alter(c, s)
	}
	switch c.verb {
	case write:
		if c.stage {
			return m.stage(c.job, s)
		}
		return m.write(c.job, s, nil)
	case publish:
		return m.publish(c.ids[0], c.effect, s)
	case discard:
		return m.discard(c.ids[0])
	case revert:
		return m.revertRuns(c.ids, c.block, s.began)
	case revertDay:
		return m.revertDay(c.first, s.began)
	case revertSnapshot:
		return m.revert([]*commit{c.target})
	case revertBackfill:
		return m.revertBackfill(c.ids[0], s.began)
	case rollback:
		if newest := s.began.newest(c.ids[0]); newest != nil {
			return m.rollback(newest, c.withLater)
		}
		return m.ends(notFound)
	case rollbackLast:
		if last := s.began.last(func(c *commit) bool { return c.isRun() && s.began.live.has(c) }); last != nil {
			return m.rollback(last, c.withLater)
		}
		return m.ends(skipped)
	default: // Upkeep changes nothing that the model has.
		return append(m.ends(committed), m.ends(skipped)...)
	}
}
