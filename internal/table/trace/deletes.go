package trace

import (
	"context"
	"errors"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/snapshot"
)

// Reached returns those of some rows that lie within the time of a delete.
func Reached(ctx context.Context, reader *rowset.Reader, deletion ledger.Entry, rows rowset.Set) (rowset.Set, error) {
	within, err := region.During(reader.Layout, deletion.Reach())
	if err != nil || within == nil {
		return rows, err
	}
	inside, err := reader.SelectWithin(ctx, rows.Files(), within)
	return rows.Within(inside), err
}

// selectedBy returns those of some rows that a delete would remove.
func (t Tracer) selectedBy(ctx context.Context, deletion ledger.Entry, rows rowset.Set) (rowset.Set, error) {
	rows, err := Reached(ctx, t.Rows, deletion, rows)
	if err != nil || len(rows) == 0 || deletion.Before != nil {
		return rows, err
	}
	keys, err := t.Keys(ctx, deletion, t.View.Snapshots[deletion.SnapshotID])
	if err != nil {
		return nil, err
	}
	listed, err := t.Listed(ctx, deletion, keys.Deleted, rows.Files())
	return rows.Within(listed), err
}

// undeleted returns those of some rows that no delete after an entry would remove.
func (t Tracer) undeleted(ctx context.Context, entry ledger.Entry, rows rowset.Set) (rowset.Set, error) {
	for _, run := range t.staying(entry, rows) {
		if !run.IsDelete() {
			continue
		}
		selected, err := t.selectedBy(ctx, run, rows)
		if err != nil {
			return nil, err
		}
		rows = rows.Minus(selected).Trimmed()
	}
	return rows, nil
}

// checkWhole refuses to undo a delete whose snapshot no longer shows what the table would hold without it. That is so
// once an earlier run has been taken back that had rows of the delete's, or that had removed some.
func (t Tracer) checkWhole(ctx context.Context, deletion ledger.Entry) error {
	for _, earlier := range t.Ledger.TakenBackSince(deletion, t.Going) {
		in, back, err := t.effectOf(ctx, earlier)
		if err != nil && !errors.Is(err, snapshot.ErrRefused) {
			return err
		}
		var shared rowset.Set
		if err == nil {
			if shared, err = t.selectedBy(ctx, deletion, in.Plus(back)); err != nil {
				return err
			}
		}
		if count, countErr := t.Rows.Count(ctx, shared); countErr != nil {
			return countErr
		} else if count > 0 || err != nil {
			return snapshot.Errorf(snapshot.ErrRefused, "the delete %s cannot be undone alone: the earlier run %s has been undone or overwritten since, "+
				"and may have had some of the same rows", deletion.ID, earlier.ID).
				WithHint("Go back to before both with `onceberg rollback TABLE %s --with-later`, or write the rows again.", suggest.Word(t.View.RunID(deletion)))
		}
	}
	return nil
}

// checkNotRewritten refuses to follow an entry's rows through a change of a column's type.
func (t Tracer) checkNotRewritten(entry ledger.Entry) error {
	rewrite, rewritten := t.View.Ledger.RewrittenSince(entry.Sequence)
	if !rewritten {
		return nil
	}
	return cannotRevert(entry, errors.New("the column "+cell.Name(rewrite.Column)+" has been rewritten with another type since"))
}
