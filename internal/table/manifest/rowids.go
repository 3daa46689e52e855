package manifest

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
)

// In format v3 a row's ID is its file's first one plus its position, unless the file stores another. A file inherits
// its first ID from its manifest, and a manifest gets one from the first list that has it. So the files of a run are
// the same in every try, whatever IDs are free by then.

// numberedManifest is a manifest's line with a first row ID.
type numberedManifest struct {
	iceberg.ManifestFile
	first int64
}

func (m numberedManifest) FirstRowID() *int64 { return &m.first }

// numberedFile is a data file with another first row ID, or with none.
type numberedFile struct {
	iceberg.DataFile
	first *int64
}

func (f numberedFile) FirstRowID() *int64 { return f.first }

func withFirstRowID(entry iceberg.ManifestEntry, first *int64) iceberg.ManifestEntry {
	file := numberedFile{entry.DataFile(), first}
	return iceberg.NewManifestEntry(entry.Status(), new(entry.SnapshotID()), new(entry.SequenceNum()), entry.FileSequenceNum(), file)
}

func isUnnumbered(m iceberg.ManifestFile) bool { return isData(m) && m.FirstRowID() == nil }

// number gives row IDs to the tree's manifests that have none, and notes in its snapshot how many that took.
func (t *Tree) number(first int64) {
	next := first
	for i, m := range t.Manifests {
		if !isUnnumbered(m) {
			continue
		}
		t.Manifests[i] = numberedManifest{m, next}
		if entries, ok := t.cache.known(m); ok {
			t.cache.manifests.put(keyOf(t.Manifests[i]), inherit(entries, next))
		}
		next += m.AddedRows() + m.ExistingRows()
	}
	t.Snapshot.FirstRowID = &first
	t.Snapshot.AddedRows = new(next - first)
}

// inherit returns entries as they are read from a manifest with this first row ID.
func inherit(entries []iceberg.ManifestEntry, first int64) []iceberg.ManifestEntry {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if file := entry.DataFile(); !isDeleted(entry) && file.FirstRowID() == nil {
			entries[i] = withFirstRowID(entry, new(first))
			first += file.Count()
		}
	}
	return entries
}

// keepRowIDs gives the files of manifests from before an upgrade the IDs that they have in a tree from after it. It
// writes such manifests again, and returns the others.
func (b *builder) keepRowIDs(ctx context.Context, manifests []iceberg.ManifestFile, numbered *Tree) (rest []iceberg.ManifestFile, err error) {
	later, err := numbered.Entries(ctx, isData)
	if err != nil {
		return nil, err
	}
	firsts := map[string]*int64{}
	for _, entry := range later {
		firsts[entry.DataFile().FilePath()] = entry.DataFile().FirstRowID()
	}
	for _, m := range manifests {
		if !isUnnumbered(m) {
			rest = append(rest, m)
			continue
		}
		entries, err := b.parent.entries(ctx, m)
		if err != nil {
			return nil, err
		}
		entries = carryOver(entries)
		for i, entry := range entries {
			entries[i] = withFirstRowID(entry, firsts[entry.DataFile().FilePath()])
		}
		if err := b.write(m.PartitionSpecID(), entries); err != nil {
			return nil, err
		}
	}
	return rest, nil
}
