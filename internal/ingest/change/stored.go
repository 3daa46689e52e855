package change

import (
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/recycle"
	"github.com/onceberg/onceberg/internal/batch/spill"
	"github.com/onceberg/onceberg/internal/batch/take"
)

const (
	// bucketCount is a power of two, so that any smaller one divides the buckets evenly.
	bucketCount = 1024
	// holderSize is about what one key costs in a group, beside its row.
	holderSize = 120
)

// storedRows sorts some columns of the table's rows into buckets by key, each row with its number.
type storedRows struct {
	columns  *iceberg.Schema
	numbered *arrow.Schema
	keys     *digest.Hasher
	buckets  *spill.Buckets
	count    int64
}

func newStoredRows(columns *iceberg.Schema, key []int, memory int64) *storedRows {
	numbered := arrow.NewSchema(append(column.ArrowSchema(columns).Fields(), arrow.Field{Type: arrow.PrimitiveTypes.Int64}), nil)
	return &storedRows{columns: columns, numbered: numbered, keys: digest.NewKey(columns, key), buckets: spill.NewBuckets(numbered, memory)}
}

func (s *storedRows) close() { s.buckets.Close() }

func bucketsOf(keys []digest.Sum, count int32) []int32 {
	buckets := make([]int32, len(keys))
	for i, key := range keys {
		buckets[i] = int32(key.Hi % uint64(count))
	}
	return buckets
}

func (s *storedRows) addAll(batches iter.Seq2[arrow.RecordBatch, error]) error {
	for batch, err := range batches {
		if err == nil {
			err = s.add(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *storedRows) add(batch arrow.RecordBatch) error {
	builder := array.NewInt64Builder(recycle.Allocator)
	defer builder.Release()
	for range batch.NumRows() {
		builder.Append(s.count)
		s.count++
	}
	numbers := builder.NewArray()
	defer numbers.Release()
	numbered := array.NewRecordBatch(s.numbered, append(slices.Clone(batch.Columns()), numbers), batch.NumRows())
	defer numbered.Release()
	return s.buckets.Add(numbered, bucketsOf(s.keys.Rows(batch, nil), bucketCount))
}

// groups returns into how many the rows must be divided for each to fit in memory.
func (s *storedRows) groups(memory int64) int32 {
	size := s.count * holderSize
	for _, bucket := range s.buckets.Keys() {
		size += 2 * s.buckets.Size(bucket) // Loading joins the pieces.
	}
	groups := int32(1)
	for groups < bucketCount && size > int64(groups)*memory {
		groups *= 2
	}
	return groups
}

// group is the stored rows of some keys, in memory.
type group struct {
	columns *iceberg.Schema
	// rows is nil if there are none.
	rows     arrow.RecordBatch
	sequence arrow.Array
	keys     []digest.Sum
	holders  map[digest.Sum]*holder
}

// holder stands for a key's stored rows, which are several only if something other than a merge wrote them.
type holder struct {
	// row is the one that comes last in the sequence.
	row, others int32
	// differs says that another comes as late, and has other values.
	differs bool
	// wins says that the key's change is dropped.
	wins bool
}

func (h *holder) count() int64 {
	if h == nil {
		return 0
	}
	return 1 + int64(h.others)
}

// load reads one of so many groups.
func (s *storedRows) load(number, groups int32, sequence int) (*group, error) {
	g := &group{columns: s.columns, holders: map[digest.Sum]*holder{}}
	var pieces []arrow.RecordBatch
	defer func() {
		for _, piece := range pieces {
			piece.Release()
		}
	}()
	for bucket := number; bucket < bucketCount; bucket += groups {
		for piece, err := range s.buckets.Read(bucket) {
			if err != nil {
				return nil, err
			}
			piece.Retain()
			pieces = append(pieces, piece)
		}
	}
	if len(pieces) > 0 {
		g.rows = take.Concat(pieces)
		g.keys = s.keys.Rows(g.rows, nil)
		g.index(sequence)
	}
	return g, nil
}

func (g *group) index(sequence int) {
	if sequence != 0 {
		g.sequence = g.rows.Column(position(g.columns, sequence))
	}
	values := digest.New(g.columns, digest.Recipe{Ignored: []int{iceberg.RowIDFieldID}}).Rows(g.rows, nil)
	for i, key := range g.keys {
		held := g.holders[key]
		if held == nil {
			g.holders[key] = &holder{row: int32(i)}
			continue
		}
		held.others++
		order := 0
		if g.sequence != nil {
			order = column.Compare(g.sequence, i, g.sequence, int(held.row))
		}
		if order > 0 {
			held.row, held.differs = int32(i), false
		} else if order == 0 && values[i] != values[held.row] {
			held.differs = true
		}
	}
}

// lineageOf returns the hidden columns of the rows that take the place of holders, of which any may be nil. A null is
// filled in by the commit: with a new ID, and with its own sequence number.
func (g *group) lineageOf(holders []*holder) (ids, updated arrow.Array) {
	builder := array.NewInt64Builder(recycle.Allocator)
	defer builder.Release()
	var stored *array.Int64
	if g.rows != nil {
		stored = g.rows.Column(position(g.columns, iceberg.RowIDFieldID)).(*array.Int64)
	}
	for _, held := range holders {
		if held == nil || stored.IsNull(int(held.row)) {
			builder.AppendNull()
		} else {
			builder.Append(stored.Value(int(held.row)))
		}
	}
	ids = builder.NewArray()
	builder.AppendNulls(len(holders))
	return ids, builder.NewArray()
}

// addWinners adds the numbers of the rows whose key's change was dropped.
func (g *group) addWinners(to *roaring64.Bitmap) {
	for i, key := range g.keys {
		if g.holders[key].wins {
			to.Add(uint64(g.rows.Column(g.columns.NumFields()).(*array.Int64).Value(i)))
		}
	}
}

func (g *group) close() {
	if g.rows != nil {
		g.rows.Release()
	}
}
