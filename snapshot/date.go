package snapshot

import "time"

const secondsPerDay = 24 * 60 * 60

// Date is a calendar day in no zone, counted from 1970-01-01 as Iceberg and Arrow count it.
type Date int32

// DateOf returns the day that t falls on in t's own location.
func DateOf(t time.Time) Date {
	year, month, day := t.Date()
	return Date(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// ParseDate reads YYYY-MM-DD.
func ParseDate(text string) (Date, error) {
	t, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return 0, Errorf(ErrInvalid, "%q is not a date", text).WithHint("Write it as YYYY-MM-DD, such as 2026-10-05.")
	}
	return DateOf(t), nil
}

// String returns YYYY-MM-DD.
func (d Date) String() string { return d.Start(time.UTC).Format(time.DateOnly) }

// Start returns the first instant of the day in zone, also where a clock change skips or repeats midnight.
func (d Date) Start(zone *time.Location) time.Time {
	year, month, day := time.Unix(int64(d)*secondsPerDay, 0).UTC().Date()
	t := time.Date(year, month, day, 0, 0, 0, 0, zone)
	since, until := t.ZoneBounds()
	if DateOf(t) < d {
		return until
	}
	if before := since.Add(-time.Second); !since.IsZero() && DateOf(before) == d {
		_, offset := before.Zone()
		return time.Unix(int64(d)*secondsPerDay-int64(offset), 0).In(zone)
	}
	return t
}
