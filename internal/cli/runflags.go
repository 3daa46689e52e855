package cli

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/internal/input/feed"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// runFlags is the flags that write and backfill share.
type runFlags struct {
	options writer.Options
	when    intervalFlags
	input   inputFlags
	outside string
	audit   string
	then    namedCommands
}

const stagingGroup = "Staging and side effects"

func (r *runFlags) add(cmd *cobra.Command) {
	o := &r.options
	o.Mode = snapshot.Replace
	o.OnEmpty = writer.EmptyFail
	r.outside = "fail"
	group(cmd, "What a run owns", func(f *pflag.FlagSet) {
		r.when.add(f)
		f.Var(pairs{&o.Scope}, "scope", "only the rows with `COL=VALUE`, such as one region's")
		f.Var(oneOf(&o.Mode, snapshot.Replace, snapshot.Append, snapshot.Merge, snapshot.Dynamic, snapshot.Overwrite), "mode",
			"replace the interval's rows, add rows, update by --key, replace the days that the input has, or replace every row")
	})
	group(cmd, "A merge from a change file", func(f *pflag.FlagSet) {
		f.Var(marker{&o.DeleteWhen}, "delete-when", "a row with `COL=VALUE`, such as op=D, deletes its key")
		f.Var(filled{&o.SequenceBy}, "sequence-by", "of the rows with one key, in the input and the table, keep the greatest `COL`")
	})
	group(cmd, "Identity", func(f *pflag.FlagSet) {
		f.Var(filled{&o.RunID}, "run-id", "an `ID` that is the same on every retry; by default made from the interval, scope and versions")
		f.Var(filled{&o.SourceVersion}, "source-version", "version `V` of the input; a new one supersedes the old")
		f.Var(filled{&o.CalcVersion}, "calc-version", "version `V` of the code; a new one supersedes the old")
		f.StringVar(&o.Attempt, "attempt", "", "`TEXT` to record; by default Airflow's run and try")
		f.Var(pairs{&o.Meta}, "meta", "more to record with the run")
		f.StringArrayVar(&o.IgnoreColumns, "ignore-column", nil, "leave `COL` out when comparing, such as loaded_at")
		f.Var(oneOf(&o.OnConflict, writer.ConflictFail, writer.ConflictSkip, writer.ConflictReplace), "on-conflict",
			"when the ID is in the table with other rows: fail (the default), skip without reading, or overwrite")
		f.BoolVar(&o.Reapply, "reapply", false, "commit rows again that were undone, superseded or changed by another engine")
	})
	group(cmd, "Checks, all before the commit", func(f *pflag.FlagSet) {
		f.Var(oneOf(&o.OnEmpty, writer.EmptyFail, writer.EmptySkip, writer.EmptyCommit), "on-empty",
			"when there are no rows; commit makes a replace empty its interval")
		f.Var(oneOf(&r.outside, "fail", "drop", "keep"), "outside",
			"when a row is outside the interval or scope, or has no date; keep lets a merge change any day")
		f.Var(oneOf(&o.Missing, writer.MissingNull, writer.MissingKeep, writer.MissingFail), "missing",
			"when the input lacks a column; keep lets a merge leave the stored value")
		f.BoolVar(&o.Dedupe, "dedupe", false, "drop exact duplicate rows")
		totalsFlags(f, &o.Key, &o.ExpectRows, &o.ExpectSums)
		f.Var(minimum{o}, "min-rows", "reject fewer rows than `N`, or than N% of the median of the last 14 intervals")
		f.Var(filled{&o.LatestBy}, "latest-by", "of the rows with one key, keep the greatest `COL`")
		f.BoolVar(&o.Evolve, "evolve", false, "add new columns and widen types, in the same commit")
		f.BoolVar(&o.Strict, "strict", false, "reject a run that would commit with a warning")
	})
	group(cmd, stagingGroup, func(f *pflag.FlagSet) {
		f.Var(filled{&r.audit}, "audit", "stage, run `CMD`, and publish only if it exits 0")
		thenFlag(f, &r.then)
		f.BoolVar(&o.Stage, "stage", false, "leave the run on a branch, for publish or discard")
	})
	group(cmd, "A new table", func(f *pflag.FlagSet) {
		f.BoolVar(&o.MustExist, "must-exist", false, "fail rather than create the table")
		f.Var(filled{&o.DateColumn}, "date-column", "the `COL` that says when a row is; by default date, or the only date or timestamp")
		f.Var(filled{&o.TimeZone}, "timezone", "the `ZONE` in which a day begins (default UTC)")
		f.Var(pairs{&o.Types}, "type", "an Iceberg type, as `COL=TYPE`: amount=decimal(10,2)")
		f.StringArrayVar(&o.PartitionBy, "partition-by", nil, "partition by `COL` too, below the day; or by bucket(N,COL) or truncate(N,COL)")
		f.BoolVar(&o.NoPartition, "no-partition", false, "do not partition, not even by day")
		f.Var(columnList{&o.SortBy}, "sort-by", "sort every file by `COL,...`, for fast look-ups")
		f.Var(pairs{&o.TableProperties}, "table-property", "an Iceberg table property")
	})
	r.input.add(cmd)
}

