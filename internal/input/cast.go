package input

import (
	"cmp"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/ingest/conform"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/table/schema"
)

// cast converts one file's column to the type in which all the files deliver it. A value that does not fit is a bad row.
func (w *worker) cast(values arrow.Array, from, to arrow.Field) (arrow.Array, error) {
	t, err := schema.TypeOfForm(to)
	if err != nil {
		return nil, err
	}
	columns, err := iceberg.AssignFreshSchemaIDs(iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: from.Name, Type: t}), nil)
	if err != nil {
		return nil, err
	}
	options := conform.Options{
		Layout: &schema.Layout{Schema: columns, Zone: cmp.Or(w.plan.request.Zone, time.UTC)},
		Dates:  w.plan.rules.Dates,
		Locate: w.part.locate,
		Warn:   func(warning warn.Warning) { w.part.warnings = append(w.part.warnings, warning) },
		OnBadRow: func(row int64, err error) {
			w.part.bad = append(w.part.bad, badRow{row: row, err: err, located: true})
		},
	}
	if w.plan.lossy(from.Name) {
		options.Casts = []string{from.Name}
	}
	return conform.Column(from, values, options)
}
