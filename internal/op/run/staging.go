package run

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Staging points a run's branch at a snapshot of main with the run applied. The ledger does not hear of it.
type Staging struct{ *delivery }

// Apply is one try: it asks the ledger again, and plans against the head.
func (s Staging) Apply(ctx context.Context, txn *commit.Txn) error {
	base, err := s.catchUp(ctx, txn)
	if err != nil || s.run.Answered() {
		return err
	}
	run := s.run
	decision := run.decide(base)
	if run.spec.inParts() {
		// One part says nothing of the whole run's rows. Publishing decides.
		decision = base.ledger.Foresee(run.entry, run.spec.policy())
	}
	if decision.Verdict == ledger.Compare {
		return s.answer(run.judgePart(base))
	}
	if !decision.Commits() {
		return s.answer(run.judge(base, decision))
	}
	if result, staged := run.alreadyStaged(txn.View); staged {
		return s.answer(result, nil)
	}
	if err := s.checkFilesSurvive(ctx, txn.View); err != nil {
		return err
	}
	planned, err := s.offer(ctx, txn, base, decision)
	if planned == nil {
		return err
	}
	return s.stage(ctx, txn, planned.run, planned.edit)
}

func (s Staging) stage(ctx context.Context, txn *commit.Txn, run Prepared, edit *rewrite.Edit) (err error) {
	var fingerprint string
	unedited := rowset.NewReader(txn.View, edit.Tree, edit.Layout, run.spec.Memory)
	if run.entry.Replaces() {
		fingerprint, err = fingerprintOf(ctx, unedited, run.entry)
	} else if run.resolution != nil {
		fingerprint, err = run.consulted(ctx, unedited)
	}
	if err != nil {
		return err
	}
	summary := ledger.SummaryOf(s.result.Run)
	summary[ledger.KeyStaged] = ledger.ToJSON(run.record(ledger.Encode(run.entry), fingerprint))
	_, err = txn.Add(ctx, commit.Snapshot{
		ID: s.snapshotID, Action: ledger.ActionStage, Edit: edit.Net(), Summary: summary, Schema: run.layout.Schema, Branch: run.branch(),
		Keys: run.keyList(),
	})
	if err != nil {
		return err
	}
	if head := txn.View.Head; head != nil {
		// The commit does not assert main, so an expiry could otherwise delete files that the branch inherits.
		txn.RequireSnapshot(head.SnapshotID)
	}
	// These rows replace what was staged for the run before: on this branch, or in another number of parts.
	for _, branch := range txn.View.BranchesOf(run.known.ID) {
		record, _, readable := ledger.ReadStaged(branch.Snapshot)
		if branch.Name == run.branch() {
			txn.Release(branch.Name)
		} else if !readable || record.Parts != run.spec.Parts {
			txn.EndRef(branch.Name)
		}
	}
	s.result.Status, s.result.State = Staged, snapshot.Staged
	s.result.Branch = run.branch()
	return nil
}

// checkFilesSurvive guards a second try. The ledger keeps no trace of the first, which may have landed, been published
// and undone, and had its files deleted.
func (s Staging) checkFilesSurvive(ctx context.Context, current *view.View) error {
	if !s.offered || len(current.Ledger.Of(s.run.entry.ID)) == 0 {
		return nil
	}
	files := s.run.files()
	if s.resolution != nil {
		files = s.resolution.Files
	}
	return store.Each(ctx, files, func(ctx context.Context, file iceberg.DataFile) error {
		_, err := current.Store.Stat(ctx, file.FilePath())
		return err
	})
}

func (p Prepared) branch() string { return ledger.BranchName(p.known.ID, p.spec.Part, p.spec.Parts) }

func (p Prepared) record(entry, baseline string) ledger.Staged {
	return ledger.Staged{
		Entry: entry, Changes: p.spec.changeFlags(), Baseline: baseline, Part: p.spec.Part, Parts: p.spec.Parts,
		OnConflict: p.spec.OnConflict, OnEmpty: p.spec.OnEmpty, Reapply: p.spec.Reapply,
		Input:      &ledger.StagedInput{Evolves: !p.layout.Same(p.base.Layout), Absent: p.pieces[0].absent},
		ExpectRows: p.spec.Checks.ExpectRows, ExpectSums: p.spec.Checks.ExpectSums, Minimum: p.spec.Checks.Minimum,
	}
}

// alreadyStaged returns the result of the run, if its branch holds these rows on the same terms.
func (p Prepared) alreadyStaged(current *view.View) (Result, bool) {
	head := current.Snapshots[current.Refs[p.branch()].SnapshotID]
	record, entry, readable := ledger.ReadStaged(head)
	if !readable || entry.Digest != p.entry.Digest || !sameTerms(entry, p.entry) {
		return Result{}, false
	}
	terms := p.record(record.Entry, record.Baseline)
	terms.Input = record.Input // The digests say that the columns are the same.
	if ledger.ToJSON(terms) != ledger.ToJSON(record) {
		return Result{}, false
	}
	result := p.known
	result.Run = entry.Describe(head)
	result.Status, result.State = Staged, snapshot.Staged
	result.Branch = p.branch()
	return result, true
}

// sameTerms reports whether two entries own the same rows and were hashed and keyed the same way.
func sameTerms(a, b ledger.Entry) bool {
	return ownership(a) == ownership(b) && slices.Equal(a.Recipe.Hash.Ignored, b.Recipe.Hash.Ignored) && slices.Equal(a.Recipe.Key, b.Recipe.Key)
}
