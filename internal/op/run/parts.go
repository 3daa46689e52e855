package run

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// part is a branch that holds a staged run, or one part of it.
type part struct {
	view.Branch
	record ledger.Staged
	entry  ledger.Entry
}

// isIn reports whether the branch is still where it was.
func (p part) isIn(current *view.View) bool {
	return current.Refs[p.Name].SnapshotID == p.Snapshot.SnapshotID
}

// partsOf returns a staged run's parts in order, or none if it is not staged.
func partsOf(current *view.View, runID string) (parts []part, err error) {
	for _, branch := range current.BranchesOf(runID) {
		record, entry, readable := ledger.ReadStaged(branch.Snapshot)
		if !readable {
			return nil, snapshot.Errorf(snapshot.ErrRefused, "the record of the run on branch %s cannot be read", branch.Name).
				WithHint("Upgrade onceberg, or discard the run and stage it again.")
		}
		parts = append(parts, part{branch, record, entry})
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.record.Part, b.record.Part) })
	return parts, nil
}

func checkComplete(parts []part) error {
	first := parts[0]
	staged := map[int]bool{}
	for _, part := range parts {
		if part.record.Parts != first.record.Parts || !sameTerms(part.entry, first.entry) {
			return snapshot.Errorf(snapshot.ErrRefused, "branches %s and %s of run %s were staged with different flags", first.Name, part.Name, first.RunID).
				WithHint("Stage every part with the same count, mode, interval, scope, key and ignored columns.")
		}
		staged[part.record.Part] = true
	}
	var missing []string
	for number := 1; number <= first.record.Parts; number++ {
		if !staged[number] {
			missing = append(missing, strconv.Itoa(number))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return snapshot.Errorf(snapshot.ErrRefused, "run %s is missing part %s of %d", first.RunID, suggest.Some(missing), first.record.Parts).
		WithHint("Stage what is missing with --stage --part K/%d, then publish again.", first.record.Parts)
}

// gather is Prepare for a staged run: it makes one run of the parts, and checks it as a whole.
func gather(ctx context.Context, current *view.View, runID string, terms Terms) (Prepared, []part, error) {
	spec := Spec{Run: snapshot.Run{ID: runID}, Effects: terms.Effects, Memory: terms.Memory}
	base, err := BaseOf(current, spec)
	if err != nil {
		return named(spec, time.UTC), nil, err
	}
	run := named(spec, base.Layout.Zone)
	parts, err := partsOf(current, runID)
	if err != nil {
		return run, nil, err
	}
	if len(parts) == 0 {
		run, err = run.answered(run.judgeUnstaged(base))
		return run, nil, err
	}
	run = named(parts[0].spec(current, terms), base.Layout.Zone)
	run.base = base
	run.layout = base.Layout
	if run, err = run.withParts(ctx, parts); err != nil {
		return run, parts, err
	}
	if run.entry.Resolved {
		run = run.withStagedChanges(parts[0])
	} else if run.entry.Rows == 0 && !run.spec.commitsEmpty() {
		run, err = run.answered(run.judgeEmpty())
		return run, parts, err
	}
	return run, parts, run.checkParts(ctx, parts, terms)
}

// spec returns the run that a part was staged for, on further terms.
func (p part) spec(current *view.View, terms Terms) Spec {
	names := func(ids []int) (names []string) {
		for _, id := range ids {
			if name, ok := p.columns(current).FindColumnName(id); ok {
				names = append(names, name)
			}
		}
		return names
	}
	checks := Checks{
		Ignore: names(p.entry.Recipe.Hash.Ignored), Key: names(p.entry.Recipe.Key),
		Dedupe: p.entry.Recipe.Dedupe, LatestBy: strings.Join(names([]int{p.entry.Recipe.LatestBy}), ""),
		ExpectRows: cmp.Or(terms.ExpectRows, p.record.ExpectRows), ExpectSums: map[string]string{}, Minimum: p.record.Minimum,
	}
	if len(terms.Key) > 0 && !modeOf(p.entry.Mode).usesKey() {
		checks.Key, checks.LatestBy = terms.Key, ""
	}
	for name, sum := range p.record.ExpectSums {
		field, _ := current.Schema(*p.Snapshot.SchemaID).FindFieldByName(name)
		checks.ExpectSums[cmp.Or(strings.Join(names([]int{field.ID}), ""), name)] = sum
	}
	maps.Copy(checks.ExpectSums, terms.ExpectSums)
	return Spec{
		Run: p.entry.Describe(p.Snapshot), Table: schema.Options{Scope: p.entry.Scope}, Checks: checks,
		Changes:    Changes{KeepOutside: p.entry.Unbounded},
		OnConflict: p.record.OnConflict, OnEmpty: p.record.OnEmpty, Reapply: p.record.Reapply || terms.Reapply,
		Effects: terms.Effects, Memory: terms.Memory,
	}
}

// withParts returns the run with the files, rows and baselines of all its parts.
func (p Prepared) withParts(ctx context.Context, parts []part) (_ Prepared, err error) {
	if err := checkComplete(parts); err != nil {
		return p, err
	}
	current := p.base.View
	entry := parts[0].entry
	for i, part := range parts {
		if i > 0 {
			entry = entry.Plus(part.entry)
		}
		staged, err := part.piece(ctx, current)
		if err != nil {
			return p, err
		}
		// With no record of the input, a schema that is not the table's yet shows that it evolves the table.
		input := cmp.Or(part.record.Input, &ledger.StagedInput{Evolves: staged.schema.ID > p.layout.Schema.ID})
		for _, name := range input.Absent {
			field, _ := current.Schema(*part.Snapshot.SchemaID).FindFieldByName(name)
			present, _ := staged.schema.FindColumnName(field.ID)
			staged.absent = append(staged.absent, cmp.Or(present, name))
		}
		p.pieces = append(p.pieces, staged)
		p.spec.Table.Evolve = p.spec.Table.Evolve || input.Evolves
		if entry.Replaces() {
			head := current.ParentOf(part.Snapshot)
			p.baselines = append(p.baselines, baseline{fingerprint: part.record.Baseline, head: head, expired: head == nil, staged: &part.entry})
		}
	}
	entry.Days, err = p.mode().days(entry.Days)
	p.digests = ledger.Digests{entry.Recipe.HashKey(): entry.Digest}
	return p.withRows(entry), err
}

// columns returns those that the part was staged with, under the names that an alter has given them since.
func (p part) columns(current *view.View) *iceberg.Schema {
	staged := current.Schema(*p.Snapshot.SchemaID)
	if !(ledger.Entry{Sequence: p.Snapshot.SequenceNumber}).PredatesAlter(current.Properties) {
		return staged
	}
	fields := staged.Fields()
	for i, field := range fields {
		present, kept := current.Layout.Schema.FindFieldByID(field.ID)
		if _, taken := staged.FindFieldByName(present.Name); kept && !taken {
			fields[i].Name = present.Name
		}
	}
	return iceberg.NewSchemaWithIdentifiers(staged.ID, staged.IdentifierFieldIDs, fields...)
}

// piece returns the files of the part's own rows.
func (p part) piece(ctx context.Context, current *view.View) (piece, error) {
	if slices.Contains(current.Ancestors(current.Head), p.Snapshot) {
		return piece{}, snapshot.Errorf(snapshot.ErrRefused, "another engine has already moved main onto branch %s", p.Name).
			WithHint("Discard the staged run, and write it again to record it.")
	}
	tree, err := current.Tree(ctx, p.Snapshot)
	if err != nil {
		return piece{}, err
	}
	added, _, err := tree.Changes(ctx)
	own, _ := rowset.SplitOwn(added, p.RunID)
	staged := piece{schema: p.columns(current)}
	for _, file := range own {
		staged.files = append(staged.files, file.Data)
	}
	return staged, err
}

// checkParts checks that the parts' files are there, and their keys and totals taken together.
func (p Prepared) checkParts(ctx context.Context, parts []part, terms Terms) error {
	rows, err := rowset.Open(ctx, p.base.View, nil, p.layout, p.spec.Memory)
	if err != nil {
		return err
	}
	const again = "Drop the run with `onceberg discard`, and stage it again."
	if err := rows.NeedWhole(ctx, p.rows().Files(), rowset.SizeOnly, "publishing run "+p.known.ID, again); err != nil {
		return err
	}
	if !p.fits(p.base) {
		return nil // The rows will be cast again, which checks them.
	}
	checks := p.spec.Checks
	if parts[0].record.Parts == 0 {
		// A whole run passed its own checks when it was staged.
		checks = Checks{Key: terms.Key, ExpectRows: terms.ExpectRows, ExpectSums: terms.ExpectSums}
	}
	if len(checks.Key) == 0 && checks.ExpectRows == nil && len(checks.ExpectSums) == 0 {
		return nil
	}
	read := func(columns *iceberg.Schema) iter.Seq2[arrow.RecordBatch, error] {
		return rows.Read(ctx, p.rows(), columns)
	}
	return checks.judge(ctx, p.layout, p.spec.Memory, read, func(row int64) string {
		for _, part := range parts {
			if row < part.entry.Rows {
				return fmt.Sprintf("part %d row %d", max(part.record.Part, 1), row+1)
			}
			row -= part.entry.Rows
		}
		return "the staged run"
	})
}
