package snapshot

import "time"

type unit uint8

const (
	unitNone unit = iota
	unitDays
	unitMicroseconds
)

// Interval is the time that a run owns, start included and end excluded: whole days in the table's zone,
// or two instants. The zero Interval means that a run has none. Intervals compare with ==.
type Interval struct {
	start, end int64
	unit       unit
}

// Day returns the interval of one day.
func Day(year int, month time.Month, day int) Interval {
	date := DateOf(time.Date(year, month, day, 0, 0, 0, 0, time.UTC))
	return Days(date, date+1)
}

// Days returns the whole days from start up to, but not including, end.
func Days(start, end Date) Interval {
	return Interval{start: int64(start), end: int64(end), unit: unitDays}
}

// Between returns the time from start up to, but not including, end, to the microsecond.
func Between(start, end time.Time) Interval {
	return Interval{start: start.UnixMicro(), end: end.UnixMicro(), unit: unitMicroseconds}
}

// IsZero reports whether i stands for no interval.
func (i Interval) IsZero() bool { return i.unit == unitNone }

// IsEmpty reports whether i is an interval whose end is not after its start.
func (i Interval) IsEmpty() bool { return !i.IsZero() && i.end <= i.start }

// WholeDays reports whether i is counted in days. See [Interval.In].
func (i Interval) WholeDays() bool { return i.unit == unitDays }

// In returns i as whole days if it starts and ends where days do in zone, and unchanged otherwise.
func (i Interval) In(zone *time.Location) Interval {
	if i.unit != unitMicroseconds {
		return i
	}
	start, end := i.Times(zone)
	if first, next := DateOf(start), DateOf(end); first.Start(zone).Equal(start) && next.Start(zone).Equal(end) {
		return Days(first, next)
	}
	return i
}

// Times returns the instants at which i starts and ends, in zone.
func (i Interval) Times(zone *time.Location) (start, end time.Time) {
	if i.unit == unitDays {
		return Date(i.start).Start(zone), Date(i.end).Start(zone)
	}
	return time.UnixMicro(i.start).In(zone), time.UnixMicro(i.end).In(zone)
}

// Dates returns the days that i touches in zone, end excluded.
func (i Interval) Dates(zone *time.Location) (start, end Date) {
	if i.unit != unitMicroseconds {
		return Date(i.start), Date(i.end)
	}
	return DateOf(time.UnixMicro(i.start).In(zone)), DateOf(time.UnixMicro(i.end-1).In(zone)) + 1
}

// String returns 2026-10-05 for a day, 2026-10-05..2026-10-07 for three days, and
// 2026-10-05T09:00:00Z..2026-10-05T10:00:00Z for an hour. Default run IDs are made from it, so it never changes.
func (i Interval) String() string {
	switch {
	case i.IsZero():
		return ""
	case i.unit == unitMicroseconds:
		start, end := i.Times(time.UTC)
		return start.Format(time.RFC3339Nano) + ".." + end.Format(time.RFC3339Nano)
	case i.end == i.start+1:
		return Date(i.start).String()
	default:
		return Date(i.start).String() + ".." + Date(i.end-1).String()
	}
}
