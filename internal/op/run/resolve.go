package run

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/ingest/change"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/trace"
	"github.com/onceberg/onceberg/snapshot"
)

// resolution is what a run's changes came to in one try.
type resolution struct {
	change.Outcome
	// matched is the table's rows that have the changes' keys.
	matched rowset.Set
	// of identifies those rows and the changes, so that a later try which finds the same need not write again.
	of string
}

// resolved returns the run with the rows that its changes leave in the table as a try finds it.
func (d *delivery) resolved(ctx context.Context, edit *rewrite.Edit, base Base) (run Prepared, err error) {
	switch run = d.run; {
	case run.stagedChanges != nil:
		if run.resolution, err = run.resolveStaged(ctx, edit, base); err == nil {
			run.known.Deleted, run.known.Late = run.resolution.Deleted, run.resolution.Late
		}
	case run.changes != nil:
		if err = d.resolve(ctx, edit); err == nil {
			run = run.withResolution(d.resolution, edit.Reader)
		}
	}
	return run, err
}

func (d *delivery) resolve(ctx context.Context, edit *rewrite.Edit) error {
	run := d.run
	job, err := run.changeJob(ctx, edit)
	if err != nil {
		return err
	}
	of := rewrite.KeyOf(run.layout, slices.Concat(job.Changes, job.Matched))
	if d.resolution != nil && d.resolution.of == of {
		return nil
	}
	outcome, err := change.Resolve(ctx, job)
	if err != nil {
		return err
	}
	d.written = append(d.written, outcome.Files...)
	d.resolution = &resolution{Outcome: outcome, matched: job.Matched, of: of}
	return nil
}

// changeJob finds the table's rows that have the keys of the run's changes.
func (p Prepared) changeJob(ctx context.Context, edit *rewrite.Edit) (job change.Job, err error) {
	held := p.changes
	shares := p.spec.Memory.Resolving()
	job = change.Job{
		Rows: rowset.NewReader(held.view, edit.Tree, p.layout, p.spec.Memory), Changes: rowset.Fresh(held.files),
		Columns: held.columns, Marks: held.marks, Keeps: p.spec.keeps(), Salt: p.base.View.Salt(), Memory: shares.Join,
		Files: rewrite.FileOptions(p.base.View, p.layout, ledger.OwnPrefix(p.entry.ID), shares.Files), RowIDs: !p.spec.Stage,
	}
	if p.spec.Checks.Sequenced {
		job.Sequence = p.entry.Recipe.LatestBy
	}
	for _, field := range p.layout.Schema.Fields() {
		if slices.Contains(held.absent, field.Name) {
			job.Absent = append(job.Absent, field.ID)
		}
	}
	if job.Key, err = trace.MergeKey(p.layout, p.entry); err != nil {
		return job, err
	}
	var within *region.Region
	if p.entry.IsDelete() {
		if within, err = region.During(p.layout, p.entry.Reach()); err != nil {
			return job, err
		}
	}
	files, err := edit.Files(ctx, within)
	if err != nil {
		return job, err
	}
	job.Matched, err = job.Rows.Remembering(p.spec.Keys).SelectKeys(ctx, files, job.Changes, job.Key)
	if err == nil && within != nil {
		job.Matched, err = trace.Reached(ctx, job.Rows, p.entry, job.Matched)
	}
	return job, err
}

// withResolution returns the run with the rows that its changes came to.
func (p Prepared) withResolution(r *resolution, rows *rowset.Reader) Prepared {
	p.resolution = r
	p.pieces = []piece{{schema: p.layout.Schema, files: r.Files, absent: p.changes.absent}}
	entry := p.entry
	entry.Rows = r.Rows
	// A staged run's record must be one that an older release refuses, since that would publish it unchecked.
	entry.Resolved = entry.Deletes || r.Late > 0 || len(r.Kept) > 0 || p.spec.Stage
	entry.Unbounded = entry.Unbounded || !entry.Interval.IsZero() && slices.Contains(r.Kept, p.layout.DateField)
	if entry.GoesByDays() && entry.Resolved {
		entry.Days = rows.Days(rowset.Fresh(r.Files)).Coarse()
	}
	p = p.withRows(entry)
	p.known.Deleted, p.known.Late, p.known.Unmatched = r.Deleted, r.Late, r.Unmatched
	return p
}

