package interop

import (
	"fmt"
	"slices"
	"strconv"
)

const done, idle = "done", "nothing to do"

var sparksMoves = []move{
	{"Spark inserts", 3, (*turns).sparkInserts},
	{"Spark deletes by position", 2, func(g *turns) string { return g.sparkDeletes("merge-on-read") }},
	{"Spark deletes by copying", 1, func(g *turns) string { return g.sparkDeletes("copy-on-write") }},
	{"Spark updates by position", 1, func(g *turns) string { return g.sparkUpdates("merge-on-read") }},
	{"Spark updates by copying", 1, func(g *turns) string { return g.sparkUpdates("copy-on-write") }},
	{"Spark merges", 1, (*turns).sparkMerges},
	{"Spark overwrites a day", 1, (*turns).sparkOverwrites},
	{"Spark changes the partitions", 1, (*turns).sparkRepartitions},
	{"Spark rewrites data files", 2, func(g *turns) string {
		return g.sparkRewrites("rewrite_data_files", "options => map('min-input-files', '2', 'delete-file-threshold', '1')")
	}},
	{"Spark rewrites position deletes", 1, func(g *turns) string {
		g.sparkDeletes("merge-on-read") // Earlier ones are soon applied.
		return g.sparkRewrites("rewrite_position_delete_files", "options => map('rewrite-all', 'true')")
	}},
	{"Spark rewrites manifests", 1, func(g *turns) string { return g.sparkRewrites("rewrite_manifests") }},
	{"Spark expires", 1, func(g *turns) string { return g.expires(g.spark.expire) }},
	{"Java's library expires", 1, func(g *turns) string { return g.expires(g.spark.expireAsALibrary) }},
	{"Spark removes orphans", 1, (*turns).sparkRemovesOrphans},
}

var ourMoves = []move{
	{"replace", 3, (*turns).replace},
	{"append", 2, (*turns).append},
	{"merge", 2, (*turns).merge},
	{"backfill", 1, (*turns).backfill},
	{"stage or publish", 2, (*turns).stageOrPublish},
	{"publish after Spark's upkeep", 2, (*turns).publishAfterUpkeep},
	{"retry", 3, (*turns).retry},
	{"revert", 5, (*turns).revertOne},
	{"rollback", 2, (*turns).rollBackOne},
	{"compact", 1, func(g *turns) string {
		g.site.run("maintain compact")
		return done
	}},
	{"expire", 1, func(g *turns) string {
		return g.expires(func(keep int) { g.site.run("maintain expire", "--older-than", "0s", "--keep", strconv.Itoa(keep)) })
	}},
	{"orphans", 1, func(g *turns) string {
		g.site.cleanOrphans()
		return done
	}},
}

func (g *turns) sparkInserts() string {
	orders := g.newOrders(turnDays...)
	g.spark.insert("date", spellOrders(orders))
	g.change(nil, orders)
	return done
}

func (g *turns) sparkDeletes(mode string) string {
	doomed := g.some(3)
	g.spark.run(fmt.Sprintf("ALTER TABLE $table SET TBLPROPERTIES ('write.delete.mode' = '%s', 'write.delete.granularity' = '%s')",
		mode, pick(g.random, []string{"file", "partition"})))
	g.spark.run(fmt.Sprintf("DELETE FROM $table WHERE id IN (%s)", idList(doomed)))
	g.change(ordersWhere(g.orders, sharingAnID(doomed)), nil)
	return done
}

func (g *turns) sparkUpdates(mode string) string {
	old := ordersWhere(g.orders, sharingAnID(g.some(3)))
	raise := 1_000_000 * g.turn
	g.spark.run(fmt.Sprintf("ALTER TABLE $table SET TBLPROPERTIES ('write.update.mode' = '%s')", mode))
	g.spark.run(fmt.Sprintf("UPDATE $table SET amount = amount %% 1000000 + %d WHERE id IN (%s)", raise, idList(old)))
	updated := slices.Clone(old)
	for i := range updated {
		updated[i].amount = updated[i].amount%1_000_000 + raise
	}
	g.change(old, updated)
	return done
}

