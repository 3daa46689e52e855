package report

import (
	"context"
	"math"
	"strconv"

	"github.com/onceberg/onceberg/internal/op/diff"
	"github.com/onceberg/onceberg/internal/op/inspect"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// The states of a day, as the calendar has them.
const (
	loaded   = "loaded"
	external = "external"
	staged   = "staged"
	undone   = "undone"
	missing  = "missing"
)

// day is a day of the calendar, with its rows counted even where the metadata cannot.
type day struct {
	inspect.Day
	rows int64
	sums []total
}

// total is one column's on one day.
type total struct {
	text  string
	value float64
	// usual is set if the total is far from it.
	usual *float64
}

func (d day) isFilled() bool { return d.State == loaded || d.State == external }

func (d day) isGap() bool { return d.State == missing || d.State == undone || d.State == staged }

func (d day) isUnusual() bool {
	for _, sum := range d.sums {
		if sum.usual != nil {
			return true
		}
	}
	return d.Unusual
}

// contents is what the table holds now.
type contents struct {
	Rows, Undated int64
	Sums          []namedSum
	// Filled and Gaps count days. Those that a delete by age took are neither.
	Filled, Gaps, Unusual int
	First, Last           snapshot.Date

	days []day
}

type namedSum struct{ Column, Total string }

func (c *contents) Expected() int { return c.Filled + c.Gaps }

func readContents(ctx context.Context, current *view.View, spec Spec) (*contents, error) {
	everything, err := diff.Compare(ctx, current, diff.Spec{Interval: spec.Interval, Sums: spec.Sums, Memory: spec.Memory})
	if err != nil {
		return nil, err
	}
	counted, all, err := everything.Summarize(ctx)
	if err != nil {
		return nil, err
	}
	c := &contents{Rows: all.Added}
	for _, name := range spec.Sums {
		c.Sums = append(c.Sums, namedSum{name, all.Sums[name].After})
	}
	if current.Layout.DateField == 0 {
		return c, nil
	}
	dates, err := inspect.Calendar(ctx, current, spec.Interval, nil)
	if err != nil {
		return nil, err
	}
	c.join(dates, counted, spec.Sums)
	for i := range spec.Sums {
		c.judgeTotals(i)
	}
	c.countDays()
	return c, nil
}

func (c *contents) join(dates []inspect.Day, counted []*diff.Day, sums []string) {
	byDate := map[snapshot.Date]diff.Day{}
	for _, found := range counted {
		byDate[found.Date] = *found
	}
	c.Undated = byDate[schema.NoDay].Added
	for _, date := range dates {
		found := byDate[date.Date]
		d := day{Day: date, rows: found.Added}
		if d.State == external && d.rows == 0 {
			d.State = missing // It only lies between the bounds of a file.
		}
		for _, name := range sums {
			text := found.Sums[name].After
			value, _ := strconv.ParseFloat(text, 64) // A day with no rows has no text, and totals 0.
			d.sums = append(d.sums, total{text: text, value: value})
		}
		c.days = append(c.days, d)
	}
}

func (c *contents) judgeTotals(column int) {
	totals := map[snapshot.Date]float64{}
	for _, d := range c.days {
		if value := d.sums[column].value; d.rows > 0 && !d.Partial && !math.IsNaN(value) {
			totals[d.Date] = value
		}
	}
	for date, usual := range inspect.UnusualTotals(totals) {
		c.days[date-c.days[0].Date].sums[column].usual = &usual
	}
}

func (c *contents) countDays() {
	for _, d := range c.days {
		if d.isFilled() {
			c.Filled++
		}
		if d.isGap() {
			c.Gaps++
		}
		if d.isUnusual() {
			c.Unusual++
		}
	}
	if len(c.days) > 0 {
		c.First, c.Last = c.days[0].Date, c.days[len(c.days)-1].Date
	}
}
