package writer

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/op/undo"
	"github.com/onceberg/onceberg/snapshot"
)

// UndoResult is what [Rollback] or [Revert] did.
type UndoResult struct {
	Status Status
	// SnapshotID is the snapshot that undid the runs. For a skip it is the earlier one, if that is known.
	SnapshotID int64
	// Undone is the runs that this call undid, newest first.
	Undone []snapshot.Run
	// Restored names the runs that are applied again.
	Restored []string
	// ExternalCommits counts the commits of other engines that a rollback took too.
	ExternalCommits int
	// Days is the rows that a revert moves, by day.
	Days []DayChange
	// Withheld counts the rows that a revert does not bring back, since a later delete would have removed them.
	Withheld int64
	// SchemaKept says that an undone run added or widened columns, which stay.
	SchemaKept bool
	// Blocked names the runs whose rows this call has blocked.
	Blocked []string
	// StillApplied is, for a skip, the earlier commits that undoing the named ones brought back, newest first.
	StillApplied []snapshot.Run
}

// DayChange is the rows that a revert takes out of one day, and those that it brings back.
type DayChange struct {
	// Date is YYYY-MM-DD, or empty for the rows that have none.
	Date      string
	Out, Back int64
}

// RollbackOptions says how far back to go. Exactly one of RunID, Last and ToSnapshot is needed.
type RollbackOptions struct {
	// RunID goes back to the state before the newest commit of this run.
	RunID string
	// Last goes back to the state before the newest run that is not undone. Each call goes one further, so an unknown
	// outcome is an error of no kind, whose hint names the run to roll back by its ID.
	Last bool
	// ToSnapshot goes back to this snapshot, and so takes everything after it.
	ToSnapshot int64
	// WithLater allows later runs, and other engines' commits, to go too.
	WithLater bool
	// Actor and Reason are recorded.
	Actor, Reason string
	// DryRun changes nothing.
	DryRun bool
}

// Rollback returns the table to an earlier state, with a new snapshot. A retry of an undone run is then held.
// It fails with snapshot.ErrRefused if a later commit would go too, or if that state has expired.
func Rollback(ctx context.Context, table *catalog.Table, options RollbackOptions) (UndoResult, error) {
	named := slices.DeleteFunc([]bool{options.RunID != "", options.Last, options.ToSnapshot != 0}, func(set bool) bool { return !set })
	if len(named) != 1 {
		return UndoResult{}, invalid("Give one of a run ID, --last and --to-snapshot.", "a rollback needs to know how far back to go")
	}
	change := undo.Rollback(undo.Point{RunID: options.RunID, Last: options.Last, Snapshot: options.ToSnapshot, WithLater: options.WithLater})
	return runUndo(ctx, table, change, undo.Note{Actor: options.Actor, Reason: options.Reason}, options.DryRun)
}

// RevertOptions names the runs to undo.
type RevertOptions struct {
	// RunIDs undoes the newest commit of each.
	RunIDs []string
	// BackfillID undoes every run that this backfill committed.
	BackfillID string
	// SnapshotID undoes one commit of a run. RunIDs may name that run.
	SnapshotID int64
	// Interval undoes the runs that are applied during it, each as a whole. Those that an earlier revert has brought
	// back there stay, so a repeat goes no further back.
	Interval snapshot.Interval
	// Block holds the undone rows, in their interval and scope, under any ID. Releases before the one that added it
	// then refuse the table.
	Block bool
	// Actor and Reason are recorded.
	Actor, Reason string
	// Memory is the budget in bytes. The default is DefaultMemory.
	Memory int64
	// DryRun changes nothing, and still counts the rows that would move.
	DryRun bool
}

// Revert undoes runs in one snapshot, and keeps those that came later. A retry of an undone run is then held.
// It fails with snapshot.ErrRefused, and changes nothing, if a later commit built on the rows or their files have expired.
func Revert(ctx context.Context, table *catalog.Table, options RevertOptions) (UndoResult, error) {
	if err := options.validate(); err != nil {
		return UndoResult{}, err
	}
	change := undo.Revert(undo.Choice{
		RunIDs: options.RunIDs, BackfillID: options.BackfillID, SnapshotID: options.SnapshotID, Interval: options.Interval, Block: options.Block,
	}, budget.Of(options.Memory))
	return runUndo(ctx, table, change, undo.Note{Actor: options.Actor, Reason: options.Reason}, options.DryRun)
}

func (o RevertOptions) validate() error {
	const ways = "Give run IDs, --date, --snapshot, or --backfill with a backfill's ID."
	byName := len(o.RunIDs) > 0 || o.BackfillID != ""
	switch {
	case !byName && o.SnapshotID == 0 && o.Interval.IsZero():
		return invalid(ways, "a revert needs to know which runs to undo")
	case !o.Interval.IsZero() && (byName || o.SnapshotID != 0):
		return invalid(ways, "--date cannot go with another way to name runs")
	case o.SnapshotID != 0 && (len(o.RunIDs) > 1 || o.BackfillID != ""):
		return invalid("Revert one commit at a time.", "--snapshot names one commit of one run")
	}
	return validRange(o.Interval)
}

func runUndo(ctx context.Context, table *catalog.Table, change undo.Change, note undo.Note, dryRun bool) (UndoResult, error) {
	if len(note.Actor)+len(note.Reason) > longestNotes || !utf8.ValidString(note.Actor+" "+note.Reason) {
		return UndoResult{}, invalid("Record a link to longer notes instead.", "--reason must be UTF-8, and at most %d KiB", longestNotes>>10)
	}
	t := open(table, dryRun)
	defer t.Close()
	done, err := undo.Run(ctx, t, change, note)
	if err != nil {
		return UndoResult{}, err
	}
	result := UndoResult{
		Status: statusOf(t, done.Committed), SnapshotID: done.SnapshotID, Undone: done.Undone, Restored: done.Restored,
		ExternalCommits: done.ExternalCommits, SchemaKept: done.SchemaKept, Blocked: done.Blocked, StillApplied: done.StillApplied,
		Withheld: done.Withheld,
	}
	for _, day := range done.Days {
		result.Days = append(result.Days, DayChange(day))
	}
	return result, nil
}
