package infer

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/input/record"
)

// Plan says how to read a column, or a field within one. Its profile must not change while it is in use.
type Plan struct {
	Reading
	// Field is in table form.
	Field arrow.Field
	// Path is its name, after those of the fields that it is in.
	Path string
	// Children are a struct's fields, a list's element, or a map's key and value.
	Children []*Plan
	// Inferred means that the type was not declared. Lossy means that digits which the type cannot hold may be dropped.
	Inferred, Lossy bool

	profile *Profile
	others  facts // What the input's columns show between them.
}

// Reading is all that the cells decide about a column that is not nested.
type Reading struct {
	// Marks has the decimal mark for each locale, or 0 where it is not known.
	Marks [locales]byte
	Order scalar.Order
	// Escaped means that bytes are text with \xHH escapes, and not \x and hex.
	Escaped bool

	id        arrow.Type
	timestamp column.Timestamp
	precision int32
	undecided bool // Cells that are still to come could well change it.
}

// Plans decides how to read each column. Where a column's own cells leave its decimal mark or the order of its dates
// open, the other columns settle that if they agree.
func Plans(profiles []*Profile, rules *Rules) []*Plan {
	var others facts
	for _, p := range profiles {
		if p.Declared() || !p.facts.isText() && p.facts.has(sure) {
			others |= p.facts
		}
	}
	plans := make([]*Plan, len(profiles))
	for i, p := range profiles {
		plans[i] = p.plan("", others, rules)
		plans[i].Field.Nullable = true
	}
	return plans
}

func (p *Profile) plan(prefix string, others facts, rules *Rules) *Plan {
	plan := &Plan{
		Reading: p.read(p.facts, others, rules), Field: p.field, Path: prefix + p.field.Name, Inferred: !p.Declared(), Lossy: p.lossy,
		profile: p, others: others,
	}
	plan.Field.Nullable = p.field.Nullable || plan.Inferred
	var fields []arrow.Field
	for _, child := range p.childrenAs(plan.id) {
		childPlan := child.plan(plan.Path+".", others, rules)
		plan.Children = append(plan.Children, childPlan)
		fields = append(fields, childPlan.Field)
	}
	switch plan.id {
	case arrow.STRUCT:
		plan.Field.Type = arrow.StructOf(fields...)
	case arrow.LIST:
		plan.Field.Type = arrow.ListOfField(fields[0])
	case arrow.MAP:
		plan.Field.Type = arrow.MapOfFields(fields[0], fields[1])
	case arrow.DECIMAL128:
		plan.Field.Type = &arrow.Decimal128Type{Precision: plan.precision, Scale: p.field.Type.(*arrow.Decimal128Type).Scale}
	case arrow.NULL:
		plan.Field.Type = arrow.Null
	case arrow.TIMESTAMP:
		if plan.Inferred {
			plan.Field.Type = column.ArrowType(plan.timestamp.Type())
		}
	default:
		if plan.Inferred || plan.id != p.field.Type.ID() {
			plan.Field.Type = column.ArrowType(column.TypeHolding(plan.id))
		}
	}
	return plan
}

func (p *Profile) childrenAs(id arrow.Type) []*Profile {
	switch id {
	case arrow.STRUCT:
		return p.fields
	case arrow.LIST:
		return []*Profile{p.element}
	case arrow.MAP:
		return []*Profile{p.key, p.element}
	}
	return nil
}

// read decides how to read the column if its cells show f.
func (p *Profile) read(f, others facts, rules *Rules) Reading {
	var r Reading
	if p.Declared() {
		r = p.widen(f, rules)
	} else {
		r = p.infer(f, others)
	}
	switch r.id {
	case arrow.INT32, arrow.INT64, arrow.FLOAT32, arrow.FLOAT64, arrow.DECIMAL128:
		for locale := range locales {
			mark := markOf(f, others, locale, rules)
			r.Marks[locale] = mark
			r.undecided = r.undecided || mark == 0 && f.has((eitherPoint|eitherComma).in(locale))
			if !p.Declared() && (f.has(eitherPoint.in(locale)) && mark != ',' || f.has(eitherComma.in(locale)) && mark != '.') {
				r.id = arrow.FLOAT64
			}
		}
	case arrow.DATE32, arrow.TIMESTAMP:
		r.Order = orderOf(f, others, rules)
		r.undecided = r.Order == scalar.EitherOrder && f.has(eitherOrder)
	case arrow.BINARY:
		r.Escaped = f.has(notHex)
	}
	return r
}

