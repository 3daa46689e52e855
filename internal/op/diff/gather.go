package diff

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/spill"
	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/snapshot"
)

const (
	// bytesPerPair is what finding a pair takes, besides its rows.
	bytesPerPair = 80
	// largestBucket keeps a bucket's rows near the processor's cache, whatever the budget.
	largestBucket = 8 << 20
)

// section is the rows of one fate on one day. Moved rows have one section for all days.
type section struct {
	fate fate
	day  snapshot.Date
}

func sectionOf(what fate, day snapshot.Date) section {
	if what == moved {
		return section{fate: moved}
	}
	return section{what, day}
}

// span is where a section's rows are: in count slots from first on. A slot is a bucket for each side.
type span struct{ first, count int32 }

func bucketOf(slot int32, of side) int32 { return 2*slot + int32(of) }

// gathered holds rows that differ, with the two rows of a pair in one slot.
type gathered struct {
	*Comparison
	buckets *spill.Buckets
	spans   map[section]span
	slots   int32
	keys    *digest.Hasher
}

// gather reads the rows of the wanted fates. The caller closes the buckets.
func (c *Comparison) gather(ctx context.Context, wanted ...fate) (*gathered, error) {
	g := &gathered{
		Comparison: c, spans: map[section]span{}, keys: digest.NewKey(c.Layout.Schema, c.key),
		buckets: spill.NewBuckets(column.ArrowSchema(c.Layout.Schema), c.spec.Memory.Diff().Held),
	}
	var movedRows int64
	for date, day := range c.days {
		if slices.Contains(wanted, lone) {
			g.reserve(section{lone, date}, 1)
		}
		g.reserve(section{changed, date}, g.slotsFor(day.Changed-day.MovedIn))
		movedRows += day.MovedIn
	}
	g.reserve(section{fate: moved}, g.slotsFor(movedRows))
	for _, files := range c.groups {
		if err := c.read(ctx, files.filesWith(wanted...), files.columns, g.add); err != nil {
			g.buckets.Close()
			return nil, err
		}
	}
	return g, nil
}

func (g *gathered) reserve(s section, slots int32) {
	g.spans[s] = span{g.slots, slots}
	g.slots += slots
}

// slotsFor allows for one side of a slot being in memory twice, while it is made into one batch.
func (g *gathered) slotsFor(pairs int64) int32 {
	return int32(pairs*(2*g.rowSize+bytesPerPair)/min(g.spec.Memory.Diff().Join, largestBucket)) + 1
}

func (g *gathered) add(p piece) error {
	var keys []digest.Sum
	if p.file.has(changed, moved) {
		keys = g.keys.Rows(p, nil)
	}
	buckets := make([]int32, p.NumRows())
	for row, what := range p.fates() {
		switch where, wanted := g.spans[sectionOf(what, p.days[row])]; {
		case !wanted:
			buckets[row] = -1
		case what == lone:
			buckets[row] = bucketOf(where.first, p.file.side)
		default:
			buckets[row] = bucketOf(where.first+int32(keys[row].Hi%uint64(where.count)), p.file.side)
		}
	}
	return g.buckets.Add(p.RecordBatch, buckets)
}

// eachPair visits the pairs of a section, in two batches whose rows correspond.
func (g *gathered) eachPair(ctx context.Context, s section, visit func(was, is arrow.RecordBatch) error) error {
	where := g.spans[s]
	for slot := where.first; slot < where.first+where.count; slot++ {
		if err := g.joinSlot(ctx, slot, visit); err != nil {
			return err
		}
	}
	return nil
}

func (g *gathered) joinSlot(ctx context.Context, slot int32, visit func(was, is arrow.RecordBatch) error) error {
	if g.buckets.Rows(bucketOf(slot, before)) == 0 {
		return nil
	}
	earlier, err := g.load(bucketOf(slot, before))
	if err != nil {
		return err
	}
	defer earlier.Release()
	rowOf := make(map[digest.Sum]int32, earlier.NumRows())
	for row, key := range g.keys.Rows(earlier, nil) {
		rowOf[key] = int32(row)
	}
	for is, err := range g.buckets.Read(bucketOf(slot, after)) {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		partners := make([]int32, is.NumRows())
		for row, key := range g.keys.Rows(is, nil) {
			partners[row] = rowOf[key]
		}
		was := take.Rows(earlier, partners)
		err = visit(was, is)
		was.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// load returns a bucket, which has rows, as one batch.
func (g *gathered) load(bucket int32) (arrow.RecordBatch, error) {
	var batches []arrow.RecordBatch
	defer func() {
		for _, batch := range batches {
			batch.Release()
		}
	}()
	for batch, err := range g.buckets.Read(bucket) {
		if err != nil {
			return nil, err
		}
		batch.Retain()
		batches = append(batches, batch)
	}
	return take.Concat(batches), nil
}
