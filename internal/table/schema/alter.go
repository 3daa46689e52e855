package schema

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/snapshot"
)

// Alteration is changes to a table's top-level columns and its sort order. writer.AlterOptions describes the fields.
type Alteration struct {
	Add           []Addition
	Rename, Types map[string]string
	Drop          []string
	Rewrite       bool
	SortBy        []string
	NoSort        bool
}

// Addition is a new column.
type Addition struct {
	Name, Type string
	// Default, if set, spells its value in the rows so far, and in those of an input that lacks it.
	Default *string
}

// Altered is what an Alteration makes of a table. Whatever was so already is not listed.
type Altered struct {
	Layout         *Layout
	Added, Dropped []iceberg.NestedField
	// A field that is Retyped under another ID needs its values written again.
	Renamed, Retyped []FieldChange
	Reordered        bool
}

// FieldChange is a column before and after.
type FieldChange struct{ From, To iceberg.NestedField }

// Rewritten returns the columns whose values have to be cast.
func (a Altered) Rewritten() []FieldChange {
	return slices.DeleteFunc(slices.Clone(a.Retyped), func(c FieldChange) bool { return c.From.ID == c.To.ID })
}

// ChangesColumns reports whether the schema is another.
func (a Altered) ChangesColumns() bool {
	return len(a.Added)+len(a.Dropped)+len(a.Renamed)+len(a.Retyped) > 0
}

// Validate refuses an alteration that makes no sense whatever the table. One that names a column twice would not be
// safe to repeat: to drop a column and add it again would empty it each time.
func (a Alteration) Validate() error {
	names := slices.Concat(a.Drop, sortedKeys(a.Types))
	for _, addition := range a.Add {
		names = append(names, addition.Name)
		if _, err := parseDeclaredBy("add", map[string]string{addition.Name: addition.Type}); err != nil {
			return err
		}
	}
	for _, old := range sortedKeys(a.Rename) {
		if names = append(names, a.Rename[old]); column.Fold(old) != column.Fold(a.Rename[old]) {
			names = append(names, old)
		}
	}
	seen := map[string]bool{}
	for _, name := range names {
		if column.Fold(name) == "" || !utf8.ValidString(name) {
			return snapshot.Errorf(snapshot.ErrInvalid, "%s cannot be a column's name", cell.Quote(name)).WithHint("Check the variable that it comes from.")
		}
		if seen[column.Fold(name)] {
			return snapshot.Errorf(snapshot.ErrInvalid, "the column %s is named twice", cell.Name(name)).WithHint("Make one change to it at a time.")
		}
		seen[column.Fold(name)] = true
	}
	_, err := parseDeclared(a.Types)
	return err
}

// Alter returns what a valid alteration makes of the table. scoped names the columns by which runs own rows.
func (l *Layout) Alter(md table.Metadata, a Alteration, scoped []string) (Altered, error) {
	e := &editor{Layout: l, md: md, scoped: scoped, fields: l.Schema.Fields(), ids: numbering{md.LastColumnID()}}
	var steps []error
	for _, name := range a.Drop {
		steps = append(steps, e.drop(name))
	}
	for _, old := range sortedKeys(a.Rename) {
		steps = append(steps, e.rename(old, a.Rename[old]))
	}
	types, _ := parseDeclared(a.Types) // Validate has checked them.
	steps = append(steps, checkVersion("type", types, l.Version, upgradeToV3))
	for _, name := range sortedKeys(types) {
		steps = append(steps, e.retype(name, types[name], a.Rewrite))
	}
	for _, addition := range a.Add {
		types, _ := parseDeclared(map[string]string{addition.Name: addition.Type})
		steps = append(steps, checkVersion("add", types, l.Version, upgradeToV3), e.add(addition, types[addition.Name]))
	}
	if err := cmp.Or(steps...); err != nil {
		return Altered{}, err
	}
	return e.finish(a)
}

type editor struct {
	*Layout
	md     table.Metadata
	scoped []string
	fields []iceberg.NestedField
	ids    numbering
	done   Altered
}

func (e *editor) find(name string) *iceberg.NestedField { return indexColumns(e.fields).find(name) }

func (e *editor) need(flag, name string) (*iceberg.NestedField, error) {
	if _, nested := e.Schema.FindFieldByName(name); nested && e.find(name) == nil {
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "--%s: %s lies within another column, and only whole columns can be altered", flag, cell.Name(name)).
			WithHint("Give the whole column's new type with --type.")
	}
	return indexColumns(e.fields).need(flag, name, "table")
}

// once reports whether any schema that the table has had has a column of this name for which is says yes.
func (e *editor) once(name string, is func(*iceberg.NestedField) bool) bool {
	return slices.ContainsFunc(e.md.Schemas(), func(s *iceberg.Schema) bool {
		field := indexColumns(s.Fields()).find(name)
		return field != nil && is(field)
	})
}

func (e *editor) drop(name string) error {
	gone := func(f *iceberg.NestedField) bool {
		_, present := e.Schema.FindFieldByID(f.ID)
		return !present
	}
	if e.find(name) == nil && e.once(name, gone) {
		return nil
	}
	field, err := e.need("drop", name)
	if err != nil {
		return err
	}
	dropped := *field
	if err := cmp.Or(e.checkFree("drop", dropped), e.checkNoIdentifier("drop", dropped)); err != nil {
		return err
	}
	e.done.Dropped = append(e.done.Dropped, dropped)
	e.fields = slices.DeleteFunc(e.fields, func(f iceberg.NestedField) bool { return f.ID == dropped.ID })
	return nil
}

