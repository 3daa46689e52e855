package modeltest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// checkColumns wants one of our commands to change no column but its own, and that only with --evolve.
func checkColumns(before, after model, c command) error {
	j := c.job
	if c.verb == publish {
		j = job{}
		if parts := before.staged[c.ids[0]].parts(); len(parts) > 0 {
			j = parts[0].job
		}
	}
	landed := len(after.commits) > len(before.commits)
	if !before.exists || c.verb.isAlter() {
		return nil
	}
	own := after.columns.find(j.column)
	others := func(of columns) columns { return where(of, func(each column) bool { return each.name != j.column }) }
	switch was := before.columns.find(j.column); {
	case !slices.Equal(others(before.columns), others(after.columns)),
		was != own && (!landed || !j.evolve || was.id != unbound && (own.id != was.id || !j.wide)),
		landed && j.evolve && j.wide && own.id != unbound && !own.wide:
		return fmt.Errorf("the columns are wrong: they were %v, and are %v", before.columns, after.columns)
	}
	return nil
}

func (m model) dayState(day int) (state writer.DayState, runID string) {
	retention := m.expiredBy(day)
	loads := func(c *commit) bool {
		named := c.outside && c.first <= day && day <= c.last
		return m.applied(c) && (c.loadsDay(day) || named) && (retention == nil || retention.number < c.number)
	}
	if c := m.last(loads); c != nil {
		return writer.DayLoaded, c.id
	}
	if len(onDay(m.rows(), day)) > 0 {
		return writer.DayExternal, ""
	}
	for _, run := range m.staged {
		if slices.ContainsFunc(run.parts(), func(p *stagedPart) bool { return p.stagesDay(day) }) {
			return writer.DayStaged, ""
		}
	}
	if retention != nil {
		return writer.DayExpired, retention.id
	}
	if c := m.last(func(c *commit) bool { return c.isRun() && !m.live.has(c) && c.loadsDay(day) }); c != nil {
		return writer.DayUndone, c.id
	}
	return writer.DayMissing, ""
}

func (p *stagedPart) stagesDay(day int) bool {
	j := p.job
	j.rows = p.stored
	return j.loadsDay(day)
}

func checkCalendar(ctx context.Context, table *catalog.Table, m model) error {
	calendar, err := writer.Calendar(ctx, table, writer.CalendarOptions{Interval: interval(1, days)})
	if err != nil || len(calendar.Days) != days {
		return errors.Join(fmt.Errorf("status failed: it has %d days", len(calendar.Days)), err)
	}
	for _, got := range calendar.Days {
		day := dayOf(got.Date)
		state, runID := m.dayState(day)
		if got.State != state || runID != "" && got.RunID != runID {
			return fmt.Errorf("status is wrong: day %d is %s by %q, want %s by %q", day, got.State, got.RunID, state, runID)
		}
		if rows := len(onDay(m.rows(), day)); got.Rows == nil || int(*got.Rows) != rows {
			return fmt.Errorf("status miscounts: day %d has %d rows", day, rows)
		}
	}
	return nil
}

// tampered reports whether verify must fail: another engine has changed how many rows an applied replace has, and no
// run has landed since.
func (m model) tampered() bool {
	last := m.last(func(c *commit) bool { return c.isRun() && m.live.has(c) })
	return last != nil && last.replaces() && len(where(m.rows(), last.covers)) != len(last.rows)
}

func checkVerify(ctx context.Context, table *catalog.Table, m model) error {
	result, err := writer.Verify(ctx, table, writer.VerifyOptions{})
	if err != nil && !errors.Is(err, snapshot.ErrRejected) {
		return fmt.Errorf("verify broke: %w", err)
	}
	if err == nil && m.tampered() {
		return errors.New("verify passes what another engine changed")
	}
	foreign := m.last(func(c *commit) bool { return !c.isRun() && m.live.has(c) }) != nil
	all := m.columns.visible(m.rows())
	counted := 0
	for _, got := range result.Days {
		date, err := snapshot.ParseDate(got.Date)
		if err != nil {
			return fmt.Errorf("verify has a day with no date: %w", err)
		}
		rows := onDay(all, dayOf(date))
		if int(got.Rows) != len(rows) || int(got.UniqueKeys) != len(distinct(rows)) {
			return fmt.Errorf("verify miscounts: %s has %d rows, %d of them distinct, and not %s", got.Date, got.Rows, got.UniqueKeys, spell(rows))
		}
		counted += len(rows)
		// Once no run vouches for a day, rows that are all there twice count against it.
		looksDoubled := m.expiries > 0 && len(got.Problems) == 1 && !got.Compared && allRepeated(rows)
		if len(got.Problems) > 0 && !foreign && !looksDoubled {
			return fmt.Errorf("verify fails a day that only we wrote: %s %q", got.Date, got.Problems)
		}
	}
	if counted != len(all) {
		return fmt.Errorf("verify leaves out a day: it saw %d rows of %d", counted, len(all))
	}
	return nil
}

func allRepeated(rows []row) bool {
	alone := func(r row) bool { return len(where(rows, func(other row) bool { return other == r })) == 1 }
	return len(rows) > 0 && !slices.ContainsFunc(rows, alone)
}

// checkEffects wants an effect run only for a run that is applied and owes it, and returns the model with what is
// still owed.
func (a *attempt) checkEffects(m model, seen observation, said report) (model, error) {
	for i, c := range m.runs() {
		record := seen.runs[i]
		ran := len(where(a.effects, func(id int64) bool { return id == record.SnapshotID }))
		own := said
		if said.runs != nil {
			own = said.runs[c.id]
		}
		ended := own.snapshotID == record.SnapshotID && (own.outcome == committed || own.outcome == skipped)
		due := a.effect != "" && ended && m.owed.has(c) && m.applied(c) && (own.outcome == committed || !a.overtaken)
		switch {
		case ran > 0 && !m.applied(c):
			return m, fmt.Errorf("an effect ran for a run that is not applied: %s is %s", c.id, m.state(c))
		case ran > 1, ran == 1 && !(m.owed | a.began.owed | a.landedOwing).has(c):
			return m, fmt.Errorf("an effect ran that was not owed: that of %s, %d times", c.id, ran)
		case ran == 0 && due && (own.err == nil || !a.fault.Struck()):
			return m, fmt.Errorf("an effect that is owed did not run: that of %s", c.id)
		case ended && !a.fault.Struck() && (own.err != nil) != (ran == 1 && a.effect == fails):
			return m, fmt.Errorf("an effect is misreported: that of %s ran %d times, and the verb said %v", c.id, ran, own)
		}
		worked := ran == 1 && a.effect == works
		owes := len(record.EffectsOwed) > 0
		switch {
		case owes && (!m.owed.has(c) || worked && ended && own.err == nil):
			return m, fmt.Errorf("an effect that is done is listed as owed: that of %s", c.id)
		case !owes && m.owed.has(c) && !worked && m.applied(c): // What an undone or superseded run owes may lapse.
			return m, fmt.Errorf("an effect that is owed was forgotten: that of %s", c.id)
		case !owes:
			m.owed &^= c.bit()
		}
	}
	return m, nil
}

// checkSnapshotID wants a write that commits to name the snapshot that has its rows.
func checkSnapshotID(c command, said report, seen observation) error {
	named := func(r writer.RunRecord) bool { return r.SnapshotID == said.snapshotID }
	if (c.verb == write || c.verb == publish) && said.outcome == committed && !slices.ContainsFunc(seen.runs, named) {
		return fmt.Errorf("the verb named a snapshot that is no run's: %d", said.snapshotID)
	}
	return nil
}
