// Package maintain keeps a table up: it expires snapshots, deletes orphan files and compacts small ones.
//
// It deletes a file only after reading, without any error, all that the table can still reach.
package maintain

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/damage"
	"github.com/onceberg/onceberg/internal/table/manifest"
	"github.com/onceberg/onceberg/internal/table/view"
)

// walk visits the files that snapshots reach. It reads a manifest once however many snapshots list it, and keeps
// none, so its memory follows the number of manifests and not the number of snapshots.
type walk struct {
	store store.Store
	// visit is called by one goroutine at a time, and may be told of a file more than once.
	visit func(store.Object)
	// skip, if set, says that a manifest and its files are of no interest.
	skip func(key string) bool
	// excused, if set, is the error of the files to pass over.
	excused error

	mutex     sync.Mutex
	manifests map[string]iceberg.ManifestFile
}

// all visits everything that a version of a table reaches.
func (w *walk) all(ctx context.Context, snapshots []table.Snapshot, statistics []store.Object) error {
	for _, file := range statistics {
		w.visit(file)
	}
	if err := w.lists(ctx, snapshots); err != nil {
		return err
	}
	return w.contents(ctx)
}

// lists visits the manifest lists, the manifests and the runs' lists of keys.
func (w *walk) lists(ctx context.Context, snapshots []table.Snapshot) error {
	w.manifests = map[string]iceberg.ManifestFile{}
	return store.Each(ctx, snapshots, func(ctx context.Context, s table.Snapshot) error {
		if s.ManifestList == "" {
			return fmt.Errorf("snapshot %d has no manifest list, so its files are not known", s.SnapshotID)
		}
		manifests, size, err := manifest.ReadList(ctx, w.store, &s)
		if err != nil {
			return w.unlessExcused(err)
		}
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.visit(store.Object{Location: s.ManifestList, Size: size})
		if keys := ledger.Summary(&s)[ledger.KeyKeysFile]; keys != "" {
			w.visit(store.Object{Location: keys})
		}
		for _, m := range manifests {
			if w.manifests[m.FilePath()] == nil && (w.skip == nil || !w.skip(store.Key(m.FilePath()))) {
				w.manifests[m.FilePath()] = m
				w.visit(store.Object{Location: m.FilePath(), Size: m.Length()})
			}
		}
		return nil
	})
}

// contents visits the live files of the manifests that lists found.
func (w *walk) contents(ctx context.Context) error {
	manifests := make([]iceberg.ManifestFile, 0, len(w.manifests))
	for _, m := range w.manifests {
		manifests = append(manifests, m)
	}
	return store.Each(ctx, manifests, func(ctx context.Context, m iceberg.ManifestFile) error {
		entries, err := manifest.Read(ctx, w.store, m)
		if err != nil {
			return w.unlessExcused(err)
		}
		w.mutex.Lock()
		defer w.mutex.Unlock()
		for _, entry := range entries {
			if entry.Status() != iceberg.EntryStatusDELETED {
				w.visit(store.Object{Location: entry.DataFile().FilePath(), Size: entry.DataFile().FileSizeBytes()})
			}
		}
		return nil
	})
}

func (w *walk) unlessExcused(err error) error {
	if w.excused != nil && errors.Is(err, w.excused) {
		return nil
	}
	return err
}

// walkOwn visits everything that some of a table's snapshots reach. The error for a bad file names the way out.
func walkOwn(ctx context.Context, current *view.View, snapshots []table.Snapshot, visit func(store.Object)) error {
	cause := (&walk{store: current.Store, visit: visit}).all(ctx, snapshots, statisticsOf(current.Metadata))
	if !errors.Is(cause, damage.ErrFile) {
		return cause
	}
	head, err := current.Tree(ctx, current.Head)
	if err != nil {
		return err
	}
	if _, err := head.Entries(ctx, func(iceberg.ManifestFile) bool { return true }); err != nil {
		return err
	}
	return damage.Errorf("%w", cause).WithHint("%s", manifest.PastHint)
}

func statisticsOf(metadata table.Metadata) (files []store.Object) {
	for file := range metadata.Statistics() {
		files = append(files, store.Object{Location: file.StatisticsPath, Size: file.FileSizeInBytes})
	}
	for file := range metadata.PartitionStatistics() {
		files = append(files, store.Object{Location: file.StatisticsPath, Size: file.FileSizeInBytes})
	}
	return files
}