// keyList returns what the run's snapshot keeps of the keys for which it writes no row.
func (p Prepared) keyList() *ledger.KeyList {
	if p.resolution == nil || !p.entry.Resolved {
		return nil
	}
	return p.resolution.Keys
}

// consulted returns what a staged run records of the table's rows on which its own depend, if they do.
func (p Prepared) consulted(ctx context.Context, rows *rowset.Reader) (string, error) {
	if p.resolution.Keys == nil {
		return "", snapshot.Errorf(snapshot.ErrRefused, "run %s deletes or passes over more than a million keys, which is too many to stage", p.known.ID).
			WithHint("Leave out --stage and --audit, or split the changes into several runs.")
	}
	if !p.spec.Checks.Sequenced && !p.spec.keeps() {
		return "", nil
	}
	return p.saltedDigest(ctx, rows, p.resolution.matched)
}

func (p Prepared) saltedDigest(ctx context.Context, rows *rowset.Reader, set rowset.Set) (string, error) {
	sum, err := rows.Digest(ctx, set, digest.Recipe{})
	return ledger.Salted(p.base.View.Salt(), sum).String(), err
}

// resolveStaged finds the rows that staged changes displace. Their own rows are written, so the rows that those were
// made from must still be the same.
func (p Prepared) resolveStaged(ctx context.Context, edit *rewrite.Edit, base Base) (*resolution, error) {
	staged := p.stagedChanges
	tracer := edit.Tracer(base.ledger, nil)
	keys, err := tracer.Keys(ctx, p.entry, staged.Snapshot)
	if err != nil {
		return nil, err
	}
	updated, err := p.mode().Displaced(ctx, edit.Reader, p)
	if err != nil {
		return nil, err
	}
	files, err := edit.Files(ctx, nil)
	if err != nil {
		return nil, err
	}
	deleted, err := tracer.Listed(ctx, p.entry, keys.Deleted, files)
	if err != nil {
		return nil, err
	}
	r := &resolution{Outcome: change.Outcome{Displaced: updated.Plus(deleted), Keys: &keys, Late: int64(len(keys.Late))}}
	if r.Deleted, err = edit.Count(ctx, deleted); err != nil || staged.record.Baseline == "" {
		return r, err
	}
	winners, err := tracer.Listed(ctx, p.entry, keys.Late, files)
	if err != nil {
		return nil, err
	}
	now, err := p.saltedDigest(ctx, edit.Reader, r.Displaced.Plus(winners))
	if err == nil && now != staged.record.Baseline {
		err = p.stageAgain("the rows that have its keys")
	}
	return r, err
}

func (p Prepared) stageAgain(changed string) error {
	return snapshot.Errorf(snapshot.ErrConflict, "run %s was staged from a change file, and %s have changed since", p.known.ID, changed).
		WithHint("Discard the staged run, and write it again.")
}

// withStagedChanges returns the run of a part that was staged from changes. Its input is gone, so it cannot be cast again.
func (p Prepared) withStagedChanges(staged part) Prepared {
	p.stagedChanges = &staged
	own := p.pieces[0].schema
	has := func(field iceberg.NestedField) bool {
		same, ok := own.FindFieldByID(field.ID)
		return ok && same.Name == field.Name
	}
	if p.spec.Table.Evolve && own.ID > p.layout.Schema.ID && !slices.ContainsFunc(p.layout.Schema.Fields(), func(f iceberg.NestedField) bool { return !has(f) }) {
		p.layout = p.layout.WithSchema(own)
	}
	return p
}
