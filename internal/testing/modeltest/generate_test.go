package modeltest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// generator draws commands from very few values, so that runs meet, and share rows.
type generator struct {
	*rand.Rand
	// jobs are those submitted so far, backfills the backfills, and waiting the IDs that have been staged.
	jobs      []job
	backfills []command
	waiting   []string
	named     int
	// home is the day that most rows are on.
	home int
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// generate returns at least length commands: single ones, and stories with single ones among them.
func generate(random *rand.Rand, length int) (commands []command) {
	g := &generator{Rand: random, home: 1 + random.IntN(days)}
	for len(commands) < length {
		if !g.oneIn(4) {
			commands = append(commands, g.troubled(g.any(), 0))
			continue
		}
		for _, c := range pick(g, stories...)(g) {
			commands = append(commands, g.troubled(c, 0))
			if g.oneIn(8) {
				commands = append(commands, g.troubled(g.any(), 0))
			}
		}
	}
	return commands
}

func (g *generator) any() command {
	switch n := g.IntN(100); {
	case n < 15 || len(g.jobs) == 0:
		return g.write(g.newJob(g.mode()))
	case n < 20:
		return g.write(g.newDelete())
	case n < 40:
		return g.write(g.again(g.recent()))
	case n < 44:
		j := pick(g, g.newJob(g.mode()), g.again(g.recent()))
		j.stage = true
		return g.write(j)
	case n < 49:
		return g.endStaging()
	case n < 54:
		return g.backfill()
	case n < 72:
		return g.undo(g.recent().id)
	case n < 85:
		return g.upkeep()
	case n < 94:
		return g.foreignRows()
	default:
		return g.columns(pick(g, "x", "x", "y"))
	}
}

// troubled gives a command faults to meet, or others to overtake it.
func (g *generator) troubled(c command, depth int) command {
	switch {
	case c.verb.isForeign() || len(c.meanwhile) > 0:
	case depth < 2 && g.oneIn(7):
		c.moment = beforeCommit
		if (c.verb == write || c.verb == backfill) && g.oneIn(3) {
			c.moment = whileReading
		} else if !c.stage && c.verb != discard && !c.verb.isAlter() && c.verb != backfill && g.oneIn(2) {
			// A stage, a discard or an alter leaves nothing by which to tell, later, that it landed.
			c.moment = afterCommit
		}
		other := g.any()
		if g.oneIn(4) { // A second attempt at the same.
			other = c
		}
		c.meanwhile = []command{g.troubled(other, depth+1)}
	case c.verb != rollbackLast: // To repeat that one undoes another run.
		for range pick(g, 0, 2, 3, 4, 5) {
			c.faults = append(c.faults, g.fault())
		}
	}
	return c
}

func (g *generator) fault() fault {
	if g.oneIn(5) {
		return fault{way: pick(g, testsite.AllWays...)}
	}
	way := pick(g, testsite.Before, testsite.ReplyLost, testsite.Death, testsite.Death, testsite.Interrupt, testsite.Outage)
	return fault{way, 1 + g.IntN(pick(g, 3, 8, 20))}
}

func (g *generator) mode() snapshot.Mode {
	return pick(g, snapshot.Replace, snapshot.Replace, snapshot.Append, snapshot.Append, snapshot.Dynamic,
		snapshot.Merge, snapshot.Merge, snapshot.Overwrite)
}

func (g *generator) day() int { return pick(g, g.home, 1+g.IntN(days)) }

func (g *generator) name(prefix string) string {
	g.named++
	return fmt.Sprint(prefix, g.named)
}

func (g *generator) recent() job { return pick(g, g.jobs[max(0, len(g.jobs)-pick(g, 1, 3, 6)):]...) }

func (g *generator) newJob(mode snapshot.Mode) job {
	j := job{id: g.name("r"), mode: mode, dedupe: g.oneIn(8)}
	if mode == snapshot.Replace || mode == snapshot.Append && g.oneIn(4) {
		j.first = g.day()
		j.last = min(days, j.first+pick(g, 0, 0, 1))
	}
	if g.oneIn(4) {
		j.region = pick(g, "eu", "us")
	}
	if g.oneIn(5) {
		j.column, j.wide, j.evolve = pick(g, "x", "x", "y"), g.oneIn(3), !g.oneIn(5)
	}
	if g.oneIn(6) {
		j.effect = pick(g, works, fails)
	}
	if mode == snapshot.Merge && !g.oneIn(3) {
		j.marked, j.sequenced, j.keeps, j.outside = !g.oneIn(3), g.oneIn(2), g.oneIn(3), g.oneIn(4)
	}
	if j.outside {
		j.first = g.day()
		j.last = j.first
	}
	j.rows = g.rowsFor(j)
	if mode == snapshot.Replace && j.column == "" && g.oneIn(15) {
		j.rows = nil
	}
	return j
}

func (g *generator) newDelete() job {
	j := job{id: g.name("d"), mode: snapshot.Delete, byRegion: g.oneIn(5), byValue: g.oneIn(2)}
	if g.oneIn(6) {
		j.effect = pick(g, works, fails)
	}
	if g.oneIn(4) {
		return job{id: j.id, mode: j.mode, effect: j.effect, before: 2 + g.IntN(days)}
	}
	if g.oneIn(4) {
		j.first = g.day()
		j.last = min(days, j.first+g.IntN(2))
	}
	j.rows = g.rowsFor(j)
	return j
}

func (g *generator) row() row {
	return row{day: g.day(), region: pick(g, "eu", "eu", "eu", "us"), key: pick(g, "a", "a", "b", "c"), value: pick(g, "p", "p", "q")}
}

func (g *generator) rowsFor(j job) (rows []row) {
	for range 1 + g.IntN(3) {
		r := g.row()
		if j.first != 0 && !j.outside {
			r.day = pick(g, j.first, j.last)
		}
		if j.region != "" {
			r.region = j.region
		}
		if j.column != "" {
			r.extra[unbound] = pick[int8](g, 0, 1, 1, 2)
		}
		r.gone = j.marked && g.oneIn(3)
		repeats := func(other row) bool { return other.key == r.key && (!j.sequenced || other.value == r.value) }
		if j.mode != snapshot.Merge || !slices.ContainsFunc(rows, repeats) {
			rows = append(rows, r)
		}
	}
	if j.byValue {
		return rows[:1]
	}
	return rows
}

// again returns a retry of a job, or the job with other rows, flags or ID.
func (g *generator) again(j job) job {
	j.stage, j.part, j.backfill = false, 0, ""
	switch g.IntN(12) {
	case 0, 1, 2, 3:
		j.rows = g.rowsFor(j)
	case 4:
		id := j.id
		j = g.newJob(g.mode())
		j.id = id
	case 5:
		j.id = g.name("r")
	case 6:
		j.dedupe = !j.dedupe
	}
	j.onConflict = pick(g, "", "", writer.ConflictSkip, writer.ConflictReplace, writer.ConflictReplace, writer.ConflictReplace)
	j.reapply = g.oneIn(4)
	if j.isDelete() {
		j.onConflict, j.dedupe = "", false
	}
	if j.effect != "" {
		j.effect = pick(g, works, works, fails)
	}
	return j
}

func (g *generator) write(j job) command {
	if j.stage = j.stage && !j.isDelete(); j.stage {
		j.effect = ""
		g.waiting = append(g.waiting, j.id)
	}
	g.jobs = append(g.jobs, j)
	return command{verb: write, job: j}
}

func (g *generator) endStaging() command {
	id := g.recent().id
	if len(g.waiting) > 0 && !g.oneIn(6) {
		id = pick(g, g.waiting[max(0, len(g.waiting)-2):]...)
	}
	if g.oneIn(4) {
		return command{verb: discard, ids: []string{id}}
	}
	return command{verb: publish, ids: []string{id}, job: job{effect: pick(g, "", "", works, fails)}}
}

func (g *generator) backfill() command {
	var c command
	if len(g.backfills) > 0 && g.oneIn(2) {
		c = pick(g, g.backfills...)
		c.onConflict = pick(g, "", writer.ConflictReplace)
		c.reapply = g.oneIn(4)
		if g.oneIn(2) {
			return c
		}
	} else {
		c = command{verb: backfill, job: g.newJob(g.mode())}
		if c.mode == snapshot.Overwrite {
			c.mode = snapshot.Replace
		}
		c.id = g.name("b")
		c.first = 1 + g.IntN(days-1)
		c.last = c.first + 1
		c.split = c.column == "" && !c.outside && g.oneIn(2)
	}
	c.rows = nil
	for _, run := range c.byDay() {
		if run.outside {
			run.first = (run.first+days-2)%days + 1
			run.last, run.outside = run.first, false
		}
		c.rows = append(c.rows, g.rowsFor(run)...)
	}
	g.jobs = append(g.jobs, c.byDay()...)
	g.backfills = append(g.backfills, c)
	return c
}

func (g *generator) undo(id string) command {
	switch n := g.IntN(25); {
	case n < 2 && len(g.backfills) > 0:
		return command{verb: revertBackfill, ids: []string{pick(g, g.backfills...).id}}
	case n < 4:
		return command{verb: revert, ids: []string{id, g.recent().id}}
	case n < 13:
		return command{verb: revert, ids: []string{id}, block: g.oneIn(4)}
	case n < 16:
		return command{verb: revertSnapshot, ids: []string{id}, count: 1 + g.IntN(2)}
	case n < 18:
		day := g.day()
		return command{verb: revertDay, job: job{first: day, last: day}}
	case n < 23:
		return command{verb: rollback, ids: []string{id}, withLater: g.oneIn(3)}
	default:
		return command{verb: rollbackLast, withLater: g.oneIn(4)}
	}
}

func (g *generator) upkeep() command {
	c := command{verb: pick(g, compact, compact, compact, compact, expire, expire, theyExpire, orphans)}
	if c.verb == expire {
		c.count = 1 + g.IntN(4)
	}
	return c
}

func (g *generator) foreignRows() command {
	c := command{verb: pick(g, theyInsert, theyInsert, theyDelete, theyDelete, theyRollBack)}
	if c.verb == theyRollBack {
		c.count = 1 + g.IntN(3)
		return c
	}
	c.rows = []row{g.row()}
	c.ahead = c.verb == theyInsert && g.oneIn(3)
	return c
}

// columns changes a column, as another engine or with alter.
func (g *generator) columns(name string) command {
	theirs := pick(g, theyAdd, theyRename, theyRename, theyWiden, theyDrop, theyDrop)
	ours := pick(g, addColumn, renameColumn, renameColumn, widenColumn, dropColumn, rewriteColumn, rewriteColumn)
	return command{verb: pick(g, theirs, ours), job: job{column: name}}
}
