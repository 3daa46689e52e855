package scalar

import (
	"cmp"
	"time"
)

const (
	microsPerSecond = 1_000_000
	// MicrosPerDay is the length of a day on which the clocks do not change.
	MicrosPerDay = 24 * 60 * 60 * microsPerSecond
	// MaxDay is the furthest day from 1970 all of which fits in 64 bits of microseconds, at any offset.
	MaxDay = 1<<63/MicrosPerDay - 2
	// MaxNanoDay is the same for nanoseconds.
	MaxNanoDay = 1<<63/(MicrosPerDay*1000) - 2
)

// SplitDay returns the day of a count of microseconds since 1970, and the microseconds since that day's midnight.
func SplitDay(micros int64) (day, rest int64) {
	day = FloorDiv(micros, MicrosPerDay)
	return day, micros - day*MicrosPerDay
}

// SplitNanos returns a count of nanoseconds as microseconds, rounded down, and the nanoseconds after them.
func SplitNanos(count int64) (micros, nanos int64) {
	micros = FloorDiv(count, 1000)
	return micros, count - micros*1000
}

// JoinNanos is the reverse of SplitNanos. It returns false outside the years 1677 to 2262, which 64 bits hold.
func JoinNanos(micros, nanos int64) (int64, bool) {
	count := micros*1000 + nanos
	return count, FloorDiv(count, 1000) == micros
}

// FloorDiv divides by a positive number and rounds down, also below zero.
func FloorDiv(n, by int64) int64 { return n/by + (n%by)>>63 }

// Order says whether 03/04/2026 has its day or its month first.
type Order uint8

const (
	// EitherOrder takes the dates that have only one reading.
	EitherOrder Order = iota
	// DayFirst reads 03/04/2026 as 3 April.
	DayFirst
	// MonthFirst reads it as 4 March.
	MonthFirst
)

// Moment is a date, perhaps with a time of day and an offset, as it was written.
type Moment struct {
	// Day counts from 1970-01-01, and Micros from that day's midnight.
	Day, Micros int64
	// Offset is in seconds east of UTC.
	Offset              int64
	HasClock, HasOffset bool
	// Nanos is what follows the microseconds, and PastNanos means that digits after it were dropped.
	Nanos     int64
	PastNanos bool
	// LongFraction means that the seconds were written with more than six decimal places, be they zeros.
	LongFraction bool
	// Shows is the only order in which the date can be read, if there is one.
	Shows Order
}

// TooFine reports whether the moment has digits past the microsecond.
func (m *Moment) TooFine() bool { return m.Nanos != 0 || m.PastNanos }

func (m *Moment) setClock(hour, minute, second int) error {
	m.HasClock = true
	m.Micros += int64(hour*3600+minute*60+second) * microsPerSecond
	if hour < 0 || hour > 23 || minute > 59 || second > 59 {
		return ErrImpossible
	}
	return nil
}

func (m *Moment) setDay(year, month, day int) error {
	var ok bool
	if m.Day, ok = civilDay(year, month, day); !ok {
		return ErrImpossible
	}
	return nil
}

func civilDay(year, month, day int) (int64, bool) {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t.Unix() / (24 * 60 * 60), month >= 1 && month <= 12 && day >= 1 && (day <= 28 || t.Day() == day)
}

// Wall returns the microseconds since 1970 of the date and time as written, whatever the offset.
func (m *Moment) Wall() (int64, error) {
	if m.Day < -MaxDay || m.Day > MaxDay {
		return 0, ErrRange
	}
	return m.Day*MicrosPerDay + m.Micros, nil
}

// TimeOfDay reads trimmed text that is a time with no date.
func TimeOfDay(text []byte) (m Moment, err error) {
	c := cursor(text)
	if c.clock(&m) != nil {
		return m, ErrNotTime
	}
	if len(c) > 0 {
		if m.Offset, m.HasOffset = Offset(c); !m.HasOffset {
			return m, ErrNotTime
		}
	}
	return m, nil
}

// Offset reads text that is nothing but an offset, as seconds east of UTC.
func Offset(text []byte) (int64, bool) {
	c := cursor(text)
	seconds, ok := c.offset()
	return seconds, ok && len(c) == 0
}

// parseMoment reads a date in any spelling that needs no pattern. With any error but ErrNotDate the text has the shape
// of a date, and the moment tells what that shape is. With shortYears, a year may have two digits.
func parseMoment(text []byte, order Order, shortYears bool) (m Moment, err error) {
	c := cursor(text)
	beforeChrist := len(c) > 3 && string(c[len(c)-3:]) == " BC"
	if beforeChrist {
		c = c[:len(c)-3]
	}
	if c.weekday() {
		c.take(",")
		c.spaces()
	}
	d, ok := c.date()
	if !ok || d.likeCode && !shortYears {
		return m, ErrNotDate
	}
	if d.shortYear && shortYears {
		d.year = fullYear(d.year)
		d.shortYear = false
	}
	if beforeChrist {
		d.year = 1 - d.year
	}
	if err = c.afterDate(&m); err == ErrNotDate { //nolint:errorlint // Problems are never wrapped here.
		return m, err
	}
	return m, cmp.Or(d.setDay(&m, order), err)
}