// marker is the value of --delete-when.
type marker struct{ into *writer.Marker }

func (marker) Type() string   { return "COL=VALUE" }
func (marker) String() string { return "" }

func (m marker) Set(text string) error {
	name, value, _ := strings.Cut(text, "=")
	given := writer.Marker{Column: name, Value: value}
	if name == "" || value == "" {
		return errors.New("write a column, then =, then the value that marks a delete")
	} else if *m.into != (writer.Marker{}) && *m.into != given {
		return errors.New("give it only once")
	}
	*m.into = given
	return nil
}

// minimum is the value of --min-rows.
type minimum struct{ into *writer.Options }

func (minimum) Type() string   { return "N" }
func (minimum) String() string { return "" }

func (m minimum) Set(text string) (err error) {
	if share, isShare := strings.CutSuffix(text, "%"); isShare {
		m.into.MinPercent, err = strconv.ParseFloat(strings.TrimSpace(share), 64)
	} else {
		m.into.MinRows, err = strconv.ParseInt(text, 10, 64)
	}
	if err != nil {
		return errors.New("give a count such as 1000, or a share such as 50%")
	}
	return nil
}

func totalsFlags(f *pflag.FlagSet, key *[]string, rows **int64, sums *map[string]string) {
	f.Var(columnList{key}, "key", "reject a repeated or null key of `COL,...`")
	f.Var(optionalCount[int64]{rows}, "expect-rows", "reject any other number of rows")
	f.Var(pairs{sums}, "expect-sum", "reject any other total, as `COL=X`")
}

func thenFlag(f *pflag.FlagSet, commands *namedCommands) {
	f.Var(commands, "then", "run CMD after the commit, at least once")
}

// runOptions completes the options from the flags that need parsing, and from the environment.
func (a *app) runOptions(r *runFlags, table string) (o writer.Options, err error) {
	o = r.options
	o.DropOutside = r.outside == "drop"
	o.KeepOutside = r.outside == "keep"
	o.Memory = a.memory
	o.Effects = a.effects(r.then, table)
	if o.Attempt == "" {
		o.Attempt = airflowAttempt()
	}
	if r.audit != "" {
		o.Audit = a.hook(r.audit, table)
	}
	o.Interval, err = r.when.interval()
	return o, err
}

func (a *app) runFeed(cmd *cobra.Command, args []string, r *runFlags, properties map[string]string) (*feed.Feed, error) {
	options, err := a.inputOptions(&r.input, properties)
	if err != nil {
		return nil, err
	}
	f, err := a.newFeed(cmd, args, options)
	if err != nil {
		return nil, err
	}
	f.MissingIsEmpty = r.options.OnEmpty != writer.EmptyFail
	f.OnEmpty = r.options.OnEmpty
	return f, nil
}

// airflowAttempt returns DAG/TASK/RUN/try=N, or as much of it as the environment has.
func airflowAttempt() string {
	var parts []string
	for _, name := range []string{"DAG_ID", "TASK_ID", "DAG_RUN_ID"} {
		if value := os.Getenv("AIRFLOW_CTX_" + name); value != "" {
			parts = append(parts, value)
		}
	}
	if try := os.Getenv("AIRFLOW_CTX_TRY_NUMBER"); try != "" {
		parts = append(parts, "try="+try)
	}
	return strings.Join(parts, "/")
}
