package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/ingest/change"
	"github.com/onceberg/onceberg/internal/ingest/check"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// withWarnings returns a list with those of more whose cause it does not have yet.
func withWarnings(list []snapshot.Warning, more ...snapshot.Warning) []snapshot.Warning {
	list = slices.Clip(list)
	known := len(list)
	for _, warning := range more {
		sameCause := func(w snapshot.Warning) bool { return w.Code == warning.Code && w.Column == warning.Column }
		if !slices.ContainsFunc(list[:known], sameCause) {
			list = append(list, warning)
		}
	}
	return list
}

// unasked returns the warnings about an input, but for what the run's options have asked for.
func (p Prepared) unasked(warnings []snapshot.Warning) []snapshot.Warning {
	return slices.DeleteFunc(slices.Clone(warnings), func(w snapshot.Warning) bool {
		field, notStored := p.layout.Column("", w.Column)
		switch {
		case p.entry.IsDelete():
			return w.Column != "" && (notStored != nil || !slices.Contains(p.entry.Recipe.Key, field.ID))
		case w.Code != snapshot.MissingColumn:
			return false
		case p.spec.keeps():
			// A field within a struct is not kept.
			return notStored == nil || w.Column == change.LackingColumn
		}
		return p.spec.Missing == MissingNull
	})
}

// checkWarnings rejects a run for the warnings that it was told not to commit with.
func (p Prepared) checkWarnings(warnings []snapshot.Warning) error {
	var missing, messages []string
	for _, warning := range warnings {
		messages = append(messages, warning.Message)
		if warning.Code == snapshot.MissingColumn {
			missing = append(missing, cell.Name(warning.Column))
		}
	}
	switch {
	case p.spec.Missing == MissingFail && len(missing) > 0:
		return snapshot.Errorf(snapshot.ErrRejected, "the input lacks %s, and --missing is fail", suggest.Some(missing)).
			WithHint("Fix the export, or store nulls with --missing null.")
	case p.spec.Strict && len(messages) > 0:
		return snapshot.Errorf(snapshot.ErrRejected, "%s", strings.Join(messages, "\n")).
			WithHint("To commit the rows in spite of that, leave out --strict.")
	}
	return nil
}

// sameAsUndone warns of rows that someone undid under another ID, unless the run asks to bring rows back.
func (p Prepared) sameAsUndone(base Base) []snapshot.Warning {
	if p.spec.Reapply || p.spec.inParts() {
		return nil
	}
	for other := range base.ledger.Twins(p.entry, p.digests) {
		if other.Undone() {
			return []snapshot.Warning{{Code: snapshot.SameAsUndone, Message: fmt.Sprintf(
				"run %s has the same rows as run %s, which was %s. `onceberg revert --block` keeps such rows out under any ID.",
				p.known.ID, base.View.RunID(*other), undoneHow(*other))}}
		}
	}
	return nil
}

// olderOverNewer warns if a merge that keeps the latest row of each key replaces a later one. That is so if the latest
// of its own rows and the displaced ones together are not just its own.
func (p Prepared) olderOverNewer(ctx context.Context, rows *rowset.Reader, displaced rowset.Set) ([]snapshot.Warning, error) {
	recipe := p.entry.Recipe
	if !p.mode().usesKey() || recipe.LatestBy == 0 || len(displaced) == 0 || p.spec.Checks.Sequenced {
		return nil, nil
	}
	if p.entry.Deletes {
		updated, err := rows.SelectKeys(ctx, displaced.Files(), p.rows(), recipe.Key)
		if err != nil {
			return nil, err
		}
		displaced = displaced.Within(updated)
	}
	columns := scan.Project(p.layout.Schema, append(slices.Clone(recipe.Key), recipe.LatestBy))
	checker, err := check.New(check.Options{Schema: columns, Key: recipe.Key, LatestBy: recipe.LatestBy, Memory: p.spec.Memory.Rework().Match})
	if err != nil {
		return nil, err
	}
	defer checker.Close()
	hasher := digest.New(columns, digest.Recipe{})
	var own, latest digest.Sum
	keep := func(batch arrow.RecordBatch) error { //nolint:unparam // The checker sets the signature.
		latest = latest.Add(hasher.Sum(batch))
		return nil
	}
	var read int64
	for batch, err := range rows.Read(ctx, slices.Concat(p.rows(), displaced), columns) {
		if err != nil {
			return nil, err
		}
		if read < p.entry.Rows {
			own = own.Add(hasher.Sum(batch))
		}
		if err := checker.Add(ctx, batch, read, nil, keep); err != nil {
			return nil, err
		}
		read += batch.NumRows()
	}
	if err := checker.Finish(ctx, keep); err != nil || latest == own {
		return nil, err
	}
	name := p.layout.Field(recipe.LatestBy).Name
	return []snapshot.Warning{{Code: snapshot.OlderOverwroteNewer, Column: name, Message: fmt.Sprintf(
		"run %s replaces rows that have a greater %s than its own. --latest-by chooses only among the input's rows: --sequence-by keeps such rows.",
		p.known.ID, cell.Name(name))}}, nil
}

// unsorted warns of files that do not follow the table's sort order.
func (p Prepared) unsorted() []snapshot.Warning {
	field := schema.SortProblem(p.layout.Schema, p.layout.Order)
	if field == "" || p.entry.Rows == 0 {
		return nil
	}
	return []snapshot.Warning{{Code: snapshot.Unsorted, Message: fmt.Sprintf(
		"the table is sorted by %s, which onceberg cannot compute, so the new files are not sorted. Compact them with the engine that set that order.", field)}}
}

// warnedOfNanoseconds warns of the columns that bring nanoseconds to a table that has none, unless --type names them.
func (p Prepared) warnedOfNanoseconds() Prepared {
	inNanos := func(field iceberg.NestedField) bool { return !schema.InMicros(field.Type).Equals(field.Type) }
	if p.Answered() || !p.base.View.IsDraft() && slices.ContainsFunc(p.base.Layout.Schema.Fields(), inNanos) {
		return p
	}
	for _, field := range p.layout.Schema.Fields() {
		if inNanos(field) && !p.layout.Declares(field.Name) {
			p.known.Warnings = withWarnings(p.known.Warnings, locksOutSpark(field))
		}
	}
	return p
}

func locksOutSpark(field iceberg.NestedField) snapshot.Warning {
	typeFlag := func(t iceberg.Type) string { return suggest.TypeFlag(field.Name, cell.TypeName(t)) }
	return snapshot.Warning{Code: snapshot.Guessed, Column: field.Name, Message: fmt.Sprintf(
		"%s becomes %s, and Spark 4.1 cannot read a table with that type. If that is meant, add %s. "+
			"For microseconds add %s, or after the commit run `onceberg alter TABLE %[4]s --rewrite`.",
		cell.Name(field.Name), cell.TypeName(field.Type), typeFlag(field.Type), typeFlag(schema.InMicros(field.Type)))}
}

// smallFiles warns of a first run whose partitions are far too fine.
func (p Prepared) smallFiles() []snapshot.Warning {
	const manyFiles, fewRows = 1000, 100
	files := int64(len(p.files()))
	if files <= manyFiles || p.entry.Rows/files >= fewRows {
		return nil
	}
	return []snapshot.Warning{{Code: snapshot.SmallFiles, Message: fmt.Sprintf(
		"the new table gets %d files for %d rows, which makes every query slow. Check --date-column and --partition-by.", files, p.entry.Rows)}}
}
