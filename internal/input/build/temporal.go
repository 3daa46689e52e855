package build

import (
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/input/record"
	"github.com/onceberg/onceberg/internal/table/schema"
)

func (n *fixedNode) parseTime(dst, text []byte) error {
	m, err := scalar.TimeOfDay(text)
	switch {
	case err != nil:
		return err
	case m.TooFine() && !n.plan.Lossy:
		return scalar.ErrTooFine
	case m.HasOffset && !n.plan.Lossy:
		return scalar.ErrHasOffset
	}
	binary.NativeEndian.PutUint64(dst, uint64(m.Micros))
	return nil
}

// readMoment reads a date in words or digits, or a number that the user said is one.
func (n *fixedNode) readMoment(kind record.Kind, text []byte) (scalar.Moment, error) {
	dates := n.c.Rules.Dates
	m, err := dates.Parse(text, n.plan.Order)
	if !errors.Is(err, scalar.ErrNotDate) || n.plan.Inferred {
		return m, err
	}
	number, err := n.readNumber(kind, text, n.c.Rules.Mark)
	if errors.Is(err, scalar.ErrWhichMark) {
		return m, err
	} else if err != nil {
		return m, scalar.ErrNotDate
	}
	m, err = dates.FromNumber(number)
	m.HasOffset = n.timestamp.Zoned && dates.CountsUTC()
	return m, err
}

func (n *fixedNode) parseMoment(dst []byte, kind record.Kind, text []byte) error {
	m, err := n.readMoment(kind, text)
	if err != nil {
		return err
	}
	// Data frames write a date as its midnight, in whatever zone.
	if n.id == arrow.DATE32 && m.Micros == 0 && !m.TooFine() {
		return putDay(dst, m.Day)
	}
	micros, err := m.Wall()
	switch lossy := n.plan.Lossy; {
	case err != nil:
		return err
	case n.id == arrow.DATE32 && !lossy:
		return scalar.ErrHasClock
	case m.TooFine() && !lossy && !n.timestamp.Nanos:
		return scalar.ErrTooFine
	case m.PastNanos && !lossy:
		return scalar.ErrPastNanos
	case m.HasOffset && !n.timestamp.Zoned && !lossy:
		return scalar.ErrHasOffset
	case m.HasOffset && n.timestamp.Zoned:
		micros -= m.Offset * 1e6
	case m.HasOffset:
		micros = n.clock.Wall(micros - m.Offset*1e6)
	case n.timestamp.Zoned:
		// A day with no time starts when it starts, even where the clocks change at midnight.
		if micros, err = n.instant(micros); err != nil && m.HasClock && (!lossy || errors.Is(err, scalar.ErrSkipped)) {
			return err
		}
	}
	if n.id == arrow.DATE32 {
		return putDay(dst, int64(schema.WallDay(micros)))
	}
	count, fits := n.timestamp.Count(micros, m.Nanos)
	if !fits {
		return scalar.ErrNanosRange
	}
	binary.NativeEndian.PutUint64(dst, uint64(count))
	return nil
}

// instant returns when the table's clocks showed wall. With ErrRepeated that is the first of two times, and with
// ErrSkipped the moment at which they jumped.
func (n *fixedNode) instant(wall int64) (int64, error) {
	first, shown := n.clock.Instant(wall)
	if !shown {
		return first, scalar.ErrSkipped
	}
	later := first + scalar.MicrosPerDay
	if second := wall - (n.clock.Wall(later) - later); second != first && n.clock.Wall(second) == wall {
		return first, scalar.ErrRepeated
	}
	return first, nil
}

func putDay(dst []byte, day int64) error {
	if int64(int32(day)) != day {
		return scalar.ErrRange
	}
	binary.NativeEndian.PutUint32(dst, uint32(day))
	return nil
}
