package manifest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/onceberg/onceberg/internal/store"
)

const (
	formatVersion = 2
	// filesPerManifest bounds what a later change to one day has to rewrite.
	filesPerManifest = 1024
)

// Edit is the data files that a snapshot adds and removes. Those to remove must come from the parent's Files.
type Edit struct{ Add, Remove []iceberg.DataFile }

// Child describes a snapshot to make.
type Child struct {
	ID, Sequence int64
	Schema       *iceberg.Schema
	Edit         Edit
	// Compacts says that the edit changes no row.
	Compacts bool
	// Purges drops the entries of files that were removed earlier, whose bounds and paths may hold their rows' values.
	Purges  bool
	Summary map[string]string
	// Properties are the table's.
	Properties iceberg.Properties
}

// Blob is a file that must be stored before its snapshot is committed.
type Blob struct {
	Location string
	Encode   func() ([]byte, error)
}

// Next returns the tree of a child of t, and the files that make it up, under fresh names. It stores nothing,
// and leaves the snapshot's timestamp to the caller.
func (t *Tree) Next(ctx context.Context, child Child) (*Tree, []Blob, error) {
	t, err := t.counted(ctx)
	if err != nil {
		return nil, nil, err
	}
	b := &builder{parent: t, child: child, folder: metadataFolder(t.state.Metadata.Location(), child.Properties), name: uuid.NewString()}
	if err := b.add(child.Edit.Add); err != nil {
		return nil, nil, err
	}
	untouched, err := b.remove(ctx, child.Edit.Remove)
	if err != nil {
		return nil, nil, err
	}
	if untouched, err = b.mergeSmall(ctx, untouched); err != nil {
		return nil, nil, err
	}
	next := *t
	next.pruned = false
	next.Manifests = append(b.written, untouched...)
	next.Snapshot = &table.Snapshot{
		SnapshotID:     child.ID,
		SequenceNumber: child.Sequence,
		SchemaID:       new(child.Schema.ID),
		ManifestList:   store.Join(b.folder, fmt.Sprintf("snap-%d-1-%s.avro", child.ID, b.name)),
		Summary:        summarize(t.Snapshot, child, next.Manifests),
	}
	if t.pruned {
		// What the lost manifests listed goes too, and its size is not known.
		next.Snapshot.Summary.Operation = table.OpDelete
		delete(next.Snapshot.Summary.Properties, "total-files-size")
	}
	if t.Snapshot != nil {
		next.Snapshot.ParentSnapshotID = new(t.Snapshot.SnapshotID)
	}
	t.cache.lists.put(next.Snapshot.ManifestList, next.Manifests)
	return &next, append(b.blobs, Blob{next.Snapshot.ManifestList, next.encodeList}), nil
}

func metadataFolder(location string, properties iceberg.Properties) string {
	if path := properties[table.WriteMetadataPathKey]; path != "" {
		return strings.TrimRight(path, "/")
	}
	return store.Join(location, "metadata")
}

// builder collects the manifests that one snapshot writes. They are named as Java names them, which some catalogs demand.
type builder struct {
	parent       *Tree
	child        Child
	folder, name string
	written      []iceberg.ManifestFile
	blobs        []Blob
}

func (b *builder) add(files []iceberg.DataFile) error {
	bySpec := map[int32][]iceberg.ManifestEntry{}
	for _, file := range files {
		entry := iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &b.child.ID, &b.child.Sequence, &b.child.Sequence, file)
		bySpec[file.SpecID()] = append(bySpec[file.SpecID()], entry)
	}
	for _, specID := range slices.Sorted(maps.Keys(bySpec)) {
		if err := b.write(specID, bySpec[specID]); err != nil {
			return err
		}
	}
	return nil
}

