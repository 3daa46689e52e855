package trace

import (
	"context"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/damage"
	"github.com/onceberg/onceberg/internal/table/manifest"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/snapshot"
)

// Past is what Recall has read of a table's history.
type Past struct {
	// changes says what some snapshots did, by their IDs.
	changes map[int64]change
	losses  losses
	// keys holds the lists that have been read, by their snapshots' IDs, and keyCount is their length together.
	keys     map[int64]ledger.KeyList
	keyCount int
}

func (p *Past) keysOf(entry ledger.Entry) (keys ledger.KeyList, known bool) {
	if p != nil {
		keys, known = p.keys[entry.SnapshotID]
	}
	return keys, known
}

func (p *Past) keepKeys(entry ledger.Entry, keys ledger.KeyList) {
	if p != nil && p.keyCount+keys.Len() <= ledger.MostKeys {
		p.keys[entry.SnapshotID] = keys
		p.keyCount += keys.Len()
	}
}

func (p *Past) changeOf(entry ledger.Entry) (c change, recalled bool) {
	if p != nil {
		c, recalled = p.changes[entry.SnapshotID]
	}
	return c, recalled
}

// Recall reads at once what PlanUndo would read for each entry in turn. It refuses nothing that has expired and no
// bad data file: PlanUndo does, when it comes to that entry.
func (t Tracer) Recall(ctx context.Context, entries []ledger.Entry) (*Past, error) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e ledger.Entry) bool { return !t.View.Revertible(e) })
	present, err := t.filesBySequence(ctx, entries)
	if err != nil {
		return nil, err
	}
	past := &Past{changes: map[int64]change{}, losses: lossesOf(t.View), keys: map[int64]ledger.KeyList{}}
	var unknown []ledger.Entry
	for _, entry := range entries {
		if own, _ := rowset.SplitOwn(present[entry.Sequence], entry.ID); t.onlyAdded(entry, own) {
			past.changes[entry.SnapshotID] = change{added: own}
		} else {
			unknown = append(unknown, entry)
		}
	}
	changes, err := t.changesOf(ctx, unknown)
	if err != nil {
		return nil, err
	}
	var removed []scan.File
	for _, c := range changes {
		removed = append(removed, c.returning()...)
	}
	faults, err := t.Rows.Faults(ctx, removed, rowset.EveryByte)
	for i, c := range changes {
		c.checked = !slices.ContainsFunc(c.returning(), func(f scan.File) bool { return faults.Of(f) != "" })
		past.changes[unknown[i].SnapshotID] = c
	}
	return past, err
}

// filesBySequence returns the present files on the entries' days, without their deletes.
func (t Tracer) filesBySequence(ctx context.Context, entries []ledger.Entry) (map[int64][]scan.File, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	around, err := t.aroundEntries(entries)
	if err != nil {
		return nil, err
	}
	files, err := t.Rows.Tree.Files(ctx, around)
	if damage.Is(err) {
		return nil, nil // The lost manifest may be one that the undo does not need.
	}
	bySequence := map[int64][]scan.File{}
	for _, file := range files {
		bySequence[file.Sequence] = append(bySequence[file.Sequence], scan.File{Data: file.Data, Sequence: file.Sequence})
	}
	return bySequence, err
}

// aroundEntries returns a region that holds the entries' rows, or nil for the whole table.
func (t Tracer) aroundEntries(entries []ledger.Entry) (*region.Region, error) {
	var ranges []ledger.DayRange
	for _, entry := range entries {
		days := entry.DaysIn(t.Rows.Layout.Zone)
		if days.Anywhere || t.Rows.Layout.DateField == 0 {
			return nil, nil
		}
		ranges = append(ranges, days.Ranges...)
	}
	return region.Of(t.Rows.Layout, ledger.NewDaySet(ranges...).Intervals(), nil)
}

// onlyAdded reports whether the summary of an entry's snapshot shows that it added these files and did nothing else.
// Its manifests then have no more to tell.
func (t Tracer) onlyAdded(entry ledger.Entry, files []scan.File) bool {
	s := t.View.Snapshots[entry.SnapshotID]
	var rows int64
	for _, file := range files {
		rows += file.Data.Count()
	}
	added, _ := strconv.Atoi(ledger.Summary(s)["added-data-files"])
	return ledger.Summary(s)[snapshot.KeyRunID] != "" && !ledger.RemovedRows(s) && added == len(files) && rows == entry.Rows
}

// changesOf is changeOf for many entries. One's snapshot is often the next one's parent, so their manifest lists and
// their own manifests are read first, to be read only once.
func (t Tracer) changesOf(ctx context.Context, entries []ledger.Entry) ([]change, error) {
	snapshots := make([]*table.Snapshot, len(entries))
	for i, entry := range entries {
		snapshots[i] = t.View.Snapshots[entry.SnapshotID]
	}
	trees, err := store.Map(ctx, snapshots, t.View.Tree)
	if err != nil {
		return nil, err
	}
	err = store.Each(ctx, trees, func(ctx context.Context, tree *manifest.Tree) error {
		_, _, err := tree.Changes(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return store.Map(ctx, entries, t.changeOf)
}
