package writer

import (
	"context"
	"time"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/op/inspect"
	"github.com/onceberg/onceberg/snapshot"
)

// DayState is what a day has. The first of these that fits is the day's.
type DayState string

// The states of a day.
const (
	// DayLoaded has an applied run, even one with no rows.
	DayLoaded DayState = "loaded"
	// DayExternal has rows that another engine put there.
	DayExternal DayState = "external"
	// DayStaged has a run that waits to be published.
	DayStaged DayState = "staged"
	// DayExpired is before the day of a delete by age, and is no gap.
	DayExpired DayState = "expired"
	// DayUndone had a run, which was undone.
	DayUndone DayState = "undone"
	// DayMissing has none of those.
	DayMissing DayState = "missing"
)

// CalendarOptions says which days to describe.
type CalendarOptions struct {
	// Interval defaults to the first to the last day that has a run or rows.
	Interval snapshot.Interval
}

// CalendarResult holds every day of the interval, in order.
type CalendarResult struct {
	// Zone is where the table's days begin.
	Zone *time.Location
	Days []CalendarDay
}

// CalendarDay is one day of a table.
type CalendarDay struct {
	Date  snapshot.Date
	State DayState
	// RunID is the newest run that gives the day its state.
	RunID string
	// Rows is nil if only reading could count them: a file of the day has deletes, or rows of other days too.
	Rows *int64
	// Partial says that the runs of a loaded day cover only some of its hours.
	Partial bool
	// Staged names a run that waits to be published, whatever the state.
	Staged string
	// Unusual says that the day has far more or far fewer rows than UsualRows, which is the median of the two weeks on
	// each side of it, or 0 if those have too few days to tell.
	Unusual   bool
	UsualRows int64
}

// Calendar says of each day whether it is loaded. It reads no data file.
func Calendar(ctx context.Context, table *catalog.Table, options CalendarOptions) (CalendarResult, error) {
	if err := validRange(options.Interval); err != nil {
		return CalendarResult{}, err
	}
	current, err := open(table, false).Load(ctx)
	if err != nil {
		return CalendarResult{}, err
	}
	if current.Layout.DateField == 0 {
		return CalendarResult{}, invalid("`onceberg runs` lists what was loaded.", "the table has no date column, so its rows belong to no day")
	}
	days, err := inspect.Calendar(ctx, current, options.Interval)
	if err != nil {
		return CalendarResult{}, err
	}
	result := CalendarResult{Zone: current.Layout.Zone}
	for _, day := range days {
		result.Days = append(result.Days, CalendarDay{
			Date: day.Date, State: DayState(day.State), RunID: day.RunID, Rows: day.Rows, Partial: day.Partial, Staged: day.Staged,
			Unusual: day.Unusual, UsualRows: day.Usual,
		})
	}
	return result, nil
}
