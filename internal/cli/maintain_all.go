package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newMaintainAllCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "all TABLE",
		Short: "Compact, expire and delete orphans, in that order",
		Long: `Run maintain compact, expire and orphans, in that order, each with the flags
that it has. A step that fails stops the ones after it.`,
		Example: `  onceberg maintain all ./lake/orders
  onceberg maintain all ./lake/orders --older-than 7d --dry-run
  onceberg maintain all --all`,
		Args: arguments(1, 1),
	}
	var (
		options writer.MaintainOptions
		result  writer.MaintainResult
		when    intervalFlags
		keep    *int
	)
	when.add(cmd.Flags())
	cmd.Flags().Var(age{&options.Expire.OlderThan}, "older-than",
		"keep younger snapshots and orphans (default: the table's setting or 30d for snapshots, and 3d for orphans)")
	keepFlag(cmd, &keep)
	noWritersFlag(cmd, &options.Orphans.NoWriters)
	a.memoryFlag(cmd)
	dryRunFlag(cmd, &options.DryRun)
	a.jsonFlag(cmd)
	a.failureLines[cmd] = func(f failure) any { return newUpkeepLine(result, f) }
	a.onTable(cmd, func(ctx context.Context, table *catalog.Table, _ []string) (err error) {
		if options.Compact.Interval, err = when.interval(); err != nil {
			return err
		}
		if keep != nil {
			options.Expire.Keep = max(*keep, 1)
		}
		options.Compact.Memory = a.memory
		options.Orphans.OlderThan = options.Expire.OlderThan
		result, err = writer.Maintain(ctx, table, options)
		a.showUpkeep(result, err)
		return err
	})
	return cmd
}

func (a *app) showUpkeep(r writer.MaintainResult, err error) {
	if a.json {
		if err == nil {
			a.noteUnswept(*r.Orphans)
			a.emit(newUpkeepLine(r, failure{Status: string(r.Status)}))
		}
		return
	}
	if r.Compact != nil {
		a.showCompaction(*r.Compact)
	}
	if r.Expire != nil {
		a.showExpiry(*r.Expire)
	}
	if r.Orphans != nil {
		a.showOrphans(*r.Orphans)
	}
}

// upkeepLine holds the line of each step, or null for one that was not done.
type upkeepLine struct {
	Status  string          `json:"status"`
	Compact *compactionLine `json:"compact"`
	Expire  *expiryLine     `json:"expire"`
	Orphans *orphansLine    `json:"orphans"`
	Error   *string         `json:"error"`
	Hint    *string         `json:"hint"`
}

func newUpkeepLine(r writer.MaintainResult, f failure) upkeepLine {
	line := upkeepLine{Status: f.Status, Error: jsonText(f.Error), Hint: jsonText(f.Hint)}
	if r.Compact != nil {
		line.Compact = new(newCompactionLine(*r.Compact))
	}
	if r.Expire != nil {
		line.Expire = new(newExpiryLine(*r.Expire))
	}
	if r.Orphans != nil {
		line.Orphans = new(newOrphansLine(*r.Orphans))
	}
	return line
}
