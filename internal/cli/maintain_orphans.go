package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newOrphansCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "orphans TABLE",
		Short: "Delete files that no snapshot needs",
		Long: `Delete the files in a table's folder that no snapshot needs, such as those of a
killed write or a discarded run.

A write's files look like orphans until it commits. So files under a day old
stay, whatever --older-than says, unless you add --no-writers.`,
		Example: `  onceberg maintain orphans ./lake/orders --dry-run
  onceberg maintain orphans ./lake/orders
  onceberg maintain orphans ./lake/orders --older-than 0 --no-writers`,
		Args: arguments(1, 1),
	}
	var options writer.OrphanOptions
	cmd.Flags().Var(age{&options.OlderThan}, "older-than", "keep younger files (default 3d)")
	noWritersFlag(cmd, &options.NoWriters)
	dryRunFlag(cmd, &options.DryRun)
	a.jsonFlag(cmd)
	a.onTable(cmd, func(ctx context.Context, table *catalog.Table, _ []string) error {
		result, err := writer.CleanOrphans(ctx, table, options)
		if err == nil || result.Files > 0 && !a.json {
			a.showOrphans(result)
		}
		return err
	})
	return cmd
}

func noWritersFlag(cmd *cobra.Command, noWriters *bool) {
	cmd.Flags().BoolVar(noWriters, "no-writers", false, "promise that nothing is writing the table, so that --older-than may be under a day")
}

func (a *app) noteUnswept(r writer.OrphanResult) {
	for _, folder := range r.Unswept {
		a.note("%s is outside the table's folder, where other tables may have files. It was left alone.", folder)
	}
}

func (a *app) showOrphans(r writer.OrphanResult) {
	a.noteUnswept(r)
	if a.json {
		a.emit(newOrphansLine(r))
		return
	}
	if r.Status == writer.Planned {
		for _, location := range r.Orphans {
			a.say("%s", location)
		}
	}
	if r.Files == 0 {
		a.say("no orphans to delete")
	} else {
		a.say("%s %s: %s freed", tense(r.Status, "deleted", "delete"), count(r.Files, "orphan file"), byteSize(r.Bytes))
	}
	if r.Young > 0 {
		a.say("kept %s younger than --older-than", count(r.Young, "orphan"))
	}
	if r.Unsure > 0 {
		a.say("kept %s under a day old, which a write in progress may be about to commit", count(r.Unsure, "file"))
		a.say("If nothing is writing the table, add --no-writers.")
	}
}

type orphansLine struct {
	Status  writer.Status `json:"status"`
	Files   int           `json:"files"`
	Bytes   int64         `json:"bytes_freed"`
	Young   int           `json:"young_files"`
	Orphans []string      `json:"orphans"`
	Unswept []string      `json:"unswept"`
}

func newOrphansLine(r writer.OrphanResult) orphansLine {
	return orphansLine{r.Status, r.Files, r.Bytes, r.Young + r.Unsure, jsonList(r.Orphans), jsonList(r.Unswept)}
}
