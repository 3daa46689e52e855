package modeltest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// attempt is one execution of one of our commands. Its meanwhile is emptied once those commands have run.
type attempt struct {
	command
	world *world
	depth int
	began model
	fault *testsite.Fault
	// earlier are the command's attempts before this one, whose commits may still arrive.
	earlier []*attempt

	// effects holds the snapshot of each run whose effect was called.
	effects   []int64
	overtaken bool
	// landed says that the model has the attempt's commit already, and landedOwing is what was owed then.
	landed      bool
	landedOwing set
}

func (a *attempt) run(ctx context.Context) report {
	w := a.world
	w.note(a.depth, "%v", a.alone())
	own, stop := context.WithCancel(ctx)
	defer stop()
	a.fault.Stop = stop
	through := w.client(a.depth)
	through.via.Store(new(testsite.Interceptor(func(callCtx context.Context, c testsite.Call, act func(context.Context) error) error {
		return a.intercept(ctx, callCtx, c, act)
	})))
	h := hooks{reading: func() { a.overtake(ctx, whileReading) }, effect: a.runEffect, ground: w.ground}
	said := call(own, through.table(), a.command, h)
	if a.fault.Dead() {
		said = report{outcome: failed, err: testsite.ErrInjected}
		delete(w.clients, a.depth)
	} else {
		through.via.Store(nil)
	}
	if a.fault.Struck() {
		w.counts["faults"]++
		w.counts["fault "+string(a.fault.Way)]++
		w.note(a.depth, "    fault: %s at %v", a.fault.Way, a.fault.Calls[a.fault.At-1])
	}
	w.note(a.depth, "    -> %v", said)
	if said.outcome == failed && !a.fault.Struck() {
		w.ok(fmt.Errorf("it failed with no fault in its way: %w", said.err))
	}
	if said.withheld > 0 {
		w.counts["reverts that a delete kept rows out of"]++
	}
	a.settle(ctx, a.depth, said)
	return said
}

// intercept sees each call of the attempt. Others act in ctx, and the call itself in callCtx.
func (a *attempt) intercept(ctx, callCtx context.Context, c testsite.Call, act func(context.Context) error) error {
	if !c.Commits || len(a.effects) > 0 { // Once an effect has run, a commit only records that.
		return a.fault.Intercept(callCtx, c, act)
	}
	for _, other := range a.earlier {
		if other.fault.Way == testsite.LateByOneRun && other.deliver(ctx, a.depth+1) {
			a.overtaken = true
		}
	}
	a.overtake(ctx, beforeCommit)
	err := a.fault.Intercept(callCtx, c, act)
	if err != nil || a.moment != afterCommit || len(a.meanwhile) == 0 {
		return err
	}
	a.landed = a.settle(ctx, a.depth+1, report{outcome: failed}) == committed && !a.verb.isUpkeep()
	a.landedOwing = a.world.model.owed
	a.overtake(ctx, afterCommit)
	return testsite.ErrInjected
}

func (a *attempt) overtake(ctx context.Context, now moment) {
	if a.moment != now || len(a.meanwhile) == 0 {
		return
	}
	others := a.meanwhile
	a.meanwhile = nil
	a.overtaken = true
	a.world.counts["overtaken "+string(now)]++
	a.world.note(a.depth, "    %s:", now)
	for _, other := range others {
		a.world.step(ctx, other, a.depth+1)
	}
}

// deliver lets the attempt's late commit arrive, and reports whether there was one.
func (a *attempt) deliver(ctx context.Context, depth int) bool {
	if !a.fault.Pending() {
		return false
	}
	a.world.note(depth, "(the late commit arrives)")
	a.fault.Deliver()
	a.effects = nil
	a.settle(ctx, depth, report{outcome: failed})
	return true
}

func (a *attempt) runEffect(event writer.Event) error {
	if a.fault.Dead() {
		return testsite.ErrInjected
	}
	a.effects = append(a.effects, event.SnapshotID)
	a.world.counts["effects run"]++
	if a.effect == fails {
		return errors.New("no answer")
	}
	return nil
}