func (e *editor) rename(old, name string) error {
	holder := e.find(name)
	if holder != nil && holder.Name == name && e.once(old, func(f *iceberg.NestedField) bool { return f.ID == holder.ID }) {
		return nil
	}
	field, err := e.need("rename", old)
	if err != nil {
		return err
	}
	if holder != nil && holder.ID != field.ID {
		return snapshot.Errorf(snapshot.ErrInvalid, "--rename: the table already has a column %s", cell.Name(holder.Name)).
			WithHint("Choose another name, or drop that column first.")
	}
	if err := cmp.Or(e.checkUnscoped("rename", *field), e.checkNoPartitionNamed(name, field.ID)); err != nil {
		return err
	}
	before := *field
	field.Name = name
	e.done.Renamed = append(e.done.Renamed, FieldChange{before, *field})
	return nil
}

func (e *editor) retype(name string, to iceberg.Type, rewrite bool) error {
	field, err := e.need("type", name)
	if err != nil || cell.TypeName(field.Type) == cell.TypeName(to) {
		return err
	}
	before := *field
	if err := e.checkFree("retype", before); err != nil {
		return err
	}
	if cell.TypeName((&numbering{}).widen(field.Type, to)) == cell.TypeName(to) {
		field.Type = e.ids.widen(field.Type, to)
	} else if err := e.checkRewrite(before, to, rewrite); err != nil {
		return err
	} else {
		fresh := e.ids.field(field.Name, to)
		field.ID, field.Type = fresh.ID, fresh.Type
	}
	e.done.Retyped = append(e.done.Retyped, FieldChange{before, *field})
	return nil
}

func (e *editor) checkRewrite(field iceberg.NestedField, to iceberg.Type, allowed bool) error {
	if !allowed {
		return snapshot.Errorf(snapshot.ErrRefused, "Iceberg cannot widen %s from %s to %s", cell.Name(field.Name), cell.TypeName(field.Type), cell.TypeName(to)).
			WithHint("Add --rewrite to cast the stored values. That writes every file again, and the runs so far can then no longer be undone.")
	}
	if len(column.WithDefaults(iceberg.NewSchema(0, field))) > 0 {
		return refusal("rewrite", field, "it has a default value").WithHint("Change it with the engine that gave it one.")
	}
	return e.checkNoIdentifier("rewrite", field)
}

func (e *editor) add(addition Addition, t iceberg.Type) error {
	value, err := e.defaultOf(addition, t)
	if err != nil {
		return err
	}
	name := addition.Name
	holder := e.find(name)
	if holder != nil && e.once(name, func(f *iceberg.NestedField) bool { return cell.TypeName(f.Type) == cell.TypeName(t) }) {
		return e.checkSameDefault(*holder, value)
	} else if holder != nil {
		return snapshot.Errorf(snapshot.ErrInvalid, "--add: the table already has a column %s, of type %s", cell.Name(holder.Name), cell.TypeName(holder.Type)).
			WithHint("To change its type, use --type %s.", suggest.Word(holder.Name+"="+cell.TypeName(t)))
	}
	if err := e.checkNoPartitionNamed(name, 0); err != nil {
		return err
	}
	field := e.ids.field(name, t)
	field.InitialDefault = value
	field.WriteDefault = value
	e.fields = append(e.fields, field)
	e.done.Added = append(e.done.Added, field)
	return nil
}

func (e *editor) finish(a Alteration) (_ Altered, err error) {
	if len(e.fields) == 0 {
		return Altered{}, snapshot.Errorf(snapshot.ErrRefused, "the table would have no columns").WithHint("Add another column first.")
	}
	if err := checkSchema(e.fields); err != nil {
		return Altered{}, err
	}
	altered := *e.Layout
	if e.done.ChangesColumns() {
		altered.Schema = iceberg.NewSchemaWithIdentifiers(e.nextSchemaID, e.Schema.IdentifierFieldIDs, e.fields...)
	}
	if altered.Order, err = e.order(a); err != nil {
		return Altered{}, err
	}
	e.done.Layout = &altered
	e.done.Reordered = altered.Order.OrderID() != e.Order.OrderID()
	return e.done, nil
}

// order returns the table's sort order, under the ID that a catalog will give it.
func (e *editor) order(a Alteration) (table.SortOrder, error) {
	fields := sortFields(e.Order)
	if a.NoSort || len(a.SortBy) > 0 {
		asked, err := sortOrder(a.SortBy, indexColumns(e.fields), "table")
		if err != nil {
			return asked, err
		}
		fields = sortFields(asked)
	}
	for i, field := range fields {
		sorts := func(f iceberg.NestedField) bool { return holds(f, field.SourceID()) }
		if at := slices.IndexFunc(e.done.Dropped, sorts); at >= 0 {
			return e.Order, refusal("drop", e.done.Dropped[at], "the table is sorted by it").WithHint("Add another --sort-by, or --no-sort.")
		}
		for _, change := range e.done.Rewritten() {
			if sorts(change.From) && (change.From.ID != field.SourceID() || !field.Transform.CanTransform(change.To.Type)) {
				return e.Order, refusal("rewrite", change.From, "the table is sorted by it").WithHint("Add another --sort-by, or --no-sort.")
			} else if sorts(change.From) {
				fields[i].SourceIDs = []int{change.To.ID}
			}
		}
	}
	if len(fields) == 0 {
		return table.UnsortedSortOrder, nil
	}
	id := table.InitialSortOrderID
	for _, known := range append([]table.SortOrder{e.Order}, e.md.SortOrders()...) {
		if slices.EqualFunc(sortFields(known), fields, table.SortField.Equals) {
			return known, nil
		}
		id = max(id, known.OrderID()+1)
	}
	return table.NewSortOrder(id, fields)
}
