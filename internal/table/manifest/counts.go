package manifest

import (
	"context"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/store"
)

// isCounted reports whether a manifest's line has its counts. Format v1 lets them be null, which is read as -1.
func isCounted(m iceberg.ManifestFile) bool {
	return min(m.AddedDataFiles(), m.ExistingDataFiles(), m.DeletedDataFiles()) >= 0 && min(m.AddedRows(), m.ExistingRows(), m.DeletedRows()) >= 0
}

// counted returns the tree with counts in the line of every manifest. Format v2 requires them, and Java takes a
// manifest whose counts are negative for an empty one.
func (t *Tree) counted(ctx context.Context) (*Tree, error) {
	var uncounted []int
	for i, m := range t.Manifests {
		if !isCounted(m) {
			uncounted = append(uncounted, i)
		}
	}
	if len(uncounted) == 0 {
		return t, nil
	}
	next := *t
	next.Manifests = append([]iceberg.ManifestFile{}, t.Manifests...)
	err := store.Each(ctx, uncounted, func(ctx context.Context, i int) error {
		m := t.Manifests[i]
		entries, err := t.entries(ctx, m)
		line := iceberg.NewManifestFile(2, m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID()).
			Content(m.ManifestContent()).
			SequenceNum(m.SequenceNum(), m.MinSequenceNum()).
			Partitions(m.Partitions()).
			KeyMetadata(m.KeyMetadata())
		next.Manifests[i] = withCounts(line, entries)
		return err
	})
	return &next, err
}

// withCounts completes the line of a manifest that has these entries.
func withCounts(line *iceberg.ManifestBuilder, entries []iceberg.ManifestEntry) iceberg.ManifestFile {
	files := map[iceberg.ManifestEntryStatus]int32{}
	rows := map[iceberg.ManifestEntryStatus]int64{}
	for _, entry := range entries {
		files[entry.Status()]++
		rows[entry.Status()] += entry.DataFile().Count()
	}
	return line.
		AddedFiles(files[iceberg.EntryStatusADDED]).AddedRows(rows[iceberg.EntryStatusADDED]).
		ExistingFiles(files[iceberg.EntryStatusEXISTING]).ExistingRows(rows[iceberg.EntryStatusEXISTING]).
		DeletedFiles(files[iceberg.EntryStatusDELETED]).DeletedRows(rows[iceberg.EntryStatusDELETED]).
		Build()
}
