package rowset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/format/readahead"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/damage"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/snapshot"
)

// Depth is how closely files are checked.
type Depth int

const (
	// SizeOnly reads no data.
	SizeOnly Depth = iota
	// EveryByte also compares a deletion vector, or a Parquet file of ours, with its checksum.
	EveryByte
)

// Faults says what is wrong with each bad data or delete file, by its scan.Identity.
type Faults map[string]string

// Of says what is wrong with a data file or with one of its delete files, or "".
func (f Faults) Of(file scan.File) string {
	fault := f[scan.Identity(file.Data)]
	for _, deletes := range file.Deletes {
		fault = cmp.Or(fault, f[scan.Identity(deletes.File)])
	}
	return fault
}

// List returns each fault once, in order.
func (f Faults) List() []string { return slices.Compact(slices.Sorted(maps.Values(f))) }

// Faults checks data files and their delete files.
func (r *Reader) Faults(ctx context.Context, files []scan.File, depth Depth) (Faults, error) {
	unique := map[string]iceberg.DataFile{}
	for _, file := range files {
		unique[scan.Identity(file.Data)] = file.Data
		for _, deletes := range file.Deletes {
			unique[scan.Identity(deletes.File)] = deletes.File
		}
	}
	all := slices.Collect(maps.Values(unique))
	found, err := store.Map(ctx, all, func(ctx context.Context, file iceberg.DataFile) (string, error) {
		return r.faultOf(ctx, file, depth)
	})
	faults := Faults{}
	for i, fault := range found {
		if fault != "" {
			faults[scan.Identity(all[i])] = fault + ": " + all[i].FilePath()
		}
	}
	return faults, err
}

// NeedWhole fails with snapshot.ErrRefused if any of the files that a change would bring into the table is bad.
func (r *Reader) NeedWhole(ctx context.Context, files []scan.File, depth Depth, change, hint string) error {
	faults, err := r.Faults(ctx, files, depth)
	if err != nil || len(faults) == 0 {
		return err
	}
	return snapshot.Errorf(snapshot.ErrRefused, "%s needs files that are not whole: %s", change, suggest.Some(faults.List())).
		WithHint("%s", hint)
}

func (r *Reader) faultOf(ctx context.Context, file iceberg.DataFile, depth Depth) (string, error) {
	if depth == EveryByte && scan.IsVector(file) {
		return r.faultInVector(ctx, file)
	}
	if depth == SizeOnly || !scan.IsParquet(file) {
		stored, err := r.store.Open(ctx, file.FilePath())
		if err == nil {
			defer stored.Close()
		}
		return faultOnOpening(file, stored, err)
	}
	size := max(file.FileSizeBytes(), 0)
	var ahead int64
	if size > store.SmallSize && store.IsDistant(file.FilePath()) {
		ahead = min(size, r.shares.Ahead/2)
	}
	memory := min(store.TailOf(size).Size()+min(size, checkBuffer)+ahead, r.shares.Ahead)
	if err := r.checking.Acquire(ctx, memory); err != nil {
		return "", err
	}
	defer r.checking.Release(memory)
	return r.faultInBytes(ctx, file, ahead)
}

func (r *Reader) faultInVector(ctx context.Context, vector iceberg.DataFile) (string, error) {
	_, err := r.scanner.ReadVector(ctx, vector)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return "a file is missing", nil
	case damage.Is(err):
		return "a file is damaged", nil
	}
	return "", err
}

// checkBuffer is the most that datafile.Check reads at a time.
const checkBuffer = 4 << 20

func faultOnOpening(file iceberg.DataFile, stored store.File, err error) (string, error) {
	switch {
	case errors.Is(err, store.ErrNotFound):
		return "a file is missing", nil
	case err != nil:
		return "", err
	case stored.Size() != file.FileSizeBytes():
		return fmt.Sprintf("a file of %d bytes should have %d", stored.Size(), file.FileSizeBytes()), nil
	}
	return "", nil
}

// faultInBytes checks a Parquet file, and fetches so many of its bytes ahead.
func (r *Reader) faultInBytes(ctx context.Context, file iceberg.DataFile, ahead int64) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stored, err := store.OpenSized(ctx, r.store, file.FilePath(), file.FileSizeBytes())
	if err == nil {
		defer stored.Close()
	}
	if fault, err := faultOnOpening(file, stored, err); fault != "" || err != nil {
		return fault, err
	}
	source := &readFromTop{File: stored, ahead: readahead.New(stored, ahead)}
	err = datafile.Check(source)
	cancel()
	source.ahead.Stop()
	if errors.Is(err, datafile.ErrDamaged) || errors.Is(err, store.ErrNotFound) {
		return "a file is damaged", nil
	}
	return "", err
}

// readFromTop fetches a file ahead once its first byte is asked for. Of another writer's file, only the footer is.
type readFromTop struct {
	store.File
	ahead *readahead.Reader
	once  sync.Once
}

func (f *readFromTop) ReadAt(p []byte, offset int64) (int, error) {
	if offset == 0 {
		f.once.Do(func() { f.ahead.Expect(readahead.Range{End: f.Size()}) })
	}
	return f.ahead.ReadAt(p, offset)
}
