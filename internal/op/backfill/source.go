package backfill

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/op/run"
)

// openSource does what must come before the runs go in parallel: it splits one large input, and chooses a new table's
// columns. It returns the indexes of the runs still to do.
func (b *backfill) openSource(ctx context.Context) (todo []int, err error) {
	for i := range b.intervals {
		todo = append(todo, i)
	}
	if b.Split {
		return todo, b.splitSource(ctx)
	}
	if b.view.Load() != nil {
		return todo, nil
	}
	if err := b.draftFromColumns(ctx); err != nil || b.view.Load() != nil {
		return todo, err
	}
	return b.createFromFirstRun(ctx, todo), nil
}

// splitSource reads the source once. For a new table it drafts that from the whole input.
func (b *backfill) splitSource(ctx context.Context) error {
	existing := b.view.Load()
	var shape run.SplitShape
	var columns *arrow.Schema
	if existing != nil {
		base, err := b.baseOf(existing)
		if err != nil {
			return err
		}
		shape = run.ShapeOfSplit(base, b.Each, b.allRuns)
		columns = shape.Columns()
	}
	return b.source.Read(ctx, b.Each.Request(b.zone, existing, columns), func(input *ingest.Input) error {
		input.KeepGoing()
		empty, err := input.Empty()
		if err != nil {
			return err
		}
		if empty && (existing != nil || b.Each.OnEmpty != run.EmptyCommit) {
			b.source = ingest.NoRows
			return nil
		}
		if existing == nil {
			base, err := run.Draft(ctx, b.table, input.Schema(), b.Each)
			if err != nil {
				return err
			}
			shape = run.ShapeOfSplit(base, b.Each, b.allRuns)
			b.view.Store(base.View)
		}
		options, err := shape.Conform(input)
		if err != nil {
			return err
		}
		b.split, err = ingest.NewSplit(ctx, input, options, b.intervals, b.Each.Memory.Split(len(b.intervals)), b.Each.Progress)
		return err
	})
}

// allRuns yields the run of each interval.
func (b *backfill) allRuns(yield func(run.Spec) bool) {
	for i := range b.intervals {
		if !yield(b.specOf(i)) {
			return
		}
	}
}

// draftFromColumns drafts the table, if the source can tell the columns of all its input.
func (b *backfill) draftFromColumns(ctx context.Context) error {
	if b.Columns == nil {
		return nil
	}
	columns, err := b.Columns(ctx, b.Each.Request(b.zone, nil, nil))
	if err != nil || columns == nil || columns.NumFields() == 0 {
		return err
	}
	base, err := run.Draft(ctx, b.table, columns, b.Each)
	b.view.Store(base.View)
	return err
}

// createFromFirstRun does the runs one by one until one that has rows has created the table. It returns the rest,
// with the empty ones that are to be committed and had no table to go to.
func (b *backfill) createFromFirstRun(ctx context.Context, todo []int) (rest []int) {
	b.knownEmpty = map[int]bool{}
	commitsEmpty := b.Each.OnEmpty == run.EmptyCommit
	for n, i := range todo {
		if ctx.Err() != nil || b.stopped.Load() || b.mistake.Load() != nil {
			return nil
		}
		spec := b.specOf(i)
		if commitsEmpty {
			spec.OnEmpty = run.EmptySkip
		}
		ready := b.prepare(ctx, i, spec)
		if commitsEmpty && ready.run.Answered() {
			b.knownEmpty[i] = true
			rest = append(rest, i)
			continue
		}
		b.land(ctx, []readyRun{ready})
		if b.view.Load() != nil {
			return append(rest, todo[n+1:]...)
		}
	}
	return rest
}

// sourceOf returns where one run's rows come from.
func (b *backfill) sourceOf(i int) ingest.Source {
	switch {
	case b.split != nil:
		return func(context.Context, ingest.Request) (array.RecordReader, error) { return b.split.Open(i) }
	case b.knownEmpty[i]:
		return ingest.NoRows
	default:
		return b.source
	}
}
