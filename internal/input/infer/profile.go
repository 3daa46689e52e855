package infer

import (
	"bytes"
	"cmp"
	"errors"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/input/nested"
	"github.com/onceberg/onceberg/internal/input/record"
)

// ErrTooWide means that the nested values have more fields than there may be columns.
var ErrTooWide = errors.New("too many fields")

// oddEnough is the number of cells of text after which a column is plainly meant as text.
const oddEnough = 20

// Profile is what the cells of one column, or of one field within it, have shown.
type Profile struct {
	field arrow.Field // Its type is nil unless it is declared.
	lossy bool
	facts facts
	// unknown means that the table's type for it is unknown. It stays so unless a cell has a value.
	unknown bool

	fields       []*Profile // The declared ones first.
	fieldNames   []string
	exact        map[string]int
	declared     column.Names
	key, element *Profile

	typed, odd int    // How many cells were numbers or dates, and how many text.
	withUnit   int    // How many of the latter were numbers with a currency or a per cent sign.
	firstOdd   string // Quoted for a message.
	firstWidth int    // The length of the first number or date.
}

// NewProfile returns the profile of a column with no cells yet. If field has no type, one is inferred.
// A lossy column may drop the digits that its type cannot hold.
func NewProfile(field arrow.Field, lossy bool) *Profile {
	p := &Profile{field: field, lossy: lossy}
	switch t := field.Type.(type) {
	case *arrow.NullType:
		p.field.Type = nil
		p.unknown = true
	case *arrow.MapType:
		p.key = NewProfile(t.KeyField(), lossy)
		p.element = NewProfile(t.ItemField(), lossy)
	case *arrow.ListType:
		p.element = NewProfile(t.ElemField(), lossy)
	case *arrow.StructType:
		for _, child := range t.Fields() {
			p.add(NewProfile(child, lossy))
		}
		p.declared = column.NewNames(p.fieldNames)
	}
	return p
}

// Declared reports whether the column was given a type.
func (p *Profile) Declared() bool { return p.field.Type != nil }

func (p *Profile) add(child *Profile) *Profile {
	if p.exact == nil {
		p.exact = map[string]int{}
	}
	p.exact[child.field.Name] = len(p.fields)
	p.fields = append(p.fields, child)
	p.fieldNames = append(p.fieldNames, child.field.Name)
	return child
}

// place returns the index of the field that a key names.
func (p *Profile) place(name []byte) (int, bool) {
	if i, ok := p.exact[string(name)]; ok || !p.Declared() {
		return i, ok
	}
	return p.declared.Find(string(name))
}

// isText reports whether no more cells could make the column anything but text.
func (f facts) isText() bool {
	return f.has(isText|pastLong) || bits.OnesCount64(uint64(f&families)) > 1 || f.has(pastDouble) && f.has(hasFraction)
}

// Column observes cells of a chunk whose text is data.
func (o *Observer) Column(p *Profile, data []byte, cells []record.Span) error {
	if p.Declared() && p.field.Type.ID() == arrow.STRING {
		return nil
	}
	quick := o.canBeQuick(p)
	for _, cell := range cells {
		if p.odd >= oddEnough {
			break
		}
		var f facts
		if quick {
			f = o.quickFacts(cell.Text(data), cell.Kind(), p.facts)
		}
		if f != 0 {
			p.facts, p.typed = p.facts|f, p.typed+1
		} else if err := o.Value(p, cell.Value(data)); err != nil {
			return err
		}
	}
	return nil
}

