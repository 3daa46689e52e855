package modeltest

import (
	"slices"

	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// stories are sequences in which features meet, and which single draws would seldom make. They say nothing of results.
var stories = []func(*generator) []command{
	undoABackfill,
	retryAfterColumnsChange, equalRowsMeetUpkeep, overwriteOverOthers, effectRacesUndo, effectOutlivesExpiry,
	stageAndPublish, publishParts, commitBehindTheClock, blockedRowsReturn,
	undoAroundADelete, undoAroundADelete, undoAroundChanges, retryAfterARewrite,
}

func retryAfterColumnsChange(g *generator) []command {
	j := g.newJob(g.mode())
	j.column, j.evolve, j.dedupe = pick(g, "x", "y"), true, g.oneIn(3)
	j.rows = g.rowsFor(j)
	story := []command{g.write(j)}
	if !g.oneIn(4) {
		story = append(story, g.undo(j.id))
	}
	for range pick(g, 1, 1, 2) {
		story = append(story, g.columns(j.column))
	}
	return append(story, g.write(j))
}

// equalRowsMeetUpkeep has another run bring a row that equals one of an append's, before the append is touched again.
func equalRowsMeetUpkeep(g *generator) []command {
	first := job{id: g.name("r"), mode: snapshot.Append, first: g.home, last: g.home}
	first.rows = slices.Concat(g.rowsFor(first), g.rowsFor(first))
	second := job{id: g.name("r"), mode: pick(g, snapshot.Replace, g.mode()), first: g.home, last: g.home, rows: first.rows[:1]}
	if second.mode == snapshot.Overwrite {
		second.first, second.last = 0, 0
	}
	third := job{id: g.name("r"), mode: snapshot.Append, first: g.home, last: g.home}
	third.rows = g.rowsFor(third)
	story := []command{g.write(first)}
	if g.oneIn(4) {
		story = append(story, command{verb: theyDelete, job: job{rows: first.rows[:1]}})
	}
	story = append(story, g.write(second), g.write(third), command{verb: compact})
	switch g.IntN(5) {
	case 0:
		return append(story, g.undo(pick(g, first, second).id))
	case 1:
		first.rows, first.onConflict = g.rowsFor(first), writer.ConflictReplace
	default:
		first.reapply = true
	}
	return append(story, g.write(first))
}

func overwriteOverOthers(g *generator) []command {
	under := g.newJob(g.mode())
	over := g.newJob(pick(g, snapshot.Dynamic, snapshot.Dynamic, snapshot.Merge, g.mode()))
	if over.mode == snapshot.Dynamic && len(under.rows) > 0 && !under.marked {
		over = job{id: over.id, mode: over.mode, rows: withoutExtra(under.rows)}
	}
	story := []command{g.write(under), g.write(over)}
	over.onConflict = writer.ConflictReplace
	other := over
	other.rows = g.rowsFor(over)
	story = append(story, g.write(other))
	return append(story, pick(g, g.write(over), g.write(g.again(under)), g.undo(over.id)))
}

func effectRacesUndo(g *generator) []command {
	first := g.write(g.newJob(g.mode()))
	if g.oneIn(3) {
		first = g.backfill()
	}
	first.effect = fails
	retry := first
	retry.effect = works
	retry.moment = whileReading
	retry.meanwhile = []command{g.undo(g.jobs[len(g.jobs)-1].id)}
	return []command{first, retry}
}

func effectOutlivesExpiry(g *generator) []command {
	j := g.newJob(g.mode())
	j.effect = fails
	story := []command{g.write(j), g.any(), g.any(), {verb: expire, count: 1}}
	j.effect = works
	return append(story, g.write(j))
}

func undoABackfill(g *generator) []command {
	c := g.backfill()
	return []command{c, g.any(), {verb: revertBackfill, ids: []string{c.id}}, c}
}

func stageAndPublish(g *generator) []command {
	j := g.newJob(g.mode())
	j.stage = true
	return []command{g.write(j), pick(g, g.any, g.upkeep)(), g.endStaging()}
}

func publishParts(g *generator) []command {
	j := g.newJob(pick(g, snapshot.Replace, snapshot.Append))
	j.column, j.wide, j.evolve, j.dedupe = "", false, false, false
	j.rows = slices.Concat(g.rowsFor(j), g.rowsFor(j))
	j.stage = true
	j.part = 1 + g.IntN(2)
	other := j
	other.part = 3 - j.part
	story := []command{g.write(j), g.write(other), g.endStaging()}
	if g.oneIn(3) {
		j.rows = pick(g, j.rows, slices.Concat(g.rowsFor(j), g.rowsFor(j)))
		story = append(story, g.write(j))
	}
	return story
}

func commitBehindTheClock(g *generator) []command {
	return []command{g.write(g.newJob(g.mode())), {verb: theyInsert, job: job{rows: []row{g.row()}}, ahead: true}, g.any(), g.any()}
}

func blockedRowsReturn(g *generator) []command {
	j := g.newJob(g.mode())
	story := []command{g.write(j), {verb: revert, ids: []string{j.id}, block: true}}
	j.id = g.name("r")
	j.reapply = g.oneIn(5)
	return append(story, g.write(j))
}

// undoAroundADelete has a delete follow a run that replaced rows, and then undoes them in either order.
func undoAroundADelete(g *generator) []command {
	under := job{id: g.name("r"), mode: snapshot.Append}
	under.rows = slices.Concat(g.rowsFor(under), g.rowsFor(under))
	over, deletion := g.newJob(g.mode()), g.newDelete()
	story := []command{g.write(under), g.write(over), g.write(deletion), pick(g, g.upkeep, g.any)()}
	first, second := over, deletion
	if g.oneIn(3) {
		first, second = second, first
	}
	return append(story, command{verb: revert, ids: []string{first.id}}, g.undo(second.id), g.write(g.again(deletion)))
}

func undoAroundChanges(g *generator) []command {
	under, changes := g.newJob(g.mode()), g.newJob(snapshot.Merge)
	changes.marked, changes.sequenced, changes.keeps = !g.oneIn(4), g.oneIn(2), g.oneIn(2)
	changes.rows = g.rowsFor(changes)
	story := []command{g.write(under), g.write(changes), pick(g, g.upkeep, g.any)()}
	return append(story, g.undo(pick(g, under, changes).id), g.write(pick(g, changes, g.again(changes))))
}

func retryAfterARewrite(g *generator) []command {
	j := g.newJob(g.mode())
	j.column, j.wide, j.evolve = pick(g, "x", "y"), true, true
	j.rows = g.rowsFor(j)
	story := []command{g.write(j), pick(g, g.undo(j.id), g.any()), {verb: rewriteColumn, job: job{column: j.column}}}
	return append(story, g.write(pick(g, j, g.again(j))), g.undo(j.id))
}
