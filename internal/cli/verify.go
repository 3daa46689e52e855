package cli

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/input"
	"github.com/onceberg/onceberg/internal/input/feed"
	"github.com/onceberg/onceberg/internal/input/pgread"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify TABLE",
		Short: "Check files and rows, against the ledger or a source",
		Long: `Check that every file is there and whole, and that each day has the rows that
its runs wrote. Count each day's raw rows and unique keys, and total columns.

--against compares the days with the authoritative source, and shows the rows
that are missing, extra or, with --key, changed. Any difference is exit code 4.
The source may also be a PostgreSQL query, with --from and --query.`,
		Example: `  onceberg verify ./lake/orders
  onceberg verify ./lake/orders --date 2026-10-05 --key order_id --sum amount
  onceberg verify ./lake/orders --date 2026-10-05 --key id --against orders.csv`,
		Args: arguments(1, 1),
	}
	var (
		options writer.VerifyOptions
		when    intervalFlags
		against []string
		reading inputFlags
		query   queryFlags
		byQuery bool
		home    *catalog.Options
	)
	when.add(cmd.Flags())
	cmd.Flags().Var(columnList{&options.Key}, "key", "fail a day that has the same `COL,...` twice")
	cmd.Flags().StringSliceVar(&options.Sums, "sum", nil, "total this `COL`")
	group(cmd, "Comparing with a source", func(f *pflag.FlagSet) {
		f.StringArrayVar(&against, "against", nil, "a `FILE`, folder or URL of the rows that the days should have, or - for standard input")
		f.BoolVar(&byQuery, "against-query", false, "compare with the rows of the table's query in onceberg.yaml")
		f.StringSliceVar(&options.IgnoreColumns, "ignore-column", nil, "do not compare this `COL`")
		f.BoolVar(&options.Dedupe, "dedupe", false, "count a row that the source repeats once")
	})
	query.add(cmd)
	reading.add(cmd)
	a.memoryFlag(cmd)
	a.jsonFlag(cmd)
	home = a.onTable(cmd, func(ctx context.Context, table *catalog.Table, _ []string) (err error) {
		if options.Interval, err = when.interval(); err != nil {
			return err
		}
		options.Memory = a.memory
		switch {
		case query.given():
			rows, err := a.querySource(cmd, &query, against)
			if err != nil {
				return err
			}
			defer rows.Close()
			options.Against = rows
		case byQuery:
			return usage("Add --from and --query, or give them to the table in onceberg.yaml.", "there is no query to compare with")
		case slices.ContainsFunc(against, pgread.IsURL): // It may hold a password, so it is not shown.
			return usage("Use --from and --query.", "--against cannot be a PostgreSQL URL")
		case len(against) > 0:
			settings, err := a.inputOptions(&reading, home.Properties)
			if err != nil {
				return err
			}
			settings.OnWarning = a.warning
			files := input.Files(against, settings)
			defer files.Close()
			options.Against = feed.Plain{Source: files}
		}
		return a.verify(ctx, table, options)
	})
	return cmd
}

func (a *app) verify(ctx context.Context, table *catalog.Table, options writer.VerifyOptions) error {
	result, err := writer.Verify(ctx, table, options)
	if err != nil && len(result.Days) == 0 {
		return err
	}
	if len(result.Uncompared) > 0 {
		a.note("not compared with the source: %s", some(result.Uncompared))
	}
	if a.json {
		for _, day := range result.Days {
			a.emit(newDayLine(day))
		}
	} else {
		a.showReport(result.Days, options)
	}
	if err != nil {
		return inJSONError{err}
	}
	return nil
}

// dayLine is a verified day as --json prints it. The fields from source_rows on are null without --against.
type dayLine struct {
	Date       *string           `json:"date"`
	OK         bool              `json:"ok"`
	Rows       int64             `json:"rows"`
	UniqueKeys int64             `json:"unique_keys"`
	Sums       map[string]string `json:"sums"`
	Compared   bool              `json:"compared"`
	Problems   []string          `json:"problems"`
	Notes      []string          `json:"notes"`
	SourceRows *int64            `json:"source_rows"`
	Missing    *int64            `json:"missing"`
	Extra      *int64            `json:"extra"`
	Changed    *int64            `json:"changed"`
	Samples    []sampleLine      `json:"samples"`
}

type sampleLine struct {
	Kind    string          `json:"kind"`
	Source  json.RawMessage `json:"source"`
	Table   json.RawMessage `json:"table"`
	Columns []string        `json:"columns"`
}

func newDayLine(day writer.DayReport) dayLine {
	line := dayLine{
		Date: jsonText(day.Date), OK: len(day.Problems) == 0, Rows: day.Rows, UniqueKeys: day.UniqueKeys, Sums: day.Sums,
		Compared: day.Compared, Problems: jsonList(day.Problems), Notes: jsonList(day.Notes),
	}
	if d := day.Against; d != nil {
		line.SourceRows = &d.SourceRows
		line.Missing = &d.Missing
		line.Extra = &d.Extra
		line.Changed = &d.Changed
		line.Samples = []sampleLine{}
		for _, s := range d.Samples {
			line.Samples = append(line.Samples, sampleLine{sampleKind(s), jsonRow(s.Source), jsonRow(s.Table), jsonList(s.Columns)})
		}
	}
	return line
}

func jsonRow(object string) json.RawMessage {
	if object == "" {
		return nil
	}
	return json.RawMessage(object)
}

func sampleKind(s writer.Sample) string {
	switch {
	case s.Table == "":
		return "missing"
	case s.Source == "":
		return "extra"
	}
	return "changed"
}
