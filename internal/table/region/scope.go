package region

import (
	"errors"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// CanonicalScope returns the scope with the table's spelling of each name and one spelling of each value.
// Run IDs are made from it, so the spellings never change.
func CanonicalScope(l *schema.Layout, scope map[string]string) (map[string]string, error) {
	values, err := parseValues(l, "--scope", scope)
	if err != nil || len(values) == 0 {
		return nil, err
	}
	canonical := make(map[string]string, len(values))
	for _, value := range values {
		canonical[value.field.Name] = value.text
	}
	return canonical, nil
}

var roles = map[string]string{"--scope": "scope", "--where": "filter"}

// valueTerm asks that a column have one value.
type valueTerm struct {
	field   iceberg.NestedField
	text    string
	literal iceberg.Literal
	value   scalar
}

// parseValues reads values by column. The flag that gave them is for the messages.
func parseValues(l *schema.Layout, flag string, scope map[string]string) ([]*valueTerm, error) {
	if len(scope) == 0 {
		return nil, nil
	}
	var terms []*valueTerm
	for _, name := range slices.Sorted(maps.Keys(scope)) {
		field, err := l.Column(flag, name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(terms, func(t *valueTerm) bool { return t.field.ID == field.ID }) {
			return nil, snapshot.Errorf(snapshot.ErrInvalid, "%s names the column %s twice", flag, cell.Name(field.Name))
		}
		literal, text, err := l.ParseLiteral(scope[name], field.Type)
		if errors.Is(err, errors.ErrUnsupported) {
			return nil, snapshot.Errorf(snapshot.ErrInvalid, "%s %s: a column of type %s cannot be a %s", flag, cell.Name(name), cell.TypeName(field.Type), roles[flag]).
				WithHint("Use a column whose values compare exactly, such as text, a whole number or a date.")
		}
		if err != nil {
			return nil, snapshot.Errorf(snapshot.ErrInvalid, "%s %s: %s is not a value of type %s", flag, cell.Name(name), cell.Quote(scope[name]), cell.TypeName(field.Type))
		}
		terms = append(terms, &valueTerm{field: *field, text: text, literal: literal, value: scalarOf(literal, field.Type)})
	}
	return terms, nil
}

func (t *valueTerm) column() iceberg.NestedField { return t.field }

func (t *valueTerm) keep(values arrow.Array, inside []bool) {
	switch values := values.(type) {
	case *array.String:
		for i := range inside {
			inside[i] = inside[i] && values.Value(i) == t.value.bytes
		}
	case *array.FixedSizeBinary:
		for i := range inside {
			inside[i] = inside[i] && string(values.Value(i)) == t.value.bytes
		}
	case *array.Boolean:
		for i := range inside {
			inside[i] = inside[i] && values.Value(i) == (t.value.number == 1)
		}
	case *array.Decimal128:
		keepEqual(values.Values(), t.literal.(iceberg.DecimalLiteral).Val, inside)
	case *array.Int32, *array.Date32:
		keepEqual(arrow.GetValues[int32](values.Data(), 1), int32(t.value.number), inside)
	default:
		keepEqual(arrow.GetValues[int64](values.Data(), 1), t.value.number, inside)
	}
}

func keepEqual[T comparable](values []T, wanted T, inside []bool) {
	for i, value := range values {
		inside[i] = inside[i] && value == wanted
	}
}

func (t *valueTerm) metByAll(values arrow.Array) bool {
	inside := slices.Repeat([]bool{true}, values.Len())
	t.keep(values, inside)
	return !slices.Contains(inside, false)
}

func (t *valueTerm) judge(e extent) Overlap {
	identity := isIdentity(e.transform)
	wanted := t.value
	if !identity {
		transformed := e.transform.Apply(iceberg.Optional[iceberg.Literal]{Val: t.literal, Valid: true})
		if wanted = scalarOf(transformed.Val, e.transform.ResultType(t.field.Type)); !wanted.known {
			return Some
		}
	}
	switch {
	case identity && e.lower == wanted && e.upper == wanted:
		return All
	case identity && schema.Is[iceberg.UUIDType](t.field.Type) && e.lower != e.upper:
		return Some // Java orders UUIDs as two signed numbers, and other writers as bytes.
	case e.lower.known && wanted.compare(e.lower) < 0, e.upper.known && wanted.compare(e.upper) > 0:
		return None
	}
	return Some
}
