// Package cell reads and writes single values as text, strictly and in one spelling: for scopes, totals, casts from
// text columns, exports and messages. Package scalar does the reading, and this one narrows the spellings that it takes.
package cell

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/snapshot"
)

// MicrosPerDay is the length of a day on a clock that never changes.
const MicrosPerDay = scalar.MicrosPerDay

// Why a text is not a value of some type.
var (
	// ErrSyntax means that it is not spelled like one.
	ErrSyntax = errors.New("not a value of the type")
	// ErrRange means that it is too large.
	ErrRange = errors.New("out of range")
	// ErrDigits means that its last digits do not fit. The value that comes with it has lost them.
	ErrDigits = errors.New("digits would be lost")
)

// ParseBool reads true, false, t, f, 1 or 0, in any letter case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "1":
		return true, nil
	case "false", "f", "0":
		return false, nil
	}
	return false, ErrSyntax
}

// ParseFloat reads a number in base 10, NaN or an infinity, as the nearest float of 32 or 64 bits.
func ParseFloat(text string, bits int) (float64, error) {
	if strings.ContainsAny(text, "xX_") {
		return 0, ErrSyntax
	}
	x, err := strconv.ParseFloat(text, bits)
	return x, numberError(err)
}

// numberError turns an error of package strconv or scalar into one of this package.
func numberError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange), errors.Is(err, scalar.ErrRange):
		return ErrRange
	}
	return ErrSyntax
}

// ParseDecimal reads a number such as -12.50 or 1.25e1, and returns it unscaled. With ErrDigits it is rounded, half
// away from zero.
func ParseDecimal(text string, precision, scale int) (decimal128.Num, error) {
	var n scalar.Number
	if !n.ParsePlain([]byte(text)) {
		return decimal128.Num{}, ErrSyntax
	}
	unscaled, err := n.Decimal(int32(precision), int32(scale), true)
	if err == nil && n.Places() > scale {
		return unscaled, ErrDigits
	}
	return unscaled, numberError(err)
}

// SameNumber reports whether two texts spell exactly the same finite number.
func SameNumber(a, b string) bool {
	var x, y scalar.Number
	return x.ParsePlain([]byte(a)) && y.ParsePlain([]byte(b)) && x.Equal(&y)
}

// ParseDate reads exactly YYYY-MM-DD.
func ParseDate(text string) (snapshot.Date, error) {
	day, ok := new(scalar.Calendar).Day([]byte(text))
	if !ok || len(text) != len(time.DateOnly) {
		return 0, ErrSyntax
	}
	return snapshot.Date(day), nil
}

// ParseTime reads HH:MM, HH:MM:SS or HH:MM:SS.fraction, as microseconds since midnight.
func ParseTime(text string) (int64, error) {
	micros, nanos, err := parseClock(text)
	if nanos != 0 {
		err = ErrDigits
	}
	return micros, err
}

func parseClock(text string) (micros, nanos int64, err error) {
	m, err := scalar.TimeOfDay([]byte(text))
	switch {
	case err != nil || text[2] != ':' || strings.Trim(text, "0123456789:.") != "":
		return 0, 0, ErrSyntax
	case m.PastNanos:
		return m.Micros, m.Nanos, ErrDigits
	}
	return m.Micros, m.Nanos, nil
}

// ParseTimestamp reads a date, then perhaps T or a space and a time, then perhaps Z or an offset. It returns
// microseconds since 1970, and nanos more: in UTC if the text had an offset, and otherwise as the clock showed them.
func ParseTimestamp(text string) (micros, nanos int64, hasOffset bool, err error) {
	end := min(len(text), len(time.DateOnly))
	day, err := ParseDate(text[:end])
	micros = int64(day) * MicrosPerDay
	rest := text[end:]
	if err != nil || rest == "" {
		return micros, 0, false, err
	}
	if rest[0] != 'T' && rest[0] != 't' && rest[0] != ' ' {
		return 0, 0, false, ErrSyntax
	}
	rest = rest[1:]
	if at := strings.IndexAny(rest, "Zz+-"); at >= 0 {
		offset, err := ParseOffset(rest[at:])
		if err != nil {
			return 0, 0, false, err
		}
		rest = strings.TrimSuffix(rest[:at], " ")
		micros -= int64(offset) * 1_000_000
		hasOffset = true
	}
	clock, nanos, err := parseClock(rest)
	return micros + clock, nanos, hasOffset, err
}

// TimestampCount returns what a timestamp of type t stores for microseconds since 1970 and nanos more.
func TimestampCount(t column.Timestamp, micros, nanos int64) (int64, error) {
	count, fits := t.Count(micros, nanos)
	switch {
	case !fits:
		return 0, ErrRange
	case nanos != 0 && !t.Nanos:
		return count, ErrDigits
	}
	return count, nil
}

// ParseOffset reads Z, +HH, +HHMM or +HH:MM, as seconds east of UTC.
func ParseOffset(text string) (int, error) {
	seconds, ok := scalar.Offset([]byte(text))
	if !ok || len(text) > len("+HH:MM") || text == "UTC" || text == "GMT" {
		return 0, ErrSyntax
	}
	return int(seconds), nil
}
