package modeltest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
)

// world is a table and its model, kept in step.
type world struct {
	ground
	memory *testsite.Memory
	// clients holds one for each depth of overtaking. They are kept, since parsing metadata is slow.
	clients map[int]*client
	files   *testsite.Files
	decoded map[string][]storedRow
	// keyOf holds the key of each row ID that main has had.
	keyOf map[int64]string

	model model
	seen  observation
	// liveAt holds the live commits at each snapshot that main has had.
	liveAt map[int64]set
	// unrecordedAt is where another engine has rolled main back to, until we commit to main.
	unrecordedAt int64

	// plain leaves out upkeep and faults.
	plain bool
	// setbacks lists the refusals during the current command, and whatever else may make two runs of it differ.
	setbacks []string
	log      []string
	counts   counts
	// problem is the first thing that was wrong. Nothing more is done once there is one.
	problem error
}

func newWorld(on ground) *world {
	return &world{
		ground: on, memory: testsite.NewMemory(), clients: map[int]*client{}, files: &testsite.Files{},
		decoded: map[string][]storedRow{}, keyOf: map[int64]string{}, liveAt: map[int64]set{}, counts: counts{},
	}
}

// withoutUpkeep returns a copy that goes on by itself.
func (w *world) withoutUpkeep() *world {
	twin := *w
	twin.plain = true
	twin.memory = w.memory.Clone()
	twin.clients = map[int]*client{}
	twin.liveAt = maps.Clone(w.liveAt)
	twin.keyOf = maps.Clone(w.keyOf)
	twin.log = slices.Clone(w.log)
	twin.counts = counts{}
	return &twin
}

// ok records a problem, and reports whether there is still none.
func (w *world) ok(problem error) bool {
	if w.problem == nil {
		w.problem = problem
	}
	return w.problem == nil
}

func (w *world) note(depth int, format string, args ...any) {
	w.log = append(w.log, strings.Repeat("    ", depth)+fmt.Sprintf(format, args...))
}

// client is a connection whose interceptor can be changed.
type client struct {
	catalog catalogs.Catalog
	via     atomic.Pointer[testsite.Interceptor]
}

func (c *client) table() *catalog.Table { return (*catalog.Table)(catalogs.NewHandle(c.catalog, nil)) }

func (w *world) client(depth int) *client {
	if w.clients[depth] != nil {
		return w.clients[depth]
	}
	c := &client{}
	var err error
	c.catalog, err = w.memory.Connect(w.kind, func(ctx context.Context, call testsite.Call, act func(context.Context) error) error {
		if via := c.via.Load(); via != nil {
			return (*via)(ctx, call, act)
		}
		return act(ctx)
	})
	if err != nil {
		panic(err)
	}
	w.clients[depth] = c
	return c
}

// step makes a command, with its retries and whatever overtakes it.
func (w *world) step(ctx context.Context, c command, depth int) {
	if w.problem != nil {
		return
	}
	time.Sleep(time.Second)
	waiting := c.meanwhile
	switch {
	case (c.verb != write && c.verb != backfill || c.isDelete() || c.lacksValue()) && !w.model.exists:
	case w.plain && c.verb.isUpkeep(), len(w.model.commits) > mostCommits-16:
	case c.verb.isForeign():
		w.stepForeign(ctx, c, depth)
	default:
		waiting = w.stepOurs(ctx, c, depth)
	}
	for _, other := range waiting {
		w.step(ctx, other, depth)
	}
}

func (w *world) stepForeign(ctx context.Context, c command, depth int) {
	w.note(depth, "%v", c.alone())
	through := w.client(depth)
	end, err := w.asAnotherEngine(ctx, testsite.Engine{Catalog: through.catalog}, c)
	if err != nil {
		w.ok(fmt.Errorf("the other engine failed: %w", err))
		return
	}
	w.ended(c, end.outcome)
	seen, err := w.observe(ctx, through)
	if !w.ok(err) {
		return
	}
	if !seen.matches(end.model) {
		w.ok(mismatch(report{outcome: end.outcome}, seen, endings{end}))
		return
	}
	m, err := (&attempt{fault: &testsite.Fault{}}).checkEffects(end.model, seen, report{})
	if w.ok(errors.Join(err, w.checkRowIDs(c, m, seen))) {
		w.advance(ctx, through, m, seen)
	}
}

