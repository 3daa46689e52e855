package backfill

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/onceberg/onceberg/internal/op/run"
	"github.com/onceberg/onceberg/internal/store"
)

// smallRun is the size of input up to which a run mostly waits for its store, and loses nothing by the least budget.
const smallRun = 1 << 20

// room admits the runs that are prepared at once: Jobs of them, or more where they are small. Together they stay within
// the backfill's memory.
type room struct {
	backfill *backfill
	// most is how many small runs fit.
	most int
	// free counts in units of which a small run takes Jobs and any other takes most.
	free *semaphore.Weighted
}

func (b *backfill) newRoom() *room {
	most := b.Jobs
	if current := b.view.Load(); b.Widen && current != nil && store.IsDistant(current.Metadata.Location()) {
		most = max(most, min(b.Each.Memory.MostRuns(), store.MaxRequests, len(b.intervals)))
	}
	return &room{backfill: b, most: most, free: semaphore.NewWeighted(int64(most * b.Jobs))}
}

// enter waits until a run fits or ctx ends, and returns the run with its share of the memory.
func (r *room) enter(ctx context.Context, i int) (spec run.Spec, leave func()) {
	b := r.backfill
	spec = b.specOf(i)
	units := int64(r.most)
	if r.most > b.Jobs && b.isSmall(ctx, i, spec) {
		units = int64(b.Jobs)
		spec.Memory = b.Each.Memory.PerRun(r.most)
	}
	if r.free.Acquire(ctx, units) != nil {
		return spec, func() {}
	}
	return spec, func() { r.free.Release(units) }
}

func (b *backfill) isSmall(ctx context.Context, i int, spec run.Spec) bool {
	size := int64(-1)
	if b.split != nil {
		size = b.split.Size(i)
	} else if b.Size != nil && !b.Split {
		size = b.Size(ctx, spec.Request(b.zone, nil, nil))
	}
	return size >= 0 && size <= smallRun
}
