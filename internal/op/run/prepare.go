package run

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Prepare asks the ledger about a run, and reads its input once if that is needed. A nil view is a table that does
// not exist yet. With an error, the run still has its name and the files that are to be discarded.
func Prepare(ctx context.Context, t *commit.Table, current *view.View, spec Spec, source ingest.Source) (Prepared, error) {
	if current == nil {
		return prepareFirst(ctx, t, spec, source)
	}
	base, err := BaseOf(current, spec)
	if err != nil {
		return prepareOutdated(ctx, t, current, spec, source, err)
	}
	run, err := begin(base, spec)
	if err != nil || run.Answered() {
		return run, err
	}
	if (!run.entry.GoesByDays() || run.entry.OwnsAllDays()) && run.foresee().Verdict == ledger.Commit {
		// Read the interval's manifests now: they may have expired by the time the rows are in.
		if run, err = run.withBaseline(ctx, t); err != nil {
			return run, err
		}
	}
	if run, err = run.read(ctx, t, source); err != nil {
		return run, err
	}
	return run.warnedOfNanoseconds().withBaseline(ctx, t)
}

// prepareFirst drafts the table from the input's columns.
func prepareFirst(ctx context.Context, t *commit.Table, spec Spec, source ingest.Source) (Prepared, error) {
	run := named(spec, spec.Zone())
	err := source.Read(ctx, spec.Request(spec.Zone(), nil, nil), func(input *ingest.Input) error {
		empty, err := input.Empty()
		if err != nil {
			return err
		}
		if empty && !spec.commitsEmpty() {
			run, err = run.answered(run.judgeEmpty())
			return err
		}
		base, err := Draft(ctx, t, input.Schema(), spec)
		if err != nil {
			return err
		}
		if run, err = begin(base, spec); err != nil {
			return err
		}
		run, err = run.take(ctx, t, input)
		return err
	})
	if err != nil {
		return run, err
	}
	return run.warnedOfNanoseconds().withBaseline(ctx, t)
}

// begin names a run for a table, and answers it if the ledger alone can.
func begin(base Base, spec Spec) (Prepared, error) {
	scope, err := region.CanonicalScope(base.Layout, spec.Table.Scope)
	if err != nil {
		return named(spec, spec.Zone()), err
	}
	spec.Run.Scope = scope
	run := named(spec, base.Layout.Zone)
	run.base = base
	run.layout = base.Layout
	if err := run.mode().check(run); err != nil {
		return run, err
	}
	early := run.foresee()
	if early.Verdict == ledger.Commit || early.Verdict == ledger.Compare {
		return run, nil
	}
	return run.answered(run.judge(base, early))
}

func (p Prepared) foresee() ledger.Decision { return p.base.ledger.Foresee(p.entry, p.spec.policy()) }

// read opens the source and takes its rows.
func (p Prepared) read(ctx context.Context, t *commit.Table, source ingest.Source) (Prepared, error) {
	run := p
	request := p.spec.Request(p.known.Zone, p.base.View, p.withFormerText(p.inputShape().columns()))
	request.Retry = p.foresee().Verdict == ledger.Compare
	err := source.Read(ctx, request, func(input *ingest.Input) (err error) {
		run, err = p.takeAllWays(ctx, t, input)
		return err
	})
	return run, err
}

// inputShape returns the table as the input sees it. A retry may still have the columns of its first run.
func (p Prepared) inputShape() formerShape {
	if early := p.foresee(); early.Verdict == ledger.Compare {
		return recall(p.base, early.Entry.Recipe, p.spec.Changes.Marker)
	}
	return formerShape{layout: p.base.Layout}
}

// take reads the input to its end. Where the ID is already applied it only hashes the rows, and answers the run.
func (p Prepared) take(ctx context.Context, t *commit.Table, input *ingest.Input) (Prepared, error) {
	shape := p.inputShape()
	p.layout = shape.layout
	given := p.spec
	p.spec = shape.withPresentNames(given)
	empty, err := input.Empty()
	if err != nil {
		return p, err
	}
	if empty {
		return p.takeNothing(ctx, input.Warnings())
	}
	if p.spec.Table.Evolve {
		if p.layout, err = shape.evolve(given.stored(input.Schema()), p.base.lastColumnID); err != nil {
			return p, err
		}
	}
	if p.entry.Recipe, err = p.spec.Checks.recipe(p.layout); err != nil {
		return p, err
	}
	if err := given.checkColumns(input.Schema()); err != nil {
		return p, err
	}
	job, err := p.job(input, shape.aliases)
	if err != nil {
		return p, err
	}
	if job.Marks != nil && job.Files != nil {
		p.changes = p.hold(t, &job, input.Schema())
	}
	got, err := ingest.Run(ctx, input, job)
	if err != nil {
		return p, err
	}
	t.Logger.DebugContext(ctx, "read the input", "run", p.known.ID, "rows", got.Rows, "files", len(got.Files), "only_compared", job.Files == nil)
	if p.changes != nil {
		p.changes.files, got.Files = got.Files, nil
	}
	return p.accept(got, input.Schema())
}

