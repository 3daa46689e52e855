// Package diff says how a table's rows differ between two of its states. It changes nothing.
//
// Only the files that differ are compared, in up to three steps. Each works on one bucket at a time, so it needs no more
// memory for more rows, besides a few bits for each.
//
//  1. Every row becomes a mark: its hashes, day and place. Equal rows on the two sides were only carried over, and cancel.
//  2. With a key, the marks that are left are paired into changed rows. Each file now knows the fate of its rows.
//  3. The rows that differ are read again, to compare the columns of each pair or to yield them.
package diff

import (
	"context"
	"maps"
	"slices"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Spec says what to compare. writer.DiffOptions describes the fields.
// With neither a RunID nor Since, the table is compared with one that has no rows.
type Spec struct {
	RunID             string
	Since, SnapshotID int64
	Interval          snapshot.Interval
	Key, Sums         []string
	// Samples is how many rows of each kind Summarize keeps.
	Samples int
	Memory  budget.Budget
}

// Day is how one day differs. writer.DayDiff describes the fields.
type Day struct {
	Date                    snapshot.Date
	Added, Removed, Changed int64
	MovedIn, MovedOut       int64
	Columns                 map[string]int64
	Sums                    map[string]Sum
}

// Sum is a column's total in each state.
type Sum struct{ Before, After string }

// Comparison knows which rows differ. It holds no temporary file, and is not safe for concurrent use.
type Comparison struct {
	// Layout has the columns that are compared.
	Layout *schema.Layout
	// Notes say what a reader could otherwise mistake.
	Notes []string
	// Samples is filled by Summarize.
	Samples Samples

	spec      Spec
	view      *view.View
	reader    *rowset.Reader
	within    *region.Region // Nil for all rows.
	key, sums []int
	// base is the state before. Of a run in parts, it is the one that the newest part was staged on.
	base   state
	parts  int
	groups []*group
	files  []*file
	days   map[snapshot.Date]*Day
	// rowSize is the mean of the rows that were marked, in bytes.
	rowSize int64
}

// Compare finds the rows that differ.
func Compare(ctx context.Context, current *view.View, spec Spec) (*Comparison, error) {
	c := &Comparison{spec: spec, view: current, days: map[snapshot.Date]*Day{}}
	choose := c.chooseRun
	if spec.RunID == "" {
		choose = c.chooseSnapshots
	}
	if err := choose(ctx); err != nil {
		return nil, err
	}
	if c.isOneSided() {
		return c, c.countAll(ctx)
	}
	return c, c.match(ctx)
}

// Summarize returns the days that differ, in order and with schema.NoDay last, and what they come to together.
func (c *Comparison) Summarize(ctx context.Context) (days []*Day, total Day, err error) {
	days = c.sortedDays()
	total = newDay(schema.NoDay)
	if err := c.compareColumns(ctx); err != nil {
		return nil, total, err
	}
	if err := c.sampleLone(ctx); err != nil {
		return nil, total, err
	}
	if err := c.addSums(ctx, days, &total); err != nil {
		return nil, total, err
	}
	for _, day := range days {
		total.Added += day.Added
		total.Removed += day.Removed
		total.Changed += day.Changed
		total.MovedIn += day.MovedIn
		total.MovedOut += day.MovedOut
		for name, rows := range day.Columns {
			total.Columns[name] += rows
		}
	}
	return days, total, nil
}

func newDay(date snapshot.Date) Day {
	return Day{Date: date, Columns: map[string]int64{}, Sums: map[string]Sum{}}
}

func (c *Comparison) day(date snapshot.Date) *Day {
	day := c.days[date]
	if day == nil {
		day = new(newDay(date))
		c.days[date] = day
	}
	return day
}

func (c *Comparison) sortedDays() []*Day {
	var days []*Day
	for _, date := range slices.Sorted(maps.Keys(c.days)) {
		days = append(days, c.days[date])
	}
	if len(days) > 0 && days[0].Date == schema.NoDay {
		days = append(days[1:], days[0])
	}
	return days
}