// settle finds the ending that matches both the report and the table, and takes on its model. After a failure, that
// may be any ending, or none.
func (a *attempt) settle(ctx context.Context, depth int, said report) outcome {
	w := a.world
	if w.problem != nil {
		return failed
	}
	through := w.client(depth)
	seen, err := w.observe(ctx, through)
	if !w.ok(err) {
		return failed
	}
	allowed := a.endings(seen, said)
	i := slices.IndexFunc(allowed, func(end ending) bool {
		return (end.outcome == said.outcome || said.outcome == failed) && seen.matches(end.model) &&
			(!a.verb.isAlter() || slices.Equal(end.model.columns, seen.columns) && end.model.version == seen.state.Metadata.Version())
	})
	if i < 0 {
		w.ok(mismatch(said, seen, allowed))
		return failed
	}
	m, err := a.checkEffects(allowed[i].model, seen, said)
	m.columns = seen.columns
	if w.ok(errors.Join(err, checkColumns(w.model, m, a.command), checkSnapshotID(a.command, said, seen), w.checkRowIDs(a.command, m, seen))) {
		w.advance(ctx, through, m, seen)
	}
	return allowed[i].outcome
}

func (a *attempt) endings(seen observation, said report) endings {
	m := a.world.model
	s := setting{began: a.began, columns: seen.columns, restaged: seen.branches[a.id] != a.world.seen.branches[a.id]}
	switch {
	case a.landed:
		return m.ends(committed)
	case a.verb == backfill:
		return a.backfillEndings(s, said)
	}
	return a.judge(m, a.command, s, said)
}

func (a *attempt) judge(m model, c command, s setting, said report) endings {
	all := m.judge(c, s)
	if a.overtaken {
		// An answer that changes nothing may be one that was true when the attempt began.
		for _, end := range a.began.judge(c, s) {
			all = append(all, m.endsIf(!end.outcome.changes(), end.outcome)...)
			if end.outcome == staged && s.restaged {
				// A stage leaves main alone, so a server may take it late. Publish then judges what has changed.
				all = append(all, m.withPart(end.model.staged[c.id][c.part]).ends(staged)...)
			}
		}
	}
	if c.verb.isAlter() && (a.overtaken || a.fault.Struck()) && all[0].outcome == skipped {
		// Nor does an alter, unless it rewrites.
		all = append(all, m.ends(committed)...)
	}
	if c.verb == discard && (a.overtaken || a.fault.Struck()) {
		// A discard leaves no snapshot by which to tell its own commit from another's.
		all = append(all, ending{committed, all[0].model}, ending{skipped, all[0].model})
	}
	return append(all, m.endsIf(said.outcome == failed, failed)...)
}

// backfillEndings judges each day as a write, by what the backfill said of it.
func (a *attempt) backfillEndings(s setting, said report) endings {
	all := a.world.model.ends(said.outcome)
	if said.outcome == failed || a.fault.Struck() && said.err != nil {
		a.world.setbacks = append(a.world.setbacks, "the days may land in another order")
	}
	stopped := false
	for day, run := range a.byDay() {
		own, reported := said.runs[run.id]
		if !reported && said.err != nil || said.runs == nil {
			own.outcome = failed
		}
		if stopped && own.outcome == committed {
			a.world.ok(fmt.Errorf("a merging backfill went on past a day that failed: it committed %s", run.id))
		}
		stopped = stopped || a.mode == snapshot.Merge && reported && own.outcome != committed && own.outcome != skipped
		var next, allowed endings
		for _, sofar := range all {
			allowed = a.judge(sofar.model, command{verb: write, job: run}, s, own)
			if day > 0 && !a.split && !a.began.exists {
				// With no table, a day begins only once the one before it has ended, and sees what has landed by then.
				later := s
				later.began = a.world.model
				allowed = append(allowed, a.judge(sofar.model, command{verb: write, job: run}, later, own)...)
			}
			for _, end := range allowed {
				if end.outcome == own.outcome || own.outcome == failed {
					next = append(next, ending{said.outcome, end.model})
				}
			}
		}
		if len(next) == 0 {
			a.world.ok(mismatch(own, observation{}, allowed))
		}
		all = withoutRepeats(next)
	}
	return all
}

func withoutRepeats(all endings) (once endings) {
	seen := map[string]bool{}
	for _, end := range all {
		if text := end.model.history() + spell(end.model.rows()); !seen[text] {
			seen[text] = true
			once = append(once, end)
		}
	}
	return once
}
