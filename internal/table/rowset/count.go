package rowset

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// Count returns how many rows a set holds. It reads only files that have deletes.
func (r *Reader) Count(ctx context.Context, set Set) (int64, error) {
	return r.count(ctx, set, scan.Project(r.Layout.Schema, nil))
}

// knownRows returns how many rows the portion has, or -1 if only reading it can tell.
func (p Portion) knownRows() int64 {
	switch live, known := p.File.LiveRows(); {
	case p.Positions != nil && !p.Others:
		return int64(p.Positions.GetCardinality())
	case p.Positions == nil && known:
		return live
	case p.Positions == nil || p.File.HasDeletes():
		return -1
	}
	return p.File.Data.Count() - int64(p.Positions.GetCardinality())
}

func (r *Reader) count(ctx context.Context, set Set, noColumns *iceberg.Schema) (rows int64, err error) {
	var unknown Set
	for _, portion := range set {
		if known := portion.knownRows(); known >= 0 {
			rows += known
		} else {
			unknown = append(unknown, portion)
		}
	}
	for batch, err := range r.Read(ctx, unknown, noColumns) {
		if err != nil {
			return 0, err
		}
		rows += batch.NumRows()
	}
	return rows, nil
}

// CountByDay returns how many rows a set holds on each day. Rows with no date are under schema.NoDay.
func (r *Reader) CountByDay(ctx context.Context, set Set) (map[snapshot.Date]int64, error) {
	byDay := map[snapshot.Date]Set{}
	var mixed Set
	for _, portion := range set {
		first, last, known := region.FileDays(r.Layout, portion.File.Data, r.Tree.Spec(portion.File.Data))
		if r.Layout.DateField == 0 {
			first, last, known = schema.NoDay, schema.NoDay, true
		}
		if known && first == last {
			byDay[first] = append(byDay[first], portion)
		} else {
			mixed = append(mixed, portion)
		}
	}
	counts, err := r.countEach(ctx, byDay)
	if err != nil {
		return nil, err
	}
	for batch, err := range r.Read(ctx, mixed, scan.Project(r.Layout.Schema, []int{r.Layout.DateField, r.Layout.DayField})) {
		if err != nil {
			return nil, err
		}
		for _, day := range r.Layout.Days(batch) {
			counts[day]++
		}
	}
	return counts, nil
}

// countEach counts each day's set, and leaves out the days that have no rows.
func (r *Reader) countEach(ctx context.Context, byDay map[snapshot.Date]Set) (map[snapshot.Date]int64, error) {
	days := slices.Sorted(maps.Keys(byDay))
	var toRead []scan.File
	for _, day := range days {
		toRead = append(toRead, byDay[day].Where(func(p Portion) bool { return p.knownRows() < 0 }).Files()...)
	}
	noColumns := scan.Project(r.Layout.Schema, nil)
	ahead, stop := r.Ahead(ctx, toRead, noColumns)
	defer stop()
	counts := map[snapshot.Date]int64{}
	for _, day := range days {
		rows, err := ahead.count(ctx, byDay[day], noColumns)
		if err != nil {
			return nil, err
		}
		if rows > 0 {
			counts[day] = rows
		}
	}
	return counts, nil
}

// Days returns at least the days of the rows of a set, without reading them.
func (r *Reader) Days(set Set) ledger.DaySet {
	ranges := make([]ledger.DayRange, len(set))
	for i, portion := range set {
		first, last, known := region.FileDays(r.Layout, portion.File.Data, r.Tree.Spec(portion.File.Data))
		if !known || first == schema.NoDay {
			return ledger.DaySet{Anywhere: true}
		}
		ranges[i] = ledger.DayRange{Start: first, End: last + 1}
	}
	return ledger.NewDaySet(ranges...)
}

// Around returns a region that holds the rows of a set, or nil if only the whole table is sure to.
func (r *Reader) Around(set Set) (*region.Region, error) {
	days := r.Days(set)
	if days.Anywhere || r.Layout.DateField == 0 {
		return nil, nil
	}
	return region.Of(r.Layout, days.Intervals(), nil)
}

// Digest returns the digest of the rows of a set.
func (r *Reader) Digest(ctx context.Context, set Set, recipe digest.Recipe) (total digest.Sum, err error) {
	hasher := digest.New(r.Layout.Schema, recipe)
	sums := make([]digest.Sum, len(set))
	ahead, stop := r.Ahead(ctx, set.Files(), r.Layout.Schema)
	defer stop()
	err = r.EachFile(ctx, len(set), func(ctx context.Context, i int) error {
		for batch, err := range ahead.Read(ctx, set[i:i+1], r.Layout.Schema) {
			if err != nil {
				return err
			}
			sums[i] = sums[i].Add(hasher.Sum(batch))
		}
		return nil
	})
	for _, sum := range sums {
		total = total.Add(sum)
	}
	return total, err
}

// DayOf returns the day of all of a file's rows, if its metadata shows that they share one.
func (r *Reader) DayOf(file iceberg.DataFile) (snapshot.Date, bool) {
	if r.Layout.DateField == 0 {
		return schema.NoDay, true
	}
	spec := r.Tree.Spec(file)
	first, last, known := region.FileDays(r.Layout, file, spec)
	if !known || first != last {
		return 0, false
	}
	// Some of its rows may still have no date.
	day, err := region.Of(r.Layout, []snapshot.Interval{snapshot.Days(first, first+1)}, nil)
	return first, err == nil && day.File(file, spec) == region.All
}
