package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/scalar"
)

// Timestamp says which of Iceberg's four timestamps a type is.
type Timestamp struct{ Zoned, Nanos bool }

// TimestampOf returns false if t is no timestamp.
func TimestampOf(t iceberg.Type) (Timestamp, bool) {
	switch t.(type) {
	case iceberg.TimestampType:
		return Timestamp{}, true
	case iceberg.TimestampTzType:
		return Timestamp{Zoned: true}, true
	case iceberg.TimestampNsType:
		return Timestamp{Nanos: true}, true
	case iceberg.TimestampTzNsType:
		return Timestamp{Zoned: true, Nanos: true}, true
	}
	return Timestamp{}, false
}

// Type is the reverse of TimestampOf.
func (t Timestamp) Type() iceberg.Type {
	switch {
	case t.Zoned && t.Nanos:
		return iceberg.TimestampTzNsType{}
	case t.Zoned:
		return iceberg.TimestampTzType{}
	case t.Nanos:
		return iceberg.TimestampNsType{}
	}
	return iceberg.TimestampType{}
}

// Count returns the stored value for microseconds since 1970 and nanos more, or false if 64 bits do not hold it.
// A timestamp in microseconds drops the nanos.
func (t Timestamp) Count(micros, nanos int64) (int64, bool) {
	if t.Nanos {
		return scalar.JoinNanos(micros, nanos)
	}
	return micros, true
}

// Split is the reverse of Count.
func (t Timestamp) Split(count int64) (micros, nanos int64) {
	if t.Nanos {
		return scalar.SplitNanos(count)
	}
	return count, 0
}

// Midnight returns the stored value for the start of a day, or false if 64 bits do not hold it.
func (t Timestamp) Midnight(day int64) (int64, bool) {
	if day < -scalar.MaxDay || day > scalar.MaxDay {
		return 0, false
	}
	return t.Count(day*scalar.MicrosPerDay, 0)
}

// TimestampIn describes an Arrow type. It returns the zero value for one that is no timestamp.
func TimestampIn(t arrow.DataType) Timestamp { return Timestamp{Zoned: IsZoned(t), Nanos: InNanos(t)} }

// InNanos reports whether t is a timestamp that counts nanoseconds.
func InNanos(t arrow.DataType) bool {
	timestamp, ok := t.(*arrow.TimestampType)
	return ok && timestamp.Unit == arrow.Nanosecond
}

// Micros returns timestamps in table form as microseconds, rounded down. The caller must not change them.
func Micros(values *array.Timestamp) []arrow.Timestamp {
	if !InNanos(values.DataType()) {
		return values.TimestampValues()
	}
	micros := make([]arrow.Timestamp, values.Len())
	for i, nanos := range values.TimestampValues() {
		micros[i] = arrow.Timestamp(scalar.FloorDiv(int64(nanos), 1000))
	}
	return micros
}
