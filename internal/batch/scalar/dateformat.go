package scalar

import (
	"cmp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// DateFormat is what the user said about dates. The zero value says nothing.
type DateFormat struct {
	order   Order
	pattern string
	implied Order // That of the pattern, if it has the day and the month as numbers before the year.
	unit    int32 // For counts since 1970: the decimal places that make one a count of nanoseconds, plus one.
	serial  bool  // A spreadsheet's count of days.
}

// NewDateFormat reads dmy, mdy, excel, epoch-s, epoch-ms, epoch-us, epoch-ns, a pattern as strptime takes it, or one
// such as DD/MM/YYYY.
func NewDateFormat(name string) (DateFormat, bool) {
	switch strings.ToLower(name) {
	case "", "ymd", "iso":
		return DateFormat{}, true
	case "dmy":
		return DateFormat{order: DayFirst}, true
	case "mdy":
		return DateFormat{order: MonthFirst}, true
	case "excel":
		return DateFormat{serial: true}, true
	case "epoch-s":
		return DateFormat{unit: 10}, true
	case "epoch-ms":
		return DateFormat{unit: 7}, true
	case "epoch-us":
		return DateFormat{unit: 4}, true
	case "epoch-ns":
		return DateFormat{unit: 1}, true
	}
	if !strings.Contains(name, "%") {
		name = strings.NewReplacer("YYYY", "%Y", "YY", "%y", "MMM", "%b", "MM", "%m", "DD", "%d", "M", "%m", "D", "%d").
			Replace(strings.ToUpper(name))
	}
	pattern := strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%-", "%").Replace(name)
	var verbs string
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '%' {
			if i++; i == len(pattern) || !strings.Contains("YymdebBaAHIMSfpz%", pattern[i:i+1]) {
				return DateFormat{}, false
			}
			verbs += pattern[i : i+1]
		}
	}
	has := func(set string) bool { return strings.ContainsAny(verbs, set) }
	return DateFormat{pattern: pattern, implied: orderOfVerbs(verbs)}, has("Yy") && has("mbB") && has("de") && has("I") == has("p")
}

func orderOfVerbs(verbs string) Order {
	day := strings.IndexAny(verbs, "de")
	month := strings.IndexByte(verbs, 'm')
	year := strings.IndexAny(verbs, "Yy")
	switch {
	case month < 0 || year < max(day, month):
		return EitherOrder
	case day < month:
		return DayFirst
	}
	return MonthFirst
}

// TakesISO reports whether YYYY-MM-DD is sure to mean what ISO says. A pattern may say otherwise.
func (f DateFormat) TakesISO() bool { return !strings.HasPrefix(f.pattern, "%Y-%d") }

// Order returns the order of day and month that the user named, if any.
func (f DateFormat) Order() Order { return f.order }

// PatternOrder returns the order that a pattern has, and so that of the dates which are spelled otherwise.
func (f DateFormat) PatternOrder() Order { return f.implied }

// Parse reads trimmed text that is a date, with or without a time, by the pattern if it fits and otherwise by its
// looks. With any error but ErrNotDate the text has the shape of a date, and the moment tells what that shape is.
func (f DateFormat) Parse(text []byte, order Order) (Moment, error) {
	if f.pattern != "" {
		if m, err := f.parsePattern(text); err != ErrNotDate { //nolint:errorlint // Problems are never wrapped here.
			return m, err
		}
	}
	if f.implied != EitherOrder && order == f.implied {
		// A pattern with the month first does not say that of dates with dots.
		if m, err := parseMoment(text, EitherOrder, false); err == nil && m.Shows != EitherOrder && m.Shows != order {
			return m, ErrOtherOrder
		}
	}
	return parseMoment(text, cmp.Or(f.order, order), f.order != EitherOrder)
}

// FromNumber reads a number in a column that is known to hold dates: a count in the unit that the user named, or
// else YYYYMMDD.
func (f DateFormat) FromNumber(n *Number) (m Moment, err error) {
	switch {
	case f.serial:
		return fromSerial(n)
	case f.unit > 0:
		return fromEpoch(n, f.unit-1)
	}
	digits, err := n.Int(32)
	if err != nil || n.Form != 0 || digits < 1000_00_00 || digits > 9999_12_31 {
		return m, ErrNotDate
	}
	if m.setDay(int(digits/10000), int(digits/100%100), int(digits%100)) != nil {
		return m, ErrNotDate
	}
	return m, nil
}

// fromSerial rounds to the millisecond, below which a spreadsheet's fraction of a day is noise.
func fromSerial(n *Number) (m Moment, err error) {
	const (
		serialOf1970 = 25569
		firstMarch   = 61 // Of 1900. Spreadsheets disagree on the days before it.
		lastDay      = 2958465
	)
	days, _ := n.Double()
	if !(days >= firstMarch && days < lastDay+1) {
		return m, ErrNotDate
	}
	micros := int64(days*(MicrosPerDay/1000)+0.5) * 1000
	return Moment{Day: micros/MicrosPerDay - serialOf1970, Micros: micros % MicrosPerDay, HasClock: true}, nil
}

func fromEpoch(n *Number, places int32) (m Moment, err error) {
	const digits = 21 // Of nanoseconds: about 31,000 years.
	count, err := n.Decimal(digits, places, true)
	if err != nil {
		return m, ErrNotDate
	}
	day, nanos := count.Div(decimal128.FromI64(MicrosPerDay * 1000))
	m = Moment{Day: int64(day.LowBits()), HasClock: true}
	rest := int64(nanos.LowBits())
	if rest < 0 {
		m.Day, rest = m.Day-1, rest+MicrosPerDay*1000
	}
	m.Micros, m.Nanos = SplitNanos(rest)
	return m, nil
}

// CountsUTC reports whether a number that FromNumber reads is an instant, and not a time on a wall clock.
func (f DateFormat) CountsUTC() bool { return f.unit > 0 }

func (f DateFormat) parsePattern(text []byte) (m Moment, err error) {
	c := cursor(text)
	var year, month, day, hour, minute, second int
	for i := 0; i < len(f.pattern); i++ {
		if f.pattern[i] != '%' {
			if f.pattern[i] == ' ' && c.spaces() || c.take(f.pattern[i:i+1]) {
				continue
			}
			return m, ErrNotDate
		}
		i++
		digits, ok := 1, true
		switch f.pattern[i] {
		case 'Y':
			year, digits = c.number(4)
			ok = digits == 4
		case 'y':
			year, digits = c.number(2)
			year = fullYear(year)
			ok = digits == 2
		case 'm':
			month, digits = c.number(2)
		case 'b', 'B':
			month = c.month()
			ok = month > 0
		case 'd', 'e':
			day, digits = c.number(2)
		case 'a', 'A':
			ok = c.weekday()
		case 'H', 'I':
			hour, digits = c.number(2)
			m.HasClock = true
		case 'M':
			minute, digits = c.number(2)
		case 'S':
			second, digits = c.number(2)
		case 'f':
			ok = c.fraction(&m)
		case 'p':
			hour, ok = c.halfOfDay(hour)
		case 'z':
			m.Offset, m.HasOffset = c.offset()
			ok = m.HasOffset
		default:
			ok = c.take("%")
		}
		if !ok || digits == 0 {
			return m, ErrNotDate
		}
	}
	switch {
	case !m.HasClock:
		err = c.afterDate(&m)
	case len(c) > 0:
		err = ErrNotDate
	default:
		err = m.setClock(hour, minute, second)
	}
	if err != nil {
		return m, err
	}
	return m, m.setDay(year, month, day)
}
