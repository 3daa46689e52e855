package report

import (
	"fmt"
	"slices"
	"strings"
)

// finding is a day, or a stretch of days, that needs attention.
type finding struct {
	// Kind is a state of a day, "partial" or "unusual".
	Kind       string
	When, What string
}

// findingsOf returns the gaps and then the days that look wrong, each newest first.
func findingsOf(days []day, sums []string) []finding {
	var gaps, odd []finding
	for len(days) > 0 {
		d := days[0]
		length := 1
		for d.isGap() && length < len(days) && days[length].State == d.State {
			length++
		}
		switch {
		case d.isGap():
			gaps = append(gaps, gapOf(days[:length]))
		case d.Partial:
			odd = append(odd, finding{"partial", d.Date.String(), "Only a part of the day is loaded."})
		case d.isUnusual():
			odd = append(odd, finding{"unusual", d.Date.String(), howUnusual(d, sums)})
		}
		days = days[length:]
	}
	slices.Reverse(gaps)
	slices.Reverse(odd)
	return append(gaps, odd...)
}

func gapOf(days []day) finding {
	first := days[0]
	f := finding{Kind: first.State, When: first.Date.String()}
	runs := "Run " + first.RunID + " was"
	if len(days) > 1 {
		f.When += " to " + days[len(days)-1].Date.String()
		f.What = count(len(days), "day") + ". "
	}
	if slices.ContainsFunc(days, func(d day) bool { return d.RunID != first.RunID }) {
		runs = "Their runs were"
	}
	switch first.State {
	case undone:
		f.What += runs + " undone, and nothing has been loaded since."
	case staged:
		f.What += runs + " staged, and not yet published."
	default:
		f.What += "Nothing was loaded."
	}
	return f
}

func howUnusual(d day, sums []string) string {
	var sentences []string
	if d.Unusual {
		sentences = append(sentences, fmt.Sprintf("%s, where about %s is usual.", count(d.rows, "row"), number(d.Usual)))
	}
	for i, sum := range d.sums {
		if sum.usual != nil {
			sentences = append(sentences, fmt.Sprintf("The total of %s is %s, where about %s is usual.", sums[i], grouped(sum.text), rounded(*sum.usual)))
		}
	}
	return strings.Join(sentences, " ")
}