// takeNothing is take for an input with no rows, whose columns and guessed types therefore do not matter.
func (p Prepared) takeNothing(ctx context.Context, warnings []snapshot.Warning) (_ Prepared, err error) {
	if p.spec.OnEmpty != EmptySkip && !p.spec.inParts() {
		if err := p.spec.Checks.judge(ctx, p.layout, p.spec.Memory, nil, nil); err != nil {
			return p, err
		}
	}
	if p.entry.Recipe, err = p.spec.Checks.recipe(p.layout); err != nil {
		return p, err
	}
	got := ingest.Result{Digests: ledger.Digests{}, Warnings: warnings}
	var nothing digest.Sum
	if p.entry.Before != nil {
		nothing = ledger.Salted(p.salt(), nothing)
	}
	for _, recipe := range p.recipes() {
		got.Digests[recipe.HashKey()] = nothing
	}
	return p.accept(got, arrow.NewSchema(nil, nil))
}

// recipes returns those of the commits that the run is compared with, and then its own.
func (p Prepared) recipes() (recipes []ledger.Recipe) {
	for _, earlier := range p.rivals(p.base) {
		recipes = append(recipes, earlier.Recipe)
	}
	return append(recipes, p.entry.Recipe)
}

// rivals returns the earlier commits of the run's ID, and those that hold rows under any ID.
func (p Prepared) rivals(base Base) []ledger.Entry {
	return slices.Concat(base.ledger.Of(p.entry.ID), base.ledger.Holding(p.entry))
}

func (p Prepared) job(input *ingest.Input, aliases map[string]int) (job ingest.Job, err error) {
	job = ingest.Job{Conform: p.spec.Conform(p.base, p.layout, input), Recipes: p.recipes(), FindDays: p.entry.GoesByDays(), Progress: p.spec.Progress}
	job.Conform.Aliases = aliases
	for _, earlier := range p.rivals(p.base) {
		job.Recipes = append(job.Recipes, p.withoutDefaults(earlier, input.Schema()).Recipe)
	}
	if job.Check, err = p.spec.Checks.options(p.layout, p.entry.Recipe, p.spec.Memory, input.Locate); err != nil {
		return job, err
	}
	if p.spec.inParts() {
		// The totals are those of the whole run, which publishing checks.
		job.Check.ExpectRows, job.Check.ExpectSums = nil, nil
	}
	if early := p.foresee(); early.Verdict == ledger.Compare {
		filterAsBefore(&job.Check, early.Entry.Recipe)
		return job, p.asChanges(&job)
	}
	job.Files = new(rewrite.FileOptions(p.base.View, p.layout, ledger.OwnPrefix(p.entry.ID), p.spec.Memory.Intake().Files))
	return job, p.asChanges(&job)
}

// accept makes the ingested rows the run's, and answers it if they are none or were only to be compared.
func (p Prepared) accept(got ingest.Result, columns *arrow.Schema) (_ Prepared, err error) {
	maps.Copy(got.Digests, p.digests)
	p.digests = got.Digests
	for _, earlier := range p.rivals(p.base) {
		if p.digests.Match(p.withoutDefaults(earlier, columns)) {
			p.digests.SameAs(earlier)
		}
	}
	p.pieces = []piece{{p.layout.Schema, got.Files, ingest.Absent(p.layout, columns)}}
	p.known.Outside += got.Outside
	p.known.Duplicates += got.Duplicates
	p.known.Warnings = withWarnings(p.known.Warnings, p.unasked(got.Warnings)...)
	p.entry.Rows = got.Rows
	p.deletes = got.Deletes
	p.entry.Deletes = got.Deletes > 0
	p.entry.Digest = got.Digests[p.entry.Recipe.HashKey()]
	p = p.withRows(p.entry)
	if p.entry.Days, err = p.mode().days(got.Days); err != nil {
		return p, err
	}

	comparing := p.foresee().Verdict == ledger.Compare
	switch {
	case comparing && p.spec.inParts():
		return p.answered(p.judgePart(p.base))
	case got.Rows+got.Deletes == 0 && !p.spec.commitsEmpty() && p.decide(p.base).Verdict != ledger.Skip:
		return p.answered(p.judgeEmpty())
	case comparing:
		return p.answered(p.judge(p.base, p.decide(p.base)))
	}
	return p, nil
}
