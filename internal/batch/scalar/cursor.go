package scalar

import "strings"

// cursor is the part of a date or a time that is still to be read. After a failure it may be anywhere.
type cursor []byte

func (c *cursor) take(prefix string) bool {
	if len(*c) < len(prefix) || string((*c)[:len(prefix)]) != prefix {
		return false
	}
	*c = (*c)[len(prefix):]
	return true
}

// takeAny takes one of the bytes of set, and returns it or 0.
func (c *cursor) takeAny(set string) byte {
	if len(*c) == 0 || strings.IndexByte(set, (*c)[0]) < 0 {
		return 0
	}
	taken := (*c)[0]
	*c = (*c)[1:]
	return taken
}

func (c *cursor) spaces() bool {
	before := len(*c)
	for c.take(" ") || c.take("\u00a0") || c.take("\u202f") {
	}
	return len(*c) < before
}

// number takes up to most digits.
func (c *cursor) number(most int) (value, digits int) {
	for digits < most && digits < len(*c) && isDigit((*c)[digits]) {
		value = value*10 + int((*c)[digits]-'0')
		digits++
	}
	*c = (*c)[digits:]
	return value, digits
}

// name takes a word that is one of names or starts one with three letters or more, and returns its place from 1, or 0.
func (c *cursor) name(names []string) int {
	n := 0
	for n < len(*c) && isLetter((*c)[n]) {
		n++
	}
	var w word
	if letters := w.lower((*c)[:n]); len(letters) >= 3 {
		for i, name := range names {
			if len(name) >= n && name[:n] == string(letters) {
				*c = (*c)[n:]
				return i + 1
			}
		}
	}
	return 0
}

func (c *cursor) month() int {
	return c.name([]string{
		"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december",
	})
}

func (c *cursor) weekday() bool {
	return c.name([]string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) > 0
}

// fraction takes the decimal places of a second into m, and reports whether there were any.
func (c *cursor) fraction(m *Moment) bool {
	value, digits := c.number(9)
	for range 9 - digits {
		value *= 10
	}
	m.Micros, m.Nanos = SplitNanos(int64(value))
	m.LongFraction = digits > 6
	for len(*c) > 0 && isDigit((*c)[0]) {
		m.PastNanos = m.PastNanos || (*c)[0] != '0'
		*c = (*c)[1:]
	}
	return digits > 0
}

// halfOfDay takes AM or PM, if it is there, and returns hour on the 24-hour clock, or -1.
func (c *cursor) halfOfDay(hour int) (int, bool) {
	rest := *c
	rest.spaces()
	half := rest.takeAny("AaPp")
	if half == 0 || rest.takeAny("Mm") == 0 {
		return hour, false
	}
	*c = rest
	switch {
	case hour < 1 || hour > 12:
		return -1, true
	case half|0x20 == 'p':
		return hour%12 + 12, true
	}
	return hour % 12, true
}

// clock takes H:MM, H:MM:SS or H:MM:SS.fraction, and then any AM or PM.
func (c *cursor) clock(m *Moment) error {
	hour, digits := c.number(2)
	if digits == 0 || !c.take(":") {
		return ErrNotTime
	}
	minute, digits := c.number(2)
	second := 0
	if digits == 2 && c.take(":") {
		second, digits = c.number(2)
		if c.takeAny(".,") != 0 && !c.fraction(m) {
			return ErrNotTime
		}
	}
	if digits != 2 {
		return ErrNotTime
	}
	hour, _ = c.halfOfDay(hour)
	return m.setClock(hour, minute, second)
}

// offset takes Z, UTC, GMT or an offset in digits, and returns the seconds east of UTC.
func (c *cursor) offset() (int64, bool) {
	if c.takeAny("Zz") != 0 {
		return 0, true
	}
	if (c.take("UTC") || c.take("GMT")) && len(*c) == 0 {
		return 0, true
	}
	offset, ok := c.numericOffset()
	if offset == 0 {
		c.take(" UTC")
	}
	return offset, ok
}

func (c *cursor) numericOffset() (int64, bool) {
	sign := c.takeAny("+-")
	hours, digits := c.number(2)
	if sign == 0 || digits != 2 || hours > 23 {
		return 0, false
	}
	seconds := hours * 3600
	for _, unit := range [...]int{60, 1} {
		colon := c.take(":")
		part, digits := c.number(2)
		if digits == 0 && !colon {
			break
		}
		if digits != 2 || part > 59 {
			return 0, false
		}
		seconds += part * unit
	}
	if sign == '-' {
		seconds = -seconds
	}
	return int64(seconds), true
}
