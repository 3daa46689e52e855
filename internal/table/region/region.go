// Package region is the one predicate that says which rows, files and manifests a run owns. It does no I/O.
package region

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// Overlap says how many of a file's rows are in a Region.
type Overlap int

// The overlaps, from least to most.
const (
	// None means that no row is.
	None Overlap = iota
	// Some means that only reading the file can tell.
	Some
	// All means that every row is.
	All
)

// term is a condition on one column, which a null never meets.
type term interface {
	column() iceberg.NestedField
	// keep clears inside for the values that do not meet the condition. It takes no notice of nulls.
	keep(values arrow.Array, inside []bool)
	// metByAll is a quick test of values that has no nulls. It may say no when the answer is yes.
	metByAll(values arrow.Array) bool
	// judge says how many of the values in an extent, nulls aside, meet the condition.
	judge(e extent) Overlap
}

// Region is the rows that lie in any of some intervals and have a scope's values. It is safe for concurrent use.
//
// Where the table has a derived day, that column says which day a row belongs to, as its partition does.
type Region struct {
	// A row is inside if it meets all the terms of any of the clauses.
	clauses [][]term
	// first and last are days between which, both included, lie all the rows that have one.
	first, last snapshot.Date
}

// Of returns the rows that are in any of the intervals and have all the scope's values.
// Nil intervals, or a zero one among them, mean all time and the rows with no date too. An empty list means no rows.
func Of(l *schema.Layout, intervals []snapshot.Interval, scope map[string]string) (*Region, error) {
	values, err := parseValues(l, "--scope", scope)
	if err != nil {
		return nil, err
	}
	return newRegion(l, intervals, values)
}

func newRegion(l *schema.Layout, intervals []snapshot.Interval, values []*valueTerm) (_ *Region, err error) {
	clauses := [][]term{nil}
	first, last := snapshot.Date(math.MinInt32), snapshot.Date(math.MaxInt32)
	if intervals != nil && !slices.ContainsFunc(intervals, snapshot.Interval.IsZero) {
		if clauses, err = timeClauses(l, intervals); err != nil {
			return nil, err
		}
		first, last = last, first
		for _, interval := range intervals {
			start, end := interval.Dates(l.Zone)
			first, last = min(first, start), max(last, end-1)
		}
	}
	for i := range clauses {
		for _, value := range values {
			clauses[i] = append(clauses[i], value)
		}
	}
	return &Region{clauses, first, last}, nil
}

// MayMeetDays is a quick test of whether a row from first to last, both included, may be inside. No is never wrong.
func (r *Region) MayMeetDays(first, last snapshot.Date) bool {
	return first <= r.last && r.first <= last
}

// timeClauses returns one clause for the intervals of whole days, and one for the rest.
func timeClauses(l *schema.Layout, intervals []snapshot.Interval) ([][]term, error) {
	if err := l.NeedDays(); err != nil && len(intervals) > 0 {
		return nil, err
	}
	date := l.Field(l.DateField)
	day := l.Field(l.DaySource())
	clock := schema.NewClock(l.Zone)
	var whole, touched, parts []span
	for _, interval := range intervals {
		if interval.IsEmpty() {
			continue
		}
		interval = interval.In(l.Zone)
		if interval.WholeDays() {
			whole = append(whole, spanOf(l, interval, day.Type, clock))
			continue
		}
		if !schema.IsTimestamp(date.Type) {
			return nil, snapshot.Errorf(snapshot.ErrInvalid, "the interval %s is not whole days in %s, and the date column %s holds only days",
				interval, l.Zone, cell.Name(date.Name)).
				WithHint("Use --date, or --start and --end at midnight in that zone. Part of a day needs a timestamp as the --date-column.")
		}
		parts = append(parts, spanOf(l, interval, date.Type, clock))
		if l.DayField != 0 {
			start, end := interval.Times(l.Zone)
			touched = append(touched, span{int64(clock.Day(start.UnixMicro())), int64(clock.Day(end.UnixMicro()-1)) + 1})
		}
	}
	switch {
	case len(whole)+len(parts) == 0:
		return nil, nil
	case l.DayField == 0 || len(parts) == 0:
		return [][]term{{newTimeTerm(day, append(whole, parts...))}}, nil
	case len(whole) == 0:
		return [][]term{{newTimeTerm(day, touched), newTimeTerm(date, parts)}}, nil
	}
	return [][]term{{newTimeTerm(day, whole)}, {newTimeTerm(day, touched), newTimeTerm(date, parts)}}, nil
}

