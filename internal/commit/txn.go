package commit

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/catalogs/metafile"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/manifest"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Txn is one try at a commit: a view, and what the changes so far have made of it.
type Txn struct {
	View *view.View
	// Ledger and Schema include the earlier changes of this try. The ledger is stored only if main moves.
	Ledger *ledger.Ledger
	Schema *iceberg.Schema

	head     *manifest.Tree
	moved    bool
	sequence int64
	// version is the format's, with any upgrade in this try, and nextRowID is the first that no snapshot has taken.
	version      int
	nextRowID    int64
	snapshots    []*table.Snapshot
	blobs        []manifest.Blob
	schemas      []*iceberg.Schema
	updates      []table.Update
	requirements []table.Requirement
	properties   map[string]string
	// released names the refs of ours that this try removes or moves.
	released []string
	// branches names those besides main that this try moves.
	branches []string
	limits   catalogs.Limits
	// pinned says that a tag stands for a requirement. via is the snapshot that main passes through in its place.
	pinned bool
	via    int64
}

func newTxn(view *view.View, limits catalogs.Limits) *Txn {
	return &Txn{
		View: view, limits: limits, Ledger: view.Ledger.Clone(), Schema: view.Layout.Schema,
		sequence: view.Metadata.LastSequenceNumber(), version: view.Metadata.Version(), nextRowID: view.Metadata.NextRowID(),
	}
}

// Upgrade raises the table's format version, ahead of all else in the try.
func (t *Txn) Upgrade(version int) { t.version = version }

// Head returns main's files, with the earlier changes of this try.
func (t *Txn) Head(ctx context.Context) (*manifest.Tree, error) {
	if t.head == nil {
		head, err := t.View.Tree(ctx, t.View.Head)
		if err != nil {
			return nil, err
		}
		t.head = head
	}
	return t.head, nil
}

// Snapshot describes a snapshot to add.
type Snapshot struct {
	ID     int64
	Action string
	Edit   manifest.Edit
	// Summary holds the keys that are particular to the action.
	Summary map[string]string
	// Schema is what the added files were written with. Nil means the table's.
	Schema *iceberg.Schema
	// Parent is the state to build on. Nil means main's head.
	Parent *manifest.Tree
	// Numbered, if set, is the tree whose row IDs the files of a Parent from before format v3 keep.
	Numbered *manifest.Tree
	// Keys, if set, is kept with the snapshot.
	Keys *ledger.KeyList
	// Purges leaves out of the snapshot's manifests what they still say of files that were removed earlier.
	Purges bool
	// Branch is the ref to point at the snapshot. Empty means main, and then Schema becomes the table's.
	Branch string
}

// Add makes a snapshot and points its branch at it. The commit then requires the branch, the schema and the partition
// spec to be as they are in the view. The snapshot is stamped when the commit is sent.
func (t *Txn) Add(ctx context.Context, s Snapshot) (*table.Snapshot, error) {
	parent, err := t.parentOf(ctx, s)
	if err != nil {
		return nil, err
	}
	schema := t.Schema
	if s.Schema != nil {
		schema = t.addSchema(s.Schema)
	}
	summary := map[string]string{snapshot.KeyAction: s.Action, snapshot.KeyParent: ledger.NoParent}
	if parent.Snapshot != nil {
		summary[snapshot.KeyParent] = strconv.FormatInt(parent.Snapshot.SnapshotID, 10)
	}
	maps.Copy(summary, s.Summary)
	if s.Keys != nil {
		t.keep(*s.Keys, summary)
	}
	tree, blobs, err := parent.Next(ctx, manifest.Child{
		ID: s.ID, Sequence: t.sequence + 1, Schema: schema, Edit: s.Edit, Compacts: s.Action == ledger.ActionCompact,
		Purges: s.Purges, Summary: summary, Properties: t.View.Properties,
		Version: t.version, FirstRowID: t.nextRowID, Numbered: s.Numbered,
	})
	if err != nil {
		return nil, err
	}
	t.sequence++
	t.nextRowID += orZero(tree.Snapshot.AddedRows)
	t.snapshots = append(t.snapshots, tree.Snapshot)
	t.blobs = append(t.blobs, blobs...)
	if s.Branch == "" {
		t.head = tree
		t.moved = true
		err = t.setSchema(schema)
	} else {
		t.branches = append(slices.Clip(t.branches), s.Branch)
		t.RequireRef(s.Branch)
		t.Update(table.NewSetSnapshotRefUpdate(s.Branch, s.ID, table.BranchRef, 0, 0, 0))
	}
	return tree.Snapshot, err
}

