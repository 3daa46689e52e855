package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/input/feed"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newBackfillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backfill TABLE --start DAY --through DAY [FILE... | -- COMMAND...]",
		Short: "Write a range of days, one run and one snapshot for each",
		Long: `Write a range as the runs that write would make day by day. It can be stopped
and repeated, and a day that fails does not stop the others, unless they merge.

Plain files are read once and split by day. A name with {date} in it is read for
each day. A COMMAND runs for each day, with {date}, {start} and {end} filled in,
and then only for the days that are missing: --on-conflict defaults to skip.
So does a --query, with $1 and $2 bound to each day's start and end.`,
		Example: `  onceberg backfill ./orders --start 2026-01-01 --through 2026-09-30 all.parquet
  onceberg backfill ./orders --start 2026-01-01 --through 2026-01-31 \
    'in/{date}.csv'
  onceberg backfill ./orders --start 2026-01-01 --through 2026-01-31 --jobs 8 \
    -- ./export.sh {start} {end}`,
		Args: arguments(1, -1),
	}
	var flags runFlags
	var query queryFlags
	var home *catalog.Options
	options := writer.BackfillOptions{Every: writer.Daily}
	report := &backfillReport{app: a}
	group(cmd, "The backfill", func(f *pflag.FlagSet) {
		f.Var(oneOf(&options.Every, writer.Hourly, writer.Daily, writer.Monthly), "every", "the length of one run")
		f.IntVar(&options.Jobs, "jobs", 0, "prepare `N` runs at once (default 4, or the cores)")
		f.Var(filled{&options.ID}, "backfill-id", "the `ID` for revert --backfill; by default made from the range, scope and versions")
	})
	flags.add(cmd)
	query.add(cmd)
	a.memoryFlag(cmd)
	dryRunFlag(cmd, &flags.options.DryRun)
	a.jsonFlag(cmd)
	a.failureLines[cmd] = func(f failure) any {
		line := newRunLine(writer.Result{}, f)
		line.BackfillID = jsonText(report.id)
		return line
	}
	home = a.onTable(cmd, func(ctx context.Context, table *catalog.Table, args []string) (err error) {
		if options.Options, err = a.runOptions(&flags, table.Name()); err != nil {
			return err
		}
		if cmd.Flags().Changed("jobs") && options.Jobs == 0 {
			return usage("Give a number from 1 to 256.", "--jobs cannot be 0")
		}
		rows, err := a.runSource(cmd, args, &flags, &query, home.Properties)
		if err != nil {
			return err
		}
		defer rows.Close()
		if err := fitSource(rows, &options); err != nil {
			return err
		}
		return report.run(ctx, table, rows, options)
	})
	return cmd
}

// fitSource decides how a backfill reads its input.
func fitSource(input source, options *writer.BackfillOptions) error {
	rows, isFeed := input.(*feed.Feed)
	if !isFeed { // A query runs for each run, as a command does.
		options.OnConflict = cmp.Or(options.OnConflict, writer.ConflictSkip)
		return nil
	}
	rows.IsBackfill = true
	switch {
	case len(rows.Command) > 0, rows.Supply != nil:
		rows.Options.Stdin = nil // The commands run at once, and could not share it.
		options.OnConflict = cmp.Or(options.OnConflict, writer.ConflictSkip)
	case !rows.IsPattern():
		options.Split = true
	case options.Every == writer.Hourly:
		// A day's file holds many runs. Those of a day that has none are empty, and --on-empty judges them.
		options.Split, rows.MissingIsEmpty = true, true
	}
	return rows.CheckPlaceholders(true, options.Every == writer.Daily)
}

// backfillReport tells the user of a backfill as it goes.
type backfillReport struct {
	*app
	id         string
	runs       int
	failed     []string
	lastHint   string
	duplicates int64
	outside    int64
	late       int64
	superseded int
	// added and removed count the rows of the runs that committed.
	added, removed int64
}

