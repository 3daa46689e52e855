package rowset

import (
	"context"
	"iter"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/match"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/scan"
)

// Remembering returns a reader whose SelectKeys keeps the key hashes of the files that it reads in memo, and reads no
// file whose hashes are there. memo may be nil.
func (r *Reader) Remembering(memo *match.Memo) *Reader {
	remembering := new(*r)
	remembering.keys = memo
	return remembering
}

// nameOf says everything that decides a file's hashes in a search by key.
func (s search) nameOf(file scan.File) string {
	if s.memo == nil {
		return ""
	}
	return s.columns + "\x00" + Describe(file)
}

// hashes yields those of a portion's rows, a batch at a time, and adds the rows to bounds unless that is nil.
func (r *Reader) hashes(ctx context.Context, portion Portion, s search, bounds *scan.Bounds) iter.Seq2[[]digest.Sum, error] {
	return func(yield func([]digest.Sum, error) bool) {
		var hashes []digest.Sum
		for batch, err := range r.Read(ctx, Set{portion}, s.schema) {
			if err != nil {
				yield(nil, err)
				return
			}
			if bounds != nil {
				bounds.Add(batch)
			}
			hashes = s.hasher.Rows(batch, hashes[:0])
			for i := 0; s.salt != "" && i < len(hashes); i++ {
				hashes[i] = ledger.Salted(s.salt, hashes[i])
			}
			if !yield(hashes, nil) {
				return
			}
		}
	}
}
