package rewrite

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
)

// Rewriter writes the files that hold rows kept from older files. It lasts through every try of a commit, so that a
// lost race repeats only the work that the winner made stale.
type Rewriter struct {
	memory budget.Budget

	mutex sync.Mutex
	made  map[copyKey][]iceberg.DataFile
}

// copyKey is a hash of everything that decides what a copy holds.
type copyKey [sha256.Size]byte

// New returns a Rewriter that has written nothing.
func New(memory budget.Budget) *Rewriter {
	return &Rewriter{memory: memory, made: map[copyKey][]iceberg.DataFile{}}
}

// Discard deletes everything that was written. Call it only if no commit that named the files was sent.
func (r *Rewriter) Discard(ctx context.Context, objects store.Store) {
	Discard(ctx, objects, slices.Concat(slices.Collect(maps.Values(r.made))...))
	clear(r.made)
}

const discardTimeout = 10 * time.Second

// Discard deletes files that no commit has named, even after ctx has ended. One that stays is a harmless orphan.
func Discard(ctx context.Context, objects store.Store, files []iceberg.DataFile) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discardTimeout)
	defer cancel()
	_ = store.Each(ctx, files, func(ctx context.Context, file iceberg.DataFile) error {
		_ = objects.Delete(ctx, file.FilePath()) // One failure must not keep the others.
		return nil
	})
}

// copy writes rows to new files, unless an earlier try has. It is safe for concurrent use.
func (r *Rewriter) copy(ctx context.Context, e *Edit, rows rowset.Set) ([]iceberg.DataFile, error) {
	return r.once(keyOf(e.Layout, rows), func() ([]iceberg.DataFile, error) {
		if len(rows) == 1 && e.copiesAsItIs(rows[0]) {
			file, err := datafile.Relocate(ctx, r.options(e), rows[0].File.Data, e.Layout.Spec, e.Layout.Schema)
			return []iceberg.DataFile{file}, err
		}
		return r.write(ctx, e, e.Read(ctx, rows, e.Stored()))
	})
}

func (r *Rewriter) once(key copyKey, write func() ([]iceberg.DataFile, error)) ([]iceberg.DataFile, error) {
	r.mutex.Lock()
	files, done := r.made[key]
	r.mutex.Unlock()
	if done {
		return files, nil
	}
	files, err := write()
	if err != nil {
		return nil, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.made[key] = files
	return files, nil
}

// KeyOf returns the same text for the same rows in the same layout.
func KeyOf(layout *schema.Layout, rows rowset.Set) string {
	key := keyOf(layout, rows)
	return string(key[:])
}

func keyOf(layout *schema.Layout, rows rowset.Set) copyKey {
	hash := sha256.New()
	fmt.Fprintln(hash, layout.Schema, layout.Spec.ID(), layout.Order)
	for _, portion := range rows {
		fmt.Fprintln(hash, rowset.Describe(portion.File), portion.Others)
		firstRowID, sequence, numbered := portion.File.Inherited()
		fmt.Fprintln(hash, firstRowID, sequence, numbered)
		if portion.Positions != nil {
			_, _ = portion.Positions.WriteTo(hash) // A hash does not fail.
		}
	}
	return copyKey(hash.Sum(nil))
}

func (r *Rewriter) options(e *Edit) datafile.Options {
	options := FileOptions(e.view, e.Layout, ledger.KeptPrefix(), r.memory.Rework().Write)
	options.Schema = e.Stored()
	return options
}

func (r *Rewriter) write(ctx context.Context, e *Edit, batches iter.Seq2[arrow.RecordBatch, error]) ([]iceberg.DataFile, error) {
	writer, err := datafile.NewWriter(ctx, r.options(e))
	if err != nil {
		return nil, err
	}
	defer writer.Abort()
	for batch, err := range batches {
		if err != nil {
			return nil, err
		}
		if err := writer.Write(batch); err != nil {
			return nil, err
		}
	}
	return writer.Close()
}

// FileOptions says where and how to write a table's data files, under names that start with prefix.
func FileOptions(of *view.View, layout *schema.Layout, prefix string, memory int64) datafile.Options {
	return datafile.Options{
		Store: of.Store, Location: of.Metadata.Location(), Properties: of.Properties,
		Schema: layout.Schema, Spec: layout.Spec, Order: layout.Order, NamePrefix: prefix, Memory: memory,
	}
}
