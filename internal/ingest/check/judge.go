package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/snapshot"
)

// holder is the row that stands for a key so far.
type holder struct {
	mark
	// latest is its LatestBy column, in which it is row at.
	latest arrow.Array
	at     int
	// rival is the input number of another row that claims the key as much, plus one, and key is then how it reads.
	rival int64
	key   string
}

// judge returns the ordinals of the rows to drop, or the error that rejects the keys.
func (x *index) judge(ctx context.Context) (*roaring64.Bitmap, error) {
	if x.nullKeys.count > 0 {
		return nil, snapshot.Errorf(snapshot.ErrRejected, "a key cannot be null: %s", &x.nullKeys).WithHint("Fix the export, or choose another --key.")
	}
	if x.nullSequences.count > 0 {
		return nil, snapshot.Errorf(snapshot.ErrRejected, "a change needs a value to be put in sequence by: %s", &x.nullSequences).
			WithHint("Fix the export, or choose another --sequence-by.")
	}
	dropped := roaring64.New()
	repeats := &problems{}
	holders := map[digest.Sum]holder{}
	for _, bucket := range x.buckets.Keys() {
		if err := cmp.Or(context.Cause(ctx), x.judgeBucket(bucket, holders, dropped)); err != nil {
			return nil, err
		}
		for _, h := range holders {
			if h.rival != 0 {
				repeats.add(h.input, func() string {
					return fmt.Sprintf("%s at %s and %s", h.key, cell.Where(x.options.Locate, h.input), cell.Where(x.options.Locate, h.rival-1))
				})
			}
		}
		clear(holders)
	}
	switch {
	case repeats.count == 0:
		return dropped, nil
	case x.options.LatestBy != 0:
		return nil, snapshot.Errorf(snapshot.ErrRejected, "a key is repeated in different rows with the same %s: %s", cell.Name(x.fields[len(x.fields)-1].Name), repeats).
			WithHint("Neither is the latest. Fix the export, or give %s a column that tells them apart.", x.options.latestFlag())
	default:
		return nil, snapshot.Errorf(snapshot.ErrRejected, "a key is repeated: %s", repeats).
			WithHint("Fix the export. --dedupe drops exact duplicates, and --latest-by COL keeps the newest row of each key.")
	}
}

func (x *index) judgeBucket(bucket int32, holders map[digest.Sum]holder, dropped *roaring64.Bitmap) error {
	for batch, err := range x.buckets.Read(bucket) {
		if err != nil {
			return err
		}
		var latest arrow.Array
		if x.options.LatestBy != 0 {
			latest = batch.Column(len(x.fields))
			latest.Retain()
			defer latest.Release()
		}
		for i := range int(batch.NumRows()) {
			next := holder{mark: markAt(batch.Column(0), i), latest: latest, at: i}
			held, seen := holders[next.group]
			order := 0
			if seen && latest != nil {
				order = column.Compare(latest, i, held.latest, held.at)
			}
			switch {
			case !seen:
				holders[next.group] = next
			case order > 0:
				holders[next.group] = next
				dropped.Add(uint64(held.ordinal))
			case order < 0 || x.rows != nil && next.row == held.row:
				dropped.Add(uint64(next.ordinal))
			default:
				dropped.Add(uint64(next.ordinal))
				if held.rival == 0 {
					held.rival = next.input + 1
					held.key = x.showKey(batch, i)
					holders[next.group] = held
				}
			}
		}
	}
	return nil
}

func (x *index) showKey(batch arrow.RecordBatch, row int) string {
	parts := make([]string, len(x.options.Key))
	for n := range parts {
		parts[n] = cell.Name(x.fields[n].Name) + "=" + cell.Show(batch.Column(n+1), row, x.fields[n].Type)
	}
	return strings.Join(parts, ", ")
}

// problems counts bad rows, and keeps the few that come first in the input.
type problems struct {
	count int
	first []problem
}

type problem struct {
	row  int64
	text string
}

const mostShown = 3

func (p *problems) add(row int64, describe func() string) {
	p.count++
	if at, _ := slices.BinarySearchFunc(p.first, row, func(p problem, row int64) int { return cmp.Compare(p.row, row) }); at < mostShown {
		p.first = slices.Insert(p.first, at, problem{row, describe()})
		p.first = p.first[:min(len(p.first), mostShown)]
	}
}

func (p *problems) String() string {
	var texts []string
	for _, problem := range p.first {
		texts = append(texts, problem.text)
	}
	if more := p.count - len(p.first); more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, "; ")
}
