// Package backfill writes a range of time as one run for each day or other period, and commits the runs in groups.
package backfill

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/match"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/op/run"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// DatePlaceholder stands for each run's interval in a run ID.
const DatePlaceholder = "{date}"

// Spec is a backfill as it was asked for, already validated. writer.BackfillOptions describes the fields.
type Spec struct {
	// Each applies to each run, except that its interval is the whole range and its memory is shared.
	Each  run.Spec
	Every Period
	Jobs  int
	// Widen lets more than Jobs runs go at once, if they are small and the table is in a distant store.
	Widen bool
	// InOrder says that each run builds on those before it.
	InOrder bool
	Split   bool
	ID      string
	// Columns, if set, tells the columns of all the input, or nil if it cannot.
	Columns func(context.Context, ingest.Request) (*arrow.Schema, error)
	// Size, if set, tells the bytes of one run's input, or a negative number if it cannot.
	Size    func(context.Context, ingest.Request) int64
	OnStart func(id string, runs int)
	OnReady func()
	OnRun   func(run.Result, error)
}

// Result counts the runs by what became of them. It is writer.BackfillResult.
type Result struct {
	ID                                string
	Committed, Skipped, Empty, Failed int
	Uncompared                        int
}

type backfill struct {
	Spec
	table     *commit.Table
	source    ingest.Source
	zone      *time.Location
	intervals []snapshot.Interval
	// view is the newest that has been seen. It is nil, or a draft, until the table exists.
	view  atomic.Pointer[view.View]
	split *ingest.Split
	// knownEmpty marks the runs whose source has been read already, and had no rows.
	knownEmpty map[int]bool

	// stopped says that a run has failed, and that those after it must wait for it.
	stopped atomic.Bool

	result         Result
	reported       int
	earliestErr    error
	earliestFailed int
	// mistake is the first usage error of a run. Every run would meet it, so it ends the backfill.
	mistake atomic.Pointer[error]
}

// Run does a backfill. The error is that of the earliest run that failed.
func Run(ctx context.Context, t *commit.Table, spec Spec, source ingest.Source) (Result, error) {
	current, err := t.LoadOrNone(ctx, spec.Each.MustExist)
	if err != nil {
		return Result{}, err
	}
	if err := spec.Each.CheckLimits(t.Limits()); err != nil {
		return Result{}, err
	}
	if spec.InOrder {
		spec.Each.Keys = &match.Memo{}
		defer spec.Each.Keys.Close()
	}
	b := &backfill{Spec: spec, table: t, source: source}
	b.view.Store(current)
	if err := b.divide(); err != nil {
		return Result{}, err
	}
	if b.OnStart != nil {
		b.OnStart(b.result.ID, len(b.intervals))
	}
	todo, err := b.openSource(ctx)
	if b.split != nil {
		defer b.split.Close()
	}
	if err != nil {
		return b.result, err
	}
	b.runAll(ctx, todo)
	t.RepairHint(ctx, b.view.Load())
	if mistake := b.mistake.Load(); mistake != nil && !errors.Is(b.earliestErr, snapshot.ErrUnknownOutcome) {
		return b.result, *mistake
	}
	interrupted := ctx.Err() != nil && b.reported < len(b.intervals)
	if interrupted && !errors.Is(b.earliestErr, snapshot.ErrUnknownOutcome) {
		return b.result, context.Cause(ctx)
	}
	return b.result, b.earliestErr
}

// divide works out the runs and the backfill's ID.
func (b *backfill) divide() (err error) {
	b.zone = b.Each.Zone()
	if current := b.view.Load(); current != nil {
		base, err := b.baseOf(current)
		if err != nil {
			return err
		}
		b.zone = base.Layout.Zone
	}
	whole := b.Each.Named(b.zone)
	b.result.ID = "backfill-" + whole.ID
	if b.Each.Run.ID != "" {
		b.result.ID = strings.ReplaceAll(b.result.ID, DatePlaceholder, whole.Interval.String())
	}
	if b.Each.OnConflict == run.ConflictReplace || b.Each.Reapply {
		b.result.ID += "+again"
	}
	b.result.ID = cmp.Or(b.ID, b.result.ID)
	b.intervals, err = b.Every.divide(whole.Interval, b.zone)
	return err
}

// baseOf leaves flags that disagree with an altered table for each run to judge.
func (b *backfill) baseOf(current *view.View) (run.Base, error) {
	base, err := run.BaseOf(current, b.Each)
	if err != nil {
		return run.FormerBaseOf(current, b.Each, err)
	}
	return base, nil
}

// specOf returns the run of one interval, with its share of the memory.
func (b *backfill) specOf(i int) run.Spec {
	spec := b.Each
	spec.Run.Interval = b.intervals[i]
	spec.Run.ID = strings.ReplaceAll(spec.Run.ID, DatePlaceholder, b.intervals[i].String())
	spec.Run.BackfillID = b.result.ID
	spec.Memory = spec.Memory.PerRun(min(b.Jobs, len(b.intervals)))
	if b.split != nil {
		spec.Progress = nil // Splitting has counted the rows.
	}
	return spec
}

func (b *backfill) report(i int, result run.Result, err error) {
	if detail, ok := errors.AsType[*snapshot.Error](err); ok && b.stopped.Load() && i < len(b.intervals)-1 {
		err = detail.WithHint("%s", strings.TrimSpace(detail.Hint+" Merges build on each other, so the later runs wait for this one."))
	}
	switch {
	case err != nil:
		b.result.Failed++
		if b.earliestErr == nil || i < b.earliestFailed {
			b.earliestErr, b.earliestFailed = err, i
		}
	case result.Status == run.Skipped:
		b.result.Skipped++
		if !result.Compared {
			b.result.Uncompared++
		}
	case result.Status == run.Empty:
		b.result.Empty++
	default:
		b.result.Committed++
	}
	b.reported++
	b.OnRun(result, err)
}
