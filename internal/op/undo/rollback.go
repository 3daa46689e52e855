package undo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/damage"
	"github.com/onceberg/onceberg/internal/table/manifest"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Point says how far back a rollback goes. writer.RollbackOptions describes the fields.
type Point struct {
	RunID     string
	Last      bool
	Snapshot  int64
	WithLater bool
}

// Rollback returns the change that takes a table back to an earlier state.
func Rollback(point Point) Change { return &rollback{point: point} }

type rollback struct {
	undoing
	point Point
	// entry is the run to undo. It is zero for a rollback to a snapshot, and if no run is left to undo.
	entry ledger.Entry
}

func (r *rollback) choose(_ context.Context, current *view.View) error {
	if r.point.RunID != "" {
		var found bool
		if r.entry, found = current.Ledger.Newest(r.point.RunID); !found {
			return current.NoSuchRun(r.point.RunID)
		}
		r.beneath = current.Ledger.Of(r.point.RunID)
	}
	for _, entry := range current.Ledger.Entries() {
		if r.point.Last && !entry.Undone() {
			r.entry = entry
		}
	}
	if r.point.Last {
		r.retry = "onceberg rollback TABLE " + suggest.Word(current.RunID(r.entry))
		if r.point.WithLater {
			r.retry += " --with-later"
		}
	}
	return nil
}

// Apply adds an empty snapshot whose parent is the earlier state. Moving main back instead would let a writer that
// loaded the table back then commit its stale ledger.
func (r *rollback) Apply(ctx context.Context, txn *commit.Txn) error {
	r.result = Result{}
	find := r.beforeRun
	if r.point.Snapshot != 0 {
		find = r.atSnapshot
	}
	target, dropped, err := find(txn)
	if err != nil || len(dropped) == 0 {
		return err
	}
	for _, s := range dropped {
		if ledger.Action(s) == "" && !ledger.KeepsRows(s) {
			r.result.ExternalCommits++
		}
	}
	if target == nil {
		return r.empty(ctx, txn)
	}
	if rewrite, rewritten := txn.Ledger.RewrittenSince(target.SequenceNumber); rewritten {
		return snapshot.Errorf(snapshot.ErrRefused, "the table cannot go back to snapshot %d: the column %s has been rewritten with another type since",
			target.SnapshotID, cell.Name(rewrite.Column)).WithHint("Write the right rows with a new --calc-version or --source-version.")
	}
	parent, err := txn.View.Tree(ctx, target)
	if err != nil {
		return err
	}
	if err := r.checkFiles(ctx, txn, parent); err != nil {
		return err
	}
	numbered, err := firstNumbered(ctx, txn.View, target)
	if err != nil {
		return err
	}
	history := txn.View.History(target)
	history.Sequences = append(history.Sequences, txn.NextSequence())
	after := txn.Ledger.Clone()
	after.Reconcile(history, r.snapshotID, time.Now().UTC().Truncate(time.Second))
	txn.RequireSnapshot(target.SnapshotID)
	return r.add(ctx, txn, commit.Snapshot{Action: ledger.ActionRollback, Parent: parent, Numbered: numbered}, after)
}

// firstNumbered returns the state that gave IDs to the rows of a target from before the upgrade to format v3, or nil.
func firstNumbered(ctx context.Context, current *view.View, target *table.Snapshot) (*manifest.Tree, error) {
	if target.FirstRowID != nil {
		return nil, nil
	}
	for _, s := range slices.Backward(current.Ancestors(current.Head)) {
		if s.FirstRowID == nil {
			continue
		}
		tree, err := current.Tree(ctx, s)
		if err == nil {
			_, err = tree.Files(ctx, nil)
		}
		if !damage.Is(err) { // Damage is a reason to roll back.
			return tree, err
		}
	}
	return nil, nil
}

// checkFiles makes sure that the files which the earlier state brings back are still there.
func (r *rollback) checkFiles(ctx context.Context, txn *commit.Txn, earlier *manifest.Tree) error {
	head, err := txn.Head(ctx)
	if err != nil {
		// A lost manifest list is a reason to roll back. Every file of the earlier state is then checked.
		if head, err = txn.View.Tree(ctx, nil); err != nil {
			return err
		}
	}
	files, err := earlier.FilesBeyond(ctx, head)
	if err != nil {
		return err
	}
	rows := rowset.NewReader(txn.View, earlier, txn.View.Layout, budget.Default)
	return rows.NeedWhole(ctx, files, rowset.SizeOnly, fmt.Sprintf("going back to snapshot %d", earlier.Snapshot.SnapshotID),
		"Put the files back from a backup, or write the right rows with a new --calc-version or --source-version.")
}

