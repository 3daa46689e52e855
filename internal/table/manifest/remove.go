package manifest

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/table/scan"
)

// removal is what a child takes out of its parent's manifests.
type removal struct {
	// data says of each data file whether it has been found.
	data map[string]bool
	idle map[string]bool
	// outdated holds the data files whose own position deletes go: they are removed, or their vector changes.
	outdated map[string]bool
}

func removalOf(child Child) removal {
	r := removal{data: map[string]bool{}, idle: map[string]bool{}, outdated: map[string]bool{}}
	for _, file := range child.Edit.Remove {
		r.data[file.FilePath()] = false
		if child.Version >= 3 {
			r.outdated[file.FilePath()] = true
		}
	}
	for _, vector := range child.Edit.Vectors {
		r.outdated[*vector.ReferencedDataFile()] = true
	}
	for _, path := range child.Edit.Cleared {
		r.outdated[path] = true
	}
	for _, file := range child.Edit.Idle {
		r.idle[scan.Identity(file)] = true
	}
	return r
}

func (r removal) takes(entry iceberg.ManifestEntry) bool {
	file := entry.DataFile()
	if isDeleted(entry) {
		return false
	}
	if file.ContentType() == iceberg.EntryContentData {
		_, named := r.data[file.FilePath()]
		return named
	}
	path, alone := scan.OnlyFileOf(file)
	return r.idle[scan.Identity(file)] || alone && r.outdated[path]
}

// mayTakeFrom spares reading most manifests. Whoever chose the data files has read theirs.
func (r removal) mayTakeFrom(m iceberg.ManifestFile, cache *Cache) bool {
	if !isData(m) {
		return len(r.idle)+len(r.outdated) > 0
	}
	_, read := cache.known(m)
	return len(r.data) > 0 && read
}

// remove rewrites the manifests that list a file which goes, and returns the others that still matter.
func (b *builder) remove(ctx context.Context) (untouched []iceberg.ManifestFile, err error) {
	going := removalOf(b.child)
	for _, manifest := range b.parent.Manifests {
		if !hasLiveFiles(manifest) {
			continue
		}
		var entries []iceberg.ManifestEntry
		purged := b.child.Purges && CanPurge(manifest)
		if purged || going.mayTakeFrom(manifest, b.parent.cache) {
			if entries, err = b.parent.entries(ctx, manifest); err != nil {
				return nil, err
			}
		}
		if !purged && !slices.ContainsFunc(entries, going.takes) {
			untouched = append(untouched, manifest)
			continue
		}
		entries = carryOver(entries)
		for i, entry := range entries {
			if !going.takes(entry) {
				continue
			}
			entries[i] = restate(entry, iceberg.EntryStatusDELETED, b.child.ID)
			if isData(manifest) {
				going.data[entry.DataFile().FilePath()] = true
			} else {
				b.retired = append(b.retired, entry.DataFile())
			}
		}
		if err := b.write(manifest.PartitionSpecID(), entries); err != nil {
			return nil, err
		}
	}
	for path, found := range going.data {
		if !found {
			return nil, fmt.Errorf("cannot remove %s: the snapshot does not list it", path)
		}
	}
	return untouched, nil
}

// CanPurge reports whether a manifest lists removed files, which a child that Purges leaves out.
func CanPurge(m iceberg.ManifestFile) bool { return m.DeletedDataFiles() > 0 }

// IdleDeletes returns the delete files that delete nothing once these data files are removed. A delete file applies
// only to files that are no newer than it, so one that is idle stays idle.
func (t *Tree) IdleDeletes(ctx context.Context, removed []iceberg.DataFile) (idle []iceberg.DataFile, err error) {
	deletes, err := t.Entries(ctx, listsDeletes)
	if err != nil || len(deletes) == 0 {
		return nil, err
	}
	gone := make(map[string]bool, len(removed))
	for _, file := range removed {
		gone[file.FilePath()] = true
	}
	files, err := t.Files(ctx, nil)
	used := map[string]bool{}
	for _, file := range files {
		if !gone[file.Data.FilePath()] && file.HasDeletes() {
			for _, deletes := range file.Deletes {
				used[scan.Identity(deletes.File)] = true
			}
		}
	}
	for _, entry := range deletes {
		if !isDeleted(entry) && !used[scan.Identity(entry.DataFile())] {
			idle = append(idle, entry.DataFile())
		}
	}
	return idle, err
}
