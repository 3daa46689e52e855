package run

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/ingest/check"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// An undone run's retry is held if its input is the same, whatever has become of the table's columns and whichever
// flags it has now. One reading of the input cannot show that: a column that was dropped and is added again has another
// field ID, and so another digest. The input is then kept, and also read as the undone commit read its own.

// reading is one more way to take the input, for comparing it with an earlier commit.
type reading struct {
	entry  ledger.Entry
	layout *schema.Layout
}

// otherReadings returns those that the run's own reading, on a base, does not cover.
func (p Prepared) otherReadings(base Base) (readings []reading) {
	early := base.ledger.Foresee(p.entry, p.spec.policy())
	asFormerly := readsAsFormerly(base, early)
	for _, entry := range slices.Concat(base.ledger.Holding(p.entry), p.uncomparedLive(base, early)) {
		if entry.IsDelete() != p.entry.IsDelete() {
			continue
		}
		if then := base.View.Schema(entry.Recipe.SchemaID); then != nil && (asFormerly || !readsAlike(then, base.Layout.Schema)) {
			readings = append(readings, reading{entry, base.Layout.WithSchema(then)})
		}
		if !p.filtersAs(entry.Recipe, base.Layout) {
			readings = append(readings, reading{entry, base.Layout})
		}
	}
	return readings
}

// readsAsFormerly reports whether the run is a retry, and so is read in its first run's shape, which the table has lost.
func readsAsFormerly(base Base, early ledger.Decision) bool {
	if early.Verdict != ledger.Compare {
		return false
	}
	first := base.View.Schema(early.Entry.Recipe.SchemaID)
	return first != nil && !readsAlike(first, base.Layout.Schema)
}

// uncomparedLive returns the commits of the run's ID that are not undone, and in whose shape it is not read anyway. A
// run that may commit has other rows than they if it fills other columns, unless an alter is the cause.
func (p Prepared) uncomparedLive(base Base, early ledger.Decision) []ledger.Entry {
	if p.spec.Reapply && !p.entry.Replaces() && !p.mode().usesKey() {
		return nil // An append finds its earlier rows by their values, which another reading would not give.
	}
	return slices.DeleteFunc(base.ledger.Of(p.entry.ID), func(e ledger.Entry) bool {
		if early.Verdict == ledger.Compare {
			return e.Undone() || e.Sequence == early.Entry.Sequence
		}
		return e.Undone() || !e.PredatesAlter(base.View.Properties)
	})
}

// readsAlike reports whether every field of an earlier schema, at any depth, is still there under its name and hashes
// as it did, and neither schema has a default to fill in.
func readsAlike(then, now *iceberg.Schema) bool {
	if then.ID == now.ID {
		return true
	}
	if len(column.WithDefaults(then))+len(column.WithDefaults(now))+len(schema.PromotedDates(then, now)) > 0 {
		return false
	}
	stillUntyped := untypedIn(now)
	if slices.ContainsFunc(untypedIn(then), func(id int) bool { return !slices.Contains(stillUntyped, id) }) {
		return false
	}
	names, err := iceberg.IndexNameByID(then)
	for id, name := range names {
		if current, _ := now.FindColumnName(id); current != name {
			return false
		}
	}
	return err == nil
}

// filtersAs reports whether the run drops the duplicates that an earlier one did. If that dropped none and this does,
// the run is a correction.
func (p Prepared) filtersAs(earlier ledger.Recipe, layout *schema.Layout) bool {
	own, err := p.spec.Checks.recipe(layout)
	sameDedupe := own.Dedupe && slices.Equal(own.Hash.Ignored, earlier.Hash.Ignored)
	sameLatest := own.LatestBy == earlier.LatestBy && slices.Equal(own.Key, earlier.Key)
	return (!earlier.Dedupe || err == nil && sameDedupe) && (earlier.LatestBy == 0 || err == nil && sameLatest)
}

