package modeltest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onceberg/onceberg/snapshot"
)

// set holds commits by their number.
type set uint64

const mostCommits = 64

func (s set) has(c *commit) bool { return s&c.bit() != 0 }

// commit is a run's, or an insert or a delete by another engine. It never changes.
type commit struct {
	// job has the rows as stored. Another engine's has no ID.
	job
	number int
	// columns are the table's after the commit, and parts are the rows of each part of a run that had them.
	columns columns
	parts   [][]row
	// told is the input's rows, which changes differ from, filled is the field of its extra column, and erased the
	// keys that it deleted.
	told   []row
	filled int
	erased []string
	// deleted is the rows that another engine deleted.
	deleted []placed
	// overwrote is the earlier commits of its ID, and withdrew those among them whose work it took back.
	overwrote, withdrew set
	// before is the commits that were live when it landed.
	before set
	// in and out are the rows that it brought into the table, and those that it took out.
	in, out  []placed
	expiries int
	rewrites int
}

func (c *commit) bit() set { return 1 << c.number }

// written returns the rows that the commit put in the table.
func (c *commit) written() []row {
	if c.isDelete() {
		return nil
	}
	return c.rows
}

func (c *commit) isRun() bool { return c.id != "" }

// replacesOn reports whether c takes the place of all that an earlier commit has on a day.
func (c *commit) replacesOn(day int, earlier *commit) bool {
	return day < c.job.before || c.replaces() && c.coversDay(day) && (c.region == "" || c.region == earlier.region)
}

// placed is a row that remembers which commit brought it, so that equal rows are never mistaken for each other.
type placed struct {
	row
	by       *commit
	position int
}

// model is a table with no files, snapshots or digests. Its rows are always what replaying the live commits gives, so
// an undo is right only if it is as if the run had never been. It is a value: a change returns another.
type model struct {
	exists  bool
	version int
	columns columns
	commits []*commit
	// live is the commits that are not undone, and owed those whose side effect is still to succeed.
	live, owed set
	staged     map[string]stagedRun
	// blocked is the commits whose rows are held under any ID. onceBlocked keeps those that a rollback may have freed.
	blocked, onceBlocked set
	// lastByDay is the newest revert by day.
	lastByDay dayRevert
	// expiries counts the times that main has lost snapshots, and rewrites those that a column has been cast.
	expiries, rewrites int
}

// stagedRun holds a whole run at 0, or its parts at 1 and 2.
type stagedRun [3]*stagedPart

type stagedPart struct {
	job
	// began is the model when the staging began.
	began model
	// stored is the rows that it staged, and landed is the model then.
	stored []row
	landed model
}

func (s stagedRun) parts() []*stagedPart {
	return where(s[:], func(p *stagedPart) bool { return p != nil })
}

func (m model) withStaged(id string, run stagedRun) model {
	staged := map[string]stagedRun{}
	maps.Copy(staged, m.staged)
	staged[id] = run
	if run == (stagedRun{}) {
		delete(staged, id)
	}
	m.staged = staged
	return m
}

// effective returns the live commits whose work no live one has withdrawn.
func (m model) effective() set {
	effective := m.live
	for _, c := range m.commits {
		if m.live.has(c) {
			effective &^= c.withdrew
		}
	}
	return effective
}

func (m model) placed() (rows []placed) {
	for _, c := range where(m.commits, m.effective().has) {
		rows = slices.DeleteFunc(rows, c.removes)
		for i, r := range c.written() {
			rows = append(rows, placed{r, c, i})
		}
	}
	return rows
}

func (m model) rows() (rows []row) {
	for _, p := range m.placed() {
		rows = append(rows, p.row)
	}
	return rows
}

// with returns the model after a commit.
func (m model) with(c commit) model {
	was := m.placed()
	c.number = len(m.commits)
	c.before = m.live
	c.expiries, c.rewrites = m.expiries, m.rewrites
	m.commits = append(slices.Clip(m.commits), &c)
	m.live |= c.bit()
	if c.effect != "" {
		m.owed |= c.bit()
	}
	now := m.placed()
	c.in = where(now, func(p placed) bool { return !slices.Contains(was, p) })
	c.out = where(was, func(p placed) bool { return !slices.Contains(now, p) })
	return m
}

func (m model) last(wanted func(*commit) bool) *commit {
	for _, c := range slices.Backward(m.commits) {
		if wanted(c) {
			return c
		}
	}
	return nil
}

func (m model) newest(id string) *commit { return m.last(func(c *commit) bool { return c.id == id }) }

func (m model) liveOf(id string) []*commit {
	return where(m.commits, func(c *commit) bool { return c.id == id && m.live.has(c) })
}

func (m model) liveAfter(c *commit) []*commit { return where(m.commits[c.number+1:], m.live.has) }

func (m model) runs() []*commit { return where(m.commits, (*commit).isRun) }

// state says that a run is superseded only by commits whose work is still in the table.
func (m model) state(c *commit) snapshot.State {
	if !m.live.has(c) {
		return snapshot.Undone
	}
	later := m.liveAfter(c)
	if slices.ContainsFunc(later, func(l *commit) bool { return l.overwrote.has(c) }) {
		return snapshot.Superseded
	}
	later = where(later, m.effective().has)
	state := snapshot.Applied
	// An overwrite also owns the day after the last, which only another can take.
	for day := 1; day <= days+1; day++ {
		replaced := func(l *commit) bool { return l.replacesOn(day, c) }
		if c.coversDay(day) && !slices.ContainsFunc(later, replaced) {
			return snapshot.Applied
		} else if c.coversDay(day) {
			state = snapshot.Superseded
		}
	}
	return state
}

func (m model) applied(c *commit) bool { return c.isRun() && m.state(c) == snapshot.Applied }

// history spells the runs, oldest first, and then the staged ones.
func (m model) history() string {
	var words []string
	for _, c := range m.runs() {
		words = append(words, spellRun(c.id, m.state(c), len(c.written())))
	}
	for _, id := range slices.Sorted(maps.Keys(m.staged)) {
		rows := 0
		for _, part := range m.staged[id].parts() {
			rows += len(part.stored)
		}
		words = append(words, spellStaged(id, rows, len(m.staged[id].parts())))
	}
	return strings.Join(words, " ")
}

func spellRun(id string, state snapshot.State, rows int) string {
	return fmt.Sprintf("%s:%s(%d)", id, state, rows)
}

func spellStaged(id string, rows, branches int) string {
	return fmt.Sprintf("%sx%d", spellRun(id, snapshot.Staged, rows), branches)
}

// outcome is a status, or the kind of a failure.
type outcome string

const (
	committed outcome = "committed"
	skipped   outcome = "skipped"
	staged    outcome = "staged"
	conflict  outcome = "conflict"
	rejected  outcome = "rejected"
	held      outcome = "held"
	refused   outcome = "refused"
	notFound  outcome = "not found"
	invalid   outcome = "invalid options"
	// failed is any other error, and an attempt that nobody heard the end of.
	failed outcome = "failed"
)

func (o outcome) changes() bool { return o == committed || o == staged }

// ending is an outcome that the model allows, and the model after it.
type ending struct {
	outcome outcome
	model   model
}

type endings []ending

func (m model) ends(o outcome) endings { return endings{{o, m}} }

// endsIf allows an outcome that changes nothing, for a cause.
func (m model) endsIf(cause bool, o outcome) endings {
	if cause {
		return m.ends(o)
	}
	return nil
}
