package scan

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/take"
)

// sieve removes rows by position from a file's batches.
type sieve struct {
	listed roaring64.IntPeekable64
	// keeps says that the listed rows stay and the others go, and not the reverse.
	keeps    bool
	position uint64
	keep     []bool
}

// newSieve takes the arguments of ReadSome, and may change deleted.
func newSieve(deleted, positions *roaring64.Bitmap, others bool) *sieve {
	if positions != nil && !others {
		return &sieve{listed: roaring64.AndNot(positions, deleted).Iterator(), keeps: true}
	}
	if positions != nil {
		deleted.Or(positions)
	}
	return &sieve{listed: deleted.Iterator()}
}

// next returns the rows of the next batch that stay, for the caller to release.
func (s *sieve) next(batch arrow.RecordBatch) arrow.RecordBatch {
	first := s.position
	rows := int(batch.NumRows())
	s.position += uint64(rows)
	inBatch := func() bool { return s.listed.HasNext() && s.listed.PeekNext() < s.position }
	if !inBatch() && s.keeps {
		return batch.NewSlice(0, 0)
	} else if !inBatch() {
		batch.Retain()
		return batch
	}
	s.keep = slices.Grow(s.keep[:0], rows)[:rows]
	for i := range s.keep {
		s.keep[i] = !s.keeps
	}
	for inBatch() {
		s.keep[s.listed.Next()-first] = s.keeps
	}
	return take.Where(batch, s.keep)
}
