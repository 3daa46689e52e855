package pgread

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/snapshot"
)

// plan says how each column of a result is sent, and what it becomes.
type plan struct {
	schema   *arrow.Schema
	formats  []int16
	decoders []*decoder
}

// target is the column that a result's column goes to.
type target struct {
	name string
	// asked says that --type names it, so that its values may be rounded.
	asked bool
	// stored says that the table has it, so that only some changes of type are possible.
	stored bool
	// depth is how many lists lie around its values.
	depth int
}

func (t target) flag(typeName string) string { return suggest.TypeFlag(t.name, typeName) }

// flagFor returns the flag that gives the column's values, or its lists' elements, a type.
func (t target) flagFor(values iceberg.Type) string {
	return t.flag(cell.TypeName(listOf(values, t.depth)))
}

// shape is a type in Iceberg, and the decoder that makes it.
type shape struct {
	iceberg.Type
	decode decodeFunc
	// element is set for a list.
	element *shape
}

// gap is a column whose type the user must choose.
type gap struct {
	problem string
	// suggested is a type that works.
	suggested iceberg.Type
}

// newPlan chooses the columns' types. If the user must choose some, the error names them all.
func newPlan(fields []pgconn.FieldDescription, types serverTypes, request ingest.Request) (*plan, error) {
	p := &plan{}
	var columns []arrow.Field
	var problems, flags []string
	for i, field := range fields {
		if slices.ContainsFunc(fields[:i], func(other pgconn.FieldDescription) bool { return other.Name == field.Name }) {
			return nil, snapshot.Errorf(snapshot.ErrInvalid, "the query returns two columns named %s", cell.Name(field.Name)).
				WithHint("Leave one out, or give it another name with AS.")
		}
		to, declared := find(request, field.Name)
		chosen, missing := types.choose(to, field.DataTypeOID, field.TypeModifier, declared)
		// A column that cannot be added needs no type. The writer rejects it, or verify leaves it out.
		canAdd := request.Schema == nil || request.Evolve
		if missing != nil && declared == nil && canAdd {
			problems = append(problems, fmt.Sprintf("column %s is %s", cell.Name(field.Name), missing.problem))
			flags = append(flags, to.flag(cell.TypeName(missing.suggested)))
		}
		if _, isList := declared.(*arrow.ListType); missing != nil && isList {
			return nil, snapshot.Errorf(snapshot.ErrInvalid, "column %s is %s", cell.Name(field.Name), missing.problem).
				WithHint("To store a list, cast it to text[] in the query.")
		}
		format := int16(pgtype.BinaryFormatCode)
		if chosen == nil {
			chosen = &textShape
			format = pgtype.TextFormatCode
		}
		p.formats = append(p.formats, format)
		p.decoders = append(p.decoders, newDecoder(chosen))
		columns = append(columns, column.ArrowField(field.Name, chosen.Type, false))
	}
	if len(problems) > 0 {
		return nil, needTypes(problems, flags)
	}
	p.schema = arrow.NewSchema(columns, nil)
	return p, nil
}

func needTypes(problems, flags []string) error {
	hint := "Add " + strings.Join(flags, " ") + ", or use a cast in the query."
	if slices.ContainsFunc(flags, func(flag string) bool { return strings.Contains(flag, "decimal(") }) {
		hint += " A decimal is rounded to its places, so name as many as the values have."
	}
	return snapshot.Errorf(snapshot.ErrInvalid, "%s", strings.Join(problems, "; ")).WithHint("%s", hint)
}

// find returns the column of a name, and the type that --type or else the table gives it, if either does.
// The type unknown counts as none.
func find(r ingest.Request, name string) (to target, declared arrow.DataType) {
	to.name = name
	var stored []string
	for i := 0; r.Schema != nil && i < r.Schema.NumFields(); i++ {
		stored = append(stored, r.Schema.Field(i).Name)
	}
	if i, ok := column.NewNames(stored).Find(name); ok && r.Schema.Field(i).Type.ID() != arrow.NULL {
		to.stored = true
		declared = r.Schema.Field(i).Type
	}
	asked := slices.Sorted(maps.Keys(r.Types))
	if i, ok := column.NewNames(asked).Find(name); ok && r.Types[asked[i]].ID() != arrow.NULL {
		to.asked = true
		declared = r.Types[asked[i]]
	}
	return to, declared
}

// choose returns how to decode a type's binary form, or nil if the server is to send its text.
// The writer casts what is decoded to the declared type, which may be nil.
func (t serverTypes) choose(to target, oid uint32, modifier int32, declared arrow.DataType) (*shape, *gap) {
	oid, modifier = t.underlying(oid, modifier)
	described := t.byOID[oid]
	plain, isPlain := plainTypes[oid]
	switch {
	case oid == pgtype.UUIDOID && isText(declared):
		return &shape{Type: iceberg.StringType{}, decode: decodeUUIDText}, nil
	case isPlain:
		return &plain, nil
	case described.isText:
		return &textShape, nil
	case oid == pgtype.NumericOID:
		return chooseNumeric(to, modifier, declared)
	case oid == moneyOID:
		return &shape{Type: iceberg.DecimalTypeOf(moneyDigits, int(t.moneyScale)), decode: decodeMoney}, nil
	case described.element != 0 && isText(declared):
		return nil, nil
	case described.element != 0:
		return t.chooseArray(to, described, modifier, declared)
	}
	return nil, lacking(described)
}

func lacking(t serverType) *gap {
	return &gap{"of type " + t.name + ", which Iceberg lacks", iceberg.StringType{}}
}

func isText(t arrow.DataType) bool { return t != nil && t.ID() == arrow.STRING }

// chooseArray takes the number of dimensions from the declared type, since a type in PostgreSQL does not fix it.
func (t serverTypes) chooseArray(to target, array serverType, modifier int32, declared arrow.DataType) (*shape, *gap) {
	depth := 0
	for list, ok := declared.(*arrow.ListType); ok; list, ok = declared.(*arrow.ListType) {
		declared = list.Elem()
		depth++
	}
	to.depth = max(depth, 1)
	element, missing := t.choose(to, array.element, modifier, declared)
	switch {
	case missing != nil && missing.suggested.Type() != "string":
		return nil, &gap{"an array, and each element is " + missing.problem, listOf(missing.suggested, 1)}
	case element == nil || element.element != nil:
		return nil, lacking(array)
	}
	return arrayShape(to, element), nil
}

func listOf(element iceberg.Type, depth int) iceberg.Type {
	for range depth {
		element = &iceberg.ListType{Element: element}
	}
	return element
}