// Value observes one cell. What does not fit a declared type it leaves for the parser to reject.
func (o *Observer) Value(p *Profile, v record.Value) error {
	var err error
	observeElement := func(element record.Value) error { return o.Value(p.element, element) }
	switch shape := p.shapeOf(v); shape {
	case arrow.NULL:
	case arrow.MAP:
		err = nested.Entries(v, func(key, value record.Value) error {
			return errors.Join(o.Value(p.key, key), o.Value(p.element, value))
		})
	case arrow.LIST:
		p.facts |= isList
		if p.element == nil {
			p.element = NewProfile(arrow.Field{Name: "element"}, false)
		}
		err = nested.Elements(v, observeElement)
	case arrow.STRUCT:
		p.facts |= isObject
		err = nested.Fields(v, p.fieldNames, func(name []byte, value record.Value) error {
			if i, ok := p.place(name); ok {
				return o.Value(p.fields[i], value)
			}
			if o.fields++; o.fields > record.MaxColumns {
				return ErrTooWide
			}
			return o.Value(p.add(NewProfile(arrow.Field{Name: string(name)}, false)), value)
		})
	default:
		p.note(o.factsOf(v, p.field.Type), v)
	}
	if errors.Is(err, ErrTooWide) {
		return ErrTooWide
	}
	return nil
}

// shapeOf says whether to look at v as a list, a struct, a map, not at all, or (for any other result) as one value.
func (p *Profile) shapeOf(v record.Value) arrow.Type {
	switch {
	case v.Kind == record.Null:
		return arrow.NULL
	case p.Declared():
		return p.field.Type.ID()
	case v.Kind != record.Nested:
		return arrow.STRING
	case p.facts.isText():
		return arrow.NULL
	case v.Text[0] == '[':
		return arrow.LIST
	}
	return arrow.STRUCT
}

func (p *Profile) note(f facts, v record.Value) {
	p.facts |= f
	switch {
	case p.Declared() || f == 0:
	case f.has(isText | pastLong | pastDouble):
		// A long holds the digits that a double does not, so more cells may yet matter.
		if f.isText() {
			p.odd++
		}
		if hasUnit(v.Text) {
			p.withUnit++
		}
		if p.firstOdd == "" {
			p.firstOdd = record.Quote(v.Text)
		}
	default:
		p.typed++
		p.firstWidth = cmp.Or(p.firstWidth, len(scalar.Trim(v.Text)))
	}
}

// Merge adds what other has seen of the same column, and returns how many nested fields that adds.
func (p *Profile) Merge(other *Profile) int {
	p.facts, p.typed, p.odd = p.facts|other.facts, p.typed+other.typed, p.odd+other.odd
	p.withUnit += other.withUnit
	p.firstWidth = cmp.Or(p.firstWidth, other.firstWidth)
	if p.firstOdd == "" {
		p.firstOdd = other.firstOdd
	}
	added := 0
	for _, child := range other.fields {
		i, ok := p.place([]byte(child.field.Name))
		if !ok {
			i, added = len(p.fields), added+1
			p.add(NewProfile(child.field, false))
		}
		added += p.fields[i].Merge(child)
	}
	if other.key != nil {
		added += p.key.Merge(other.key)
	}
	if other.element != nil {
		if p.element == nil {
			p.element = NewProfile(other.element.field, false)
		}
		added += p.element.Merge(other.element)
	}
	return added
}

// HasValues reports whether any cell said something about an inferred type.
func (p *Profile) HasValues() bool { return p.facts != 0 }

// StartsLong reports whether the first number is as long as a count of days since 1900, as no day of a year is.
func (p *Profile) StartsLong() bool { return p.firstWidth >= 5 }

// Oddity returns, quoted, a cell that makes text of a column of which most cells are numbers or dates.
func (p *Profile) Oddity() (string, bool) {
	mostlyTyped := p.typed > p.odd && p.odd < oddEnough || p.withUnit > 0 && p.withUnit == p.odd
	return p.firstOdd, !p.Declared() && p.facts.isText() && p.firstOdd != "" && mostlyTyped
}

func hasUnit(text []byte) bool {
	var n scalar.Number
	bare := bytes.Trim(text, "$€£¥₹% \u00a0")
	return len(text) < 40 && len(bare) < len(scalar.Trim(text)) && (n.Parse(bare, '.') || n.Parse(bare, ','))
}
