package schema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/snapshot"
)

const maxFixedLength = 1 << 16

// ParseTypes reads the values of --type, and returns their table form.
func ParseTypes(types map[string]string) (map[string]arrow.DataType, error) {
	declared, err := parseDeclared(types)
	if err != nil {
		return nil, err
	}
	parsed := make(map[string]arrow.DataType, len(declared))
	for name, t := range declared {
		parsed[name] = column.ArrowType(t)
	}
	return parsed, nil
}

// Casts returns the columns that --type lets lose digits: all that it names, but those that it calls unknown.
func Casts(types map[string]string) []string {
	declared, _ := parseDeclared(types) // Validation has checked them.
	return slices.DeleteFunc(sortedKeys(declared), func(name string) bool { return Is[iceberg.UnknownType](declared[name]) })
}

// parseDeclared returns types whose nested fields have no IDs yet.
func parseDeclared(types map[string]string) (map[string]iceberg.Type, error) {
	return parseDeclaredBy("type", types)
}

func parseDeclaredBy(flag string, types map[string]string) (map[string]iceberg.Type, error) {
	declared := make(map[string]iceberg.Type, len(types))
	for _, name := range sortedKeys(types) {
		p := typeParser{rest: types[name]}
		t, err := p.parse(1)
		if rest := strings.TrimSpace(p.rest); err == nil && rest != "" {
			err = fmt.Errorf("%s comes after the end of the type", cell.Quote(rest))
		}
		if err != nil {
			return nil, snapshot.Errorf(snapshot.ErrInvalid, "--%s %s=%s: %w", flag, cell.Name(name), cell.Quote(types[name]), err).
				WithHint("The types are boolean, int, long, float, double, decimal(P,S), date, time, timestamp, timestamptz, " +
					"string, uuid, binary, fixed[N], list<T>, map<K,V> and struct<name:T,...>. " +
					"A table in format v3 also has timestamp_ns, timestamptz_ns and unknown.")
		}
		declared[name] = t
	}
	return declared, nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// typeParser reads a type off the front of a text.
type typeParser struct{ rest string }

func (p *typeParser) parse(depth int) (iceberg.Type, error) {
	if depth > MaxDepth {
		return nil, fmt.Errorf("it nests more than %d deep", MaxDepth)
	}
	word := strings.Join(strings.Fields(strings.ToLower(p.until("<>()[],"))), " ")
	switch word {
	case "decimal", "numeric":
		return p.decimal()
	case "fixed":
		sizes := p.numbers()
		if len(sizes) != 1 || sizes[0] < 1 || sizes[0] > maxFixedLength {
			return nil, fmt.Errorf("fixed needs a length from 1 to %d, as in fixed[16]", maxFixedLength)
		}
		return iceberg.FixedTypeOf(sizes[0]), nil
	case "list", "array":
		element, err := p.after("<", depth)
		if err != nil {
			return nil, err
		}
		return &iceberg.ListType{Element: element}, p.expect(">")
	case "map":
		key, err := p.after("<", depth)
		if err != nil {
			return nil, err
		}
		value, err := p.after(",", depth)
		if err != nil {
			return nil, err
		}
		return &iceberg.MapType{KeyType: key, ValueType: value}, p.expect(">")
	case "struct":
		return p.structFields(depth)
	case "":
		return nil, errors.New("a type is missing")
	}
	if t := column.TypeNamed(word); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("%s is not a type that onceberg writes", cell.Quote(word))
}

func (p *typeParser) decimal() (iceberg.Type, error) {
	sizes := p.numbers()
	if len(sizes) == 1 {
		sizes = append(sizes, 0)
	}
	if len(sizes) != 2 || sizes[0] < 1 || sizes[0] > maxPrecision || sizes[1] < 0 || sizes[1] > sizes[0] {
		return nil, fmt.Errorf("decimal needs a precision from 1 to %d and a scale no larger, as in decimal(10,2)", maxPrecision)
	}
	return iceberg.DecimalTypeOf(sizes[0], sizes[1]), nil
}

func (p *typeParser) structFields(depth int) (iceberg.Type, error) {
	if err := p.expect("<"); err != nil {
		return nil, err
	}
	t := &iceberg.StructType{}
	for more := true; more; more = p.take(",") {
		var name string
		if p.take(`"`) {
			name = p.until(`"`)
			p.take(`"`)
		} else {
			name = strings.TrimSpace(p.until(":<>,"))
		}
		fieldType, err := p.after(":", depth)
		if err != nil {
			return nil, err
		}
		t.FieldList = append(t.FieldList, iceberg.NestedField{Name: name, Type: fieldType})
	}
	if err := checkNames(namesOf(t.FieldList), "the struct"); err != nil {
		return nil, errors.New(err.Error()) // The flag is at fault here, so it loses its kind and its hint.
	}
	return t, p.expect(">")
}

// after reads a mark and then a type that is one level deeper.
func (p *typeParser) after(mark string, depth int) (iceberg.Type, error) {
	if err := p.expect(mark); err != nil {
		return nil, err
	}
	return p.parse(depth + 1)
}

// numbers reads (1,2) or [1,2], and returns nil for anything else.
func (p *typeParser) numbers() []int {
	if !p.take("(") && !p.take("[") {
		return nil
	}
	var numbers []int
	for text := range strings.SplitSeq(p.until(")]"), ",") {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			return nil
		}
		numbers = append(numbers, n)
	}
	if !p.take(")") && !p.take("]") {
		return nil
	}
	return numbers
}

func (p *typeParser) until(marks string) string {
	end := strings.IndexAny(p.rest, marks)
	if end < 0 {
		end = len(p.rest)
	}
	text := p.rest[:end]
	p.rest = p.rest[end:]
	return text
}

func (p *typeParser) take(mark string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimSpace(p.rest), mark)
	return ok
}

func (p *typeParser) expect(mark string) error {
	if !p.take(mark) {
		return fmt.Errorf("%q is missing", mark)
	}
	return nil
}
