package snapshot_test

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/onceberg/onceberg/snapshot"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

// These IDs are a stored format: a release that spells one differently would load that run again.
func TestDefaultIDsNeverChange(t *testing.T) {
	day := snapshot.Day(2026, 10, 5)
	first, _ := day.Dates(time.UTC)
	nine := time.Date(2026, 10, 5, 5, 0, 0, 0, zone(t, "America/New_York"))
	for want, run := range map[string]snapshot.Run{
		"2026-10-05":             {Interval: day},
		"1969-12-31":             {Interval: snapshot.Day(1969, 12, 31)},
		"2026-10-05..2026-10-07": {Interval: snapshot.Days(first, first+3)},
		"2026-10-05T09:00:00Z..2026-10-05T10:00:00Z":      {Interval: snapshot.Between(nine, nine.Add(time.Hour))},
		"2026-10-05,a=1,region=eu+source=7+calc=v2":       {Interval: day, Scope: map[string]string{"region": "eu", "a": "1"}, SourceVersion: "7", CalcVersion: "v2"},
		"2026-10-05,city=東京%20%2B%2C%3D%25%0A+calc=a%2Bb": {Interval: day, Scope: map[string]string{"city": "東京 +,=%\n"}, CalcVersion: "a+b"},
		"source=7": {SourceVersion: "7"},
	} {
		if got := run.DefaultID(); got != want {
			t.Errorf("DefaultID = %q, want %q", got, want)
		}
	}
}

func TestADayStartsAtItsFirstInstantWhenTheClockChangesAtMidnight(t *testing.T) {
	for _, c := range []struct{ zone, date, want string }{
		{"UTC", "1969-12-31", "1969-12-31T00:00:00Z"},
		{"America/New_York", "2026-11-01", "2026-11-01T00:00:00-04:00"},
		{"America/Sao_Paulo", "2018-11-04", "2018-11-04T01:00:00-02:00"},
		{"Asia/Beirut", "2024-03-31", "2024-03-31T01:00:00+03:00"},
		{"America/Havana", "2024-11-03", "2024-11-03T00:00:00-04:00"},
		{"Asia/Amman", "2021-10-29", "2021-10-29T00:00:00+03:00"},
	} {
		date, err := snapshot.ParseDate(c.date)
		if err != nil {
			t.Fatal(err)
		}
		if got := date.Start(zone(t, c.zone)).Format(time.RFC3339); got != c.want {
			t.Errorf("%s in %s starts at %s, want %s", c.date, c.zone, got, c.want)
		}
	}
}

func TestInstantsAtMidnightAreWholeDaysInThatZoneOnly(t *testing.T) {
	newYork := zone(t, "America/New_York")
	long := snapshot.Between(time.Date(2026, 11, 1, 0, 0, 0, 0, newYork), time.Date(2026, 11, 2, 0, 0, 0, 0, newYork))
	if got := long.In(newYork); got != snapshot.Day(2026, 11, 1) {
		t.Errorf("in New York it is %s", got)
	}
	if got := long.In(time.UTC); got != long {
		t.Errorf("in UTC it is %s", got)
	}
	if start, end := long.Dates(time.UTC); start.String() != "2026-11-01" || end.String() != "2026-11-03" {
		t.Errorf("in UTC it touches %s up to %s", start, end)
	}
}

func TestAnErrorMatchesItsKindAndItsCause(t *testing.T) {
	err := fmt.Errorf("wrapped: %w", snapshot.Errorf(snapshot.ErrRejected, "cut short: %w", io.EOF).WithHint("Export it %s.", "again"))
	var detail *snapshot.Error
	if !errors.Is(err, snapshot.ErrRejected) || !errors.Is(err, io.EOF) || errors.Is(err, snapshot.ErrConflict) {
		t.Errorf("%v matches the wrong errors", err)
	}
	if !errors.As(err, &detail) || detail.Hint != "Export it again." {
		t.Errorf("the detail is %+v", detail)
	}
}
