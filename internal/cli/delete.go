package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/input/feed"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// deleteFlags is the flags of delete.
type deleteFlags struct {
	options writer.DeleteOptions
	when    intervalFlags
	input   inputFlags
	before  string
	keys    []string
	then    namedCommands
}

func (a *app) newDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "delete TABLE (--where COL=VALUE | --keys FILE | --before DAY)",
		Short:      "Delete rows by value, by a file of keys, or by age",
		SuggestFor: []string{"remove", "rm", "erase", "purge", "retention"},
		Long: `Delete rows as one run: a retry skips, and revert brings the rows back until
maintain expire has removed the snapshot before it.

The table records the columns and salted hashes, and none of the values. The run
ID is recorded as it is, so keep names and addresses out of it.`,
		Example: `  onceberg delete ./lake/users --where email=a@example.com --run-id request-81
  onceberg delete ./lake/orders --keys gone.csv --key user_id --run-id week-40
  onceberg delete ./lake/orders --before 2025-01-01`,
		Args: arguments(1, 1),
	}
	var flags deleteFlags
	var result writer.Result
	var home *catalog.Options
	flags.add(cmd)
	a.memoryFlag(cmd)
	dryRunFlag(cmd, &flags.options.DryRun)
	a.jsonFlag(cmd)
	a.failureLines[cmd] = func(f failure) any { return newRunLine(result, f) }
	home = a.onTable(cmd, func(ctx context.Context, table *catalog.Table, _ []string) error {
		options, err := a.deleteOptions(&flags, table.Name())
		if err != nil {
			return err
		}
		if len(flags.keys) > 0 {
			keys, err := a.keysFeed(&flags, home.Properties, !options.Interval.IsZero())
			if err != nil {
				return err
			}
			defer keys.Close()
			options.Keys = keys
		}
		result, err = writer.Delete(ctx, table, options)
		a.noteUnmatched(result)
		return a.reportRun(table, result, err)
	})
	return cmd
}

// noteUnmatched says what a delete did not find, since a misspelt key leaves its rows in the table.
func (a *app) noteUnmatched(result writer.Result) {
	switch {
	case a.json || result.Status == "" || result.Status == writer.Skipped:
	case result.Deleted == 0:
		a.note("no row of the table matches")
	case result.Unmatched > 0:
		a.note("no row matches %s. In text, letter case counts, and so do spaces without --trim", count(result.Unmatched, "key"))
	}
}

func (d *deleteFlags) add(cmd *cobra.Command) {
	o := &d.options
	group(cmd, "Which rows go", func(f *pflag.FlagSet) {
		f.Var(pairs{&o.Where}, "where", "those with `COL=VALUE`; if repeated, with all the values")
		f.StringArrayVar(&d.keys, "keys", nil, "those whose --key is in `FILE`, or on standard input for -")
		f.Var(columnList{&o.Key}, "key", "the `COL,...` to match in --keys")
		f.Var(filled{&d.before}, "before", "those of every day before `DAY`")
		d.when.add(f)
	})
	group(cmd, "The run", func(f *pflag.FlagSet) {
		f.Var(filled{&o.RunID}, "run-id", "an `ID` that is the same on every retry; --before has a default")
		f.StringVar(&o.Attempt, "attempt", "", "`TEXT` to record; by default Airflow's run and try")
		f.Var(pairs{&o.Meta}, "meta", "more to record with the run")
		f.BoolVar(&o.Reapply, "reapply", false, "delete again, after an undo or to take the rows that have come since")
		thenFlag(f, &d.then)
	})
	d.input.add(cmd)
}

func (a *app) deleteOptions(d *deleteFlags, table string) (o writer.DeleteOptions, err error) {
	o = d.options
	o.Memory = a.memory
	o.Effects = a.effects(d.then, table)
	o.Attempt = cmp.Or(o.Attempt, airflowAttempt())
	if d.before != "" {
		day, err := snapshot.ParseDate(d.before)
		if err != nil {
			return o, usage("Write it as YYYY-MM-DD, such as 2026-10-05.", "--before %.80q is not a day", d.before)
		}
		o.Before = &day
	}
	o.Interval, err = d.when.interval()
	return o, err
}

func (a *app) keysFeed(d *deleteFlags, properties map[string]string, hasInterval bool) (*feed.Feed, error) {
	options, err := a.inputOptions(&d.input, properties)
	if err != nil {
		return nil, err
	}
	options.SkipEmptyLines = true
	keys, err := feed.OfFiles(d.keys, options)
	if err != nil {
		return nil, err
	}
	return keys, keys.CheckPlaceholders(hasInterval, true)
}
