package modeltest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// job is a run as a scheduler would submit it.
type job struct {
	id   string
	mode snapshot.Mode
	// first and last are the days of the interval, or 0, and region is the scope.
	first, last int
	region      string
	rows        []row
	// column names the input's extra column, if it has one.
	column                        string
	wide, evolve, dedupe, reapply bool
	onConflict                    writer.OnConflict
	stage                         bool
	// part is 1 or 2, of 2. A part has every second row.
	part   int
	effect effect
	// backfill is the ID of the backfill that the job is a day of.
	backfill string
	// A merge may have marked deletes, be sequenced by value, keep the columns that it lacks, and keep outside rows.
	marked, sequenced, keeps, outside bool
	// A delete goes by its rows' keys, by their region, or by age.
	byRegion, byValue bool
	before            int
}

type effect string

const (
	works effect = "true"
	fails effect = "false"
)

func (j job) replaces() bool {
	return j.mode == snapshot.Replace || j.mode == snapshot.Dynamic || j.mode == snapshot.Overwrite
}

// coversDay reports whether the job owns a day, and loadsDay whether status shows it there.
func (j job) coversDay(day int) bool { return j.mode == snapshot.Overwrite || j.loadsDay(day) }

func (j job) loadsDay(day int) bool {
	if j.isDelete() {
		return false
	}
	if j.first != 0 && j.mode != snapshot.Dynamic && !j.outside {
		return j.first <= day && day <= j.last
	}
	return slices.ContainsFunc(j.rows, func(r row) bool { return r.day == day })
}

func (j job) inScope(r row) bool { return j.region == "" || j.region == r.region }

func (j job) covers(r row) bool { return j.coversDay(r.day) && j.inScope(r) }

// displaces reports whether a row of the table gives way to the job's.
func (j job) displaces(old row) bool {
	if j.isDelete() {
		return j.deletes(old)
	}
	if j.mode == snapshot.Merge {
		return j.inScope(old) && slices.ContainsFunc(j.rows, func(r row) bool { return r.key == old.key })
	}
	return j.replaces() && j.covers(old)
}

func (j job) samePlace(other job) bool {
	return j.first == other.first && j.last == other.last && j.region == other.region
}

func (j job) ownsAs(other job) bool {
	return j.mode == other.mode && j.samePlace(other) && j.before == other.before
}

// input returns the rows that the job's source gives.
func (j job) input() (rows []row) {
	for i, r := range j.rows {
		if j.part == 0 || i%2 == j.part-1 {
			rows = append(rows, r)
		}
	}
	return rows
}

// kept returns the rows that the job means to write.
func (j job) kept() []row {
	if j.hasChanges() || j.isDelete() {
		return j.changes()
	}
	if j.dedupe {
		return distinct(j.input())
	}
	return j.input()
}

// byDay returns the runs of a backfill.
func (j job) byDay() (runs []job) {
	for day := j.first; day <= j.last; day++ {
		run := j
		run.id = j.id + "-" + dateOf(day).String()
		run.backfill = j.id
		run.first, run.last = day, day
		run.rows = j.ofDay(day)
		runs = append(runs, run)
	}
	return runs
}

type verb string

const (
	write          verb = "write"
	backfill       verb = "backfill"
	publish        verb = "publish"
	discard        verb = "discard"
	revert         verb = "revert"
	revertBackfill verb = "revert --backfill"
	revertDay      verb = "revert --date"
	revertSnapshot verb = "revert --snapshot"
	rollback       verb = "rollback"
	rollbackLast   verb = "rollback --last"
	compact        verb = "maintain compact"
	expire         verb = "maintain expire"
	orphans        verb = "maintain orphans"

	addColumn     verb = "alter --add"
	renameColumn  verb = "alter --rename"
	dropColumn    verb = "alter --drop"
	widenColumn   verb = "alter --type"
	rewriteColumn verb = "alter --rewrite"
	upgrade       verb = "alter --format-version"

	theyInsert   verb = "another-engine insert"
	theyDelete   verb = "another-engine delete"
	theyRollBack verb = "another-engine rollback"
	theyExpire   verb = "another-engine expire"
	theyAdd      verb = "another-engine add-column"
	theyRename   verb = "another-engine rename-column"
	theyWiden    verb = "another-engine widen-column"
	theyDrop     verb = "another-engine drop-column"
)

