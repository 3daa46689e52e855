package writer

import (
	"time"

	"github.com/onceberg/onceberg/snapshot"
)

// Period is the length of one run of a backfill.
type Period string

// The periods.
const (
	Hourly  Period = "hour"
	Daily   Period = "day"
	Monthly Period = "month"
)

const mostRuns = 100_000

// divide cuts a range into intervals. The first and last month, and the last hour, may be short.
func (p Period) divide(whole snapshot.Interval, zone *time.Location) ([]snapshot.Interval, error) {
	if p != Hourly && !whole.WholeDays() {
		return nil, invalid("Give dates, or add --every hour.", "the range does not start and end at midnight in %s", zone)
	}
	var intervals []snapshot.Interval
	if p == Hourly {
		start, end := whole.Times(zone)
		for ; start.Before(end) && len(intervals) <= mostRuns; start = start.Add(time.Hour) {
			intervals = append(intervals, snapshot.Between(start, start.Add(min(time.Hour, end.Sub(start)))))
		}
	} else {
		for start, end := whole.Dates(zone); start < end && len(intervals) <= mostRuns; {
			next := start + 1
			if p == Monthly {
				year, month, _ := start.Start(time.UTC).Date()
				next = min(snapshot.DateOf(time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)), end)
			}
			intervals, start = append(intervals, snapshot.Days(start, next)), next
		}
	}
	if len(intervals) > mostRuns {
		return nil, invalid("Check the years, or backfill a shorter range at a time.", "the range makes more than 100,000 runs")
	}
	return intervals, nil
}
