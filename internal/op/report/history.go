package report

import (
	"cmp"
	"slices"

	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/op/inspect"
	"github.com/onceberg/onceberg/snapshot"
)

// history is the runs and their undos, newest first.
type history struct {
	Runs, Undone int
	Records      folded[record]
	Undos        folded[*undo]
}

type record struct{ *inspect.Record }

func (r record) Name() string {
	switch {
	case r.State != snapshot.External:
		return r.ID
	case r.Operation == "replace":
		return "compaction by " + cmp.Or(r.Engine, "another engine")
	}
	return cmp.Or(r.Operation, "commit") + " by " + cmp.Or(r.Engine, "another engine")
}

func (r record) Successors() string { return suggest.Some(r.SupersededBy) }

// undo is one rollback or revert, which may have taken many runs.
type undo struct {
	inspect.Undo
	runs []string
}

func (u *undo) Runs() string { return suggest.Some(u.runs) }

func (u *undo) Who() string {
	if u.SnapshotID == 0 {
		return "another engine"
	}
	return u.Actor
}

func historyOf(records []*inspect.Record) (h history) {
	var (
		all   []record
		undos []*undo
	)
	byEvent := map[int64]*undo{}
	for _, r := range records {
		all = append(all, record{r})
		if r.State != snapshot.External {
			h.Runs++
		}
		if r.Undo == nil {
			continue
		}
		h.Undone++
		event := byEvent[r.Undo.SnapshotID]
		if event == nil {
			event = &undo{Undo: *r.Undo}
			byEvent[r.Undo.SnapshotID] = event
			undos = append(undos, event)
		}
		event.runs = append(event.runs, r.ID)
	}
	slices.SortStableFunc(undos, func(a, b *undo) int { return b.At.Compare(a.At) })
	h.Records, h.Undos = fold(all, 15), fold(undos, 10)
	return h
}
