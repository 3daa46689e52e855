package modeltest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onceberg/onceberg/snapshot"
)

// days is how many days the table has. Day 1 is 1 January 2026.
const days = 3

func dateOf(day int) snapshot.Date {
	first, _ := snapshot.Day(2026, 1, 1).Dates(nil)
	return first + snapshot.Date(day-1)
}

func dayOf(date snapshot.Date) int { return int(date-dateOf(1)) + 1 }

func interval(first, last int) snapshot.Interval { return snapshot.Days(dateOf(first), dateOf(last+1)) }

// row has the four columns that every table has, and the integer columns that come and go.
type row struct {
	day                int
	region, key, value string
	// extra holds the integers by field ID, with 0 for null. In an input, the one extra column is at unbound.
	extra [64]int8
	// gone marks a delete, in an input.
	gone bool
}

const (
	unbound = 0
	// unnumbered stands for the ID of a column that the table has yet to add.
	unnumbered = len(row{}.extra) - 1
)

func (r row) String() string {
	text := fmt.Sprintf("%d/%s/%s/%s", r.day, r.region, r.key, r.value)
	if r.gone {
		text += "/gone"
	}
	for id, value := range r.extra {
		if value != 0 && id == unbound {
			text += fmt.Sprintf("/%d", value)
		} else if value != 0 {
			text += fmt.Sprintf("/field%d=%d", id, value)
		}
	}
	return text
}

// spell returns the same text for the same rows in any order.
func spell(rows []row) string {
	words := make([]string, len(rows))
	for i, r := range rows {
		words[i] = r.String()
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(each T) bool { return !keep(each) })
}

func distinct(rows []row) (once []row) {
	for _, r := range rows {
		if !slices.Contains(once, r) {
			once = append(once, r)
		}
	}
	return once
}

func onDay(rows []row, day int) []row { return where(rows, func(r row) bool { return r.day == day }) }

// column is one of the columns that come and go.
type column struct {
	id   int
	name string
	wide bool
}

type columns []column

// find returns the zero column, whose ID is unbound, if there is none of that name.
func (c columns) find(name string) column {
	if i := slices.IndexFunc(c, func(each column) bool { return each.name == name }); i >= 0 {
		return c[i]
	}
	return column{}
}

// visible returns rows without the values of the columns that have been dropped.
func (c columns) visible(rows []row) []row {
	seen := slices.Clone(rows)
	for i, r := range rows {
		seen[i].extra = row{}.extra
		seen[i].extra[unbound] = r.extra[unbound]
		for _, each := range c {
			seen[i].extra[each.id] = r.extra[each.id]
		}
	}
	return seen
}

func withoutExtra(rows []row) []row {
	plain := slices.Clone(rows)
	for i := range plain {
		plain[i].extra = row{}.extra
	}
	return plain
}

// bind returns an input's rows with their extra value in the field with this ID.
func bind(rows []row, id int) []row {
	bound := slices.Clone(rows)
	for i, r := range rows {
		bound[i].extra[unbound] = 0
		bound[i].extra[id] = r.extra[unbound]
	}
	return bound
}