// stepOurs tries a command until an attempt ends with no fault in its way. It returns those of the commands meant
// to overtake it that got no chance to.
func (w *world) stepOurs(ctx context.Context, c command, depth int) (waiting []command) {
	if c.verb == orphans && depth == 0 { // Under way for a week, a write would lose its files.
		time.Sleep(7 * 24 * time.Hour)
	}
	if c.verb == revertSnapshot {
		commits := where(w.model.commits, func(each *commit) bool { return each.id == c.ids[0] })
		if len(commits) == 0 {
			return c.meanwhile
		}
		c.target = commits[max(0, len(commits)-c.count)]
		c.snapshotID = w.seen.runs[slices.Index(w.model.runs(), c.target)].SnapshotID
	}
	faults := c.faults
	if w.plain {
		faults = nil
	}
	var earlier []*attempt
	for i := 0; w.problem == nil; i++ {
		a := &attempt{command: c, world: w, depth: depth, began: w.model, earlier: earlier, fault: &testsite.Fault{}}
		if i < len(faults) {
			a.fault = &testsite.Fault{Way: faults[i].way, At: faults[i].at, AtCommit: faults[i].at == 0}
		}
		said := a.run(ctx)
		earlier = append(earlier, a)
		waiting = a.meanwhile
		if said.err == nil || !a.fault.Struck() {
			w.ended(c, said.outcome)
			break
		}
	}
	for _, a := range earlier {
		a.deliver(ctx, depth)
	}
	return waiting
}

func (w *world) ended(c command, how outcome) {
	w.counts["moves"]++
	w.counts[c.kind()+" -> "+string(how)]++
	if how == refused || how == conflict {
		w.setbacks = append(w.setbacks, c.alone().String())
	}
}

// advance takes on a model that matches the table, and checks what our readers say of it.
func (w *world) advance(ctx context.Context, through *client, m model, seen observation) {
	before := w.seen
	w.model, w.seen = m, seen
	if seen.version() == before.version() {
		return
	}
	metadata := seen.state.Metadata
	w.model.exists = true
	w.model.version = metadata.Version()
	w.model.columns = seen.columns
	w.model.rewrites = len(seen.origins)
	gone := func(s *table.Snapshot) bool { return metadata.SnapshotByID(s.SnapshotID) == nil }
	if before.state != nil && slices.ContainsFunc(testsite.Ancestors(before.state.Metadata), gone) {
		w.model.expiries++
	}
	for i, c := range m.runs() {
		w.liveAt[seen.runs[i].SnapshotID] = c.before | c.bit()
	}
	if head := metadata.CurrentSnapshot(); head != nil {
		w.liveAt[head.SnapshotID] = m.live
		if head.SnapshotID != w.unrecordedAt && head.Summary.Properties[snapshot.KeyAction] != "" {
			w.unrecordedAt = 0
		}
	}
	if !w.plain {
		w.ok(errors.Join(checkCalendar(ctx, through.table(), w.model), checkVerify(ctx, through.table(), w.model)))
	}
}

// mismatch explains why none of the endings is what happened. The text before its first colon names the kind.
func mismatch(said report, seen observation, allowed endings) error {
	var outcomes []outcome
	for _, end := range allowed {
		outcomes = append(outcomes, end.outcome)
	}
	outcomes = slices.Compact(slices.Sorted(slices.Values(outcomes)))
	i := slices.IndexFunc(allowed, func(end ending) bool { return end.outcome == said.outcome || said.outcome == failed })
	if i < 0 {
		return fmt.Errorf("%s where the model allows %v: the verb said %v", said.outcome, outcomes, said)
	}
	want := allowed[i].model
	if rows := spell(seen.columns.visible(want.rows())); spell(seen.rows) != rows {
		return fmt.Errorf("the rows are wrong: the table holds\n\t%s\nand the model\n\t%s", spell(seen.rows), rows)
	}
	return fmt.Errorf("the runs are wrong: they are\n\t%s\nand the model's\n\t%s", seen.history, want.history())
}
