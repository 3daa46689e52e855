package undo

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/trace"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Choice names the runs that a revert undoes. writer.RevertOptions describes the fields.
type Choice struct {
	RunIDs     []string
	BackfillID string
	SnapshotID int64
	Interval   snapshot.Interval
	Block      bool
}

// DayChange is the rows that a revert moves on one day. It is writer.DayChange.
type DayChange struct {
	Date      string
	Out, Back int64
}

// Revert returns the change that undoes some runs and keeps those that came later.
func Revert(choice Choice, memory budget.Budget) Change {
	return &revert{undoing: undoing{rewriter: rewrite.New(memory)}, choice: choice, memory: memory, chosen: map[int64]bool{}}
}

type revert struct {
	undoing
	choice Choice
	memory budget.Budget
	// chosen holds the snapshot IDs of the commits to undo.
	chosen map[int64]bool
}

func (r *revert) isChosen(entry ledger.Entry) bool { return r.chosen[entry.SnapshotID] }

// Apply undoes the chosen runs from the newest back, so that each finds the table as it left it.
func (r *revert) Apply(ctx context.Context, txn *commit.Txn) error {
	r.result = Result{}
	edit, err := txn.Edit(ctx, r.rewriter)
	if err != nil {
		return err
	}
	var undone []ledger.Entry
	for _, entry := range slices.Backward(txn.Ledger.Entries()) {
		if !r.isChosen(entry) {
			continue
		}
		if entry.Undone() {
			r.result.SnapshotID = cmp.Or(r.result.SnapshotID, entry.UndoneBy)
			continue
		}
		undone = append(undone, entry)
	}
	moved, err := r.undoAll(ctx, edit, edit.Tracer(txn.Ledger, r.isChosen), undone)
	if err != nil {
		return err
	}
	after := r.markReverted(txn, undone)
	r.block(txn.View, after)
	if len(undone)+len(r.result.Blocked) == 0 {
		return nil
	}
	r.result.Days = moved.inOrder()
	return r.add(ctx, txn, commit.Snapshot{Action: ledger.ActionRevert, Edit: edit.Net()}, after)
}

// undoAll undoes entries in turn. The waits come before and after that, where they can overlap: reading what the
// entries did, and copying the files that come back whole.
func (r *revert) undoAll(ctx context.Context, edit *rewrite.Edit, tracer trace.Tracer, entries []ledger.Entry) (_ movedRows, err error) {
	if tracer.Past, err = tracer.Recall(ctx, entries); err != nil {
		return nil, err
	}
	moved := movedRows{}
	for _, entry := range entries {
		planned, err := tracer.PlanUndo(ctx, entry)
		if err != nil {
			return nil, err
		}
		if err := moved.add(ctx, edit.Reader, planned); err != nil {
			return nil, err
		}
		withheld, err := edit.Count(ctx, planned.Withheld)
		if err != nil {
			return nil, err
		}
		r.result.Withheld += withheld
		if err := edit.UndoBorrowing(ctx, planned); err != nil {
			return nil, err
		}
	}
	return moved, edit.CopyBorrowed(ctx)
}

// block holds the chosen commits' rows under any ID, if that is asked for. They may have been undone earlier.
func (r *revert) block(current *view.View, after *ledger.Ledger) {
	for _, entry := range after.Entries() {
		if r.choice.Block && r.isChosen(entry) && !entry.Blocked {
			after.Block(entry)
			r.result.Blocked = append(r.result.Blocked, current.RunID(entry))
		}
	}
}

// movedRows counts the rows that a revert moves, by day.
type movedRows map[snapshot.Date]DayChange

func (m movedRows) add(ctx context.Context, rows *rowset.Reader, planned trace.Undo) error {
	out, err := rows.CountByDay(ctx, planned.Out)
	if err != nil {
		return err
	}
	back, err := rows.CountByDay(ctx, planned.Back)
	if err != nil {
		return err
	}
	for day, count := range out {
		// Rows that undoing a later run brought back never reach the table.
		passing := min(m[day].Back, count)
		m[day] = DayChange{Out: m[day].Out + count - passing, Back: m[day].Back - passing}
	}
	for day, count := range back {
		m[day] = DayChange{Out: m[day].Out, Back: m[day].Back + count}
	}
	return nil
}

func (m movedRows) inOrder() (changes []DayChange) {
	for _, day := range slices.Sorted(maps.Keys(m)) {
		change := m[day]
		if day != schema.NoDay {
			change.Date = day.String()
		}
		changes = append(changes, change)
	}
	return changes
}
