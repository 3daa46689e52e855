package schema

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/snapshot"
)

const (
	// NoDay is the day of a row whose date is null, or is text that is not YYYY-MM-DD.
	NoDay snapshot.Date = math.MinInt32
	// NoInstant is the instant of a row whose timestamp is null.
	NoInstant int64 = math.MinInt64
)

// DaySource returns the field that says which day a row belongs to: the derived day where there is one.
func (l *Layout) DaySource() int {
	if l.DayField != 0 {
		return l.DayField
	}
	return l.DateField
}

// ColumnOf returns the batch's column for a field, by name, or nil.
func ColumnOf(batch arrow.RecordBatch, name string) arrow.Array {
	if found := batch.Schema().FieldIndices(name); len(found) > 0 {
		return batch.Column(found[0])
	}
	return nil
}

// Days returns each row's day, or NoDay. The batch is in the table form of any projection that has the DayField
// or the DateField.
func (l *Layout) Days(batch arrow.RecordBatch) []snapshot.Date {
	days := make([]snapshot.Date, batch.NumRows())
	for _, id := range []int{l.DayField, l.DateField} {
		if values := ColumnOf(batch, l.Field(id).Name); id != 0 && values != nil {
			l.FillDays(values, days)
			return days
		}
	}
	for i := range days {
		days[i] = NoDay
	}
	return days
}

// FillDays writes to days the day of each date, timestamp or text of a column in table form, or NoDay.
func (l *Layout) FillDays(values arrow.Array, days []snapshot.Date) {
	switch values := values.(type) {
	case *array.Date32:
		for i, day := range values.Date32Values() {
			days[i] = snapshot.Date(day)
		}
	case *array.Timestamp:
		zoned := column.IsZoned(values.DataType())
		clock := NewClock(l.Zone)
		for i, t := range column.Micros(values) {
			if zoned {
				days[i] = clock.Day(int64(t))
			} else {
				days[i] = WallDay(int64(t))
			}
		}
	case *array.String:
		TextDays(values, days)
	}
	FillNulls(values, days, NoDay)
}

// TextDays writes to days the day that each text spells as YYYY-MM-DD, or NoDay.
func TextDays(values *array.String, days []snapshot.Date) {
	text, day := "", NoDay
	for i := range days {
		if value := values.Value(i); value != text {
			text, day = value, TextDay(value)
		}
		days[i] = day
	}
}

// TextDay returns the day that text spells as YYYY-MM-DD, or NoDay.
func TextDay(text string) snapshot.Date {
	day, err := cell.ParseDate(text)
	if err != nil {
		return NoDay
	}
	return day
}

// FillNulls sets out to null wherever values has a null.
func FillNulls[T any](values arrow.Array, out []T, null T) {
	if values.NullN() == 0 {
		return
	}
	for i := range out {
		if column.IsNull(values, i) {
			out[i] = null
		}
	}
}

// Instants returns each row's time in microseconds since 1970 UTC, or NoInstant. It returns nil unless the DateField
// is a timestamp and the batch has it.
func (l *Layout) Instants(batch arrow.RecordBatch) []int64 {
	field := l.Field(l.DateField)
	values, ok := ColumnOf(batch, field.Name).(*array.Timestamp)
	if !ok {
		return nil
	}
	instants := make([]int64, values.Len())
	clock := NewClock(l.Zone)
	zoned := column.IsZoned(values.DataType())
	for i, t := range column.Micros(values) {
		instants[i] = int64(t)
		if !zoned {
			instants[i], _ = clock.Instant(int64(t))
		}
	}
	FillNulls(values, instants, NoInstant)
	return instants
}
