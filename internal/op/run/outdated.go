package run

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/ingest/conform"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// A job's flags and files may describe the table as it was before an alter. Its old runs must still skip or be held,
// though it can commit no new one.

// FormerBaseOf is BaseOf for such a job. cause is the error of BaseOf, which is returned if no alter explains it.
func FormerBaseOf(current *view.View, spec Spec, cause error) (Base, error) {
	if _, altered := current.Properties[ledger.KeyAltered]; !altered || !errors.Is(cause, snapshot.ErrInvalid) {
		return Base{}, cause
	}
	spec.Table.Former = true
	return BaseOf(current, spec)
}

// prepareOutdated answers a run whose flags disagree with the table, if it is from before an alter and needs no commit.
func prepareOutdated(ctx context.Context, t *commit.Table, current *view.View, spec Spec, source ingest.Source, cause error) (Prepared, error) {
	base, err := FormerBaseOf(current, spec, cause)
	if err != nil {
		return named(spec, spec.Zone()), cause
	}
	run, err := begin(base, spec)
	predates := func(e ledger.Entry) bool { return e.PredatesAlter(current.Properties) }
	if !slices.ContainsFunc(base.ledger.Of(run.entry.ID), predates) {
		return named(spec, spec.Zone()), cause
	}
	if err == nil && !run.Answered() {
		run, err = run.read(ctx, t, source)
	}
	if err != nil || run.Answered() {
		return run, err
	}
	if decision := run.decide(base); !decision.Commits() {
		return run.answered(run.judge(base, decision))
	}
	return run, cause
}

// SplitShape is how to read one input that holds the rows of many runs.
type SplitShape struct {
	base  Base
	spec  Spec
	shape formerShape
}

// ShapeOfSplit returns the shape for the runs that spec stands for. If some are in the table, their input may have the
// columns of that time.
func ShapeOfSplit(base Base, spec Spec, runs iter.Seq[Spec]) SplitShape {
	s := SplitShape{base: base, spec: spec, shape: formerShape{layout: base.Layout}}
	for each := range runs {
		run, _ := begin(base, each) // It has its name whatever the ledger says.
		if earlier := base.ledger.Of(run.entry.ID); len(earlier) > 0 {
			s.shape = recall(base, earlier[0].Recipe, spec.Changes.Marker).withPresentTypes(base.Layout.Schema)
			break
		}
	}
	return s
}

// withPresentTypes returns the shape with the table's field for each name that the table has, since the new runs' values
// may fit no other. Only text stays text: it holds them all, and an old run needs its own spelling.
func (f formerShape) withPresentTypes(now *iceberg.Schema) formerShape {
	fields := f.layout.Schema.Fields()
	for i, field := range fields {
		present, ok := now.FindFieldByName(field.Name)
		for name, id := range f.aliases {
			if !ok && id == field.ID {
				present, ok = now.FindFieldByName(name)
			}
		}
		promoted := len(schema.PromotedDates(iceberg.NewSchema(0, field), now)) > 0
		if ok && (present.ID != field.ID || promoted) && !schema.Is[iceberg.StringType](field.Type) {
			fields[i].Type = present.Type
		}
	}
	f.layout = f.layout.WithSchema(iceberg.NewSchema(now.ID, fields...))
	f.untyped = nil
	return f
}

// Columns returns those to tell the source of.
func (s SplitShape) Columns() *arrow.Schema { return s.shape.columns() }

// Conform returns how to bring the input into table form.
func (s SplitShape) Conform(input *ingest.Input) (options conform.Options, err error) {
	layout := s.shape.layout
	if s.spec.Table.Evolve {
		if layout, err = s.shape.evolve(s.spec.stored(input.Schema()), s.base.lastColumnID); err != nil {
			return options, err
		}
	}
	// Each run gets its rows under the input's own names, as it would from a file of its own.
	fields := layout.Schema.Fields()
	for name, id := range s.shape.aliases {
		if hasColumn(input.Schema(), name) {
			fields[slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.ID == id })].Name = name
		}
	}
	if len(s.shape.aliases) > 0 {
		layout = layout.WithSchema(iceberg.NewSchema(layout.Schema.ID, fields...))
	}
	return s.spec.Conform(s.base, layout, input), nil
}
