package input

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/input/build"
	"github.com/onceberg/onceberg/internal/input/infer"
	"github.com/onceberg/onceberg/internal/input/origin"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// plan says how to read the input. It never changes, and is safe for concurrent use.
type plan struct {
	*opener
	schema  *arrow.Schema
	places  map[string]int // For each spelling of a name, its column.
	text    []*infer.Plan  // For each column, how to read it from text, if it is in any.
	formats map[*origin.File]format
	// guessed means that some of the text has not been seen.
	guessed bool
	// chunkRows keeps a batch of short rows and many columns within the budget.
	chunkRows int
	// warnings are about the types that were inferred.
	warnings []snapshot.Warning
}

func (s *survey) plan() (*plan, error) {
	p := &plan{opener: s.opener, places: s.columns.spelled, text: s.columns.textPlans(), formats: s.formats, guessed: s.partial}
	fields := make([]arrow.Field, len(s.columns.all))
	width := 1
	for i, col := range s.columns.all {
		var err error
		if fields[i], err = s.fieldOf(col, p.text[i]); err != nil {
			return nil, err
		}
		fields[i].Name = col.name
		width += build.Width(fields[i].Type)
		if col.profile != nil && !col.profile.Declared() {
			if err := s.checkInferred(col, p.text[i]); err != nil {
				return nil, err
			}
			p.warnings = append(p.warnings, s.surprise(col, p.text[i])...)
		}
	}
	if s.request.Lacking != "" {
		fields = append(fields, arrow.Field{Name: s.request.Lacking, Type: arrow.BinaryTypes.String, Nullable: true})
	}
	p.schema = arrow.NewSchema(fields, nil)
	p.chunkRows = max(1, 3*s.budget.chunk/width)
	return p, nil
}

// checkInferred rejects JSON objects whose keys cannot be the names of a struct's fields.
func (s *survey) checkInferred(col *inputColumn, text *infer.Plan) error {
	_, err := schema.TypeOf(text.Field)
	if problem, ok := errors.AsType[*snapshot.Error](err); ok {
		return at(col.textFile.Name, problem.WithHint("To keep the column as JSON text, add %s. If its keys are data, it may be a map, as with %s.",
			s.rules.TypeFlag(text, "string"), s.rules.TypeFlag(text, "map<string,string>")))
	}
	return err
}

// fieldOf returns the type in which a column is delivered: the one that it has in every file, or else one in table form
// that holds the values of all.
func (s *survey) fieldOf(col *inputColumn, text *infer.Plan) (arrow.Field, error) {
	switch {
	case len(col.stored) == 0:
		return text.Field, nil
	case s.spellsDates(col):
		return tableForm(s.declared(col.name), true)
	case len(col.stored) == 1 && len(col.files) == len(s.formats):
		return col.stored[0].Field, nil
	}
	offers := col.stored
	if text != nil && (col.profile.Declared() || col.profile.HasValues()) {
		offers = append([]storedField{{text.Field, col.textFile}}, offers...)
	}
	field, err := unifyAll(col.name, offers, s.keepsNanos(col.name))
	if declared := s.declared(col.name); declared.Type != nil && declared.Type.ID() != arrow.NULL && (err != nil || s.lossy(col.name)) {
		field, err = tableForm(declared, true)
	}
	if err == nil && text != nil && field.Type.ID() == arrow.NULL {
		field = text.Field // Text such as NA shows no type, and is yet a value in a column of text.
	}
	field.Nullable = true
	return field, err
}

func unifyAll(name string, offers []storedField, nanos bool) (arrow.Field, error) {
	united := arrow.Field{Name: name, Type: arrow.Null}
	for _, offer := range offers {
		offered, err := schema.TypeOf(offer.Field)
		if err != nil {
			return united, inFile(offer.file, err)
		}
		next, ok := unify(united, offer.Field)
		if !ok {
			before, _ := schema.TypeOf(united)
			return united, snapshot.Errorf(snapshot.ErrRejected, "%s: %s is %s, but in the files before it %s",
				offer.file.Name, cell.Name(name), cell.TypeName(offered), cell.TypeName(before)).
				WithHint("Export the files alike, or name one type for the column with --type COL=TYPE.")
		}
		united = next
	}
	return tableForm(united, nanos)
}
