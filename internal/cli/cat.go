package cli

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/export"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newCatCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cat TABLE",
		Short: "Print rows: of the table, a day, a snapshot or a run",
		Long: `Print a table's rows, in order of day, in a form that write reads back exactly.

--run prints the rows that a run wrote, also if it is staged or has been undone
or superseded. With --snapshot too, it prints an earlier commit of that run.`,
		Example: `  onceberg cat ./lake/orders --date 2026-10-05
  onceberg cat ./lake/orders --run 2026-10-05 --format jsonl
  onceberg cat ./lake/orders --where customer_id=42 --select order_id,amount
  onceberg cat ./lake/orders --format parquet > orders.parquet`,
		Args: arguments(1, 1),
	}
	var (
		options writer.ReadOptions
		when    intervalFlags
		format  = "csv"
	)
	when.add(cmd.Flags())
	cmd.Flags().Var(snapshotID{&options.SnapshotID}, "snapshot", "the table as it was at this snapshot, with the columns it had")
	cmd.Flags().Var(filled{&options.RunID}, "run", "the rows that the run with this `ID` wrote")
	cmd.Flags().Var(columnList{&options.Columns}, "select", "only the columns `COL,...`")
	cmd.Flags().Var(pairs{&options.Where}, "where", "only the rows with `COL=VALUE`")
	cmd.Flags().Var(oneOf(&format, export.Formats...), "format", "how to print the rows")
	a.memoryFlag(cmd)
	a.onTable(cmd, func(ctx context.Context, table *catalog.Table, _ []string) (err error) {
		if options.Interval, err = when.interval(); err != nil {
			return err
		}
		options.Memory = a.memory
		return a.cat(ctx, table, options, format)
	})
	return cmd
}

func (a *app) cat(ctx context.Context, table *catalog.Table, options writer.ReadOptions, format string) error {
	rows, err := writer.Read(ctx, table, options)
	if err != nil {
		return err
	}
	defer rows.Release()
	return a.printRows(rows, format)
}

func (a *app) printRows(rows array.RecordReader, format string) error {
	var style []export.Option
	if isTerminal(a.Stdout) {
		style = append(style, export.ForTerminal())
	}
	out, err := export.New(a, format, rows.Schema(), style...)
	if err != nil {
		return err
	}
	for rows.Next() {
		if err := out.Write(rows.RecordBatch()); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err // Output without its end fails the next command in a pipe too.
	}
	return out.Close()
}