// remove rewrites the manifests that list one of files, and returns the others that still matter.
// Whoever chose the files has read their manifests, so no other needs reading.
func (b *builder) remove(ctx context.Context, files []iceberg.DataFile) (untouched []iceberg.ManifestFile, err error) {
	found := make(map[string]bool, len(files))
	for _, file := range files {
		found[file.FilePath()] = false
	}
	isRemoved := func(e iceberg.ManifestEntry) bool {
		_, ok := found[e.DataFile().FilePath()]
		return ok && !isDeleted(e)
	}
	for _, manifest := range b.parent.Manifests {
		if !hasLiveFiles(manifest) {
			continue
		}
		var entries []iceberg.ManifestEntry
		purged := b.child.Purges && CanPurge(manifest)
		if purged || len(files) > 0 && isData(manifest) && b.parent.cache.has(manifest) {
			if entries, err = b.parent.entries(ctx, manifest); err != nil {
				return nil, err
			}
		}
		if !purged && !slices.ContainsFunc(entries, isRemoved) {
			untouched = append(untouched, manifest)
			continue
		}
		entries = carryOver(entries)
		for i, entry := range entries {
			if isRemoved(entry) {
				found[entry.DataFile().FilePath()] = true
				entries[i] = restate(entry, iceberg.EntryStatusDELETED, b.child.ID)
			}
		}
		if err := b.write(manifest.PartitionSpecID(), entries); err != nil {
			return nil, err
		}
	}
	for path, ok := range found {
		if !ok {
			return nil, fmt.Errorf("cannot remove %s: the snapshot does not list it", path)
		}
	}
	return untouched, nil
}

// CanPurge reports whether a manifest lists removed files, and is one that a child which Purges rewrites or leaves out.
func CanPurge(m iceberg.ManifestFile) bool {
	return m.DeletedDataFiles() > 0 && (isData(m) || !hasLiveFiles(m))
}

// carryOver returns the live entries as a later snapshot lists them.
func carryOver(entries []iceberg.ManifestEntry) []iceberg.ManifestEntry {
	carried := make([]iceberg.ManifestEntry, 0, len(entries))
	for _, entry := range entries {
		if !isDeleted(entry) {
			carried = append(carried, restate(entry, iceberg.EntryStatusEXISTING, entry.SnapshotID()))
		}
	}
	return carried
}

func restate(entry iceberg.ManifestEntry, status iceberg.ManifestEntryStatus, snapshotID int64) iceberg.ManifestEntry {
	return iceberg.NewManifestEntry(status, &snapshotID, new(max(entry.SequenceNum(), 0)), entry.FileSequenceNum(), entry.DataFile())
}

func (b *builder) write(specID int32, all []iceberg.ManifestEntry) error {
	spec := b.parent.specs[specID]
	if spec == nil {
		return fmt.Errorf("the table has no partition spec %d", specID)
	}
	var chunks [][]iceberg.ManifestEntry
	for _, group := range byUUIDSigns(spec.PartitionType(b.schemaFor(spec)).FieldList, all) {
		chunks = slices.AppendSeq(chunks, slices.Chunk(group, filesPerManifest))
	}
	for _, entries := range chunks {
		location := store.Join(b.folder, fmt.Sprintf("%s-m%d.avro", b.name, len(b.written)))
		content, manifest, err := b.encodeManifest(location, spec, entries)
		if err != nil {
			return fmt.Errorf("cannot write a manifest: %w", err)
		}
		b.parent.cache.manifests.put(location, entries)
		b.written = append(b.written, manifest)
		b.blobs = append(b.blobs, Blob{location, func() ([]byte, error) { return content, nil }})
	}
	return nil
}

// schemaFor returns the newest schema that has the columns of spec: an old spec may name one that was dropped.
func (b *builder) schemaFor(spec *iceberg.PartitionSpec) *iceberg.Schema {
	fits := func(schema *iceberg.Schema) bool {
		for _, field := range spec.Fields() {
			if _, ok := schema.FindFieldByID(field.SourceID()); !ok {
				return false
			}
		}
		return true
	}
	if !fits(b.child.Schema) {
		for _, schema := range slices.Backward(b.parent.state.Metadata.Schemas()) {
			if fits(schema) {
				return schema
			}
		}
	}
	return b.child.Schema
}
