// Package view is one version of a table, as every verb reads it: its layout, ledger, refs and snapshots.
package view

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/manifest"
	"github.com/onceberg/onceberg/internal/table/schema"
)

// View is one version of a table. Nothing in it may be changed, and it is safe for concurrent use.
type View struct {
	*catalogs.State
	// Layout is lenient, for reading. A writer asks schema.Of.
	Layout *schema.Layout
	// Ledger includes what main's history shows of other engines' rollbacks.
	Ledger     *ledger.Ledger
	Properties iceberg.Properties
	Refs       map[string]table.SnapshotRef
	// Snapshots holds every snapshot that has not expired, by ID.
	Snapshots map[int64]*table.Snapshot
	// Head is main's snapshot, or nil.
	Head *table.Snapshot

	cache *manifest.Cache
}

// New reads a loaded table. Manifests are read later, as they are needed, through cache.
func New(state *catalogs.State, cache *manifest.Cache) (*View, error) {
	shape, err := schema.ForReading(state.Metadata)
	if err != nil {
		return nil, err
	}
	snapshots := state.SnapshotList
	if snapshots == nil {
		snapshots = state.Metadata.Snapshots()
	}
	v := &View{
		State:      state,
		Layout:     shape,
		Properties: state.Metadata.Properties(),
		Refs:       maps.Collect(state.Metadata.Refs()),
		Snapshots:  make(map[int64]*table.Snapshot, len(snapshots)),
		cache:      cache,
	}
	for i := range snapshots {
		v.Snapshots[snapshots[i].SnapshotID] = &snapshots[i]
	}
	if main, ok := v.Refs[table.MainBranch]; ok {
		v.Head = v.Snapshots[main.SnapshotID]
	}
	if v.Ledger, err = ledger.Load(v.Properties, shape.Zone); err != nil {
		return nil, err
	}
	v.Ledger.Reconcile(v.History(v.Head), 0, time.Time{})
	return v, nil
}

// Tree opens the files of a snapshot. A nil snapshot has none.
func (v *View) Tree(ctx context.Context, of *table.Snapshot) (*manifest.Tree, error) {
	if err := schema.CheckFiles(v.Metadata); err != nil {
		return nil, err
	}
	return v.cache.Tree(ctx, v.State, of)
}

// WithStore returns the view with its files in another store.
func (v *View) WithStore(objects store.Store) *View {
	other := *v
	other.State = &catalogs.State{Metadata: v.Metadata, MetadataLocation: v.MetadataLocation, Store: objects}
	return &other
}

// Salt returns the table's salt for ledger.Salted.
func (v *View) Salt() string { return v.Metadata.TableUUID().String() }

// Schema returns one of the table's schemas, or nil if it has been removed.
func (v *View) Schema(id int) *iceberg.Schema {
	for _, schema := range v.Metadata.Schemas() {
		if schema.ID == id {
			return schema
		}
	}
	return nil
}

// Ancestors returns a snapshot and then its parents, as far as they survive.
func (v *View) Ancestors(of *table.Snapshot) []*table.Snapshot {
	var chain []*table.Snapshot
	for of != nil && len(chain) <= len(v.Snapshots) {
		chain = append(chain, of)
		of = v.ParentOf(of)
	}
	return chain
}

// History returns the chain that ends in head, as the ledger needs it.
func (v *View) History(head *table.Snapshot) ledger.History {
	history := ledger.History{Complete: true}
	for i, s := range slices.Backward(v.Ancestors(head)) {
		if len(history.Sequences) == 0 {
			parent, known := ledger.Parent(s)
			history = ledger.History{Sequences: make([]int64, 0, i+1), ExpiredParent: parent, Complete: known && parent == 0}
		}
		history.Sequences = append(history.Sequences, s.SequenceNumber)
	}
	return history
}

// Revertible reports whether the snapshots that an entry's undo would read have not expired, and still have
// the table's columns.
func (v *View) Revertible(entry ledger.Entry) bool {
	own := v.Snapshots[entry.SnapshotID]
	if _, rewritten := v.Ledger.RewrittenSince(entry.Sequence); rewritten || own == nil {
		return false
	}
	return !ledger.RemovedRows(own) || v.ParentOf(own) != nil
}

// External returns the snapshots of main's surviving history that other engines made, newest first.
func (v *View) External() []*table.Snapshot {
	return slices.DeleteFunc(v.Ancestors(v.Head), func(s *table.Snapshot) bool { return ledger.Action(s) != "" })
}
