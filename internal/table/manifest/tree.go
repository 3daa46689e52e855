package manifest

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/damage"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/snapshot"
)

// Tree is the files of one snapshot, read as they are needed. It never changes.
type Tree struct {
	// Snapshot is nil for a table that has none.
	Snapshot  *table.Snapshot
	Manifests []iceberg.ManifestFile

	cache *Cache
	state *catalogs.State
	specs map[int32]*iceberg.PartitionSpec
	// pruned says that Manifests leaves out lost ones that the snapshot has.
	pruned bool
}

// Tree opens one of a table's snapshots. A nil snapshot gives an empty tree.
func (c *Cache) Tree(ctx context.Context, state *catalogs.State, of *table.Snapshot) (*Tree, error) {
	tree := &Tree{Snapshot: of, cache: c, state: state, specs: map[int32]*iceberg.PartitionSpec{}}
	for _, spec := range state.Metadata.PartitionSpecs() {
		tree.specs[int32(spec.ID())] = &spec
	}
	if of == nil {
		return tree, nil
	}
	if of.ManifestList == "" {
		return nil, snapshot.Errorf(snapshot.ErrRefused, "snapshot %d has no manifest list", of.SnapshotID).
			WithHint("It is in an early form of format v1. Rewrite its manifests with the engine that made it.")
	}
	var err error
	tree.Manifests, err = c.list(ctx, state.Store, of)
	if errors.Is(err, damage.ErrFile) {
		return nil, tree.lostList(err)
	}
	return tree, err
}

// Spec returns the partition spec that a file was written with.
func (t *Tree) Spec(file iceberg.DataFile) *iceberg.PartitionSpec { return t.specs[file.SpecID()] }

// SpecByID returns one of the table's partition specs.
func (t *Tree) SpecByID(id int32) *iceberg.PartitionSpec { return t.specs[id] }

// Files returns the data files that may hold a row of region, each with its delete files. A nil region gives them all.
func (t *Tree) Files(ctx context.Context, owned *region.Region) ([]scan.File, error) {
	data, err := t.Entries(ctx, func(m iceberg.ManifestFile) bool { return t.mayList(m, owned) })
	if err != nil {
		return nil, err
	}
	data = slices.DeleteFunc(data, func(e iceberg.ManifestEntry) bool {
		return isDeleted(e) || (owned != nil && owned.File(e.DataFile(), t.Spec(e.DataFile())) == region.None)
	})
	return t.attachDeletes(ctx, data)
}

// mayList reports whether a manifest may list a data file that has a row of region.
func (t *Tree) mayList(m iceberg.ManifestFile, owned *region.Region) bool {
	return isData(m) && hasLiveFiles(m) && (owned == nil || owned.Manifest(m, t.specs[m.PartitionSpecID()]))
}

// Changes returns the data files that the tree's own snapshot added and removed.
func (t *Tree) Changes(ctx context.Context) (added []scan.File, removed []iceberg.DataFile, err error) {
	entries, err := t.Entries(ctx, func(m iceberg.ManifestFile) bool {
		return isData(m) && m.SnapshotID() == t.Snapshot.SnapshotID && (m.HasAddedFiles() || m.DeletedDataFiles() != 0)
	})
	for _, entry := range entries {
		switch {
		case entry.SnapshotID() != t.Snapshot.SnapshotID:
		case entry.Status() == iceberg.EntryStatusADDED:
			added = append(added, scan.File{Data: entry.DataFile(), Sequence: entry.SequenceNum()})
		case isDeleted(entry):
			removed = append(removed, entry.DataFile())
		}
	}
	return added, removed, err
}

// VectorChanges returns the deletion vectors that the tree's own snapshot added and removed.
func (t *Tree) VectorChanges(ctx context.Context) (added, removed []iceberg.DataFile, err error) {
	entries, err := t.Entries(ctx, func(m iceberg.ManifestFile) bool { return !isData(m) && m.SnapshotID() == t.Snapshot.SnapshotID })
	for _, entry := range entries {
		switch {
		case entry.SnapshotID() != t.Snapshot.SnapshotID || !scan.IsVector(entry.DataFile()):
		case isDeleted(entry):
			removed = append(removed, entry.DataFile())
		default:
			added = append(added, entry.DataFile())
		}
	}
	return added, removed, err
}

// Entries returns every entry of the wanted manifests, those of removed files too.
func (t *Tree) Entries(ctx context.Context, wanted func(iceberg.ManifestFile) bool) ([]iceberg.ManifestEntry, error) {
	manifests := slices.DeleteFunc(slices.Clone(t.Manifests), func(m iceberg.ManifestFile) bool { return !wanted(m) })
	read, err := store.Map(ctx, manifests, t.entries)
	return slices.Concat(read...), err
}

func (t *Tree) attachDeletes(ctx context.Context, data []iceberg.ManifestEntry) ([]scan.File, error) {
	if len(data) == 0 {
		return nil, nil
	}
	deletes, err := t.Entries(ctx, listsDeletes)
	if err != nil {
		return nil, err
	}
	return scan.Attach(data, slices.DeleteFunc(deletes, isDeleted), t.state.Metadata), nil
}

func isData(m iceberg.ManifestFile) bool { return m.ManifestContent() == iceberg.ManifestContentData }

func listsDeletes(m iceberg.ManifestFile) bool { return !isData(m) && hasLiveFiles(m) }

func hasLiveFiles(m iceberg.ManifestFile) bool { return m.HasAddedFiles() || m.HasExistingFiles() }

func isDeleted(e iceberg.ManifestEntry) bool { return e.Status() == iceberg.EntryStatusDELETED }
