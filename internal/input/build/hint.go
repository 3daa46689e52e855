package build

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/table/schema"
)

// hint returns the ways past a bad value, with flags that can be pasted. It offers only those that suit the column.
func (b *Column) hint(bad *badValue) string {
	const fix = "Fix the value."
	var asText, asNull, widen string
	if b.plan.Inferred {
		asText = " To keep the column as text, add " + b.typeFlag("string") + "."
	}
	if value := string(scalar.Trim(bad.value)); len(value) <= 60 && isPrintable(value) {
		asNull = " If it means that there is none, add --null " + suggest.Word(value) + "."
	}
	if !b.plan.Lossy && !b.c.Rules.Evolve && canWiden(bad) {
		widen = " To widen the column, add --evolve."
	}
	switch bad.Problem {
	case scalar.ErrNotNumber, scalar.ErrNotBoolean, scalar.ErrNotUUID, scalar.ErrNotTime, scalar.ErrImpossible:
		return fix + asNull + asText
	case scalar.ErrNotDate:
		return "If it is one, say how dates are written with --date-format FORMAT." + asNull + asText
	case scalar.ErrNotWhole, scalar.ErrRange:
		return fix + widen + asText + b.retype(bad)
	case scalar.ErrDigitsLost, scalar.ErrScale, scalar.ErrHasClock, scalar.ErrHasOffset, scalar.ErrTooFine, scalar.ErrPastNanos:
		return "To accept the loss, add " + b.typeFlag(b.typeName()) + "." + widen
	case scalar.ErrNanosRange:
		return fix + asNull + b.inMicros()
	case scalar.ErrRepeated:
		return "Write the time with its offset from UTC. To take the earlier one, add " + b.typeFlag(b.typeName()) + "."
	case scalar.ErrWhichMark:
		return "Add --decimal '.' or --decimal ',' to name the decimal mark." + asText
	case scalar.ErrWhichOrder, scalar.ErrShortYear:
		return "Add --date-format dmy or --date-format mdy." + asText
	case scalar.ErrOtherMark, scalar.ErrOtherOrder:
		return fix + b.otherReading(bad) + asText
	case errTooMany:
		return bad.Hint + asText
	}
	return bad.Hint
}

// retype offers another type for a column of whole numbers that the table has already.
func (b *Column) retype(bad *badValue) string {
	if bad.Problem != scalar.ErrNotWhole || b.plan.Inferred || b.plan.Lossy || bad.plan != b.plan {
		return ""
	}
	return " If the column is to hold fractions, change it with `onceberg alter TABLE --type " + suggest.Word(b.plan.Path+"=double") + " --rewrite`."
}

// inMicros offers microseconds for a column whose type is still open.
func (b *Column) inMicros() string {
	t, err := schema.TypeOf(b.plan.Field)
	if err != nil || !b.plan.Inferred {
		return ""
	}
	return " To keep the column in microseconds, and lose the digits after them, add " + b.typeFlag(cell.TypeName(t)) + "."
}

func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

func canWiden(bad *badValue) bool {
	switch t := bad.plan.Field.Type.(type) {
	case *arrow.Int32Type:
		return bad.Problem == scalar.ErrRange
	case *arrow.Float32Type:
		return bad.Problem == scalar.ErrRange || bad.Problem == scalar.ErrDigitsLost
	case *arrow.Decimal128Type:
		return bad.Problem == scalar.ErrRange && t.Precision < 38
	}
	return false
}

// otherReading offers the opposite of the mark or the order that the user named. Where the cells chose it, they
// disagree among themselves, and no flag helps.
func (b *Column) otherReading(bad *badValue) string {
	const instead = " If they are all written so, use "
	rules := b.c.Rules
	switch {
	case bad.Problem == scalar.ErrOtherMark && rules.Mark != 0:
		return instead + "--decimal '" + string('.'+','-rules.Mark) + "'."
	case bad.Problem == scalar.ErrOtherMark || rules.Dates.Order() == scalar.EitherOrder && rules.Dates.PatternOrder() == scalar.EitherOrder:
		return ""
	case bad.plan.Order == scalar.DayFirst:
		return instead + "--date-format mdy."
	}
	return instead + "--date-format dmy."
}

func (b *Column) typeName() string {
	t, err := schema.TypeOfForm(b.plan.Field)
	if err != nil {
		return "string"
	}
	return cell.TypeName(t)
}

func (b *Column) typeFlag(typeName string) string {
	return b.c.Rules.TypeFlag(b.plan, typeName)
}