// takeAllWays is take for a run that may have other readings.
func (p Prepared) takeAllWays(ctx context.Context, t *commit.Table, input *ingest.Input) (Prepared, error) {
	readings := p.otherReadings(p.base)
	if len(readings) == 0 {
		return p.take(ctx, t, input)
	}
	replay, err := ingest.NewReplay(ctx, input)
	if err != nil {
		return p, err
	}
	defer replay.Close()
	p.digests = ledger.Digests{}
	p.compared = nil
	for _, r := range readings {
		err := replay.Read(ctx, func(input *ingest.Input) error {
			sum, err := p.digestAs(ctx, r, input)
			if err == nil && sum == r.entry.Digest {
				p.digests.SameAs(r.entry)
			}
			return err
		})
		if err != nil && !isMisfit(err) {
			return p, err
		}
		p.compared = append(p.compared, r.entry.SnapshotID)
	}
	run := p
	err = replay.Read(ctx, func(input *ingest.Input) (err error) {
		run, err = p.take(ctx, t, input)
		return err
	})
	if decision := p.decide(p.base); isMisfit(err) && (decision.Verdict == ledger.Held || decision.Verdict == ledger.Skip) {
		// Saying how to make the rows fit would be saying how to bring them back.
		return run.answered(run.judge(p.base, decision))
	}
	return run, err
}

func isMisfit(err error) bool {
	return errors.Is(err, snapshot.ErrRejected) || errors.Is(err, snapshot.ErrInvalid)
}

// digestAs hashes the input under a reading. Columns that are new to it count unless they are null.
func (p Prepared) digestAs(ctx context.Context, r reading, input *ingest.Input) (_ digest.Sum, err error) {
	layout := r.layout.Undeclared()
	if !p.spec.Changes.AllDeletes {
		if layout, err = layout.Evolve(p.spec.stored(input.Schema()), p.base.lastColumnID); err != nil {
			return digest.Sum{}, err
		}
		// A column of the type unknown stays so, for the sake of the text that it took for null.
		fields := withTypeAt(layout.Schema.Fields(), untypedIn(r.layout.Schema), iceberg.UnknownType{})
		layout = layout.WithSchema(iceberg.NewSchema(layout.Schema.ID, fields...))
	}
	job := ingest.Job{
		Conform: p.spec.Conform(p.base, layout, input), Recipes: []ledger.Recipe{r.entry.Recipe},
		Check: check.Options{Schema: layout.Schema, Memory: p.spec.Memory.Intake().Checks},
	}
	for _, field := range layout.Schema.Fields() {
		job.Conform.Casts = append(job.Conform.Casts, field.Name)
	}
	filterAsBefore(&job.Check, r.entry.Recipe)
	if p.spec.hasChanges() && job.Check.Key == nil {
		if job.Check.Key, err = layout.FieldIDs("--key", p.spec.Checks.Key); err != nil {
			return digest.Sum{}, err
		}
	}
	if err := p.asChanges(&job); err != nil {
		return digest.Sum{}, err
	}
	got, err := ingest.Run(ctx, input, job)
	return got.Digests[r.entry.Recipe.HashKey()], err
}

// withFormerText adds to the columns that a source is told of the text columns that undone commits had and the table
// lacks. Guessing their type afresh could turn "1.50" into a number, which is not the same input.
func (p Prepared) withFormerText(columns *arrow.Schema) *arrow.Schema {
	fields := columns.Fields()
	for _, r := range p.otherReadings(p.base) {
		for _, field := range column.ArrowSchema(r.layout.Schema).Fields() {
			known := slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == field.Name })
			if !known && field.Type.ID() == arrow.STRING {
				fields = append(fields, field)
			}
		}
	}
	return arrow.NewSchema(fields, nil)
}

// hashedForLookalikes returns the run with a digest under the recipe of each run that may have the same rows under
// another ID. Those are few, and most share the run's own recipe, so its files are seldom read.
func (p Prepared) hashedForLookalikes(ctx context.Context, base Base) (Prepared, error) {
	if p.changes != nil {
		return p, nil
	}
	for other := range base.ledger.Lookalikes(p.entry, p.digests) {
		key := other.Recipe.HashKey()
		if _, hashed := p.digests[key]; hashed || p.entry.Replaces() && !other.Undone() {
			continue
		}
		rows, err := rowset.Open(ctx, p.base.View, nil, p.layout, p.spec.Memory)
		if err != nil {
			return p, err
		}
		sum, err := rows.Digest(ctx, p.rows(), other.Recipe.Hash)
		if err != nil {
			return p, err
		}
		p.digests = maps.Clone(p.digests)
		p.digests[key] = sum
	}
	return p, nil
}
