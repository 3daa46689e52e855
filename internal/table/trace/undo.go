package trace

import (
	"context"
	"slices"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/snapshot"
)

// Undo is what undoing one run moves.
type Undo struct {
	// Out is the run's rows, where they are now.
	Out rowset.Set
	// Back is the rows that the run removed, where they were.
	Back rowset.Set
	// Withheld is the other rows that it removed. They stay out, since a later delete would have removed them.
	Withheld rowset.Set
}

// PlanUndo finds the rows to take out and bring back so that the table is as if entry had never been committed.
// If that cannot be exact, the error matches snapshot.ErrRefused and says why.
func (t Tracer) PlanUndo(ctx context.Context, entry ledger.Entry) (Undo, error) {
	in, back, err := t.effectOf(ctx, entry)
	if err == nil && entry.IsDelete() {
		err = t.checkWhole(ctx, entry)
	}
	if err != nil {
		return Undo{}, err
	}
	moved := in.Plus(back)
	for _, run := range slices.Backward(t.staying(entry, moved)) {
		builtOn, err := t.builtOn(ctx, run, moved)
		if err == nil && !builtOn && run.Overwrites {
			builtOn, err = t.bringsBack(ctx, back, entry, t.Ledger.Of(run.ID))
		}
		if err != nil {
			return Undo{}, err
		}
		if builtOn && run.ID == entry.ID {
			return Undo{}, snapshot.Errorf(snapshot.ErrRefused, "snapshot %d of run %s cannot be undone alone: a later commit has overwritten it", entry.SnapshotID, entry.ID).
				WithHint("Revert that one first, with --snapshot %d.", run.SnapshotID)
		}
		if builtOn {
			return Undo{}, snapshot.Errorf(snapshot.ErrRefused, "run %s cannot be undone alone: the later run %s built on its rows", entry.ID, run.ID).
				WithHint("Revert %s first, or name both in one revert.", run.ID)
		}
	}
	out, err := t.findAll(ctx, in, entry)
	if err != nil {
		return Undo{}, err
	}
	returning, err := t.undeleted(ctx, entry, back)
	return Undo{Out: out, Back: returning, Withheld: back.Minus(returning).Trimmed()}, err
}

// builtOn reports whether a run replaced, or merged by key into, any of these rows, or would have had they been there.
func (t Tracer) builtOn(ctx context.Context, run ledger.Entry, rows rowset.Set) (bool, error) {
	if run.Replaces() {
		return t.meetsRun(ctx, rows, run)
	}
	if run.Mode != snapshot.Merge || len(rows) == 0 {
		return false, nil
	}
	own, err := t.Own(ctx, run)
	if err != nil {
		return false, err
	}
	key, err := MergeKey(t.Rows.Layout, run)
	if err != nil {
		return false, err
	}
	shared, err := t.Rows.SelectKeys(ctx, own, rows, key)
	if err != nil || len(shared) > 0 || !run.Resolved {
		return len(shared) > 0, err
	}
	keys, err := t.Keys(ctx, run, t.View.Snapshots[run.SnapshotID])
	if err != nil {
		return false, err
	}
	listed, err := t.Listed(ctx, run, keys.All(), rows.Files())
	if err != nil {
		return false, err
	}
	count, err := t.Rows.Count(ctx, listed.Within(rows))
	return count > 0, err
}

// bringsBack reports whether entry is one of commits, or the rows that undoing it brings back may be those of an
// earlier one. A later commit has taken their place, and counted on their rows being gone.
func (t Tracer) bringsBack(ctx context.Context, back rowset.Set, entry ledger.Entry, commits []ledger.Entry) (bool, error) {
	for _, earlier := range commits {
		if earlier.Sequence == entry.Sequence {
			return true, nil
		}
		if earlier.Sequence > entry.Sequence || earlier.Undone() {
			continue
		}
		if meets, err := t.meetsRun(ctx, back, earlier); err != nil || meets {
			return meets, err
		}
	}
	return false, nil
}

// meetsRun reports whether any of the rows lies where a run's do.
func (t Tracer) meetsRun(ctx context.Context, rows rowset.Set, run ledger.Entry) (bool, error) {
	owned, err := region.Of(t.Rows.Layout, run.Extent(), run.Scope)
	if err != nil {
		return false, err
	}
	return t.Rows.Meets(ctx, rows, owned)
}

func cannotRevert(entry ledger.Entry, cause error) error {
	return snapshot.Errorf(snapshot.ErrRefused, "run %s can no longer be undone: %w", entry.ID, cause).
		WithHint("Write the right rows with a new --calc-version or --source-version.")
}