func (b *backfillReport) run(ctx context.Context, table *catalog.Table, rows writer.Source, options writer.BackfillOptions) error {
	unit := string(options.Every)
	reading := options.Split
	options.OnStart = func(id string, runs int) {
		b.id = id
		b.runs = runs
		if !b.json {
			b.say("%s: %s", id, count(runs, unit))
		}
		if reading {
			b.startProgress(-1, "rows")
		} else {
			b.startProgress(int64(runs), unit+"s")
		}
	}
	if reading {
		options.Progress = b.progress.add
	}
	endReading := sync.OnceFunc(func() {
		if reading {
			b.startProgress(int64(b.runs), unit+"s")
		}
	})
	options.OnReady = func() {
		endReading()
		b.progress.addReady()
	}
	options.OnRun = func(result writer.Result, err error) {
		b.tell(ctx, table, result, err)
		b.progress.add(1)
	}
	result, err := writer.Backfill(ctx, table, rows, options)
	b.progress.stop()
	reached := result.Committed + result.Skipped + result.Empty + result.Failed
	b.untouched = reached == 0
	if b.added+b.removed > 0 {
		b.note("added %s, and removed %s", count(b.added, "row"), number(b.removed))
	}
	if reached > 0 && !b.json {
		b.noteAsides(writer.Result{Duplicates: b.duplicates, Outside: b.outside, Late: b.late}, true)
		b.say("%s: %s", count(b.runs, unit), b.summary(result, b.runs-reached, options))
	}
	if err != nil && result.Failed > 0 && (reached == b.runs || ctx.Err() == nil) {
		return toldError{err}
	}
	return err
}

func (b *backfillReport) tell(ctx context.Context, table *catalog.Table, result writer.Result, err error) {
	var f failure
	if err != nil {
		f = classify(ctx, err)
	}
	b.warn(result)
	if result.Status == writer.Committed {
		b.added += result.Rows
		b.removed += result.ReplacedRows
	}
	if b.json {
		line := newRunLine(result, f)
		line.BackfillID = &b.id
		b.emit(line)
	} else {
		b.noteColumns(table, result)
	}
	if err == nil {
		b.duplicates += result.Duplicates
		b.outside += result.Outside
		b.late += result.Late
		if len(result.SupersededBy) > 0 {
			b.superseded++
		}
		return
	}
	b.failed = append(b.failed, result.ID)
	// The commands after a hint's first line differ only in the run's ID.
	if advice, _, _ := strings.Cut(f.Hint, "\n"); advice == b.lastHint {
		f.Hint = ""
	} else {
		b.lastHint = advice
	}
	b.complain(f.Status+" "+printable(result.ID), f, false)
}

func (b *backfillReport) summary(result writer.BackfillResult, unreached int, options writer.BackfillOptions) string {
	done := writer.Committed
	if options.DryRun {
		done = writer.Planned
	} else if options.Stage {
		done = writer.Staged
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s, %s skipped", number(result.Committed), done, number(result.Skipped))
	if b.superseded > 0 {
		fmt.Fprintf(&text, " (%s since superseded)", number(b.superseded))
	}
	if result.Empty > 0 {
		fmt.Fprintf(&text, ", %s empty", number(result.Empty))
	}
	fmt.Fprintf(&text, ", %s failed", number(result.Failed))
	if result.Failed > 0 {
		fmt.Fprintf(&text, " (%s)", some(slices.Sorted(slices.Values(b.failed))))
	}
	if unreached > 0 {
		fmt.Fprintf(&text, ", %s not reached", number(unreached))
	}
	switch {
	case result.Uncompared > 0 && options.RunID != "":
		text.WriteString(". Those skipped were not compared; --on-conflict replace reloads them.")
	case result.Uncompared > 0:
		text.WriteString(". Those skipped were not compared; a new --calc-version reloads them.")
	}
	return text.String()
}