func (g *turns) sparkMerges() string {
	orders := g.upserts()
	g.spark.run(fmt.Sprintf("ALTER TABLE $table SET TBLPROPERTIES ('write.merge.mode' = '%s')",
		pick(g.random, []string{"merge-on-read", "copy-on-write"})))
	g.spark.run(fmt.Sprintf(`MERGE INTO $table AS old USING (%s) AS new ON old.id = new.id
		WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *`, sparkValues("date", spellOrders(orders))))
	g.change(ordersWhere(g.orders, sharingAnID(orders)), orders)
	return done
}

// sparkOverwrites takes two statements. One would fail on a file that holds other days too.
func (g *turns) sparkOverwrites() string {
	day := pick(g.random, turnDays)
	orders := g.newOrders(day)
	g.spark.run(fmt.Sprintf("DELETE FROM $table WHERE day = '%s'", day))
	g.spark.insert("date", spellOrders(orders))
	g.change(ordersWhere(g.orders, onDay(day)), orders)
	return done
}

func (g *turns) sparkRepartitions() string {
	field := pick(g.random, []string{"day", "day", "months(day)", "bucket(2, id)", "truncate(1, region)"})
	if at := slices.Index(g.partitions, field); at >= 0 {
		g.spark.run("ALTER TABLE $table DROP PARTITION FIELD " + field)
		g.partitions = slices.Delete(g.partitions, at, at+1)
		return done
	}
	g.spark.run("ALTER TABLE $table ADD PARTITION FIELD " + field)
	g.partitions = append(g.partitions, field)
	return done
}

// sparkRewrites calls a procedure whose first result counts what it rewrote.
func (g *turns) sparkRewrites(procedure string, arguments ...string) string {
	if g.spark.call(procedure, arguments...).Rows[0][0] == "0" {
		return idle
	}
	return done
}

func (g *turns) sparkRemovesOrphans() string {
	if !g.spark.removeOrphans() {
		return idle
	}
	return done
}

func (g *turns) expires(expire func(keep int)) string {
	before := len(g.site.state().Metadata.Snapshots())
	expire(pick(g.random, []int{1, 3, 8}))
	if len(g.site.state().Metadata.Snapshots()) == before {
		return idle
	}
	g.expired = g.turn
	return done
}

func (g *turns) newRun(orders []order, flags ...string) *pastRun {
	id := fmt.Sprint("turn-", g.turn)
	return &pastRun{id: id, in: orders, flags: append(flags, g.site.file(spellOrders(orders)...))}
}

func (r *pastRun) args(more ...string) []string {
	return slices.Concat([]string{"--run-id", r.id}, r.flags, more)
}

func (g *turns) commit(run *pastRun, displaces func(order) bool) string {
	g.setWriteModes()
	g.site.run("write", run.args()...).says("^committed")
	g.land(run, displaces)
	return done
}

func (g *turns) replace() string {
	day := pick(g.random, turnDays)
	return g.commit(g.newRun(g.newOrders(day), "--date", day), onDay(day))
}

func (g *turns) append() string {
	return g.commit(g.newRun(g.newOrders(turnDays...), "--mode", "append"), among(nil))
}

func (g *turns) merge() string {
	orders := g.upserts()
	g.lineage.updated(ordersWhere(g.orders, sharingAnID(orders)), orders)
	return g.commit(g.newRun(orders, "--mode", "merge", "--key", "id"), sharingAnID(orders))
}

func (g *turns) backfill() string {
	days := turnDays[g.random.IntN(len(turnDays)-2):][:3]
	var all []order
	var pattern string
	for _, day := range days {
		run := g.newRun(g.newOrders(day), "--date", day)
		pattern = run.id + "-{date}"
		run.id += "-" + day
		g.land(run, onDay(day))
		run.before = nil
		all = append(all, run.in...)
	}
	g.site.run("backfill", "--start", days[0], "--through", days[2], "--run-id", pattern, g.site.file(spellOrders(all)...)).says("3 committed")
	return done
}

