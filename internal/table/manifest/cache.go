// Package manifest reads and writes the manifests, the manifest list and the summary of one snapshot.
package manifest

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/store"
)

// Cache remembers manifests and manifest lists, which never change once written, so that a retry reads only new ones.
// The zero Cache is ready, and safe for concurrent use.
type Cache struct {
	lists     files[iceberg.ManifestFile]
	manifests files[iceberg.ManifestEntry]
}

// Sweep forgets the files that have not been used since the last Sweep. No commit may be under way, since a try
// counts on finding what it has read or made.
func (c *Cache) Sweep() {
	c.lists.sweep()
	c.manifests.sweep()
}

func (c *Cache) list(ctx context.Context, store store.Store, of *table.Snapshot) ([]iceberg.ManifestFile, error) {
	return c.lists.load(of.ManifestList, func() ([]iceberg.ManifestFile, error) {
		manifests, _, err := ReadList(ctx, store, of)
		return manifests, err
	})
}

func (c *Cache) entries(ctx context.Context, store store.Store, file iceberg.ManifestFile) ([]iceberg.ManifestEntry, error) {
	return c.manifests.load(keyOf(file), func() ([]iceberg.ManifestEntry, error) { return Read(ctx, store, file) })
}

func (c *Cache) known(file iceberg.ManifestFile) ([]iceberg.ManifestEntry, bool) {
	found, ok := c.manifests.byLocation.Load(keyOf(file))
	if !ok {
		return nil, false
	}
	return found.(*cached[iceberg.ManifestEntry]).records, true
}

// keyOf tells apart two listings of one manifest from which its files inherit different row IDs.
func keyOf(file iceberg.ManifestFile) string {
	if first := file.FirstRowID(); first != nil {
		return file.FilePath() + "\x00" + strconv.FormatInt(*first, 10)
	}
	return file.FilePath()
}

// files holds the records of the files of one kind.
type files[T any] struct {
	byLocation sync.Map // Location to *cached[T].
}

type cached[T any] struct {
	records []T
	idle    atomic.Bool
}

func (f *files[T]) load(location string, read func() ([]T, error)) ([]T, error) {
	if found, ok := f.byLocation.Load(location); ok {
		file := found.(*cached[T])
		file.idle.Store(false)
		return file.records, nil
	}
	records, err := read()
	if err == nil {
		f.put(location, records)
	}
	return records, err
}

func (f *files[T]) put(location string, records []T) {
	f.byLocation.Store(location, &cached[T]{records: records})
}

func (f *files[T]) sweep() {
	for location, file := range f.byLocation.Range {
		if file.(*cached[T]).idle.Swap(true) {
			f.byLocation.Delete(location)
		}
	}
}
