package conform

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/snapshot"
)

// missingColumns warns of each column or field that the input lacks.
func missingColumns(targets []target, o Options) (warnings []warn.Warning) {
	for _, t := range targets {
		if t.source >= 0 {
			warnings = append(warnings, missingColumns(t.children, o)...)
			continue
		}
		if t.constant != nil || t.field.ID == o.Layout.DayField {
			continue
		}
		name := cell.Name(t.path)
		advice := "Add it to the export."
		if o.Merging && t.path == t.column.Name {
			advice += " To leave the stored values, add --missing keep."
		}
		if len(o.Added) > 0 {
			renamed, ok := suggest.Closest(t.path, o.Added)
			if !ok {
				renamed = o.Added[0]
			}
			advice = fmt.Sprintf("If the new column %s is %s under another name, rename it in the export or in the table.", cell.Name(renamed), name)
		}
		outcome := "is null"
		if t.takesDefault() {
			outcome = "has its default"
		}
		text := fmt.Sprintf("the input lacks the column %s, so it %s in these rows. %s", name, outcome, advice)
		warnings = append(warnings, warn.Warning{Code: snapshot.MissingColumn, Column: t.path, Text: text})
	}
	return warnings
}

// watch records a value that its column will not give back as it came, unless the user named the column's type.
func (p *pass) watch(t *target, v value, to arrow.DataType) {
	if t.lossy || t.constant != nil || p.options.Warn == nil {
		return
	}
	switch {
	case to.ID() == arrow.STRING && v.kind.isNumber():
		p.changed.Add(snapshot.NumberAsText, t.path, p.first+int64(p.row), v.show)
	case v.kind == text && kindOf(to).isNumber() && scalar.LosesPrefix([]byte(v.text)):
		p.changed.Add(snapshot.TextChanged, t.path, p.first+int64(p.row), v.show)
	}
}

func (k kind) isNumber() bool { return k == integer || k == float || k == digits }

// warn reports the warnings of a batch of so many rows.
func (p *pass) warn(rows int64) {
	if p.options.Warn == nil {
		return
	}
	for _, w := range slices.Concat(p.missing, p.changed) {
		if w.Cells == nil {
			w.First, w.End = p.first, p.first+rows
		}
		p.options.Warn(w)
	}
}
