package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// dayMark is how the calendar shows one kind of day.
type dayMark struct {
	symbol, colour, meaning string
	fits                    func(writer.CalendarDay) bool
}

// dayMarks gives a day the first that fits.
var dayMarks = []dayMark{
	{"#", "32", "loaded", plainly(writer.DayLoaded)},
	{"+", "33", "some hours", func(day writer.CalendarDay) bool { return day.LacksHours }},
	{"+", "33", "some scopes", func(day writer.CalendarDay) bool { return day.Partial }},
	{"!", "33", "unusual size", func(day writer.CalendarDay) bool { return day.Unusual }},
	{".", red, "missing", plainly(writer.DayMissing)},
	{"U", red, "undone", plainly(writer.DayUndone)},
	{"S", "33", "staged", plainly(writer.DayStaged)},
	{"-", "2", "expired", plainly(writer.DayExpired)},
	{"E", "36", "by another engine", plainly(writer.DayExternal)},
}

func plainly(state writer.DayState) func(writer.CalendarDay) bool {
	return func(day writer.CalendarDay) bool { return day.State == state && !day.Partial && !day.Unusual }
}

// drawCalendar prints a month a line, under the days' numbers.
func (a *app) drawCalendar(days []writer.CalendarDay) {
	const longestMonth = 31
	tens := strings.Repeat(" ", len("2026 Oct "))
	ones := strings.Repeat(" ", len("2026 Oct "))
	for n := 1; n <= longestMonth; n++ {
		number := fmt.Sprintf("%2d", n)
		tens, ones = tens+" "+number[:1], ones+" "+number[1:]
	}
	lines := []string{tens, ones}
	symbols := make([]string, len(dayMarks))
	for i, mark := range dayMarks {
		symbols[i] = paint(a.Stdout, mark.colour, mark.symbol)
	}
	counts := make([]int, len(dayMarks))
	for i, day := range days {
		date := day.Date.Start(time.UTC)
		if i == 0 || date.Day() == 1 {
			lines = append(lines, date.Format("2006 Jan ")+strings.Repeat("  ", date.Day()-1))
		}
		kind := slices.IndexFunc(dayMarks, func(m dayMark) bool { return m.fits(day) })
		lines[len(lines)-1] += " " + symbols[kind]
		counts[kind]++
	}
	lines = append(lines, "")
	for i, mark := range dayMarks {
		if counts[i] > 0 {
			lines = append(lines, fmt.Sprintf("%s %-17s %6s", symbols[i], mark.meaning, number(counts[i])))
		}
	}
	a.sayLines(append(lines, ""))
	a.say("%s, %s: %s", count(len(days), "day"), snapshot.Days(days[0].Date, days[len(days)-1].Date+1), calendarRows(days))
}

func calendarRows(days []writer.CalendarDay) string {
	var rows, uncounted int64
	for _, day := range days {
		if day.Rows == nil {
			uncounted++
		} else {
			rows += *day.Rows
		}
	}
	if uncounted > 0 {
		return fmt.Sprintf("%s, and %s not counted", count(rows, "row"), count(uncounted, "day"))
	}
	return count(rows, "row")
}

// showUnusual lists the latest days that are far from their neighbours' size.
func (a *app) showUnusual(days []writer.CalendarDay) {
	const most = 8
	unusual := slices.DeleteFunc(slices.Clone(days), func(day writer.CalendarDay) bool { return !day.Unusual || day.Partial })
	if len(unusual) == 0 {
		return
	}
	a.say("")
	a.say("%s:", count(len(unusual), "unusual day"))
	if len(unusual) > most {
		a.say("  %s earlier: narrow the range, or use --json", number(len(unusual)-most))
	}
	for _, day := range unusual[max(len(unusual)-most, 0):] {
		a.say("  %s  %s, where about %s is usual", day.Date, count(*day.Rows, "row"), number(day.UsualRows))
	}
}
