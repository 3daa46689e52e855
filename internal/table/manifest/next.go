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

// filesPerManifest bounds what a later change to one day has to rewrite.
const filesPerManifest = 1024

// Edit is the files that a snapshot adds and removes.
type Edit struct {
	// Add and Remove are data files. Those to remove must come from the parent's Files.
	Add, Remove []iceberg.DataFile
	// Vectors are deletion vectors. Each takes the place of the position deletes that its data file had.
	Vectors []iceberg.DataFile
	// Cleared has the paths of the data files that lose their vector, and get no other.
	Cleared []string
	// Revives says that a row is no longer deleted.
	Revives bool
	// Idle is delete files to remove.
	Idle []iceberg.DataFile
}

// Child describes a snapshot to make.
type Child struct {
	ID, Sequence int64
	// Version is the table's format version. In v3, FirstRowID is the next that is free.
	Version    int
	FirstRowID int64
	// Numbered, if set, is the tree whose row IDs the files of a parent from before format v3 keep.
	Numbered *Tree
	Schema   *iceberg.Schema
	Edit     Edit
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
	untouched, err := b.build(ctx)
	if err != nil {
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
		Summary:        summarize(t.Snapshot, child, b.retired, next.Manifests),
	}
	if child.Version >= 3 {
		next.number(child.FirstRowID)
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
	list := Blob{next.Snapshot.ManifestList, func() ([]byte, error) { return next.encodeList(child.Version) }}
	return &next, append(b.blobs, list), nil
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
	// retired is the delete files that the snapshot removes.
	retired []iceberg.DataFile
}

// build writes the manifests that the child changes, and returns the parent's others.
func (b *builder) build(ctx context.Context) (untouched []iceberg.ManifestFile, err error) {
	for _, files := range [][]iceberg.DataFile{b.child.Edit.Add, b.child.Edit.Vectors} {
		if err := b.add(files); err != nil {
			return nil, err
		}
	}
	if untouched, err = b.remove(ctx); err != nil {
		return nil, err
	}
	if b.child.Numbered != nil {
		if untouched, err = b.keepRowIDs(ctx, untouched, b.child.Numbered); err != nil {
			return nil, err
		}
	}
	return b.mergeSmall(ctx, untouched)
}

func (b *builder) add(files []iceberg.DataFile) error {
	bySpec := map[int32][]iceberg.ManifestEntry{}
	for _, file := range files {
		if file.FirstRowID() != nil { // It had those IDs on a branch.
			file = numberedFile{file, nil}
		}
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
