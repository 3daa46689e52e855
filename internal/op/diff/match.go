package diff

import (
	"context"
	"sync"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/snapshot"
)

const (
	// bytesPerMark is about what a distinct mark takes in the maps of its bucket.
	bytesPerMark = 160
	// Maps that fit the processor's cache are faster, until the buckets are so many that filling them is slow.
	cachedMarks, manyBuckets = 8 << 10, 512
)

// matching gives each row its fate.
type matching struct {
	*Comparison
	buckets int32
	// byRow holds every mark. byKey holds those that did not cancel, if there is a key.
	byRow, byKey *marks
	// ambiguous counts the keys whose rows could be paired in more than one way.
	ambiguous int64
}

func (c *Comparison) match(ctx context.Context) error {
	shares := c.spec.Memory.Diff()
	var rows int64
	for _, f := range c.files {
		rows += f.File.Data.Count()
	}
	buckets := max(rows*bytesPerMark/shares.Join, min(rows/cachedMarks, manyBuckets)) + 1
	m := &matching{Comparison: c, buckets: int32(buckets), byRow: newMarks(shares.Held), byKey: newMarks(shares.Held)}
	defer m.byRow.close()
	defer m.byKey.close()
	if err := m.markRows(ctx); err != nil {
		return err
	}
	if err := m.cancel(ctx); err != nil {
		return err
	}
	m.byRow.close()
	return m.pair(ctx)
}

func (m *matching) bucketOf(hash digest.Sum) int32 { return int32(hash.Hi % uint64(m.buckets)) }

// ofPart returns where byRow keeps one part's share of a bucket.
func (m *matching) ofPart(bucket int32, part int) int32 {
	return int32(part-everyPart)*m.buckets + bucket
}

func (m *matching) markRows(ctx context.Context) error {
	rowHasher := digest.New(m.Layout.Schema, digest.Recipe{})
	keyHasher := digest.NewKey(m.Layout.Schema, m.key)
	var (
		mutex       sync.Mutex
		rows, bytes int64
	)
	markPiece := func(p piece) error {
		hashes := rowHasher.Rows(p, nil)
		keys := hashes
		if len(m.key) > 0 {
			keys = keyHasher.Rows(p, nil)
		}
		mutex.Lock()
		defer mutex.Unlock()
		rows += p.NumRows()
		bytes += take.Size(p)
		for i, hash := range hashes {
			if !p.isInside(i) {
				continue
			}
			marked := mark{row: hash, key: keys[i], position: p.first + uint64(i), file: p.file.number, day: p.days[i]}
			if err := m.byRow.add(m.ofPart(m.bucketOf(hash), p.file.part), marked); err != nil {
				return err
			}
		}
		return nil
	}
	for _, g := range m.groups {
		if err := m.readAtOnce(ctx, g.files, g.columns, markPiece); err != nil {
			return err
		}
	}
	m.rowSize = bytes / max(rows, 1)
	return m.byRow.flush()
}

// balance is how many copies of a row the states differ by.
type balance struct {
	// taken is how many the part took out of the table, less those that it carried over.
	taken int64
	part  int
	// written is how many there are among the rows of everyPart.
	written int64
}

// cancel passes on the marks that have no equal on the other side.
func (m *matching) cancel(ctx context.Context) error {
	balances := map[digest.Sum]balance{}
	for bucket := range m.buckets {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		clear(balances)
		if err := m.weigh(bucket, balances); err != nil {
			return err
		}
		for part := everyPart; part < m.parts; part++ {
			if err := m.byRow.each(m.ofPart(bucket, part), func(row mark) error { return m.keepIfOver(row, balances) }); err != nil {
				return err
			}
		}
	}
	return m.byKey.flush()
}

// weigh fills in the balances of a bucket. Parts overlap, so the one that takes the most copies of a row speaks for it.
func (m *matching) weigh(bucket int32, balances map[digest.Sum]balance) error {
	if err := m.weighPart(bucket, 0, balances); err != nil {
		return err
	}
	for part := 1; part < m.parts; part++ {
		others := map[digest.Sum]balance{}
		if err := m.weighPart(bucket, part, others); err != nil {
			return err
		}
		for row, other := range others {
			if other.taken > balances[row].taken {
				balances[row] = other
			}
		}
	}
	return m.weighPart(bucket, everyPart, balances)
}

func (m *matching) weighPart(bucket int32, part int, balances map[digest.Sum]balance) error {
	return m.byRow.each(m.ofPart(bucket, part), func(row mark) error {
		b := balances[row.row]
		switch {
		case part == everyPart:
			b.written++
		case m.files[row.file].side == before:
			b.taken, b.part = b.taken+1, part
		default:
			b.taken, b.part = b.taken-1, part
		}
		balances[row.row] = b
		return nil
	})
}

// keepIfOver passes on a mark if its side has more copies of the row than the other, and takes it off the balance.
func (m *matching) keepIfOver(row mark, balances map[digest.Sum]balance) error {
	f, b := m.files[row.file], balances[row.row]
	switch {
	case f.part == everyPart && b.written > b.taken:
		b.written--
	case f.part == b.part && f.side == before && b.taken > b.written:
		b.taken--
	default:
		return nil
	}
	balances[row.row] = b
	if len(m.key) > 0 {
		return m.byKey.add(m.bucketOf(row.key), row)
	}
	m.settle(row, lone)
	return nil
}

func (m *matching) settle(row mark, what fate) {
	f := m.files[row.file]
	f.rows[what].Add(row.position)
	m.day(row.day).count(f.side, what, 1)
}

// link is what the two rows of a pair share.
type link struct {
	key digest.Sum
	day snapshot.Date
}

// tally counts rows by side.
type tally [2]int64

var onePair = tally{1, 1}

// pair joins a removed and an added row if no others have their key: on their day, or else among those left on any day.
func (m *matching) pair(ctx context.Context) error {
	onDay, leftOver := map[link]tally{}, map[digest.Sum]tally{}
	count := func(row mark) error {
		t := onDay[link{row.key, row.day}]
		t[m.files[row.file].side]++
		onDay[link{row.key, row.day}] = t
		return nil
	}
	settle := func(row mark) error {
		switch onePair {
		case onDay[link{row.key, row.day}]:
			m.settle(row, changed)
		case leftOver[row.key]:
			m.settle(row, moved)
		default:
			m.settle(row, lone)
		}
		return nil
	}
	for _, bucket := range m.byKey.buckets.Keys() {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		clear(onDay)
		if err := m.byKey.each(bucket, count); err != nil {
			return err
		}
		m.gatherLeftOver(onDay, leftOver)
		if err := m.byKey.each(bucket, settle); err != nil {
			return err
		}
	}
	if m.ambiguous > 0 {
		m.note("keys that are in several of the rows that differ: %d. Their rows count as removed and added, not as changed", m.ambiguous)
	}
	return nil
}

func (m *matching) gatherLeftOver(onDay map[link]tally, leftOver map[digest.Sum]tally) {
	clear(leftOver)
	for l, t := range onDay {
		if t != onePair {
			others := leftOver[l.key]
			leftOver[l.key] = tally{others[before] + t[before], others[after] + t[after]}
		}
	}
	for _, t := range leftOver {
		if t != onePair && t[before] > 0 && t[after] > 0 {
			m.ambiguous++
		}
	}
}