func (v verb) isUpkeep() bool { return v == compact || v == expire || v == orphans || v == theyExpire }

func (v verb) isAlter() bool { return strings.HasPrefix(string(v), "alter") }

func (v verb) isForeign() bool { return strings.HasPrefix(string(v), "another-engine") }

// command is one move of a history. It is plain data that means something on any table, so a list can be shrunk.
type command struct {
	verb verb
	// job is what a write or a backfill writes. Other verbs use its rows, column or effect.
	job
	ids []string
	// count is how many snapshots to keep or to go back, or which commit of a run is meant, from the newest.
	count                          int
	withLater, split, ahead, block bool
	// target is the commit that count names, and snapshotID is its snapshot. They are looked up before the first attempt.
	target     *commit
	snapshotID int64

	// faults are met by one attempt each, for as long as the attempts fail.
	faults []fault
	// meanwhile is what others do at the moment, or afterwards if that never comes.
	meanwhile []command
	moment    moment
}

// fault fails the call with this number, or the first commit if at is 0.
type fault struct {
	way testsite.Way
	at  int
}

type moment string

const (
	whileReading moment = "while it reads its input"
	beforeCommit moment = "just before its commit"
	afterCommit  moment = "after its commit, whose reply is lost"
)

// kind names the command for the counts.
func (c command) kind() string {
	switch {
	case c.block:
		return "revert --block"
	case c.verb != write:
		return string(c.verb)
	case c.before != 0:
		return "delete --before"
	case c.isDelete():
		return "delete"
	case c.hasChanges() && c.stage:
		return "write changes --stage"
	case c.hasChanges():
		return "write changes"
	case c.part != 0:
		return "write --part"
	case c.stage:
		return "write --stage"
	case c.reapply:
		return "write --reapply"
	case c.onConflict == writer.ConflictReplace:
		return "--on-conflict " + string(c.mode)
	}
	return "write " + string(c.mode)
}

func (c command) String() string {
	words := append([]string{string(c.verb)}, c.ids...)
	add := func(when bool, format string, args ...any) {
		if when {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	add(c.id != "", "--run-id %s --mode %s", c.id, c.mode)
	add(c.first != 0, "--days %d..%d", c.first, c.last)
	add(c.region != "", "--scope region=%s", c.region)
	add(c.onConflict != "", "--on-conflict %s", c.onConflict)
	add(c.marked, "--delete-when")
	add(c.sequenced, "--sequence-by value")
	add(c.keeps, "--missing keep")
	add(c.outside, "--outside keep")
	add(c.byRegion, "--key region")
	add(c.byValue, "--where")
	add(c.before != 0, "--before %d", c.before)
	add(c.reapply, "--reapply")
	add(c.dedupe, "--dedupe")
	add(c.evolve, "--evolve")
	add(c.stage, "--stage")
	add(c.part != 0, "--part %d/2", c.part)
	add(c.effect != "", "--then %s", c.effect)
	add(c.split, "--split")
	add(c.withLater, "--with-later")
	add(c.block, "--block")
	add(c.ahead, "--clock +2m")
	add(c.count != 0, "--snapshots %d", c.count)
	add(c.column != "", "--column %s", c.column)
	add(c.wide, "--long")
	add(len(c.rows) > 0, "[%s]", spell(c.input()))
	for _, f := range c.faults {
		add(f.at == 0, "(fault: %s at its commit)", f.way)
		add(f.at != 0, "(fault: %s at call %d)", f.way, f.at)
	}
	for _, other := range c.meanwhile {
		add(true, "\n    %s: %s", c.moment, strings.ReplaceAll(other.String(), "\n", "\n    "))
	}
	return strings.Join(words, " ")
}

func hasUpkeep(commands []command) bool {
	return slices.ContainsFunc(commands, func(c command) bool { return c.verb.isUpkeep() || hasUpkeep(c.meanwhile) })
}

// alone returns the command without its faults and those that overtake it.
func (c command) alone() command {
	c.faults, c.meanwhile = nil, nil
	return c
}