// fullYear reads a year of two digits as POSIX does: 69 is 1969, and 68 is 2068.
func fullYear(short int) int { return 1969 + (short+31)%100 }

// afterDate takes all the rest, which is nothing or a time of day with or without an offset.
func (c *cursor) afterDate(m *Moment) error {
	if len(*c) == 0 {
		return nil
	}
	if c.takeAny("Tt") == 0 {
		c.take(",")
		if !c.spaces() {
			return ErrNotDate
		}
	}
	err := c.clock(m)
	if !m.HasClock {
		return ErrNotDate
	}
	c.spaces()
	if len(*c) > 0 {
		if m.Offset, m.HasOffset = Offset(*c); !m.HasOffset {
			return ErrNotDate
		}
	}
	return err
}

// writtenDate is the parts of a date before the order of its day and month is known.
type writtenDate struct {
	year, month, day int
	swappable        bool // The day is the first number and the month the second, but they may be the other way round.
	dotted           bool // Where dates have dots the day comes first.
	shortYear        bool
	likeCode         bool // As 03-04-26 is, which counts as a date only where years are known to be short.
}

func (d writtenDate) setDay(m *Moment, order Order) error {
	if d.shortYear {
		return ErrShortYear
	}
	if !d.swappable || d.day == d.month {
		return m.setDay(d.year, d.month, d.day)
	}
	dayFirst, asDayFirst := civilDay(d.year, d.month, d.day)
	monthFirst, asMonthFirst := civilDay(d.year, d.day, d.month)
	switch {
	case !asDayFirst && !asMonthFirst:
		return ErrImpossible
	case !asMonthFirst || asDayFirst && d.dotted && order == EitherOrder:
		m.Shows = DayFirst
	case !asDayFirst:
		m.Shows = MonthFirst
	}
	if order != EitherOrder && m.Shows != EitherOrder && order != m.Shows {
		return ErrOtherOrder
	}
	switch max(order, m.Shows) {
	case DayFirst:
		m.Day = dayFirst
	case MonthFirst:
		m.Day = monthFirst
	default:
		return ErrWhichOrder
	}
	return nil
}

func (c *cursor) date() (d writtenDate, ok bool) {
	if d.month = c.month(); d.month > 0 {
		c.take(".")
		c.takeAny(" -")
		day, digits := c.number(2)
		c.ordinal()
		d.day = day
		return d, digits > 0 && c.yearAfterName(&d)
	}
	sign := c.takeAny("+-")
	first, digits := c.number(7)
	if digits >= 4 {
		d.year = first
		if sign == '-' {
			d.year = -first
		}
		return d, c.afterYear(&d, digits > 4 || sign != 0)
	}
	if digits == 0 || digits > 2 || sign != 0 {
		return d, false
	}
	d.day = first
	c.ordinal()
	separator := c.takeAny("/-. ")
	spaced := c.spaces()
	if d.month = c.month(); d.month > 0 {
		c.take(".")
		return d, c.yearAfterName(&d)
	}
	second, secondDigits := c.number(2)
	if separator == 0 || separator == ' ' || secondDigits == 0 || c.takeAny("/-.") != separator || c.spaces() != spaced {
		return d, false
	}
	year, yearDigits := c.number(4)
	d.month, d.year, d.swappable, d.dotted = second, year, true, separator == '.'
	// Codes and version numbers look like dates with short years, so fewer of those count.
	d.shortYear = yearDigits == 2 && min(first, second) >= 1 && min(first, second) <= 12 && max(first, second) <= 31 &&
		(separator == '/' || digits+secondDigits == 4)
	d.likeCode = d.shortYear && separator == '-'
	return d, yearDigits == 4 || d.shortYear
}

// afterYear takes the month and the day. A year that is signed or long is taken only in ISO's spelling.
func (c *cursor) afterYear(d *writtenDate, onlyISO bool) bool {
	var monthDigits, dayDigits int
	if !onlyISO && c.take("年") {
		d.month, monthDigits = c.number(2)
		marked := c.take("月")
		d.day, dayDigits = c.number(2)
		return marked && monthDigits > 0 && dayDigits > 0 && c.take("日")
	}
	separator := c.takeAny("-/.")
	if d.month, monthDigits = c.number(2); monthDigits == 0 {
		d.month = c.month()
	}
	if separator == 0 || monthDigits == 0 && d.month == 0 || c.takeAny("-/.") != separator {
		return false
	}
	d.day, dayDigits = c.number(2)
	if onlyISO || separator == '.' {
		return monthDigits == 2 && dayDigits == 2 && (!onlyISO || separator == '-')
	}
	return dayDigits > 0
}

func (c *cursor) yearAfterName(d *writtenDate) bool {
	comma := c.take(",")
	if c.takeAny("-/") == 0 && !c.spaces() && !comma {
		return false
	}
	year, digits := c.number(4)
	d.year, d.shortYear = year, digits == 2
	return digits == 4 || d.shortYear
}

func (c *cursor) ordinal() {
	_ = c.take("st") || c.take("nd") || c.take("rd") || c.take("th")
}
