// Package commit is the commit loop, for one change or several. It is the only caller of CommitTable.
package commit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/catalogs/dircatalog"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/store/scratch"
	"github.com/onceberg/onceberg/internal/table/manifest"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Table is a table for the length of one verb. It is safe for concurrent use.
type Table struct {
	Name   string
	Logger *slog.Logger
	// Upgrades says that the verb raises the format version, and so may change a table of format v1.
	Upgrades bool

	catalog catalogs.Catalog
	cache   manifest.Cache
	latest  atomic.Pointer[view.View]
	scratch *scratch.Space
	// committed is what this verb's last commit made of the table.
	committed atomic.Pointer[view.View]
	// temporary holds the files that are not to reach the table's store, or not yet.
	temporary scratch.Space
	// drafts holds the catalog's own state of each such draft, by the one that we made of it.
	drafts sync.Map

	// oneSnapshotEach and noRefs are limits that the catalog's refusals have shown.
	oneSnapshotEach, noRefs atomic.Bool
	warned                  sync.Map
}

// Open starts work on a table. In a dry run, files go to temporary space and no commit is sent.
func Open(handle *catalogs.Handle, dryRun bool) *Table {
	t := &Table{Name: handle.Catalog().Name(), Logger: handle.Logger(), catalog: handle.Catalog()}
	if dryRun {
		t.scratch = &scratch.Space{}
	}
	return t
}

// Close frees what was written to temporary space.
func (t *Table) Close() {
	t.temporary.Close()
	if t.DryRun() {
		t.scratch.Close()
	}
}

// Temporary returns a store whose files last until Close, and that reads all others from base.
func (t *Table) Temporary(base store.Store) store.Store { return t.temporary.Over(base) }

// DryRun reports whether the table is left as it is.
func (t *Table) DryRun() bool { return t.scratch != nil }

// Catalog returns the table's catalog.
func (t *Table) Catalog() catalogs.Catalog { return t.catalog }

// Committed returns the table as the last commit that the catalog acknowledged left it, or nil if there was none.
func (t *Table) Committed() *view.View { return t.committed.Load() }

// ForgetIdleManifests frees those that have not been used since the last call. A verb that commits again and again
// calls it in between, and never while a commit is under way.
func (t *Table) ForgetIdleManifests() { t.cache.Sweep() }

// Load returns the table as it is now. The error for a missing one matches catalogs.ErrNoTable and snapshot.ErrNotFound.
// It logs a warning if the table has moved to another catalog, since what is left here is stale.
func (t *Table) Load(ctx context.Context) (*view.View, error) {
	current, err := t.load(ctx)
	if err != nil {
		return nil, err
	}
	if home := dircatalog.MovedTo(current.State); home != "" {
		t.Logger.WarnContext(ctx, fmt.Sprintf("%s has moved, and this is the table as it was then. Name it as %s", t.Name, home))
	}
	return current, nil
}

func (t *Table) load(ctx context.Context) (*view.View, error) {
	state, err := t.catalog.LoadTable(ctx)
	if errors.Is(err, catalogs.ErrNoTable) {
		return nil, snapshot.Errorf(snapshot.ErrNotFound, "%w: %s", catalogs.ErrNoTable, t.Name).
			WithHint("Check the name. The first write creates a table, unless it has --must-exist.")
	} else if err != nil {
		return nil, err
	}
	t.Logger.DebugContext(ctx, "loaded the table", "metadata", state.MetadataLocation)
	return t.view(state)
}

// LoadWritable is Load for a verb that changes the table.
func (t *Table) LoadWritable(ctx context.Context) (*view.View, error) {
	view, err := t.load(ctx)
	if err != nil {
		return nil, err
	}
	leavesV1 := t.Upgrades && view.Metadata.Version() == 1
	if err := schema.CheckFormat(view.Metadata); err != nil && !leavesV1 {
		return nil, err
	}
	if keeper, ok := t.catalog.(catalogs.Keeper); ok {
		if err := keeper.CheckWritable(ctx, view.State); err != nil {
			return nil, err
		}
	}
	return view, nil
}

// LoadOrNone is LoadWritable for a verb that may create the table. It returns nil if there is none.
func (t *Table) LoadOrNone(ctx context.Context, mustExist bool) (*view.View, error) {
	current, err := t.LoadWritable(ctx)
	if errors.Is(err, catalogs.ErrNoTable) && !mustExist {
		return nil, nil
	}
	return current, err
}

// Draft returns a table that the first commit on it will create. If the catalog cannot stage one, its files go to
// temporary space, so that input which is rejected, or read again with other types, leaves no table behind.
func (t *Table) Draft(ctx context.Context, definition catalogs.Definition) (*view.View, error) {
	t.Logger.DebugContext(ctx, "drafting a new table", "columns", definition.Schema.NumFields())
	definition.Preview = t.DryRun()
	state, err := t.catalog.DraftTable(ctx, definition)
	if err != nil {
		return nil, err
	}
	if t.Limits().NoStagedCreation {
		unplaced := &catalogs.State{Metadata: state.Metadata, Store: t.Temporary(state.Store)}
		t.drafts.Store(unplaced, state)
		state = unplaced
	}
	return t.view(state)
}

// stateOf returns a view's state as the catalog gave it out.
func (t *Table) stateOf(view *view.View) *catalogs.State {
	if draft, ok := t.drafts.Load(view.State); ok {
		return draft.(*catalogs.State)
	}
	return view.State
}

// startProbe lets a catalog test its store while other work goes on. After a failure the commit tests it again.
func (t *Table) startProbe(ctx context.Context, view *view.View) (wait func()) {
	var probing sync.WaitGroup
	if keeper, ok := t.catalog.(catalogs.Keeper); ok {
		probing.Go(func() { _ = keeper.Probe(ctx, t.stateOf(view)) })
	}
	return probing.Wait
}

// RepairHint mends the version hint that a writer may have died before updating. Only other readers need the hint,
// so a failure is logged and no more.
func (t *Table) RepairHint(ctx context.Context, view *view.View) {
	if keeper, ok := t.catalog.(catalogs.Keeper); ok && !t.DryRun() && view != nil && !view.IsDraft() {
		if err := keeper.RepairHint(ctx, view.State); err != nil {
			t.Logger.WarnContext(ctx, "cannot repair the version hint", "error", err)
		}
	}
}

func (t *Table) view(state *catalogs.State) (*view.View, error) {
	if latest := t.latest.Load(); latest != nil && !state.IsDraft() && latest.MetadataLocation == state.MetadataLocation &&
		latest.Metadata.TableUUID() == state.Metadata.TableUUID() {
		return latest, nil
	}
	if t.DryRun() {
		state = &catalogs.State{Metadata: state.Metadata, MetadataLocation: state.MetadataLocation, Store: t.scratch.Over(state.Store)}
	}
	fresh, err := view.New(state, &t.cache)
	if err == nil {
		t.latest.Store(fresh)
	}
	return fresh, err
}
