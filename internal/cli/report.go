package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "report TABLE --output FILE",
		Short:      "Write one HTML page of the days, the runs and a run's changes",
		SuggestFor: []string{"html", "dashboard"},
		Long: `Write one page to read, print or hand on: a calendar shaded by rows, charts of
rows and totals by day, who undid what and why, the runs, and what one run
changed. It needs no network. It shows a few of that run's rows.`,
		Example: `  onceberg report ./lake/orders --output orders.html
  onceberg report ./lake/orders --output monday.html --run 2026-10-05 \
    --key order_id --sum amount`,
		Args: arguments(1, 1),
	}
	var (
		options writer.ReportOptions
		when    intervalFlags
		output  string
	)
	cmd.Flags().Var(filled{&output}, "output", "the `FILE` to write, or - for standard output")
	cmd.Flags().Var(filled{&options.RunID}, "run", "show what the run with this `ID` changed; by default the last to be committed or undone")
	cmd.Flags().Var(snapshotID{&options.SnapshotID}, "snapshot", "this commit of --run, and not its newest")
	cmd.Flags().Var(columnList{&options.Key}, "key", "a removed and an added row with the same `COL,...` are one changed row")
	cmd.Flags().Var(columnList{&options.Sums}, "sum", "chart the total of this `COL` by day")
	when.add(cmd.Flags())
	a.memoryFlag(cmd)
	a.jsonFlag(cmd)
	a.onTable(cmd, func(ctx context.Context, table *catalog.Table, _ []string) (err error) {
		if options.Interval, err = when.interval(); err != nil {
			return err
		}
		options.Memory = a.memory
		return a.report(ctx, table, options, output)
	})
	return cmd
}

// reportLine is a report as --json tells of it.
type reportLine struct {
	Status string `json:"status"`
	Output string `json:"output"`
	Bytes  int    `json:"bytes"`
}

func (a *app) report(ctx context.Context, table *catalog.Table, options writer.ReportOptions, output string) error {
	if err := a.checkOutput(output); err != nil {
		return err
	}
	page, err := writer.Report(ctx, table, options)
	if err != nil {
		return err
	}
	if output == "-" {
		_, err := a.Write(page)
		return err
	}
	if err := writeWhole(output, page); err != nil {
		return snapshot.Errorf(nil, "cannot write %s: %w", output, cmp.Or(errors.Unwrap(err), err)).
			WithHint("Give --output a file in a folder that you can write to.")
	}
	if a.json {
		a.emit(reportLine{"written", output, len(page)})
	} else {
		a.say("wrote %s", output)
	}
	return nil
}

// checkOutput finds the usual mistakes before the table is read.
func (a *app) checkOutput(output string) error {
	const hint = "Give --output a file, such as report.html."
	switch {
	case output == "":
		return usage(hint, "report needs --output")
	case output == "-" && a.json:
		return usage(hint, "--json cannot go with --output -")
	case strings.Contains(output, "://"):
		return usage("Write a local file, and copy it there.", "--output cannot be a URL")
	case isFolder(output):
		return usage(hint, "%s is a folder", output)
	case !isFolder(filepath.Dir(output)):
		return usage("Make it first, or name a file elsewhere.", "there is no folder %s", filepath.Dir(output))
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// writeWhole replaces a file in one step, and keeps its permissions and the links to it. A pipe or a device is only written to.
func writeWhole(path string, content []byte) error {
	permissions := fs.FileMode(0o666)
	if existing, err := os.Stat(path); err == nil {
		if !existing.Mode().IsRegular() {
			return os.WriteFile(path, content, permissions)
		}
		permissions = existing.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	temporary := filepath.Join(filepath.Dir(path), "."+rand.Text()+".tmp")
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	_, err = file.Write(content)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