// empty undoes a table's first run by removing every file. Removing main instead would let a stale first commit through.
func (r *rollback) empty(ctx context.Context, txn *commit.Txn) error {
	head, err := txn.Head(ctx)
	if err != nil {
		return err
	}
	files, err := head.Files(ctx, nil)
	if err != nil {
		return err
	}
	var edit manifest.Edit
	for _, file := range files {
		edit.Remove = append(edit.Remove, file.Data)
	}
	after := r.markReverted(txn, slices.DeleteFunc(slices.Clone(txn.Ledger.Entries()), ledger.Entry.Undone))
	return r.add(ctx, txn, commit.Snapshot{Action: ledger.ActionRollback, Edit: edit}, after)
}

// beforeRun returns the state before the run, which is nil for a first one, and the snapshots that go, newest first.
func (r *rollback) beforeRun(txn *commit.Txn) (target *table.Snapshot, dropped []*table.Snapshot, err error) {
	current := txn.View
	entry, found := txn.Ledger.Find(r.entry.ID, r.entry.SnapshotID)
	if !found || entry.Undone() {
		r.result.SnapshotID = entry.UndoneBy
		return nil, nil, nil
	}
	id := current.RunID(entry)
	chain := current.Ancestors(current.Head)
	const writeAgain = "Write the right rows with a new --calc-version or --source-version."
	at := slices.IndexFunc(chain, func(s *table.Snapshot) bool { return s.SnapshotID == entry.SnapshotID })
	if at < 0 {
		return nil, nil, snapshot.Errorf(snapshot.ErrRefused, "run %s can no longer be rolled back: its snapshot, or a later one, has %w", id, view.ErrExpired).WithHint(writeAgain)
	}
	if later := blockers(current, chain[:at], entry.Sequence); len(later) > 0 && !r.point.WithLater {
		return nil, nil, snapshot.Errorf(snapshot.ErrRefused, "rolling back run %s would also undo what came later: %s", id, suggest.Some(later)).
			WithHint("To undo only this run and keep the rest, use `onceberg revert`. To take them too, add --with-later.")
	}
	parent, _ := ledger.Parent(chain[at])
	if parent != 0 && current.Snapshots[parent] == nil {
		hint := writeAgain
		if current.Revertible(entry) {
			hint = "It replaced no rows, so `onceberg revert` can still take it out."
		}
		return nil, nil, snapshot.Errorf(snapshot.ErrRefused, "run %s can no longer be rolled back: the snapshot before it has %w", id, view.ErrExpired).WithHint("%s", hint)
	}
	return current.Snapshots[parent], chain[:at+1], nil
}

func (r *rollback) atSnapshot(txn *commit.Txn) (target *table.Snapshot, dropped []*table.Snapshot, err error) {
	id := r.point.Snapshot
	chain := txn.View.Ancestors(txn.View.Head)
	at := slices.IndexFunc(chain, func(s *table.Snapshot) bool { return s.SnapshotID == id })
	switch {
	case at < 0 && txn.View.Snapshots[id] == nil:
		return nil, nil, view.NoSuchSnapshot(snapshot.ErrRefused, id)
	case at < 0:
		return nil, nil, snapshot.Errorf(snapshot.ErrRefused, "snapshot %d is not among the surviving ancestors of the table's current state", id).
			WithHint("To bring back a run that was undone, write it again with --reapply.")
	case !slices.ContainsFunc(chain[:at], func(s *table.Snapshot) bool { return !ledger.KeepsRows(s) }):
		r.result.SnapshotID = chain[0].SnapshotID
		return nil, nil, nil
	}
	return chain[at], chain[:at], nil
}

// blockers describes the snapshots whose work would be lost by going back to before the given sequence number.
// A run that has been reverted since is no loss, and neither is the revert of a run that goes anyway.
func blockers(current *view.View, later []*table.Snapshot, sequence int64) (lost []string) {
	for _, s := range later {
		action := ledger.Action(s)
		id := ledger.Summary(s)[snapshot.KeyRunID]
		entry, _ := current.Ledger.Find(id, s.SnapshotID)
		switch {
		case ledger.KeepsRows(s) || entry.Undone() || action == ledger.ActionAlter:
		case action == ledger.ActionWrite:
			lost = append(lost, "run "+id)
		case action == ledger.ActionRevert || action == ledger.ActionRollback:
			for _, reverted := range current.Ledger.Entries() {
				if reverted.RevertedIn == s.SequenceNumber && reverted.Sequence < sequence {
					lost = append(lost, "the revert of run "+current.RunID(reverted))
				}
			}
		case action == ledger.ActionRepair:
			lost = append(lost, fmt.Sprintf("the repair in snapshot %d", s.SnapshotID))
		default:
			lost = append(lost, fmt.Sprintf("snapshot %d, which %s committed", s.SnapshotID, cmp.Or(ledger.Engine(s), "another engine")))
		}
	}
	return lost
}
