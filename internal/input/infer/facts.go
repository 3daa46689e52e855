// Package infer gathers what the cells of a column show, and decides from that their type and how to read them.
//
// What cells show is a set of facts that only grows, so chunks can be observed in any order and a plan made from a
// sample can tell whether one more cell would change it.
package infer

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/input/record"
)

// Rules are what the user said about cells.
type Rules struct {
	Dates scalar.DateFormat
	// Mark is the decimal mark, or 0 to let the cells show it.
	Mark byte
	// Nulls are more spellings of null.
	Nulls []string
	// Evolve lets a declared number type widen.
	Evolve bool
	// Retry lets a column's dates show another order than the pattern's. Tables hold runs that were committed so, and
	// their retries must still skip.
	Retry bool
	// Nanoseconds lets a new column of timestamps keep them.
	Nanoseconds bool
	// TableExists means that a column with no declared type is a new one.
	TableExists bool
}

// TypeFlag returns the flags that give a column a type, for a hint.
func (r *Rules) TypeFlag(column *Plan, typeName string) string {
	flag := suggest.TypeFlag(column.Field.Name, typeName)
	if column.Inferred && r.TableExists && !r.Evolve {
		flag += " --evolve"
	}
	return flag
}

// NamesNull reports whether the user named text as a spelling of null.
func (r *Rules) NamesNull(text []byte) bool {
	return slices.ContainsFunc(r.Nulls, func(null string) bool { return null == string(text) })
}

// IsNull reports whether trimmed text is null in a column that is not text.
func (r *Rules) IsNull(text []byte) bool { return scalar.IsNull(text) || r.NamesNull(text) }

// Locale is what a file's delimiter suggests about its numbers. Each locale's files have their own decimal mark.
type Locale uint8

const (
	// Plain files have a decimal point unless they show otherwise.
	Plain Locale = iota
	// Semicolon files most often come from where the decimal mark is a comma, so nothing is assumed.
	Semicolon
	locales
)

type facts uint64

const (
	// The families of values. A column of more than one is text.
	isText facts = 1 << iota
	isNumber
	isBoolean
	isDate
	isObject
	isList

	// sure means that some value is plainly of its family, as "(1)", "N" or "2026-02-30" alone is not.
	sure
	hasTrue
	hasFalse

	hasFraction
	pastInt
	pastLong
	pastFloat
	pastDouble
	pastPrecision // Of the declared decimal.
	pastPrecision18

	hasClock
	hasOffset
	longFraction // Seconds with more than six decimal places.
	pastMicros   // Some of those are not zeros.
	farTime      // One that nanoseconds do not reach.
	showsDayFirst
	showsMonthFirst
	eitherOrder

	notHex

	// These are repeated for each locale.
	showsPoint
	showsComma
	eitherPoint // 1.234
	eitherComma // 1,234

	families = isText | isNumber | isBoolean | isDate | isObject | isList
)

// in moves facts about the decimal mark to their place for a locale.
func (f facts) in(locale Locale) facts { return f << (4 * locale) }

func (f facts) has(some facts) bool { return f&some != 0 }

// when returns f if it holds.
func (f facts) when(holds bool) facts {
	if holds {
		return f
	}
	return 0
}

// Observer looks at the cells of files of one locale. It is not safe for concurrent use.
type Observer struct {
	Rules  *Rules
	Locale Locale

	number   scalar.Number
	calendar scalar.Calendar
	bytes    []byte
	fields   int // How many nested fields it has met.
}

// factsOf returns what a cell that is not an object or an array shows, in a column of the declared type or of none.
func (o *Observer) factsOf(v record.Value, declared arrow.DataType) facts {
	text := scalar.Trim(v.Text)
	if o.Rules.IsNull(text) {
		return 0
	}
	if declared != nil {
		return o.declaredFacts(v, text, declared)
	}
	const longest = 1000 // Longer than any number that a double holds.
	if len(text) > longest {
		return isText
	}
	if f := o.numberFacts(v.Kind, text, nil); f != 0 {
		if v.Kind == record.String && o.number.Form&(scalar.NaN|scalar.Infinite) == 0 {
			return isText
		}
		return f
	}
	if value, plain, ok := scalar.Boolean(text); ok && v.Kind != record.String {
		return isBoolean | sure.when(plain) | hasTrue.when(value) | hasFalse.when(!value)
	}
	if f := o.dateFacts(text); f != 0 {
		return f
	}
	// A failed formula is left for the parser to reject, rather than let it turn a column of numbers into text.
	return isText.when(!scalar.IsSpreadsheetError(text))
}