// spanOf returns the values that a column of type t has within the interval, in days or microseconds.
func spanOf(l *schema.Layout, interval snapshot.Interval, t iceberg.Type, clock *schema.Clock) span {
	if !schema.IsTimestamp(t) || schema.IsWallTime(t) && interval.WholeDays() {
		first, next := interval.Dates(l.Zone)
		if schema.IsTimestamp(t) {
			return span{midnight(int64(first)), midnight(int64(next))}
		}
		return span{int64(first), int64(next)}
	}
	start, end := interval.Times(l.Zone)
	if schema.IsWallTime(t) {
		return span{clock.FirstWall(start.UnixMicro()), clock.FirstWall(end.UnixMicro())}
	}
	return span{start.UnixMicro(), end.UnixMicro()}
}

// FieldIDs returns the columns that Rows needs.
func (r *Region) FieldIDs() []int {
	var ids []int
	for _, t := range slices.Concat(r.clauses...) {
		ids = append(ids, t.column().ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Rows says of each row whether it is inside. The batch is in the table form of a projection that has the FieldIDs.
func (r *Region) Rows(batch arrow.RecordBatch) []bool {
	if len(r.clauses) == 0 {
		return make([]bool, batch.NumRows())
	}
	inside := rowsMeeting(r.clauses[0], batch)
	for _, clause := range r.clauses[1:] {
		for i, met := range rowsMeeting(clause, batch) {
			inside[i] = inside[i] || met
		}
	}
	return inside
}

func rowsMeeting(clause []term, batch arrow.RecordBatch) []bool {
	met := slices.Repeat([]bool{true}, int(batch.NumRows()))
	for _, t := range clause {
		values := schema.ColumnOf(batch, t.column().Name)
		t.keep(values, met)
		schema.FillNulls(values, met, false)
	}
	return met
}

// HoldsAll reports whether every row is inside. Where that is so, it is much faster than Rows.
func (r *Region) HoldsAll(batch arrow.RecordBatch) bool {
	doubtful := func(t term) bool {
		values := schema.ColumnOf(batch, t.column().Name)
		return values.NullN() > 0 || !t.metByAll(values)
	}
	if len(r.clauses) == 1 && !slices.ContainsFunc(r.clauses[0], doubtful) {
		return true
	}
	return !slices.Contains(r.Rows(batch), false)
}

// File says how many of a file's rows are inside, from its partition under its own spec and from its metrics.
// None and All are never wrong.
func (r *Region) File(df iceberg.DataFile, spec *iceberg.PartitionSpec) Overlap {
	if df.Count() == 0 {
		return None
	}
	file := fileFacts{file: df, fields: schema.PartitionFields(spec)}
	most := None
	for _, clause := range r.clauses {
		least := All
		for _, t := range clause {
			if least = min(least, judgeFile(t, &file)); least == None {
				break
			}
		}
		most = max(most, least)
	}
	return most
}

func judgeFile(t term, file *fileFacts) Overlap {
	for e := range file.extents(t.column()) {
		if e.onlyNulls {
			return None
		}
		if overlap := t.judge(e); overlap == None || overlap == All && e.noNulls {
			return overlap
		}
	}
	return Some
}

// Manifest reports whether a manifest, written under spec, may hold a file that has rows inside.
func (r *Region) Manifest(mf iceberg.ManifestFile, spec *iceberg.PartitionSpec) bool {
	summaries := mf.Partitions()
	partitions := schema.PartitionFields(spec)
	rulesOut := func(t term) bool {
		for e := range manifestExtents(summaries, partitions, t.column()) {
			if e.onlyNulls || t.judge(e) == None {
				return true
			}
		}
		return false
	}
	return slices.ContainsFunc(r.clauses, func(clause []term) bool { return !slices.ContainsFunc(clause, rulesOut) })
}

// During returns the rows of an interval, for reading. The zero interval gives nil, which stands for all rows.
func During(l *schema.Layout, interval snapshot.Interval) (*Region, error) {
	if interval.IsZero() {
		return nil, nil
	}
	if l.DateField == 0 {
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "the table has no date column, so its rows belong to no day").
			WithHint("Leave out --date, --start and --through.")
	}
	return Of(l, []snapshot.Interval{interval}, nil)
}

// Where is During for the rows that also have some values, by column.
func Where(l *schema.Layout, interval snapshot.Interval, values map[string]string) (*Region, error) {
	during, err := During(l, interval)
	if err != nil || len(values) == 0 {
		return during, err
	}
	terms, err := parseValues(l, "--where", values)
	if err != nil {
		return nil, err
	}
	return newRegion(l, []snapshot.Interval{interval}, terms)
}
