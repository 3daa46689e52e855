package schema

import (
	"cmp"
	"errors"
	"strconv"
	"unicode/utf8"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
)

// ParseLiteral returns the value of type t that text spells, and its one spelling. It fails with errors.ErrUnsupported
// for floats, bytes and whatever else has no such spelling.
func (l *Layout) ParseLiteral(text string, t iceberg.Type) (iceberg.Literal, string, error) {
	switch t := t.(type) {
	case iceberg.BooleanType:
		b, err := cell.ParseBool(text)
		return iceberg.BoolLiteral(b), strconv.FormatBool(b), err
	case iceberg.Int32Type:
		n, err := strconv.ParseInt(text, 10, 32)
		return iceberg.Int32Literal(n), strconv.FormatInt(n, 10), err
	case iceberg.Int64Type:
		n, err := strconv.ParseInt(text, 10, 64)
		return iceberg.Int64Literal(n), strconv.FormatInt(n, 10), err
	case iceberg.DecimalType:
		n, err := cell.ParseDecimal(text, t.Precision(), t.Scale())
		return iceberg.DecimalLiteral{Val: n, Scale: t.Scale()}, cell.FormatDecimal(n, t.Scale()), err
	case iceberg.DateType:
		day, err := cell.ParseDate(text)
		return iceberg.DateLiteral(day), day.String(), err
	case iceberg.TimeType:
		micros, err := cell.ParseTime(text)
		return iceberg.TimeLiteral(micros), cell.FormatTime(micros, 0), err
	case iceberg.TimestampType, iceberg.TimestampTzType, iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		timestamp, _ := column.TimestampOf(t)
		return l.parseTimestamp(text, timestamp)
	case iceberg.UUIDType:
		id, err := uuid.Parse(text)
		return iceberg.UUIDLiteral(id), id.String(), err
	case iceberg.StringType:
		if !utf8.ValidString(text) {
			return nil, "", cell.ErrSyntax
		}
		return iceberg.StringLiteral(text), text, nil
	}
	return nil, "", errors.ErrUnsupported
}

func (l *Layout) parseTimestamp(text string, t column.Timestamp) (iceberg.Literal, string, error) {
	micros, nanos, hasOffset, err := cell.ParseTimestamp(text)
	if t.Zoned && !hasOffset {
		micros, _ = NewClock(l.Zone).Instant(micros)
	} else if hasOffset && !t.Zoned {
		micros = NewClock(l.Zone).Wall(micros)
	}
	count, unfit := cell.TimestampCount(t, micros, nanos)
	literal := iceberg.Literal(iceberg.TimestampLiteral(count))
	if t.Nanos {
		literal = iceberg.TimestampNsLiteral(count)
	}
	return literal, cell.FormatTimestamp(micros, nanos, t.Zoned), cmp.Or(err, unfit)
}
