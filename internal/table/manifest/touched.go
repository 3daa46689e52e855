package manifest

import (
	"context"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/scan"
)

// Touched returns the files that the tree's own snapshot added or removed, delete files too, whichever engine made it.
func (t *Tree) Touched(ctx context.Context) ([]iceberg.DataFile, error) {
	entries, err := t.Entries(ctx, func(m iceberg.ManifestFile) bool { return m.SnapshotID() == t.Snapshot.SnapshotID })
	var files []iceberg.DataFile
	for _, entry := range entries {
		// Some engines leave on a removed file the ID of the snapshot that added it.
		if isDeleted(entry) || entry.Status() == iceberg.EntryStatusADDED && entry.SnapshotID() == t.Snapshot.SnapshotID {
			files = append(files, entry.DataFile())
		}
	}
	return files, err
}

// MayHold reports whether any of these files may hold, or delete, a row of region.
func (t *Tree) MayHold(files []iceberg.DataFile, owned *region.Region) bool {
	for _, file := range files {
		if owned.File(file, t.Spec(file)) != region.None {
			return true
		}
	}
	return false
}

// FilesBeyond returns the tree's files, delete files too, that another tree lacks. It reads only the manifests that
// differ, and those of the other tree as far as they can be read.
func (t *Tree) FilesBeyond(ctx context.Context, other *Tree) ([]scan.File, error) {
	entries, err := t.Entries(ctx, other.lacks())
	if err != nil {
		return nil, err
	}
	// Damage there is a reason to leave that tree, so it only means that more files are returned.
	theirs, _ := other.Entries(ctx, t.lacks())
	shared := map[string]bool{}
	for _, entry := range theirs {
		if !isDeleted(entry) {
			shared[scan.Identity(entry.DataFile())] = true
		}
	}
	var files []scan.File
	for _, entry := range entries {
		if !isDeleted(entry) && !shared[scan.Identity(entry.DataFile())] {
			files = append(files, scan.File{Data: entry.DataFile()})
		}
	}
	return files, nil
}

func (t *Tree) lacks() func(iceberg.ManifestFile) bool {
	listed := make(map[string]bool, len(t.Manifests))
	for _, m := range t.Manifests {
		listed[m.FilePath()] = true
	}
	return func(m iceberg.ManifestFile) bool { return !listed[m.FilePath()] }
}
