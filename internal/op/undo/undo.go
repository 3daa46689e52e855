// Package undo takes runs out of a table again, by a rollback or a revert.
package undo

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Change is a rollback or a revert.
type Change interface {
	commit.Change
	// choose picks the commits to undo. It is called once, so that a lost race never makes them others.
	choose(context.Context, *view.View) error
	shared() *undoing
}

// Note says who asked for an undo, and why.
type Note struct{ Actor, Reason string }

// Result is what an undo did. writer.UndoResult describes the fields.
type Result struct {
	Committed       bool
	SnapshotID      int64
	Undone          []snapshot.Run
	Restored        []string
	ExternalCommits int
	Days            []DayChange
	Withheld        int64
	SchemaKept      bool
	Blocked         []string
	StillApplied    []snapshot.Run
}

// Run commits an undo, unless it has been done.
func Run(ctx context.Context, t *commit.Table, change Change, note Note) (Result, error) {
	current, err := t.LoadWritable(ctx)
	if err != nil {
		return Result{}, err
	}
	if err := change.choose(ctx, current); err != nil {
		return Result{}, t.ExplainHistory(err)
	}
	u := change.shared()
	u.snapshotID = commit.NewSnapshotID()
	u.note = note
	current, outcome := t.Commit(ctx, current, change)
	if !outcome.Sent && u.rewriter != nil {
		u.rewriter.Discard(ctx, current.Store)
	}
	if !outcome.Committed {
		return Result{SnapshotID: u.result.SnapshotID, StillApplied: u.stillApplied(current)}, u.explain(outcome.Err)
	}
	u.result.Committed = true
	u.result.SnapshotID = u.snapshotID
	if t.DryRun() {
		u.result.SnapshotID = 0
	}
	return u.result, nil
}

// undoing is what a rollback and a revert share.
type undoing struct {
	snapshotID int64
	note       Note
	// rewriter is nil for a rollback, which writes no data.
	rewriter *rewrite.Rewriter
	// beneath is the commits that the user may take to be undone too.
	beneath []ledger.Entry
	// retry is the command that settles an unknown outcome, if repeating this one would undo something else.
	retry string
	// result is what the last try came to.
	result Result
}

func (u *undoing) shared() *undoing { return u }

// stillApplied returns the commits beneath that are applied, newest first.
func (u *undoing) stillApplied(current *view.View) (runs []snapshot.Run) {
	for _, entry := range slices.Backward(u.beneath) {
		if now, _ := current.Ledger.Find(entry.ID, entry.SnapshotID); current.Ledger.State(now) == snapshot.Applied {
			run := current.Describe(now)
			run.State = snapshot.Applied
			runs = append(runs, run)
		}
	}
	return runs
}

// explain keeps an unknown outcome from asking for a repeat that is not safe. It only quotes the cause, whose kind would.
func (u *undoing) explain(err error) error {
	if u.retry == "" || !errors.Is(err, snapshot.ErrUnknownOutcome) {
		return err
	}
	return snapshot.Errorf(nil, "%s", err.Error()).
		WithHint("Do not repeat --last, which may undo one run more. Run `%s`: it skips if the commit landed.", u.retry)
}

// Landed reports whether the table has our snapshot. The ledger remembers it even after it has expired.
func (u *undoing) Landed(current *view.View) bool {
	return current.Snapshots[u.snapshotID] != nil ||
		slices.ContainsFunc(current.Ledger.Entries(), func(e ledger.Entry) bool { return e.UndoneBy == u.snapshotID })
}

// markReverted returns a copy of the ledger in which the next snapshot of txn has taken the entries' rows out.
func (u *undoing) markReverted(txn *commit.Txn, entries []ledger.Entry) *ledger.Ledger {
	after := txn.Ledger.Clone()
	for _, entry := range entries {
		after.Revert(entry, u.snapshotID, txn.NextSequence(), time.Now().UTC().Truncate(time.Second))
	}
	return after
}

// add adds the snapshot that leads to the ledger after, and notes in the result what that changes.
func (u *undoing) add(ctx context.Context, txn *commit.Txn, s commit.Snapshot, after *ledger.Ledger) error {
	undone := []string{}
	for i, was := range slices.Backward(txn.Ledger.Entries()) {
		switch now := after.Entries()[i]; {
		case now.Undone() && !was.Undone():
			run := txn.View.Describe(now)
			run.State = snapshot.Undone
			u.result.Undone = append(u.result.Undone, run)
			undone = append(undone, run.ID)
			u.result.SchemaKept = u.result.SchemaKept || changedSchema(txn.View, now)
		case !now.Undone() && txn.Ledger.State(was) != snapshot.Applied && after.State(now) == snapshot.Applied:
			u.result.Restored = append(u.result.Restored, txn.View.RunID(now))
		}
	}
	s.ID = u.snapshotID
	s.Summary = map[string]string{snapshot.KeyUndone: ledger.ToJSON(undone)}
	for key, value := range map[string]string{snapshot.KeyActor: u.note.Actor, snapshot.KeyReason: u.note.Reason} {
		if value != "" {
			s.Summary[key] = value
		}
	}
	if _, err := txn.Add(ctx, s); err != nil {
		return err
	}
	txn.Ledger = after
	return nil
}

func changedSchema(current *view.View, entry ledger.Entry) bool {
	own := current.Snapshots[entry.SnapshotID]
	if own == nil {
		return false
	}
	parent := current.ParentOf(own)
	return parent != nil && parent.SchemaID != nil && own.SchemaID != nil && *parent.SchemaID != *own.SchemaID
}
