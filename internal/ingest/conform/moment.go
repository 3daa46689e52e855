package conform

import (
	"math"

	"github.com/onceberg/onceberg/internal/batch/scalar"
)

func (k kind) isMoment() bool { return k == date || k == timestamp }

// isDay leaves out the counts that stand for infinity. A run could not own such a day, which has none after it.
func isDay(day int64) bool { return day > -math.MaxInt32 && day < math.MaxInt32 }

// isTimestamp leaves out infinity too, and the last days before it, which do not fit 64 bits at every offset.
func isTimestamp(micros int64) bool {
	return micros >= -scalar.MaxDay*scalar.MicrosPerDay && micros < (scalar.MaxDay+1)*scalar.MicrosPerDay
}

// readMoment returns the date or time that a text or a number spells: in the format that the user named, or with none
// as YYYYMMDD. It returns any other value as it is.
func readMoment(v value, format scalar.DateFormat, zoned bool) value {
	named := format != scalar.DateFormat{}
	if v.kind.isMoment() || !named && len(v.text) > len("YYYYMMDD") {
		return v
	}
	spelled := []byte(v.spell())
	m, err := format.Parse(spelled, scalar.EitherOrder)
	var number scalar.Number
	if err != nil && number.ParsePlain(spelled) {
		m, err = format.FromNumber(&number)
		m.HasOffset = zoned && format.CountsUTC()
	} else if !named {
		return v
	}
	wall, tooFar := m.Wall()
	if err != nil || tooFar != nil {
		return v
	}
	if !m.HasClock {
		return value{kind: date, number: m.Day}
	}
	return value{kind: timestamp, number: wall - m.Offset*1e6, nanos: m.Nanos, zoned: m.HasOffset, pastNanos: m.PastNanos}
}
