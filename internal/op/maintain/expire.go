package maintain

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/catalogs/metafile"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/damage"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Expiry is what Expire did.
type Expiry struct {
	// Before is the table that the snapshots were chosen from.
	Before *view.View
	// Age is the one that applied.
	Age           time.Duration
	Expired, Kept int
	EndedRefs     []string
	// Final is the runs that could be undone, and now cannot, oldest first.
	Final []ledger.Entry
	// Freed counts data, manifest and statistics files, and Metadata the old metadata files.
	Freed, Metadata Amount
}

// Expire removes old snapshots, and then deletes the files that only they reached. With an error it returns what it
// did do.
func Expire(ctx context.Context, t *commit.Table, retention Retention) (Expiry, error) {
	view, err := t.LoadWritable(ctx)
	if err != nil {
		return Expiry{}, err
	}
	if err := checkHistoryShows(t); err != nil {
		return Expiry{}, err
	}
	e := &expiry{retention: retention}
	view, outcome := t.Commit(ctx, view, e)
	if outcome.Err != nil {
		return Expiry{}, outcome.Err
	}
	if !mayDelete(view) || t.Limits().NoDeletes {
		return e.result, nil
	}
	if outcome.Committed {
		err = e.deleteFiles(ctx, t, view)
	}
	if cleaner, ok := t.Catalog().(catalogs.MetadataCleaner); ok && err == nil {
		var cleaned []store.Object
		cleaned, err = cleaner.CleanMetadata(ctx, view.State, t.DryRun())
		e.result.Metadata.add(cleaned...)
	}
	if err != nil && outcome.Committed && !t.DryRun() {
		err = snapshot.Errorf(nil, "the snapshots have expired, but not all of their files are deleted: %w", err).
			WithHint("The table is sound. `onceberg maintain orphans` deletes the rest.")
	}
	return e.result, err
}

// expiry is a commit.Change. Its fields describe the last try.
type expiry struct {
	retention Retention
	kept      map[int64]bool
	doomed    []table.Snapshot
	// purge is the sequence number of a purge that is all that the try does.
	purge  int64
	result Expiry
}

func (e *expiry) Apply(ctx context.Context, txn *commit.Txn) error {
	view := txn.View
	retention := e.retention
	purges, err := needsPurge(ctx, txn, retention)
	if err != nil {
		return err
	}
	retention.newHead = purges
	var ended []string
	e.kept, ended = retention.choose(view)
	e.purge = 0
	e.doomed = slices.DeleteFunc(slices.Clone(view.Metadata.Snapshots()), func(s table.Snapshot) bool { return e.kept[s.SnapshotID] })
	slices.Sort(ended)
	e.result = Expiry{
		Before: view, Age: e.retention.age(view), Expired: len(e.doomed), Kept: len(e.kept), EndedRefs: ended, Final: e.final(view),
	}
	if len(e.doomed)+len(ended) == 0 && !purges {
		return nil
	}
	if view.Head != nil {
		// The earlier snapshots may be the way back from a damaged head.
		if err := walkOwn(ctx, view, []table.Snapshot{*view.Head}, func(store.Object) {}); err != nil {
			return err
		}
	}
	if purges || view.Ledger.Dirty() {
		// Only the snapshots show another engine's rollback, so it is recorded before they go.
		mark, err := txn.Add(ctx, commit.Snapshot{ID: commit.NewSnapshotID(), Action: ledger.ActionMark, Purges: purges})
		if err != nil {
			return err
		}
		if len(e.doomed)+len(ended) == 0 {
			e.purge = mark.SequenceNumber
		}
		e.result.Kept++
	} else {
		txn.RequireRef(table.MainBranch)
	}
	for _, name := range slices.Sorted(maps.Keys(view.Refs)) {
		if slices.Contains(ended, name) {
			txn.RemoveRef(name)
		} else if name != table.MainBranch {
			txn.RequireRef(name)
		}
	}
	ids := make([]int64, len(e.doomed))
	for i, s := range e.doomed {
		ids[i] = s.SnapshotID
	}
	if len(ids) > 0 {
		txn.RemoveSnapshots(ids...)
	}
	return nil
}

func (e *expiry) Landed(view *view.View) bool {
	return view.Metadata.LastSequenceNumber() >= e.purge &&
		!slices.ContainsFunc(e.doomed, func(s table.Snapshot) bool { return view.Snapshots[s.SnapshotID] != nil }) &&
		!slices.ContainsFunc(e.result.EndedRefs, func(name string) bool { return view.Refs[name].SnapshotID != 0 })
}

func (e *expiry) final(view *view.View) (entries []ledger.Entry) {
	after := *view
	after.Snapshots = maps.Clone(view.Snapshots)
	maps.DeleteFunc(after.Snapshots, func(id int64, _ *table.Snapshot) bool { return !e.kept[id] })
	for _, entry := range view.Ledger.Entries() {
		if !entry.Undone() && view.Revertible(entry) && !after.Revertible(entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// deleteFiles deletes what no snapshot of the table reaches, as it is after the commit.
func (e *expiry) deleteFiles(ctx context.Context, t *commit.Table, after *view.View) error {
	var files map[string]store.Object
	err := t.Read(ctx, after, func(view *view.View) (err error) {
		surviving := view.Metadata.Snapshots()
		if t.DryRun() {
			// The head's files stay even if a purge takes its place.
			surviving = slices.DeleteFunc(slices.Clone(surviving), func(s table.Snapshot) bool {
				return !e.kept[s.SnapshotID] && s.SnapshotID != view.Refs[table.MainBranch].SnapshotID
			})
		}
		files, err = e.unreachable(ctx, view, surviving)
		return err
	})
	if err != nil {
		return err
	}
	return e.result.Freed.remove(ctx, t, after.Store, slices.Collect(maps.Values(files)))
}

// unreachable returns, by key, the table's own files that the expired snapshots reach and no other does.
func (e *expiry) unreachable(ctx context.Context, view *view.View, surviving []table.Snapshot) (map[string]store.Object, error) {
	listed := map[string]bool{}
	stay := &walk{store: view.Store, visit: func(file store.Object) { listed[store.Key(file.Location)] = true }}
	if err := stay.lists(ctx, surviving); err != nil {
		return nil, err
	}
	location := view.Metadata.Location()
	folders := []string{location, datafile.DataPath(location, view.Properties), metafile.Folder(view.Metadata)}
	files := map[string]store.Object{}
	gone := &walk{store: view.Store, excused: damage.ErrFile, skip: func(key string) bool { return listed[key] }}
	gone.visit = func(file store.Object) {
		key := store.Key(file.Location)
		if !listed[key] && slices.ContainsFunc(folders, func(folder string) bool { return inside(key, folder) }) {
			files[key] = file
		}
	}
	if err := gone.all(ctx, e.doomed, statisticsOf(e.result.Before.Metadata)); err != nil {
		return nil, err
	}
	stay.visit = func(file store.Object) { delete(files, store.Key(file.Location)) }
	for _, file := range statisticsOf(view.Metadata) {
		stay.visit(file)
	}
	return files, stay.contents(ctx)
}
