package inspect

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Filter narrows the history. It is writer.RunsOptions, which describes the fields.
type Filter struct {
	RunID      string
	Interval   snapshot.Interval
	States     []snapshot.State
	BackfillID string
}

// Record is a commit of a run, a staged run, or a commit of another engine. writer.RunRecord describes the fields.
type Record struct {
	snapshot.Run
	Expired, Revertible      bool
	Supersedes, SupersededBy []string
	EffectsDone, EffectsOwed []string
	Undo                     *Undo
	Undid                    []string
	Branches                 []string
	Parts                    int
	Operation, Engine        string

	sequence int64
}

// Undo says who undid a run, when and why. It is writer.Undo.
type Undo struct {
	SnapshotID    int64
	At            time.Time
	Verb          string
	Actor, Reason string
}

// Runs returns a table's history, newest first.
func Runs(ctx context.Context, current *view.View, filter Filter) ([]*Record, error) {
	if id := filter.RunID; id != "" && len(current.Ledger.Of(id))+len(current.BranchesOf(id)) == 0 {
		return nil, current.NoSuchRun(id)
	}
	h := &history{view: current, filter: filter}
	h.addCommitted()
	h.addStaged()
	h.addUndos()
	err := h.addExternal(ctx)
	slices.SortStableFunc(h.records, func(a, b *Record) int { return cmp.Compare(b.sequence, a.sequence) })
	return h.records, err
}

type history struct {
	view    *view.View
	filter  Filter
	records []*Record
}

func (h *history) wantsState(state snapshot.State) bool {
	return len(h.filter.States) == 0 || slices.Contains(h.filter.States, state)
}

func (h *history) wants(entry ledger.Entry, state snapshot.State) bool {
	o := h.filter
	return h.wantsState(state) && (o.RunID == "" || entry.ID == ledger.StoredID(o.RunID)) &&
		(o.BackfillID == "" || entry.BackfillID == o.BackfillID) &&
		(o.Interval.IsZero() || h.meets(entry.Extent()) || h.meets(entry.Touched.Intervals()) ||
			entry.Unbounded && h.meets([]snapshot.Interval{entry.Interval}))
}

// meets reports whether any of the intervals, nil for all time, overlaps the one that was asked for.
func (h *history) meets(intervals []snapshot.Interval) bool {
	from, to := h.filter.Interval.Times(h.view.Layout.Zone)
	return intervals == nil || slices.ContainsFunc(intervals, func(interval snapshot.Interval) bool {
		start, end := interval.Times(h.view.Layout.Zone)
		return start.Before(to) && from.Before(end)
	})
}

func (h *history) addCommitted() {
	current := h.view
	successors := current.Ledger.Successors()
	supersedes := map[int64][]string{}
	for _, entry := range current.Ledger.Entries() {
		state := snapshot.Applied
		var by []string
		for _, later := range successors[entry.Sequence] {
			state = snapshot.Superseded
			by = append(by, current.RunID(later))
			supersedes[later.Sequence] = append(supersedes[later.Sequence], current.RunID(entry))
		}
		if entry.Undone() {
			state = snapshot.Undone
		}
		if h.wants(entry, state) {
			record := recordOf(current, entry)
			record.ID = cmp.Or(h.fullID(entry), record.ID)
			record.Revertible = state == snapshot.Applied && current.Revertible(entry)
			record.State = state
			record.Supersedes = supersedes[entry.Sequence]
			record.SupersededBy = by
			h.records = append(h.records, record)
		}
	}
}

// fullID returns the ID that was asked for, if it is longer than the ledger keeps.
func (h *history) fullID(entry ledger.Entry) string {
	if h.filter.RunID == entry.ID {
		return ""
	}
	return h.filter.RunID
}

func recordOf(current *view.View, entry ledger.Entry) *Record {
	own := current.Snapshots[entry.SnapshotID]
	record := &Record{Run: current.Describe(entry), Expired: own == nil, sequence: entry.Sequence}
	if effects := ledger.SummaryList(own, ledger.KeyEffects); len(effects) > 0 {
		record.EffectsOwed = current.Owed(entry.SnapshotID)
		record.EffectsDone = slices.DeleteFunc(effects, func(name string) bool { return slices.Contains(record.EffectsOwed, name) })
	}
	if entry.Undone() {
		record.Undo = undoIn(current.Snapshots[entry.UndoneBy], entry.UndoneBy)
		record.Undo.At = entry.UndoneAt
	}
	return record
}

func (h *history) addStaged() {
	for _, run := range stagedRuns(h.view) {
		if h.wants(run.entry, snapshot.Staged) {
			record := &Record{Run: run.entry.Describe(run.newest), Branches: run.branches, Parts: run.parts, sequence: run.newest.SequenceNumber}
			record.State = snapshot.Staged
			h.records = append(h.records, record)
		}
	}
}

func (h *history) addExternal(ctx context.Context) error {
	if h.filter.RunID != "" || h.filter.BackfillID != "" || !h.wantsState(snapshot.External) {
		return nil
	}
	region, err := region.During(h.view.Layout, h.filter.Interval)
	if err != nil {
		return err
	}
	for _, s := range h.view.External() {
		if region != nil {
			tree, err := h.view.Tree(ctx, s)
			if err != nil {
				return err
			}
			files, err := tree.Touched(ctx)
			if err != nil {
				return err
			}
			if !tree.MayHold(files, region) {
				continue
			}
		}
		h.records = append(h.records, externalRecord(s))
	}
	return nil
}

func externalRecord(s *table.Snapshot) *Record {
	count := func(key string) int64 {
		n, _ := strconv.ParseInt(ledger.Summary(s)[key], 10, 64) // A count that is missing is none.
		return n
	}
	added := count("added-records")
	// A new delete file may repeat the positions of those that it replaces.
	removed := count("deleted-records") + max(count("added-position-deletes")-count("removed-position-deletes"), 0)
	if ledger.Operation(s) == string(table.OpReplace) {
		removed = added // A compaction changes no row, though its old files may count some that were deleted before.
	}
	return &Record{
		Run: snapshot.Run{
			State: snapshot.External, SnapshotID: s.SnapshotID, CommittedAt: time.UnixMilli(s.TimestampMs).UTC(),
			Rows: added, ReplacedRows: removed,
		},
		Operation: ledger.Operation(s), Engine: ledger.Engine(s), sequence: s.SequenceNumber,
	}
}
