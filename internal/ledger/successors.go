package ledger

import (
	"slices"
	"time"
)

const (
	bucketWidth = int64(24 * time.Hour / time.Microsecond)
	// mostNeighbours is where picking out an entry's neighbours costs more than walking the ledger.
	mostNeighbours = 128
)

// Successors returns SupersededBy of every superseded entry, by its sequence number. It compares an entry only with
// those near it in time, so that it stays quick on a long ledger.
func (l *Ledger) Successors() map[int64][]Entry {
	successors := map[int64][]Entry{}
	near := map[int64][]int{} // The later entries that replace, by bucket.
	var wide []int
	for at, entry := range slices.Backward(l.entries) {
		if entry.Undone() {
			continue
		}
		buckets, narrow := bucketsOf(l.spans[at])
		lists := [][]int{wide, l.byID[entry.ID]}
		for _, bucket := range buckets {
			lists = append(lists, near[bucket])
		}
		among := l
		if narrow {
			among = l.only(lists)
		}
		if by := among.SupersededBy(entry); by != nil {
			successors[entry.Sequence] = by
		}
		if !entry.Replaces() {
			continue
		}
		if !narrow {
			wide = append(wide, at)
		}
		for _, bucket := range buckets {
			near[bucket] = append(near[bucket], at)
		}
	}
	return successors
}

func bucketsOf(spans []span) (buckets []int64, narrow bool) {
	for _, s := range spans {
		for bucket := s.start / bucketWidth; bucket <= (s.end-1)/bucketWidth; bucket++ {
			if buckets = append(buckets, bucket); len(buckets) > mostNeighbours {
				return nil, false
			}
		}
	}
	return buckets, true
}

// only returns a ledger of at least the entries at these indexes.
func (l *Ledger) only(lists [][]int) *Ledger {
	var indexes []int
	for _, list := range lists {
		if len(indexes)+len(list) > mostNeighbours {
			return l
		}
		indexes = append(indexes, list...)
	}
	slices.Sort(indexes)
	few := &Ledger{}
	for _, i := range slices.Compact(indexes) {
		few.entries, few.spans = append(few.entries, l.entries[i]), append(few.spans, l.spans[i])
	}
	return few
}
