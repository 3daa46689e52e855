package writer

import (
	"cmp"
	"context"
	"runtime"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/op/backfill"
	"github.com/onceberg/onceberg/internal/op/maintain"
	"github.com/onceberg/onceberg/internal/op/run"
	"github.com/onceberg/onceberg/snapshot"
)

// BackfillOptions describes a backfill.
type BackfillOptions struct {
	// Options applies to each run, except that Interval is the whole range, and that Memory is shared between them.
	// A RunID must hold {date}, which stands for each run's interval.
	Options
	// Every is the length of one run. The default is a day.
	Every Period
	// Jobs is how many runs are prepared at once. The default is 4, or the number of cores if that is more.
	// By default, small runs for a table in an object store also go as many at once as Memory has 16 MiB for, up to 32.
	// Merges go one at a time, in order.
	Jobs int
	// Split opens the source once, for the whole range, and sorts its rows into the runs. Without it the source is
	// opened for each run, from several goroutines.
	//
	// A new table then takes its columns from the source's method Columns(context.Context, Request) (*arrow.Schema, error)
	// if it has one, and otherwise from the earliest run that has rows. A run is known to be small from the source's
	// method Size(context.Context, Request) int64, which gives the bytes of its input or a negative number.
	Split bool
	// ID is recorded with each run, for [RevertOptions.BackfillID]. The default is made from the range, scope and
	// versions, so that a backfill that is stopped and repeated is still one.
	ID string
	// OnStart is told the backfill's ID and how many runs it has, before any is read.
	OnStart func(id string, runs int)
	// OnReady is called once for each run that has been read, which may be long before its commit. The calls come from
	// several goroutines.
	OnReady func()
	// OnRun is told what became of each run, one call at a time.
	OnRun func(Result, error)
}

// BackfillResult counts a backfill's runs by what became of them.
type BackfillResult struct {
	ID string
	// Committed includes the runs that were staged, or planned by a dry run.
	Committed, Skipped, Empty, Failed int
	// Uncompared counts the skipped runs whose rows were not read.
	Uncompared int
}

// Period is the length of one run of a backfill.
type Period string

// The periods.
const (
	Hourly  Period = "hour"
	Daily   Period = "day"
	Monthly Period = "month"
)

// describedSource is a Source that can tell the columns of all its input, before any run is read.
type describedSource interface {
	Columns(context.Context, Request) (*arrow.Schema, error)
}

// sizedSource is a Source that can tell how large a run's input is, before it is read.
type sizedSource interface {
	Size(context.Context, Request) int64
}

// Backfill writes a range of time as one run, and one snapshot, for each day or other period: the same runs that
// [Write] would make. A run that fails does not stop the others, unless they are merges, which build on each
// other. The error is that of the earliest.
func Backfill(ctx context.Context, table *catalog.Table, source Source, options BackfillOptions) (BackfillResult, error) {
	widen := options.Jobs == 0 && options.Mode != snapshot.Merge
	if err := options.validate(); err != nil {
		return BackfillResult{}, err
	}
	spec := backfill.Spec{
		Each: options.spec(), Every: backfill.Period(options.Every), Jobs: options.Jobs, InOrder: options.Mode == snapshot.Merge,
		Widen: widen, Split: options.Split, ID: options.ID, OnStart: options.OnStart, OnReady: options.OnReady,
	}
	spec.OnRun = func(result run.Result, err error) {
		if options.OnRun != nil {
			options.OnRun(resultOf(result), err)
		}
	}
	if described, ok := source.(describedSource); ok {
		spec.Columns = func(ctx context.Context, request ingest.Request) (*arrow.Schema, error) {
			return described.Columns(ctx, Request(request))
		}
	}
	if sized, ok := source.(sizedSource); ok {
		spec.Size = func(ctx context.Context, request ingest.Request) int64 { return sized.Size(ctx, Request(request)) }
	}
	t := open(table, options.DryRun)
	defer t.Close()
	result, err := backfill.Run(ctx, t, spec, opener(source))
	maintain.Advise(ctx, t)
	return BackfillResult(result), err
}

const mostJobs = 256

func (o *BackfillOptions) validate() error {
	const placeholder = "Put {date} in it, as in --run-id 'load-{date}'."
	switch {
	case o.Interval.IsZero():
		return invalid("Add --start with --through or --end.", "a backfill needs a range")
	case o.inParts():
		return invalid("Write each part with `onceberg write --stage --part K/N`.", "a backfill cannot take --part")
	case o.KeepOutside && o.Split:
		return invalid("Give each run its own input, as 'changes/{date}.csv' or a command does.",
			"with --outside keep a row's date does not say which run it belongs to, so one input cannot be split")
	case o.RunID != "" && !strings.Contains(o.RunID, backfill.DatePlaceholder):
		return invalid(placeholder, "--run-id would be the same for every run of the backfill")
	case o.RunID == "" && (o.Mode == snapshot.Append || o.Mode == snapshot.Dynamic):
		return invalid(placeholder, "--mode %s needs a --run-id", o.Mode)
	case o.Jobs < 0 || o.Jobs > mostJobs:
		return invalid("Give a number from 1 to 256.", "--jobs cannot be %d", o.Jobs)
	}
	o.Every = cmp.Or(o.Every, Daily)
	o.Jobs = cmp.Or(o.Jobs, max(4, runtime.GOMAXPROCS(0)))
	if o.Mode == snapshot.Merge {
		o.Jobs = 1
	}
	return cmp.Or(o.Options.validate(), oneOf("--every", o.Every, Hourly, Daily, Monthly), validName("--backfill-id", o.ID))
}