func (p *Profile) widen(f facts, rules *Rules) Reading {
	r := Reading{id: p.field.Type.ID()}
	decimal, isDecimal := p.field.Type.(*arrow.Decimal128Type)
	switch widen := rules.Evolve && !p.lossy; {
	case widen && f.has(pastInt):
		r.id = arrow.INT64
	case widen && f.has(pastFloat):
		r.id = arrow.FLOAT64
	case widen && f.has(pastPrecision) && f.has(pastPrecision18):
		r.precision = 38
	case widen && f.has(pastPrecision):
		r.precision = 18 // The most that 64 bits hold, so that the column need not widen again tomorrow.
	case isDecimal:
		r.precision = decimal.Precision
	}
	return r
}

func (p *Profile) infer(f, others facts) Reading {
	switch {
	case p.unknown && f == 0:
		return Reading{id: arrow.NULL}
	case f.isText():
		return Reading{id: arrow.STRING}
	case f.has(isList):
		return Reading{id: arrow.LIST}
	case f.has(isObject) && len(p.fields) > 0:
		return Reading{id: arrow.STRUCT}
	case f.has(isBoolean) && (f.has(sure) || f.has(hasTrue) && f.has(hasFalse)):
		return Reading{id: arrow.BOOL}
	case !f.has(sure):
		return Reading{id: arrow.STRING, undecided: true}
	case f.has(hasClock):
		// Zeros past the microsecond promise nanoseconds, which are not worth the loss of a year such as 9999.
		nanos := f.has(pastMicros) || f.has(longFraction) && !f.has(farTime)
		return Reading{id: arrow.TIMESTAMP, timestamp: column.Timestamp{Zoned: f.has(hasOffset), Nanos: nanos}}
	case f.has(isDate):
		return Reading{id: arrow.DATE32}
	case f.has(showsComma) && !f.has(showsPoint) && others.has(showsPoint):
		return Reading{id: arrow.STRING, undecided: true} // Beside 1.5, "1,2" is a list.
	case f.has(hasFraction):
		return Reading{id: arrow.FLOAT64}
	}
	return Reading{id: arrow.INT64}
}

func markOf(f, others facts, locale Locale, rules *Rules) byte {
	point := showsPoint.in(locale)
	comma := showsComma.in(locale)
	shown := f & (point | comma)
	if shown == 0 && others&(point|comma) != point|comma {
		shown = others & (point | comma)
	}
	switch {
	case rules.Mark != 0:
		return rules.Mark
	case shown == point, shown == 0 && locale == Plain && !f.has(eitherComma):
		return '.'
	case shown == comma && (locale != Plain || !f.has(eitherPoint)):
		return ','
	}
	return 0
}

func orderOf(f, others facts, rules *Rules) scalar.Order {
	const both = showsDayFirst | showsMonthFirst
	if !f.has(both) && others&both != both {
		f = others
	}
	switch {
	case rules.Dates.Order() != scalar.EitherOrder:
		return rules.Dates.Order()
	case rules.Dates.PatternOrder() != scalar.EitherOrder && !rules.Retry:
		return rules.Dates.PatternOrder()
	case f.has(showsDayFirst):
		return scalar.DayFirst
	case f.has(showsMonthFirst):
		return scalar.MonthFirst
	}
	return rules.Dates.PatternOrder()
}

// Decided reports whether the plan is worth trying on the rest of the input. It is not while a column has no values, or
// only values with two readings.
func (p *Plan) Decided() bool {
	return !p.undecided && !slices.ContainsFunc(p.Children, func(child *Plan) bool { return !child.Decided() })
}

// FieldNames returns the names of a struct's fields.
func (p *Plan) FieldNames() []string { return p.profile.fieldNames }

// Place returns the index of the field of a struct that a key names.
func (p *Plan) Place(name []byte) (int, bool) { return p.profile.place(name) }

// Admits reports whether the plan for a column that is not nested would be the same had it seen v too.
func (o *Observer) Admits(p *Plan, v record.Value) bool {
	if v.Kind == record.Nested {
		return !p.Inferred
	}
	seen := p.profile.facts
	f := seen | o.factsOf(v, p.profile.field.Type)
	return f == seen || p.profile.read(f, p.others, o.Rules) == p.Reading
}
