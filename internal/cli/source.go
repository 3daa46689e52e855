package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/internal/input"
	"github.com/onceberg/onceberg/internal/input/feed"
	"github.com/onceberg/onceberg/internal/store/schemes"
	"github.com/onceberg/onceberg/writer"
)

const inputGroup = "Reading the input, where its content does not tell"

// describesInput reports whether a flag is one of inputFlags.
func describesInput(flag *pflag.Flag) bool {
	return slices.Contains(flag.Annotations[groupKey], inputGroup)
}

// inputFlags is the flags that say how to read an input.
type inputFlags struct{ options input.Options }

func (i *inputFlags) add(cmd *cobra.Command) {
	o := &i.options
	group(cmd, inputGroup, func(f *pflag.FlagSet) {
		f.StringVar(&o.Format, "format", "", "the `FORMAT`: csv, tsv, jsonl, json, parquet or arrow")
		f.StringVar(&o.Encoding, "encoding", "", "a character set's `NAME`, such as windows-1252")
		f.StringVar(&o.DateFormat, "date-format", "", "dmy, mdy, a `FORMAT` such as %d/%m/%y, excel, or epoch-s, -ms, -us or -ns")
		f.StringVar(&o.Decimal, "decimal", "", "the decimal `MARK`: . or ,")
		f.StringArrayVar(&o.Nulls, "null", nil, "`TEXT` that stands for null, in text columns too")
		f.StringVar(&o.Delimiter, "delimiter", "", "the `CHAR` between a CSV's cells, or tab")
		f.Var(oneOf(&o.Quotes, "doubled", "backslash", "none"), "quotes", "how a quoted CSV cell holds a quote")
		f.Var(optionalCount[int]{&o.SkipLines}, "skip-lines", "lines above a CSV's header")
		f.Var(optionalCount[int]{&o.SkipFooter}, "skip-footer", "lines below a CSV's rows")
		f.BoolVar(&o.NoHeader, "no-header", false, "a CSV has no header: its columns are the table's")
		f.StringSliceVar(&o.Columns, "columns", nil, "the `COL,...` of a CSV that has no header")
		f.BoolVar(&o.Trim, "trim", false, "drop the spaces around a CSV's unquoted text")
		f.BoolVar(&o.KeepBlankRows, "keep-blank-rows", false, "read a CSV row of bare delimiters as nulls")
	})
	suggestValues(cmd, "format", "csv", "tsv", "jsonl", "json", "parquet", "arrow")
	suggestValues(cmd, "date-format", "dmy", "mdy", "excel", "epoch-s", "epoch-ms", "epoch-us", "epoch-ns")
	suggestValues(cmd, "encoding", "utf-8", "utf-16le", "utf-16be", "windows-1252")
}

// inputOptions checks the flags, and joins them to this process and to storage with the given properties.
func (a *app) inputOptions(flags *inputFlags, properties map[string]string) (input.Options, error) {
	o := flags.options
	o.Store = schemes.New(properties)
	o.Stdin = a.Stdin
	if a.Parent != nil {
		o.Stdin = a.Parent.Rows(time.Time{}, time.Time{})
	}
	o.Stderr = a.Stderr
	return o, o.Validate()
}

// source is the rows of a write or a backfill: a *feed.Feed, or a query.
type source interface {
	writer.Source
	Close()
}

func (a *app) runSource(cmd *cobra.Command, args []string, r *runFlags, query *queryFlags, properties map[string]string) (source, error) {
	if query.given() {
		return a.querySource(cmd, query, args)
	}
	return a.runFeed(cmd, args, r, properties)
}

// newFeed returns the input that the arguments after TABLE name.
func (a *app) newFeed(cmd *cobra.Command, args []string, options input.Options) (*feed.Feed, error) {
	if a.Parent != nil && a.Parent.ByInterval {
		return &feed.Feed{Supply: a.Parent.Rows, Options: options}, nil
	}
	if dash := cmd.ArgsLenAtDash(); dash > 0 {
		paths, command := args[:dash-1], args[dash-1:]
		switch {
		case len(command) == 0:
			return nil, usage("Put the command that prints the rows after it.", "no command follows --")
		case len(paths) > 0:
			return nil, usage("Give files, or a command after --.", "both %.80q and a command are named as the input", paths[0])
		}
		return &feed.Feed{Command: command, Options: options}, nil
	}
	if len(args) == 0 {
		if isTerminal(a.Stdin) {
			return nil, usage("Name a file after the table, pipe the rows in, put a command after --, or add --from and --query.", "%s has no input", cmd.Name())
		}
		args = []string{"-"}
	}
	return feed.OfFiles(args, options)
}
