package report

import (
	"fmt"
	"slices"
	"time"
)

const (
	shades = 4
	// squareSize is the side of a day in a month's drawing, with the gap to the next.
	squareSize = 20
	// fewMonths is how many can be drawn large enough to number their days.
	fewMonths = 4
)

// calendar is the days, month by month and the newest year first.
type calendar struct {
	Years []*year
	Large bool
	// Most is the rows of the darkest shade. Has says which marks the legend must explain.
	Most int64
	Has  map[string]bool
}

type year struct {
	Number int
	Months []*month
	empty  bool
}

type month struct {
	Number  time.Month
	Squares []square
	// Outside is its days before the first of the calendar, and after the last.
	Outside []square
}

func (m month) Name() string { return m.Number.String()[:3] }

// square is one day.
type square struct {
	X, Y, Day    int
	Class, Title string
	// Mark is drawn on top, so that a state shows without colour too.
	Mark string
}

func calendarOf(days []day) calendar {
	c := calendar{Most: usualMost(days), Has: map[string]bool{}}
	months := 0
	for _, d := range days {
		date := d.Date.Start(time.UTC)
		if len(c.Years) == 0 || date.YearDay() == 1 {
			c.Years = append(c.Years, &year{Number: date.Year(), empty: true})
		}
		y := c.Years[len(c.Years)-1]
		if len(y.Months) == 0 || date.Day() == 1 {
			y.Months = append(y.Months, &month{Number: date.Month()})
			months++
		}
		y.empty = y.empty && d.State == missing
		m := y.Months[len(y.Months)-1]
		m.Squares = append(m.Squares, c.squareOf(d, date))
	}
	c.fillEnds(days)
	if len(c.Years) > 2 {
		// One row with a stray date would otherwise draw a century of nothing. The findings name the gap.
		c.Years = slices.DeleteFunc(c.Years, func(y *year) bool { return y.empty })
	}
	slices.Reverse(c.Years)
	c.Large = months <= fewMonths
	return c
}

// usualMost leaves out the unusual days, one of which would make all the others pale.
func usualMost(days []day) (most int64) {
	for _, d := range days {
		if !d.Unusual {
			most = max(most, d.rows)
		}
	}
	return most
}

// fillEnds completes the first and the last month.
func (c calendar) fillEnds(days []day) {
	if len(days) == 0 {
		return
	}
	lastYear := c.Years[len(c.Years)-1]
	c.Years[0].Months[0].fillFrom(days[0].Date.Start(time.UTC), -1)
	lastYear.Months[len(lastYear.Months)-1].fillFrom(days[len(days)-1].Date.Start(time.UTC), 1)
}

func (m *month) fillFrom(edge time.Time, step int) {
	for date := edge.AddDate(0, 0, step); date.Month() == m.Number; date = date.AddDate(0, 0, step) {
		m.Outside = append(m.Outside, squareAt(date))
	}
}

func squareAt(date time.Time) square {
	weekday := (int(date.Weekday()) + 6) % 7
	week := (date.Day() - 1 - weekday + 6) / 7
	return square{X: weekday * squareSize, Y: week * squareSize, Day: date.Day()}
}

func (c calendar) squareOf(d day, date time.Time) square {
	s := squareAt(date)
	s.Class = d.State
	s.Title = fmt.Sprintf("%s: %s", d.Date, d.State)
	switch {
	case d.State == undone:
		s.Mark = undone
	case d.isFilled() && d.Partial:
		s.Mark = "partial"
	case d.isUnusual():
		s.Mark = "unusual"
	}
	if d.isFilled() {
		most := max(c.Most, 1)
		s.Class = fmt.Sprint("s", min((d.rows*shades+most-1)/most, shades))
		s.Title = fmt.Sprintf("%s: %s", d.Date, count(d.rows, "row"))
	}
	c.Has[s.Class], c.Has[s.Mark] = true, true
	return s
}