// A waitingRun is a staged replace, with the turn that staged it and the rows that its day had then.
type waitingRun struct {
	*pastRun
	since int
	saw   []order
}

func (g *turns) stageOrPublish() string {
	if g.waiting != nil {
		return "publish " + g.publish()
	}
	g.stage()
	return done
}

// publishAfterUpkeep gives a staged run the chance that it seldom has between turns, as its day soon changes.
func (g *turns) publishAfterUpkeep() string {
	if g.waiting == nil {
		g.stage()
	}
	g.sparkRewrites("rewrite_data_files", "options => map('rewrite-all', 'true')")
	g.spark.removeOrphans()
	return g.publish()
}

func (g *turns) stage() {
	day := pick(g.random, turnDays)
	g.waiting = &waitingRun{g.newRun(g.newOrders(day), "--date", day), g.turn, ordersWhere(g.orders, onDay(day))}
	g.site.run("write", g.waiting.args("--stage")...).says("^staged")
}

// publish must conflict if the day has other rows by now. It must land if none has changed, and nothing has expired.
func (g *turns) publish() string {
	run := g.waiting
	g.waiting = nil
	day := run.in[0].day
	now := ordersWhere(g.orders, onDay(day))
	switch {
	case len(now) != len(run.saw) || len(ordersWhere(now, among(run.saw))) != len(now):
		g.site.exits(exitConflict, "publish", run.id)
	case g.dayChanged[day] < run.since && g.expired < run.since:
		g.site.run("publish", run.id).says("^committed")
		g.land(run.pastRun, onDay(day))
		return done
	case g.site.either(exitConflict, "publish", run.id):
		g.land(run.pastRun, onDay(day))
		return done
	}
	g.site.run("discard", run.id)
	return "conflict"
}

func (g *turns) retry() string {
	if len(g.runs) == 0 {
		return idle
	}
	run := pick(g.random, g.runs)
	if !slices.Contains(g.standing, run) {
		g.site.exits(exitHeld, "write", run.args()...)
		return "held"
	}
	g.site.run("write", run.args()...).says("^skipped")
	return done
}

// recent returns one of the newest runs, or nil if there is none.
func (g *turns) recent(runs []*pastRun, count int) *pastRun {
	if len(runs) == 0 {
		return nil
	}
	return pick(g.random, runs[max(0, len(runs)-count):])
}

// revertOne must be refused if rows of the run are gone, and must land if only compactions have touched its days.
func (g *turns) revertOne() string {
	g.setWriteModes()
	run := g.recent(g.standing, 3)
	if g.random.IntN(4) > 0 { // Most runs soon lose a row, and a refusal shows less than a revert.
		run = g.recent(slices.DeleteFunc(slices.Clone(g.standing), func(r *pastRun) bool { return !g.intact(r) }), 2)
	}
	switch {
	case run == nil:
		return idle
	case !g.intact(run):
		g.site.exits(exitRefused, "revert", run.id)
		return "refused, as rows are gone"
	case g.undisturbed(run):
		g.site.run("revert", run.id)
	case !g.site.either(exitRefused, "revert", run.id):
		return "refused, after an expiry or a change"
	}
	g.revert(run)
	g.lineage.undid(run, run.out)
	return done
}

// rollBackOne must land unless snapshots have expired since the run.
func (g *turns) rollBackOne() string {
	run := g.recent(slices.DeleteFunc(slices.Clone(g.standing), func(r *pastRun) bool { return r.before == nil }), 2)
	if run == nil {
		return idle
	}
	args := []string{run.id}
	if g.changed > run.turn {
		args = append(args, "--with-later")
	}
	if g.expired < run.turn {
		g.site.run("rollback", args...)
	} else if !g.site.either(exitRefused, "rollback", args...) {
		return "refused, after an expiry"
	}
	g.rollBack(run)
	g.lineage.undid(run, g.orders)
	return done
}
