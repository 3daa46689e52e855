package writer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/op/inspect"
	"github.com/onceberg/onceberg/internal/table/schema"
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
	// Scope leaves out the runs and the rows of other scopes.
	Scope map[string]string
	// Check returns the days together with an error that matches snapshot.ErrRejected, if any is a gap.
	Check bool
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
	// Partial says that a loaded day LacksHours, or has no run for some scopes that most days of the week before have.
	Partial       bool
	LacksHours    bool
	MissingScopes []map[string]string
	// Staged names a run that waits to be published, whatever the state.
	Staged string
	// Unusual says that the day has far more or far fewer rows than UsualRows, which is the median of the two weeks on
	// each side of it, or 0 if those have too few days to tell.
	Unusual   bool
	UsualRows int64
}

// IsGap reports whether the day is missing, undone or partial.
func (d CalendarDay) IsGap() bool { return d.State == DayMissing || d.State == DayUndone || d.Partial }

// Calendar says of each day whether it is loaded. It reads no data file.
func Calendar(ctx context.Context, table *catalog.Table, options CalendarOptions) (CalendarResult, error) {
	if err := validRange(options.Interval); err != nil {
		return CalendarResult{}, err
	}
	t := open(table, false)
	current, err := t.Load(ctx)
	if err != nil {
		return CalendarResult{}, err
	}
	if current.Layout.DateField == 0 {
		return CalendarResult{}, invalid("`onceberg runs` lists what was loaded.", "the table has no date column, so its rows belong to no day")
	}
	if err := schema.CheckFiles(current.Metadata); err != nil && options.Check {
		return CalendarResult{}, err
	} else if err != nil {
		t.Logger.WarnContext(ctx, err.Error()+". So these days show its own runs, and no other engine's rows")
	}
	days, err := inspect.Calendar(ctx, current, options.Interval, options.Scope)
	if err != nil {
		return CalendarResult{}, err
	}
	result := CalendarResult{Zone: current.Layout.Zone}
	for _, day := range days {
		result.Days = append(result.Days, CalendarDay{
			Date: day.Date, State: DayState(day.State), RunID: day.RunID, Rows: day.Rows, Partial: day.Partial, Staged: day.Staged,
			Unusual: day.Unusual, UsualRows: day.Usual, LacksHours: day.LacksHours, MissingScopes: day.MissingScopes,
		})
	}
	if options.Check {
		return result, result.verdict()
	}
	return result, nil
}

func (r CalendarResult) verdict() error {
	var gaps []string
	for _, day := range slices.Backward(r.Days) {
		if day.Partial {
			gaps = append(gaps, day.Date.String()+" (partial)")
		} else if day.IsGap() {
			gaps = append(gaps, fmt.Sprintf("%s (%s)", day.Date, day.State))
		}
	}
	if len(gaps) == 0 {
		return nil
	}
	return snapshot.Errorf(snapshot.ErrRejected, "the table lacks %s", suggest.Some(gaps)).
		WithHint("Load what is missing. To record that a day has no rows, write it with --on-empty commit.")
}
