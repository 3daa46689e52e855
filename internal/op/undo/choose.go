package undo

import (
	"context"
	"maps"
	"slices"

	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/trace"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

func (r *revert) choose(ctx context.Context, current *view.View) error {
	if r.choice.SnapshotID != 0 {
		return r.chooseCommit(current)
	}
	for _, id := range r.choice.RunIDs {
		entry, ok := current.Ledger.Newest(id)
		if !ok {
			return current.NoSuchRun(id)
		}
		r.chosen[entry.SnapshotID] = true
		r.beneath = append(r.beneath, current.Ledger.Of(id)...)
	}
	if !r.choice.Interval.IsZero() {
		return r.chooseInterval(ctx, current)
	}
	if r.choice.BackfillID != "" {
		return r.chooseBackfill(current.Ledger, r.choice.BackfillID)
	}
	return nil
}

func (r *revert) chooseCommit(current *view.View) error {
	id := r.choice.SnapshotID
	entries := current.Ledger.Entries()
	of := "any run"
	if len(r.choice.RunIDs) > 0 {
		entries = current.Ledger.Of(r.choice.RunIDs[0])
		of = "run " + r.choice.RunIDs[0]
	}
	if !slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.SnapshotID == id }) {
		return snapshot.Errorf(snapshot.ErrNotFound, "snapshot %d is not a commit of %s", id, of).
			WithHint("`onceberg runs TABLE RUN_ID` lists a run's commits.")
	}
	r.chosen[id] = true
	return nil
}

// chooseInterval picks the runs that are applied during an interval.
func (r *revert) chooseInterval(ctx context.Context, current *view.View) error {
	during, err := region.During(current.Layout, r.choice.Interval)
	if err != nil {
		return err
	}
	rows, err := rowset.Open(ctx, current, current.Head, current.Layout, r.memory)
	if err != nil {
		return err
	}
	top, uncovered := current.Ledger.OnTop(r.choice.Interval)
	r.beneath = uncovered
	for _, entry := range top {
		meets := true
		if entry.Vague() && !entry.OwnsAllDays() {
			// The ledger knows only roughly where its rows are, so they must bear it out.
			own, err := trace.Tracer{View: current, Rows: rows}.Own(ctx, entry)
			if err != nil {
				return err
			}
			if meets, err = rows.Meets(ctx, rowset.Whole(own), during); err != nil {
				return err
			}
		}
		r.chosen[entry.SnapshotID] = meets
	}
	return nil
}

func (r *revert) chooseBackfill(book *ledger.Ledger, id string) error {
	newest := map[string]int64{}
	backfills := map[string]bool{}
	for _, entry := range book.Entries() {
		backfills[entry.BackfillID] = true
		if entry.BackfillID == id {
			newest[entry.ID] = entry.SnapshotID
			r.beneath = append(r.beneath, entry)
		}
	}
	if len(newest) == 0 {
		err := snapshot.Errorf(snapshot.ErrNotFound, "the table has no run from a backfill %q", id)
		if closest, ok := suggest.Closest(id, slices.Sorted(maps.Keys(backfills))); ok && closest != "" {
			return err.WithHint("Did you mean %s?", closest)
		}
		return err.WithHint("A backfill prints its ID, and `onceberg runs TABLE RUN_ID` shows it for any of its runs.")
	}
	for _, snapshotID := range newest {
		r.chosen[snapshotID] = true
	}
	return nil
}
