package diff

import (
	"context"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/internal/ingest/check"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// The shares of a day's total. A side's total is its own share and the common one.
const (
	shareCommon = int32(after) + 1
	shares      = shareCommon + 1
)

// summing totals whole days, so that the totals do not depend on how the rows lie in files.
type summing struct {
	*Comparison
	columns *iceberg.Schema
	// firstShare says where each day's shares begin in totals.
	firstShare map[snapshot.Date]int32
	totals     []check.Sums
	grouper    take.Grouper
}

func (c *Comparison) addSums(ctx context.Context, days []*Day, total *Day) error {
	if len(c.sums) == 0 {
		return nil
	}
	s := &summing{Comparison: c, columns: c.narrowed(c.Layout.Schema, c.sums), firstShare: map[snapshot.Date]int32{}}
	for _, day := range days {
		s.firstShare[day.Date] = int32(len(s.totals))
		s.totals = append(s.totals, s.newShares()...)
	}
	if err := s.readDays(ctx); err != nil {
		return err
	}
	all := s.newShares()
	for _, day := range days {
		own := s.totals[s.firstShare[day.Date]:]
		for i := range all {
			all[i].Include(own[i])
		}
		s.spell(own, day)
	}
	s.spell(all, total)
	return nil
}

func (s *summing) newShares() []check.Sums {
	fresh := make([]check.Sums, shares)
	for i := range fresh {
		fresh[i], _ = check.NewSums(s.columns, s.sums) // start has tried these columns.
	}
	return fresh
}

func (s *summing) spell(totals []check.Sums, day *Day) {
	totals[before].Include(totals[shareCommon])
	totals[after].Include(totals[shareCommon])
	for i, name := range s.spec.Sums {
		day.Sums[name] = Sum{Before: totals[before].Text(i), After: totals[after].Text(i)}
	}
}

// readDays reads the days as they were, and then the rows that came.
func (s *summing) readDays(ctx context.Context) error {
	if len(s.days) == 0 {
		return nil
	}
	base, err := s.baseFiles(ctx)
	if err != nil {
		return err
	}
	if err := s.read(ctx, base, s.columns, s.add); err != nil {
		return err
	}
	for _, g := range s.groups {
		if g.side == before {
			continue
		}
		if err := s.read(ctx, g.filesWith(lone, changed, moved), s.narrowed(g.columns, s.sums), s.add); err != nil {
			return err
		}
	}
	return nil
}

// baseFiles returns the files that held the days before, each with the fates of its rows.
func (s *summing) baseFiles(ctx context.Context) ([]*file, error) {
	days, err := s.regionOfDays()
	if err != nil {
		return nil, err
	}
	all, err := s.base(ctx, days)
	if err != nil {
		return nil, err
	}
	var files []*file
	byName := map[string]*file{}
	for _, stored := range all {
		if date, oneDay := s.reader.DayOf(stored.Data); !oneDay || s.days[date] != nil {
			f := &file{Portion: rowset.Portion{File: stored}, group: &group{side: before}}
			files = append(files, f)
			byName[rowset.Describe(stored)] = f
		}
	}
	for _, f := range s.files {
		if f.side == after || !f.has(lone, changed, moved) {
			continue
		}
		inBase := byName[rowset.Describe(f.File)]
		if inBase == nil && s.parts > 1 {
			return nil, s.partsDiffer("were staged on different files, so their totals cannot be told")
		} else if inBase != nil && f.Positions != nil {
			inBase.Positions, inBase.Others = f.Positions, true
			files = append(files, f)
		} else if inBase != nil {
			inBase.allLone = f.allLone
			for what := range f.rows {
				inBase.rows[what].Or(&f.rows[what])
			}
		}
	}
	return files, nil
}

func (s *summing) regionOfDays() (*region.Region, error) {
	if s.days[schema.NoDay] != nil {
		return nil, nil
	}
	var ranges []ledger.DayRange
	for date := range s.days {
		ranges = append(ranges, ledger.DayRange{Start: date, End: date + 1})
	}
	return region.Of(s.Layout, ledger.NewDaySet(ranges...).Intervals(), nil)
}

func (s *summing) add(p piece) error {
	targets := make([]int32, p.NumRows())
	for row, what := range p.fates() {
		switch first, wanted := s.firstShare[p.days[row]]; {
		case what != same:
			targets[row] = first + int32(p.file.side)
		case wanted && p.file.side == before && p.isInside(row):
			targets[row] = first + shareCommon
		default:
			targets[row] = -1
		}
	}
	order, groups := s.grouper.Group(targets)
	for _, g := range groups {
		rows := take.Rows(p.RecordBatch, order[g.Start:g.End])
		s.totals[g.Key].Add(rows)
		rows.Release()
	}
	return nil
}
