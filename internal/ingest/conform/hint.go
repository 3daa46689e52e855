package conform

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/table/schema"
)

// hintFor names the way out for a value that did not convert.
func (p *pass) hintFor(t *target, v value, err error) string {
	form := column.ArrowType(t.field.Type)
	to := kindOf(form)
	asText := suggest.TypeFlag(t.path, "string")
	typeFlag := suggest.TypeFlag(t.column.Name, cell.TypeName(t.column.Type))
	switch {
	case form.ID() == arrow.INT32 && v.kind == integer, to == float && v.kind == float, canGrow(form) && errors.Is(err, cell.ErrRange):
		return "Fix the export, or add --evolve to widen the column."
	case errors.Is(err, cell.ErrDigits) && to != integer:
		return "To lose those digits, add " + typeFlag + "."
	case v.kind == clockTime && !v.overflow && t.path == t.column.Name:
		return "Fix the export. A new table can keep the column as text, with " + asText + "."
	case column.InNanos(form) && errors.Is(err, cell.ErrRange) && !v.overflow:
		return p.hintForRange(t)
	case v.kind.isMoment() && errors.Is(err, cell.ErrRange):
		return "Export such a value as null, or as a day such as 9999-12-31."
	case p.options.NewTable && t.field.ID == p.options.Layout.DateField && v.kind == text && !t.lossy:
		return fmt.Sprintf("It is taken for the date column. If it holds dates, add %s --date-format %s. To keep it as text, add %s.",
			typeFlag, likelyFormat(v), asText)
	case to.isMoment() && errors.Is(err, cell.ErrSyntax):
		return fmt.Sprintf("Fix the export, or add %s --date-format %s.", typeFlag, likelyFormat(v))
	}
	return "Fix the export."
}

// canGrow reports whether t is a decimal that could have more digits.
func canGrow(t arrow.DataType) bool {
	decimal, ok := t.(*arrow.Decimal128Type)
	return ok && decimal.Precision < decimal128.MaxPrecision
}

// hintForRange names the ways out for a time that nanoseconds do not reach.
func (p *pass) hintForRange(t *target) string {
	const fix = "Nanoseconds reach from 1677 to 2262, so export such a value as null."
	flag := suggest.TypeFlag(t.column.Name, cell.TypeName(schema.InMicros(t.column.Type)))
	if p.options.NewTable || slices.Contains(p.options.Added, t.column.Name) {
		return fix + " To keep the column in microseconds, add " + flag + "."
	}
	return fix
}

func (p *pass) hintForUnknown(t *target) string {
	if p.options.NewTable || slices.Contains(p.options.Added, t.column.Name) {
		return "Name another type for it with --type, or none."
	}
	return "To give the column the type of its values, add --evolve."
}

func likelyFormat(v value) string {
	if v.kind != text {
		return "epoch-s, or epoch-ms, epoch-us, epoch-ns or excel, whichever the numbers count"
	}
	_, notDayFirst := scalar.DateFormat{}.Parse([]byte(v.text), scalar.DayFirst)
	_, notMonthFirst := scalar.DateFormat{}.Parse([]byte(v.text), scalar.MonthFirst)
	switch {
	case notDayFirst == nil && notMonthFirst == nil:
		return "dmy, or mdy if the month comes first"
	case notDayFirst == nil:
		return "dmy"
	case notMonthFirst == nil:
		return "mdy"
	}
	return "FORMAT"
}
