package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/input/feed"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newWriteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "write TABLE [FILE... | - | -- COMMAND...]",
		Short:      "Commit a run's rows once, and skip its retries",
		SuggestFor: []string{"load", "insert", "import", "append", "merge", "create"},
		Long: `Commit the rows as one snapshot, unless the table has this run already. The
first write creates the table.

The input is CSV, TSV, JSON, Parquet or Arrow, plain, gzip or zstd, from files,
folders, URLs (s3://, gs://, abfss://, az://) or standard input. After --, it is
what COMMAND prints, and {date}, {start} and {end} in its arguments stand for
the run's interval. With --from, it is the rows of a PostgreSQL query.`,
		Example: `  onceberg write ./lake/orders --date 2026-10-05 orders.csv
  onceberg write ./lake/orders --date 2026-10-05 --calc-version v2 fixed.csv
  onceberg write s3://lake/orders --date 2026-10-05 -- ./export.sh {date}
  onceberg write ./lake/orders --date 2026-10-05 --from postgres://me@db/shop \
    --query 'select * from orders where created_at >= $1 and created_at < $2'
  onceberg write ./lake/users --mode merge --key id --run-id batch-7 users.jsonl`,
		Args: arguments(1, -1),
	}
	var flags runFlags
	var query queryFlags
	var result writer.Result
	var home *catalog.Options
	flags.add(cmd)
	query.add(cmd)
	group(cmd, stagingGroup, func(f *pflag.FlagSet) {
		f.Var(part{&flags.options.Part}, "part", "stage part K of N; publish lands them as one")
	})
	a.memoryFlag(cmd)
	dryRunFlag(cmd, &flags.options.DryRun)
	a.jsonFlag(cmd)
	a.failureLines[cmd] = func(f failure) any { return newRunLine(result, f) }
	home = a.onTable(cmd, func(ctx context.Context, table *catalog.Table, args []string) error {
		options, err := a.runOptions(&flags, table.Name())
		if err != nil {
			return err
		}
		if err := fillRunID(cmd, &options); err != nil {
			return err
		}
		rows, err := a.runSource(cmd, args, &flags, &query, home.Properties)
		if err != nil {
			return err
		}
		defer rows.Close()
		// Whether the interval is one day is known only with the table's zone, when the command starts.
		if files, ok := rows.(*feed.Feed); ok {
			if err := files.CheckPlaceholders(!options.Interval.IsZero(), true); err != nil {
				return err
			}
		}
		a.startProgress(-1, "rows")
		options.Progress = a.progress.add
		result, err = writer.Write(ctx, table, rows, options)
		a.progress.stop()
		return a.reportRun(table, result, err)
	})
	return cmd
}

// fillRunID gives a write the ID that a backfill makes from the same run-id in onceberg.yaml.
func fillRunID(cmd *cobra.Command, options *writer.Options) error {
	const placeholder = "{date}"
	if !isConfigured(cmd, "run-id") || !strings.Contains(options.RunID, placeholder) {
		return nil
	}
	if !options.Interval.WholeDays() {
		return usage("Add --date, or give this run its own --run-id.", "the table's run-id has {date}, and the run has no days to put there")
	}
	options.RunID = strings.ReplaceAll(options.RunID, placeholder, options.Interval.String())
	return nil
}

// part is the value of --part.
type part struct{ into *writer.Part }

func (part) Type() string   { return "K/N" }
func (part) String() string { return "" }

func (p part) Set(text string) error {
	k, n, _ := strings.Cut(text, "/")
	number, numberErr := strconv.Atoi(k)
	of, ofErr := strconv.Atoi(n)
	if numberErr != nil || ofErr != nil || number < 1 || number > of {
		return errors.New("write it as K/N with K from 1 to N, such as 2/8")
	}
	*p.into = writer.Part{Number: number, Of: of}
	return nil
}

// reportRun prints what became of a write, a publish or a delete, and returns its error.
func (a *app) reportRun(table *catalog.Table, result writer.Result, err error) error {
	a.untouched = result.Branch == ""
	a.warn(result)
	switch {
	case a.json && err == nil:
		a.emit(newRunLine(result, failure{}))
	case !a.json && result.Status != "":
		a.noteColumns(table, result)
		a.noteAsides(result, err == nil)
		a.say("%s %s: %s", result.Status, result.ID, outcomeOf(result))
	}
	return err
}

// noteColumns shows the types that were chosen for a new table, or how an old one grew.
func (a *app) noteColumns(table *catalog.Table, result writer.Result) {
	if len(result.Columns) == 0 {
		return
	}
	created, evolved := "created", "added or widened"
	if result.Status == writer.Planned {
		created, evolved = "would create", "would add or widen"
	}
	if result.Created {
		a.note("%s %s with %s:", created, table.Name(), count(len(result.Columns), "column"))
	} else {
		a.note("%s %s:", evolved, count(len(result.Columns), "column"))
	}
	const widest = 30
	width := 0
	for _, column := range result.Columns {
		width = max(width, min(len([]rune(printable(column.Name))), widest))
	}
	var list strings.Builder
	for _, column := range result.Columns {
		fmt.Fprintf(&list, "  %-*s  %s", width, printable(column.Name), printable(column.Type))
		if column.Required {
			list.WriteString(", required")
		}
		list.WriteByte('\n')
	}
	_, _ = a.Stderr.WriteString(list.String()) // A lost note is no failure.
}

func (a *app) noteAsides(result writer.Result, succeeded bool) {
	if result.Duplicates > 0 {
		a.note("dropped %s", count(result.Duplicates, "duplicate row"))
	}
	if result.Outside > 0 {
		a.note("dropped %s outside what the run owns", count(result.Outside, "row"))
	}
	if result.Late > 0 {
		a.note("dropped %s, where the table has a later row", count(result.Late, "change"))
	}
	if len(result.EffectsDone) > 0 {
		a.note("side effects done: %s", strings.Join(result.EffectsDone, ", "))
	}
	if len(result.EffectsOwed) > 0 && succeeded {
		a.note("side effects still owed, and not named by --then: %s", strings.Join(result.EffectsOwed, ", "))
	}
}

// warn prints the warnings of a run that did not fail, each cause once for the whole command.
func (a *app) warn(result writer.Result) {
	if result.Status == "" {
		return
	}
	earlier := a.warned
	for _, warning := range result.Warnings {
		sameCause := func(w snapshot.Warning) bool { return causeOf(w) == causeOf(warning) }
		if !slices.ContainsFunc(earlier, sameCause) {
			a.warned = append(a.warned, warning)
			a.warning(warning)
		}
	}
}

// causeOf returns what two warnings of one cause share. Those about no column, such as a title and blank rows that were
// both dropped, differ in the words between the file's name and the first number.
func causeOf(w snapshot.Warning) snapshot.Warning {
	_, text, _ := strings.Cut(w.Message, ": ")
	w.Message = ""
	if w.Column == "" && (w.Code == snapshot.Dropped || w.Code == snapshot.Guessed) {
		w.Message = text[:strings.IndexAny(text+"0", "0123456789")]
	}
	return w
}
