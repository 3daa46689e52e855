package modeltest

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/onceberg/onceberg/internal/testing/testsite"
)

// history is a list of commands, and the table that they run against.
type history struct {
	ground
	commands []command
}

// ground is a table's kind of catalog, its format and its sort order.
type ground struct {
	kind   string
	format testsite.Format
	sortBy []string
}

// historyOf lets the seed choose the format, unless one is given.
func historyOf(seed uint64, length int, format testsite.Format) history {
	random := rand.New(rand.NewPCG(seed, 0))
	h := history{ground{kind: testsite.Kinds[random.IntN(len(testsite.Kinds))]}, generate(random, length)}
	h.format = cmp.Or(format, testsite.Formats[seed%uint64(len(testsite.Formats))])
	if h.format == testsite.Upgraded {
		g := &generator{Rand: random, home: 1}
		h.commands = slices.Insert(h.commands, 1+random.IntN(len(h.commands)-2), g.troubled(command{verb: upgrade}, 0))
	}
	if seed%3 == 0 {
		h.sortBy = []string{"key", "region"}
	}
	return h
}

func (h history) String() string {
	lines := make([]string, len(h.commands))
	for i, c := range h.commands {
		lines[i] = c.String()
	}
	return strings.Join(lines, "\n")
}

// result is how a history went.
type result struct {
	counts  counts
	problem error
	log     []string
	// reached is how many of the commands were begun.
	reached int
}

// kind is the same for two problems of one sort.
func (r result) kind() string {
	if r.problem == nil {
		return ""
	}
	kind, _, _ := strings.Cut(r.problem.Error(), ":")
	return kind
}

// run makes the commands on a fake clock. From the first upkeep on, it makes them on a second table too, which has
// none. Once a refusal has set the two apart, the next upkeep starts from a new copy.
func (h history) run(t *testing.T) (r result) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(h.ground)
		var twin *world
		for _, c := range h.commands {
			if twin == nil && hasUpkeep([]command{c}) {
				twin = w.withoutUpkeep()
			}
			r.reached++
			w.setbacks = nil
			w.step(t.Context(), c, 0)
			if twin != nil && w.problem == nil && !w.keepsStep(t.Context(), twin, c) {
				twin = nil
			}
			if w.problem != nil {
				break
			}
		}
		r.counts, r.problem, r.log = w.counts, w.problem, w.log
	})
	return r
}

// keepsStep makes a command on the table with no upkeep, and reports whether the two are still alike.
func (w *world) keepsStep(ctx context.Context, twin *world, c command) bool {
	twin.setbacks = nil
	twin.step(ctx, c, 0)
	if twin.problem != nil {
		w.problem, w.log = fmt.Errorf("with no upkeep, %w", twin.problem), twin.log
		return false
	}
	w.counts["moves compared with no upkeep"]++
	// A fault can use up a field ID, so the rows are compared by the columns' names.
	with, without := w.seen.byName(), twin.seen.byName()
	if with == without {
		return w.seen.history == twin.seen.history
	}
	if slices.Equal(w.setbacks, twin.setbacks) {
		w.ok(fmt.Errorf("upkeep changed the rows: they are\n\t%s\nand without it\n\t%s", with, without))
	}
	w.counts["comparisons ended by a refusal"]++
	return false
}

// byName spells the rows with their extra values in the order of the columns' names.
func (o observation) byName() string {
	rows := slices.Clone(o.rows)
	for i, r := range o.rows {
		rows[i].extra = row{}.extra
		for n, name := range []string{"x", "y"} {
			rows[i].extra[1+n] = r.extra[o.columns.find(name).id]
		}
	}
	return spell(rows)
}
