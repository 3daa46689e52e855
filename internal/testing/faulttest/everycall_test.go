package faulttest

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/testing/testcatalog"
	"github.com/onceberg/onceberg/internal/testing/testenv"
	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/writer"
)

func TestEveryCallFailsInTurn(t *testing.T) {
	t.Parallel()
	counts := newTally(t)
	for n, each := range scenarios() {
		for f, format := range testsite.Formats {
			kinds := testsite.Kinds
			if format != testsite.V2 && !*full {
				kinds = kinds[(n+f)%len(kinds):][:1]
			}
			for _, kind := range kinds {
				if each.suits(format) {
					t.Run(path.Join(kind, string(format), each.name), func(t *testing.T) { each.sweepInMemory(t, kind, format, counts) })
				}
			}
		}
	}
}

func (c scenario) sweepInMemory(t *testing.T, kind string, format testsite.Format, counts *tally) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		start := testsite.NewMemory()
		first := memorySite(t, kind, start)
		first.format = format
		c.setUp(first)
		sweep{scenario: c, ways: testsite.AllWays, oneIn: sized(60, 1), counts: counts, fresh: func() site {
			s := memorySite(t, kind, start.Clone())
			s.files, s.format = first.files, format
			return s
		}}.run(t)
	})
}

func TestEveryCallToARealCatalogFailsInTurn(t *testing.T) {
	counts := newTally(t)
	names := sized([]string{"first-write", "rollback"}, []string{"first-write", "replace", "effects", "publish-parts", "rollback", "revert", "delete-many-keys", "alter", "rewrite", "upgrade", "apply-vectors"})
	onEach(t, []string{"sqlite", "rest"}, func(t *testing.T, home testcatalog.Home) {
		for _, each := range scenarios() {
			if !slices.Contains(names, each.name) {
				continue
			}
			t.Run(each.name, func(t *testing.T) {
				sweep{scenario: each, ways: []testsite.Way{testsite.Before, testsite.ReplyLost, testsite.Death, testsite.LateByOneTry}, oneIn: sized(40, 1), counts: counts, fresh: func() site {
					home := home
					home.Name = testenv.FreshName() + ".orders"
					s := homeSite(t, home)
					s.format = each.only
					each.setUp(s)
					return s
				}}.run(t)
			})
		}
	})
}

func (c scenario) setUp(s site) {
	for _, v := range c.given {
		check(s.T, v(s.Context(), s.open(testsite.Direct)).err)
	}
	if s.format == testsite.Upgraded {
		s.do(committed, upgrade)
	}
}

// sweep fails each call of a scenario in each way, every time on a fresh table.
type sweep struct {
	scenario
	fresh func() site
	ways  []testsite.Way
	// oneIn is the share of faults to try. A lost reply to a commit, and a late commit, are always tried.
	oneIn  int
	counts *tally

	start, end picture
}

func (w sweep) run(t *testing.T) {
	s, clean := w.fresh(), &testsite.Fault{}
	w.start = s.inspect()
	s.doVia(clean.Intercept, committed, w.verb(&hooks{site: s, fault: clean}))
	if w.end = s.inspect(); w.end.rows != spell(parseRows(w.rows)) {
		t.Fatalf("with no fault the rows are %s, want %s", w.end.rows, w.rows)
	}
	random := randomFor(t)
	for i, c := range clean.Calls {
		for _, how := range w.ways {
			always := c.Commits && (how == testsite.ReplyLost || how == testsite.LateByOneRun)
			if how.Late() && !c.Commits || random.IntN(w.oneIn) != 0 && !always {
				continue
			}
			w.try(w.fresh(), &testsite.Fault{Way: how, At: i + 1})
		}
	}
}

func (w sweep) verb(h *hooks) verb {
	if w.withHooks != nil {
		return w.withHooks(h)
	}
	return w.act
}

// try runs the verb into one fault, and then twice more without.
func (w sweep) try(s site, f *testsite.Fault) {
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	f.Stop = stop
	h := &hooks{site: s, fault: f}
	first := w.verb(h)(ctx, s.open(f.Intercept))
	if !f.Struck() {
		return // Calls that go in parallel can differ in number.
	}
	failedBefore := s.Failed()
	defer func() {
		if s.Failed() && !failedBefore {
			s.Logf("the fault was %s at call %d (%v), and the verb reported %v\ncalls: %v", f.Way, f.At, f.Calls[f.At-1], first, f.Calls)
		}
	}()
	landed := w.judge(s, f, first)
	h.judge(first, landed)
	w.counts.add(string(f.Way), "in all", "on "+string(cmp.Or(s.format, testsite.V2)), map[bool]string{true: "left the change in", false: "left the change out"}[landed])

	h.fault = &testsite.Fault{}
	second := w.verb(h)(s.Context(), s.open(f.InterceptRetry))
	want := []outcome{committed}
	if w.upkeep || f.Way == testsite.LateByOneRun && !landed {
		want = append(want, skipped)
	} else if landed {
		want = []outcome{skipped}
	}
	if !slices.Contains(want, second.outcome()) {
		s.Fatalf("the retry reported %v, want %v", second, want)
	}
	w.wantEnd(s, "the retry")
	if !slices.Contains([]string{"compact", "apply-vectors", "rewrite"}, w.name) || second.outcome() == committed { // With nothing to do there is no snapshot to name.
		w.wantOwnSnapshot(s, second)
	}
	h.judgeRetry(first)
	if s.hintIsStale() {
		s.Fatal("the retry left a stale version hint")
	}

	f.Deliver()
	h.finished = true
	s.do(skipped, w.verb(h))
	w.wantEnd(s, "a second retry")
}

