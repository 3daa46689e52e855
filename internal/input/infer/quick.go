package infer

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/input/record"
)

// canBeQuick reports whether quickFacts shows all that matters to a column.
func (o *Observer) canBeQuick(p *Profile) bool {
	if len(o.Rules.Nulls) > 0 || o.Rules.Mark != 0 || !o.Rules.Dates.TakesISO() {
		return false
	}
	if !p.Declared() {
		return true
	}
	switch p.field.Type.ID() {
	case arrow.INT64, arrow.FLOAT64, arrow.DATE32, arrow.TIMESTAMP:
		return true
	case arrow.INT32, arrow.FLOAT32, arrow.DECIMAL128:
		return !o.Rules.Evolve
	}
	return false
}

// quickFacts is factsOf for a cell that is spelled as programs spell the family already seen. For any other it returns 0.
func (o *Observer) quickFacts(text []byte, kind record.Kind, seen facts) facts {
	switch {
	case seen.has(isDate):
		return o.isoFacts(text)
	case kind == record.String:
	case seen.has(isBoolean):
		switch string(text) {
		case "true":
			return isBoolean | sure | hasTrue
		case "false":
			return isBoolean | sure | hasFalse
		}
	case seen.has(isNumber):
		value, places, ok := scalar.QuickDecimal(text, '.')
		switch size := max(value, -value); {
		case !ok || size >= 1e15:
		case places == 0:
			return isNumber | sure
		case kind == record.Literal:
			return isNumber | sure | hasFraction
		case places == 3 && size >= 1e3 && size < 1e6:
			return isNumber | sure | eitherPoint.in(o.Locale)
		default:
			return isNumber | sure | hasFraction | showsPoint.in(o.Locale)
		}
	}
	return 0
}

func (o *Observer) isoFacts(text []byte) facts {
	day, ok := o.calendar.Day(text)
	f := isDate | sure | farTime.when(o.Rules.Nanoseconds && isFar(int64(day)))
	if len(text) == len("2006-01-02") {
		return f.when(ok)
	}
	_, zoned, ok := o.calendar.Timestamp(text)
	return (f | hasClock | hasOffset.when(zoned)).when(ok)
}
