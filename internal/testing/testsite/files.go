package testsite

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/store"
)

// Files reads a table's manifests with iceberg-go, and keeps what it parsed. The zero value is ready to use.
type Files struct {
	lists   map[string][]iceberg.ManifestFile
	entries map[string][]iceberg.ManifestEntry
}

// Ancestors returns main's surviving snapshots, newest first.
func Ancestors(metadata table.Metadata) []*table.Snapshot {
	return chainFrom(metadata, metadata.CurrentSnapshot())
}

func chainFrom(metadata table.Metadata, head *table.Snapshot) (chain []*table.Snapshot) {
	for at := head; at != nil; at = metadata.SnapshotByID(*at.ParentSnapshotID) {
		chain = append(chain, at)
		if at.ParentSnapshotID == nil {
			break
		}
	}
	return chain
}

// Check wants every file that a snapshot names to exist, and none of main's to be one that Java's expiry would delete:
// one that an ancestor removed, that a second snapshot added, or that was added by a snapshot which no ref leads to.
func (f *Files) Check(ctx context.Context, state *catalogs.State) error {
	sizes := map[string]int64{}
	for object, err := range state.Store.List(ctx, state.Metadata.Location()+"/") {
		if err != nil {
			return err
		}
		sizes[object.Location] = object.Size
	}
	referenced := map[int64]bool{}
	for _, ref := range state.Metadata.Refs() {
		for _, each := range chainFrom(state.Metadata, state.Metadata.SnapshotByID(ref.SnapshotID)) {
			referenced[each.SnapshotID] = true
		}
	}
	chain := Ancestors(state.Metadata)
	added, live := map[string]int{}, map[string]int{}
	removed, stray := map[string]bool{}, map[string]bool{}
	for _, each := range state.Metadata.Snapshots() {
		entries, err := f.Entries(ctx, state.Store, &each)
		if err != nil {
			return err
		}
		if sizes[each.ManifestList] == 0 || slices.ContainsFunc(f.lists[each.ManifestList], func(m iceberg.ManifestFile) bool { return sizes[m.FilePath()] == 0 }) {
			return fmt.Errorf("a manifest, or the list of them, is missing: snapshot %d", each.SnapshotID)
		}
		at := slices.IndexFunc(chain, func(a *table.Snapshot) bool { return a.SnapshotID == each.SnapshotID })
		for _, entry := range entries {
			file := entry.DataFile().FilePath()
			if entry.Status() == iceberg.EntryStatusDELETED {
				removed[file] = removed[file] || at >= 0
				continue
			}
			if sizes[file] != entry.DataFile().FileSizeBytes() {
				return fmt.Errorf("a data file is missing or has another size: %s of snapshot %d", file, each.SnapshotID)
			}
			if entry.SnapshotID() == each.SnapshotID && entry.Status() == iceberg.EntryStatusADDED {
				added[file]++
				stray[file] = stray[file] || !referenced[each.SnapshotID]
			}
			if at == 0 {
				live[file]++
			}
		}
	}
	for file, listed := range live {
		if listed > 1 || removed[file] || added[file] > 1 {
			return fmt.Errorf("a live file is not safe: %s is listed %d times, added by %d snapshots, removed earlier: %t", file, listed, added[file], removed[file])
		}
		if stray[file] {
			return fmt.Errorf("a snapshot that no ref leads to added a live file: %s", file)
		}
	}
	return nil
}

// Entries returns the entries of all of a snapshot's manifests. It returns none for a nil snapshot.
func (f *Files) Entries(ctx context.Context, objects store.Store, of *table.Snapshot) (entries []iceberg.ManifestEntry, err error) {
	if of == nil {
		return nil, nil
	}
	manifests, err := parseOnce(ctx, objects, &f.lists, of.ManifestList, nil, func(r *bytes.Reader) ([]iceberg.ManifestFile, error) {
		return iceberg.ReadManifestList(r)
	})
	if err != nil {
		return nil, err
	}
	for _, manifest := range manifests {
		more, err := parseOnce(ctx, objects, &f.entries, manifest.FilePath(), manifest.FirstRowID(), func(r *bytes.Reader) ([]iceberg.ManifestEntry, error) {
			return iceberg.ReadManifest(manifest, r, false)
		})
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

// parseOnce parses a manifest again for each first row ID that a list gives it.
func parseOnce[T any](ctx context.Context, objects store.Store, cache *map[string][]T, location string, firstRowID *int64,
	parse func(*bytes.Reader) ([]T, error),
) ([]T, error) {
	key := location
	if firstRowID != nil {
		key = fmt.Sprint(location, " ", *firstRowID)
	}
	if parsed, ok := (*cache)[key]; ok {
		return parsed, nil
	}
	data, err := objects.Get(ctx, location)
	if err != nil {
		return nil, err
	}
	parsed, err := parse(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if *cache == nil {
		*cache = map[string][]T{}
	}
	(*cache)[key] = parsed
	return parsed, nil
}

// Vectors returns the positions in the live deletion vectors among entries, by the paths of their data files.
func Vectors(ctx context.Context, objects store.Store, entries []iceberg.ManifestEntry) (map[string]*dv.RoaringPositionBitmap, error) {
	vectors := map[string]*dv.RoaringPositionBitmap{}
	for _, entry := range entries {
		file := entry.DataFile()
		if entry.Status() == iceberg.EntryStatusDELETED || file.FileFormat() != iceberg.PuffinFile {
			continue
		}
		target := *file.ReferencedDataFile()
		if vectors[target] != nil {
			return nil, fmt.Errorf("a data file has two deletion vectors: %s", target)
		}
		data, err := objects.Get(ctx, file.FilePath())
		if err != nil {
			return nil, err
		}
		if vectors[target], err = dv.DeserializeDV(data[*file.ContentOffset():][:*file.ContentSizeInBytes()], file.Count()); err != nil {
			return nil, err
		}
	}
	return vectors, nil
}
