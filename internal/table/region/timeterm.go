package region

import (
	"cmp"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// The days that YYYY-MM-DD can spell. Within them, text sorts as days do.
const (
	firstTextDay = -719528 // 0000-01-01
	lastTextDay  = 2932896 // 9999-12-31
)

// span is the values from start up to, but not including, end: days, or microseconds.
type span struct{ start, end int64 }

// timeTerm asks that a date, a timestamp or a day in text lie in one of some spans.
type timeTerm struct {
	field iceberg.NestedField
	spans []span // in order, none empty, no two touching
}

func newTimeTerm(field iceberg.NestedField, spans []span) *timeTerm {
	t := &timeTerm{field: field}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, s := range spans {
		if schema.Is[iceberg.StringType](field.Type) {
			s = span{max(s.start, firstTextDay), min(s.end, lastTextDay+1)}
		}
		if last := len(t.spans) - 1; last >= 0 && s.start <= t.spans[last].end {
			t.spans[last].end = max(t.spans[last].end, s.end)
		} else if s.start < s.end {
			t.spans = append(t.spans, s)
		}
	}
	return t
}

func (t *timeTerm) column() iceberg.NestedField { return t.field }

// overlap judges the values from low to high, both included.
func (t *timeTerm) overlap(low, high int64) Overlap {
	i := sort.Search(len(t.spans), func(i int) bool { return t.spans[i].end > low })
	switch {
	case i == len(t.spans) || t.spans[i].start > high:
		return None
	case t.spans[i].start <= low && high < t.spans[i].end:
		return All
	}
	return Some
}

func (t *timeTerm) keep(values arrow.Array, inside []bool) {
	switch values := values.(type) {
	case *array.Date32:
		keepWithin(t, values.Date32Values(), inside)
	case *array.Timestamp:
		keepWithin(t, column.Micros(values), inside)
	case *array.String:
		days := make([]snapshot.Date, values.Len())
		schema.TextDays(values, days)
		keepWithin(t, days, inside)
	}
}

func keepWithin[T ~int32 | ~int64](t *timeTerm, values []T, inside []bool) {
	if len(t.spans) == 1 {
		start, length := t.spans[0].start, uint64(t.spans[0].end-t.spans[0].start)
		for i, value := range values {
			inside[i] = inside[i] && uint64(int64(value)-start) < length
		}
		return
	}
	var met bool
	for i, value := range values {
		if i == 0 || value != values[i-1] {
			met = t.overlap(int64(value), int64(value)) == All
		}
		inside[i] = inside[i] && met
	}
}

func (t *timeTerm) metByAll(values arrow.Array) bool {
	switch values := values.(type) {
	case *array.Date32:
		return allWithin(t, values.Date32Values())
	case *array.Timestamp:
		return allWithin(t, column.Micros(values))
	}
	return false
}

func allWithin[T ~int32 | ~int64](t *timeTerm, values []T) bool {
	if len(values) == 0 {
		return true
	}
	low, high := values[0], values[0]
	for _, value := range values {
		low, high = min(low, value), max(high, value)
	}
	return t.overlap(int64(low), int64(high)) == All
}

func (t *timeTerm) judge(e extent) Overlap {
	switch {
	case !schema.KeepsTime(e.transform):
		return Some
	case schema.Is[iceberg.StringType](t.field.Type):
		return t.judgeText(e.lower, e.upper)
	}
	return t.overlap(e.sourceBounds(t.field.Type))
}

// judgeText says All only of a single value, since text that is no day can lie between any two days.
func (t *timeTerm) judgeText(lower, upper scalar) Overlap {
	if lower.known && lower == upper {
		day := int64(schema.TextDay(lower.bytes))
		return t.overlap(day, day)
	}
	i := sort.Search(len(t.spans), func(i int) bool { return snapshot.Date(t.spans[i].end-1).String() >= lower.bytes })
	if i == len(t.spans) || upper.known && snapshot.Date(t.spans[i].start).String() > upper.bytes {
		return None
	}
	return Some
}