// keep puts a list of keys in a summary, or in a file that the summary names.
func (t *Txn) keep(keys ledger.KeyList, summary map[string]string) {
	if text, fits := keys.InSummary(); fits {
		summary[ledger.KeyKeys] = text
		return
	}
	location := store.Join(metafile.Folder(t.View.Metadata), uuid.NewString()+ledger.KeysFileSuffix)
	summary[ledger.KeyKeysFile] = location
	t.blobs = append(t.blobs, manifest.Blob{Location: location, Encode: func() ([]byte, error) { return keys.Encode(), nil }})
}

// Mark moves main to a snapshot that changes no rows, so that the ledger can be stored.
func (t *Txn) Mark(ctx context.Context) error {
	_, err := t.Add(ctx, Snapshot{ID: NewSnapshotID(), Action: ledger.ActionMark})
	return err
}

// parentOf puts an empty base under a branch of an empty table. No library checks the sequence number of a snapshot
// with no parent, so only main may have one, where the assertion that main is absent stands in for the check.
func (t *Txn) parentOf(ctx context.Context, s Snapshot) (*manifest.Tree, error) {
	if s.Parent != nil {
		return s.Parent, nil
	}
	head, err := t.Head(ctx)
	if err != nil || head.Snapshot != nil || s.Branch == "" {
		return head, err
	}
	err = t.Mark(ctx)
	return t.head, err
}

// addSchema returns schema with the ID that the catalog will give it.
func (t *Txn) addSchema(schema *iceberg.Schema) *iceberg.Schema {
	if schema == t.Schema || schema.Equals(t.Schema) {
		return t.Schema
	}
	id := 0
	for _, known := range append(t.View.Metadata.Schemas(), t.schemas...) {
		if known.Equals(schema) {
			return known
		}
		id = max(id, known.ID+1)
	}
	numbered := iceberg.NewSchemaWithIdentifiers(id, schema.IdentifierFieldIDs, schema.Fields()...)
	t.schemas = append(slices.Clip(t.schemas), numbered)
	return numbered
}

// SetSchema makes a schema the table's, with no snapshot.
func (t *Txn) SetSchema(schema *iceberg.Schema) error { return t.setSchema(t.addSchema(schema)) }

// LastColumnID returns the highest field ID that has been given out, in this try too.
func (t *Txn) LastColumnID() int {
	last := t.View.Metadata.LastColumnID()
	for _, schema := range t.schemas {
		last = max(last, schema.HighestFieldID())
	}
	return last
}

// Update adds updates that come after the new snapshots.
func (t *Txn) Update(updates ...table.Update) { t.updates = append(t.updates, updates...) }

// SetProperty sets a table property.
func (t *Txn) SetProperty(key, value string) {
	properties := map[string]string{key: value}
	maps.Copy(properties, t.properties)
	t.properties = properties
}

// Require makes the commit fail unless the table meets a condition.
func (t *Txn) Require(requirements ...table.Requirement) {
	t.requirements = append(t.requirements, requirements...)
}

// RequireRef makes the commit fail unless a ref is, or is absent, as in the view.
func (t *Txn) RequireRef(name string) {
	t.requirements = append(t.requirements, t.View.AssertRef(name))
}

// RemoveRef removes a branch or tag of the view, provided that it has not moved.
func (t *Txn) RemoveRef(name string) {
	t.RequireRef(name)
	t.Update(table.NewRemoveSnapshotRefUpdate(name))
}

// RemoveSnapshots removes snapshots from the metadata, and deletes no file.
func (t *Txn) RemoveSnapshots(ids ...int64) { t.Update(table.NewRemoveSnapshotsUpdate(ids, false)) }

// Tag points a new tag at a snapshot. The commit fails if the snapshot has expired.
func (t *Txn) Tag(name string, snapshotID int64) {
	t.Update(table.NewSetSnapshotRefUpdate(name, snapshotID, table.TagRef, 0, 0, 0))
}

// RequireSnapshot makes the commit fail if a snapshot has expired, which no requirement can say. Where there are no
// tags, the try must also move main.
func (t *Txn) RequireSnapshot(id int64) {
	if t.limits.NoRefs {
		t.via = id
		return
	}
	t.pinned = true
	name := "onceberg-pin-" + strconv.FormatInt(id, 10)
	t.Tag(name, id)
	t.Update(table.NewRemoveSnapshotRefUpdate(name))
}

func (t *Txn) size() int { return len(t.snapshots) + len(t.updates) + len(t.properties) }

// NextSequence returns the sequence number that the next snapshot will get.
func (t *Txn) NextSequence() int64 { return t.sequence + 1 }

// Edit starts a change to main's files, for a verb that has no input to shape the table by.
func (t *Txn) Edit(ctx context.Context, rewriter *rewrite.Rewriter) (*rewrite.Edit, error) {
	layout, err := schema.Of(t.View.Metadata, schema.Options{})
	if err != nil {
		return nil, err
	}
	head, err := t.Head(ctx)
	if err != nil {
		return nil, err
	}
	return rewriter.Edit(t.View, head, layout), nil
}