// judge wants the verb's work in the table whole or not at all, and its report to be true of that.
func (w sweep) judge(s site, f *testsite.Fault, said report) (landed bool) {
	s.Helper()
	now := s.inspect()
	matches := func(p picture) bool {
		return now.exists == p.exists && now.rows == p.rows && now.columns == p.columns && now.history == p.history
	}
	if landed = matches(w.end); !landed && !matches(w.start) && (!w.byDay || !w.eachDayIsWhole(now)) {
		s.Fatalf("the table is neither as before nor as after:\nbefore %+v\nnow    %+v\nafter  %+v", w.start, now, w.end)
	}
	switch told := said.outcome(); {
	case f.Way == testsite.Death:
	case told == committed || told == owing:
		if !landed || said.status != writer.Committed {
			s.Fatalf("the status is %q, and the change is in the table: %t", said.status, landed)
		}
		w.wantOwnSnapshot(s, said)
	case told != "error" && told != unknown:
		s.Fatalf("nobody else was writing, and the verb reported %v", said)
	case told == "error" && !w.upkeep && (landed || f.Pending() && f.Way == testsite.LateByOneRun && !w.byDay):
		s.Fatal("the change has landed or still may, and the verb reported a plain failure")
	case told == unknown && f.Way != testsite.Outage && f.Way != testsite.LateByOneRun && f.Way != testsite.Interrupt:
		s.Fatal("the table could be read, and the verb did not learn the outcome")
	}
	return landed
}

func (w sweep) eachDayIsWhole(now picture) bool {
	for day := 1; day <= 31; day++ {
		of := func(p picture) string {
			return spell(where(parseRows(p.rows), func(r row) bool { return r.day == day }))
		}
		runs := strings.Count(now.history, dateOf(day)+"+")
		if (runs != 0 || of(now) != of(w.start)) && (runs != 1 || of(now) != of(w.end)) {
			return false
		}
	}
	return true
}

func (w sweep) wantEnd(s site, after string) {
	s.Helper()
	if now := s.inspect(); now != w.end {
		s.Fatalf("after %s the table is\n%+v, want\n%+v", after, now, w.end)
	}
}

func (w sweep) wantOwnSnapshot(s site, said report) {
	s.Helper()
	if head := s.load().Metadata.CurrentSnapshot().SnapshotID; !w.byDay && !w.upkeep && said.snapshotID != head {
		s.Fatalf("the verb reported snapshot %d, and its change is in %d", said.snapshotID, head)
	}
}

// hooks are a run's audit and side effects.
type hooks struct {
	site  site
	fault *testsite.Fault
	// keys holds, for each effect, the key of each time that it ran.
	keys              map[string][]string
	hasAudit, audited bool
	finished          bool
}

func (h *hooks) audit(context.Context, writer.Event) error {
	if h.hasAudit = true; h.fault.Dead() {
		return testsite.ErrInjected
	}
	h.audited = true
	return nil
}

func (h *hooks) effect(name string) writer.Effect {
	if h.keys == nil {
		h.keys = map[string][]string{}
	}
	h.keys[name] = slices.Clip(h.keys[name])
	return writer.Effect{Name: name, Do: func(_ context.Context, event writer.Event) error {
		if h.fault.Dead() {
			return testsite.ErrInjected
		}
		if tagged := h.site.load().Metadata.SnapshotByName(ledger.OwedTag(event.SnapshotID, name)); tagged == nil || h.finished {
			h.site.Errorf("effect %s ran when the table did not owe it", name)
		}
		h.keys[name] = append(h.keys[name], event.EffectKey)
		return nil
	}}
}

func (h *hooks) judge(said report, landed bool) {
	if landed && h.hasAudit && !h.audited {
		h.site.Fatal("the run was published with no audit")
	}
	for name, keys := range h.keys {
		if said.err == nil && len(keys) != 1 {
			h.site.Fatalf("the verb succeeded, and effect %s ran %d times", name, len(keys))
		}
	}
}

func (h *hooks) judgeRetry(first report) {
	for name, keys := range h.keys {
		if len(keys) == 0 || len(keys) > 1 && (first.err == nil || keys[0] != keys[1]) {
			h.site.Fatalf("effect %s ran with the keys %v", name, keys)
		}
	}
}

// tally counts what a test and its subtests did, and logs that at the end.
type tally struct {
	mutex  sync.Mutex
	counts map[string]int
}

func newTally(t *testing.T) *tally {
	c := &tally{counts: map[string]int{}}
	t.Cleanup(func() {
		var parts []string
		for name, count := range c.counts {
			parts = append(parts, fmt.Sprintf("%s: %d", name, count))
		}
		slices.Sort(parts)
		t.Logf("counted in %s: %s", t.Name(), strings.Join(parts, ", "))
	})
	return c
}

func (c *tally) add(names ...string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, name := range names {
		c.counts[name]++
	}
}
