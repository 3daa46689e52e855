package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newCompactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Join small files, and apply delete files",
		Long: `Join each partition's small files, and apply other engines' delete files, in one
snapshot that changes no row. Runs can still be undone afterwards.

The old files stay until their snapshots expire.`,
		Example: `  onceberg maintain compact ./lake/orders
  onceberg maintain compact ./lake/orders --date 2026-10-05`,
		Args: arguments(1, 1),
	}
	var (
		options writer.CompactOptions
		when    intervalFlags
	)
	when.add(cmd.Flags())
	a.memoryFlag(cmd)
	dryRunFlag(cmd, &options.DryRun)
	a.jsonFlag(cmd)
	a.onTable(cmd, func(ctx context.Context, table *catalog.Table, _ []string) (err error) {
		if options.Interval, err = when.interval(); err != nil {
			return err
		}
		options.Memory = a.memory
		result, err := writer.Compact(ctx, table, options)
		if err == nil {
			a.showCompaction(result)
		}
		return err
	})
	return cmd
}

func (a *app) showCompaction(r writer.CompactResult) {
	if a.json {
		a.emit(newCompactionLine(r))
		return
	}
	before := count(r.FilesBefore, "file") + " (" + byteSize(r.BytesBefore) + ")"
	switch r.Status {
	case writer.Skipped:
		a.say("nothing to compact")
	case writer.Planned:
		a.say("would compact %s: %s", count(r.Partitions, "partition"), before)
	default:
		a.say("compacted %s: %s into %s (%s), snapshot %d", count(r.Partitions, "partition"), before, number(r.FilesAfter), byteSize(r.BytesAfter), r.SnapshotID)
	}
	if r.DeleteFiles > 0 {
		a.say("%s %s", tense(r.Status, "dropped", "drop"), count(r.DeleteFiles, "delete file"))
	}
	if saved := r.BytesBefore - r.BytesAfter; r.Status == writer.Committed && saved > 0 {
		a.say("The table is %s smaller. That is freed when the earlier snapshots expire.", byteSize(saved))
	}
}

type compactionLine struct {
	Status      writer.Status `json:"status"`
	SnapshotID  *string       `json:"snapshot_id"`
	Partitions  int           `json:"partitions"`
	FilesBefore int           `json:"files_before"`
	FilesAfter  *int          `json:"files_after"`
	BytesBefore int64         `json:"bytes_before"`
	BytesAfter  *int64        `json:"bytes_after"`
	DeleteFiles int           `json:"delete_files"`
}

func newCompactionLine(r writer.CompactResult) compactionLine {
	line := compactionLine{
		Status: r.Status, SnapshotID: jsonID(r.SnapshotID), Partitions: r.Partitions,
		FilesBefore: r.FilesBefore, BytesBefore: r.BytesBefore, DeleteFiles: r.DeleteFiles,
	}
	if r.Status != writer.Planned {
		line.FilesAfter, line.BytesAfter = &r.FilesAfter, &r.BytesAfter
	}
	return line
}