func (o *Observer) declaredFacts(v record.Value, text []byte, declared arrow.DataType) facts {
	switch declared.ID() {
	case arrow.INT32, arrow.INT64, arrow.FLOAT32, arrow.FLOAT64, arrow.DECIMAL128:
		return o.numberFacts(v.Kind, text, declared) &^ isText
	case arrow.DATE32, arrow.TIMESTAMP:
		return o.dateFacts(text)
	case arrow.BINARY:
		var ok bool
		o.bytes, ok = scalar.AppendHex(o.bytes[:0], v.Text)
		return notHex.when(!ok)
	}
	return 0
}

func (o *Observer) numberFacts(kind record.Kind, text []byte, declared arrow.DataType) facts {
	n := &o.number
	f, ok := o.readNumber(kind, text)
	switch {
	case !ok:
		return 0
	case n.Form&(scalar.NaN|scalar.Infinite) != 0:
		return isNumber | hasFraction | sure.when(kind == record.Literal)
	}
	f |= isNumber | sure.when(n.Form&scalar.Unusual == 0) | isText.when(n.Form&scalar.Padded != 0)
	if n.Form&scalar.Fractional != 0 && !f.has((eitherPoint | eitherComma).in(o.Locale)) {
		f |= hasFraction
	}
	if declared == nil {
		_, asLong := n.Int(64)
		_, asDouble := n.Double()
		return f | pastLong.when(asLong != nil && n.Form&scalar.Fractional == 0) | pastDouble.when(asDouble != nil)
	}
	switch t := declared.(type) {
	case *arrow.Int32Type:
		_, asInt := n.Int(32)
		_, asLong := n.Int(64)
		f |= pastInt.when(asInt != nil && asLong == nil)
	case *arrow.Float32Type:
		_, asFloat := n.Float()
		f |= pastFloat.when(asFloat != nil)
	case *arrow.Decimal128Type:
		digits := n.WholeDigits() + int(t.Scale)
		f |= pastPrecision.when(digits > int(t.Precision)) | pastPrecision18.when(digits > 18)
	}
	return f
}

// readNumber parses text in whichever way it can be, and returns what that shows about the decimal mark.
func (o *Observer) readNumber(kind record.Kind, text []byte) (facts, bool) {
	n := &o.number
	if kind == record.Literal {
		return 0, n.Parse(text, '.')
	}
	if mark := o.Rules.Mark; mark != 0 {
		return 0, n.Parse(text, mark)
	}
	asPoint := n.Parse(text, '.')
	if asPoint && n.Form&scalar.Marked == 0 {
		return 0, true
	}
	pointIsMark := n.Form&scalar.Fractional != 0
	asComma := n.Parse(text, ',')
	if asPoint && (!asComma || o.Locale == Plain) {
		n.Parse(text, '.')
	}
	switch {
	case asPoint && asComma && pointIsMark:
		return eitherPoint.in(o.Locale), true
	case asPoint && asComma:
		return eitherComma.in(o.Locale), true
	case asPoint:
		return showsPoint.in(o.Locale), true
	}
	return showsComma.in(o.Locale).when(n.Form&scalar.Unusual == 0 || n.Form&scalar.Fractional != 0), asComma
}

func (o *Observer) dateFacts(text []byte) facts {
	m, err := o.Rules.Dates.Parse(text, scalar.EitherOrder)
	problem, _ := err.(*scalar.Problem) //nolint:errorlint // Problems are never wrapped here.
	if problem == scalar.ErrNotDate {
		return 0
	}
	return isDate | sure.when(problem != scalar.ErrImpossible) | eitherOrder.when(problem == scalar.ErrWhichOrder) |
		hasClock.when(m.HasClock) | hasOffset.when(m.HasOffset) | o.precisionFacts(m) |
		showsDayFirst.when(m.Shows == scalar.DayFirst) | showsMonthFirst.when(m.Shows == scalar.MonthFirst)
}

// precisionFacts returns those that choose between microseconds and nanoseconds.
func (o *Observer) precisionFacts(m scalar.Moment) facts {
	if !o.Rules.Nanoseconds {
		return 0
	}
	return longFraction.when(m.LongFraction) | pastMicros.when(m.TooFine()) | farTime.when(isFar(m.Day))
}

func isFar(day int64) bool { return day < -scalar.MaxNanoDay || day > scalar.MaxNanoDay }
