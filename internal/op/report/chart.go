package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/onceberg/onceberg/snapshot"
)

const (
	// mostBars is how many days can be told apart. More are drawn as one area.
	mostBars = 100
	// leastSlots keeps the bars of a few days narrow.
	leastSlots = 7
	mostTicks  = 5
	// headroom is how many times the usual days' range an unusual one may stretch the scale to.
	headroom = 3
)

// chart is one number a day. Places are percentages from the top left, so that it fits any width while its text does not shrink.
type chart struct {
	// Column is the one that is totalled, or empty for the rows.
	Column string
	// Slots is the width of Path, whose height is 100.
	Slots          int
	Path           string
	Levels, Ticks  []place
	Unusual, Holes []place
	// Bars has each day's label, if the days can be told apart.
	Bars []place
	// Clipped says that some unusual days are off the scale.
	Clipped bool
}

type place struct {
	X, Y, Width percent
	Label       string
}

type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

// point is one day of a chart.
type point struct {
	value   float64
	text    string
	unusual bool
}

func chartsOf(days []day, sums []string) []chart {
	if !slices.ContainsFunc(days, func(d day) bool { return d.rows > 0 }) {
		return nil
	}
	charts := []chart{chartOf("", days, func(d day) point { return point{float64(d.rows), count(d.rows, "row"), d.Unusual} })}
	for i, name := range sums {
		charts = append(charts, chartOf(name, days, func(d day) point {
			return point{d.sums[i].value, grouped(d.sums[i].text), d.Unusual || d.sums[i].usual != nil}
		}))
	}
	return charts
}

func chartOf(column string, days []day, pointOf func(day) point) chart {
	c := chart{Column: column, Slots: max(len(days), leastSlots)}
	points := make([]point, len(days))
	for i, d := range days {
		points[i] = pointOf(d)
		if value := points[i].value; math.IsNaN(value) || math.IsInf(value, 0) {
			points[i].value, points[i].unusual = 0, true
		}
	}
	y := c.addLevels(points)
	c.addTicks(days[0].Date, len(days))
	c.Path = pathOf(points, y)
	width := percent(100 / float64(c.Slots))
	for i, d := range days {
		here := place{X: c.middleOf(i), Y: y(points[i].value), Label: fmt.Sprintf("%s: %s", d.Date, points[i].text)}
		if d.isGap() {
			here.Label = fmt.Sprintf("%s: %s", d.Date, d.State)
			c.addHole(here, width, i > 0 && days[i-1].isGap())
		} else if points[i].unusual {
			c.Unusual = append(c.Unusual, here)
		}
		if len(days) <= mostBars {
			c.Bars = append(c.Bars, place{X: here.X - width/2, Width: width, Label: here.Label})
		}
	}
	return c
}

func (c *chart) middleOf(slot int) percent {
	return percent(100 * (float64(slot) + 0.5) / float64(c.Slots))
}

func (c *chart) addHole(at place, width percent, goesOn bool) {
	if goesOn {
		c.Holes[len(c.Holes)-1].Width += width
	} else {
		c.Holes = append(c.Holes, place{X: at.X - width/2, Width: width, Label: at.Label})
	}
}

// rangeOf takes in 0 and every point, but for an unusual one that would flatten all the others.
func rangeOf(points []point) (low, high float64) {
	var usual float64
	for _, p := range points {
		low, high = min(low, p.value), max(high, p.value)
		if !p.unusual {
			usual = max(usual, math.Abs(p.value))
		}
	}
	if usual > 0 {
		low, high = max(low, -headroom*usual), min(high, headroom*usual)
	}
	if low == high {
		high = 1
	}
	return low, high
}

// addLevels chooses the round numbers of the scale, and returns where a value is drawn.
func (c *chart) addLevels(points []point) func(float64) percent {
	low, high := rangeOf(points)
	step := roundStep(high/4 - low/4)
	if c.Column == "" {
		step = max(step, 1)
	}
	first, last := math.Floor(low/step), math.Ceil(high/step)
	y := func(value float64) percent {
		return percent(100 * (last - min(max(value/step, first), last)) / (last - first))
	}
	c.Clipped = slices.ContainsFunc(points, func(p point) bool { return p.value/step < first || p.value/step > last })
	for level := first; level <= last; level++ {
		c.Levels = append(c.Levels, place{Y: y(level * step), Label: short(level * step)})
	}
	return y
}

// roundStep returns the least of 1, 2 and 5, times a power of ten, that is not under rough.
func roundStep(rough float64) float64 {
	rough = max(rough, 1e-300)
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= rough {
			return factor * power
		}
	}
	return 10 * power
}

func pathOf(points []point, y func(float64) percent) string {
	var path strings.Builder
	zero := float64(y(0))
	if len(points) <= mostBars {
		for i, p := range points {
			fmt.Fprintf(&path, "M%d.1 %.2fV%.2fh.8V%.2fz", i, zero, float64(y(p.value)), zero)
		}
		return path.String()
	}
	fmt.Fprintf(&path, "M0 %.2f", zero)
	for _, p := range points {
		fmt.Fprintf(&path, "V%.2fh1", float64(y(p.value)))
	}
	fmt.Fprintf(&path, "V%.2fz", zero)
	return path.String()
}

// addTicks labels some days, the starts of some months, or those of some years.
func (c *chart) addTicks(first snapshot.Date, days int) {
	layout, starts := "Jan 2", func(time.Time) bool { return true }
	if days > 3*365 {
		layout, starts = "2006", func(t time.Time) bool { return t.YearDay() == 1 }
	} else if days > mostBars {
		layout, starts = "Jan 2006", func(t time.Time) bool { return t.Day() == 1 }
	}
	var all []place
	for i := range days {
		if date := (first + snapshot.Date(i)).Start(time.UTC); starts(date) {
			all = append(all, place{X: c.middleOf(i), Label: date.Format(layout)})
		}
	}
	for i := 0; i < len(all); i += (len(all) + mostTicks - 1) / mostTicks {
		c.Ticks = append(c.Ticks, all[i])
	}
}
