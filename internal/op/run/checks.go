package run

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/ingest/check"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
)

// recipe returns how a run with these checks chooses and hashes its rows.
func (c Checks) recipe(layout *schema.Layout) (recipe ledger.Recipe, err error) {
	recipe = ledger.Recipe{SchemaID: layout.Schema.ID, Dedupe: c.Dedupe}
	if recipe.Hash.Ignored, err = layout.FieldIDs("--ignore-column", c.Ignore); err != nil {
		return recipe, err
	}
	slices.Sort(recipe.Hash.Ignored)
	if recipe.Key, err = layout.FieldIDs(c.keyFlag(), c.Key); err != nil {
		return recipe, err
	}
	if c.LatestBy != "" {
		ids, err := layout.FieldIDs(c.latestFlag(), []string{c.LatestBy})
		if err != nil {
			return recipe, err
		}
		recipe.LatestBy = ids[0]
	}
	fields, err := iceberg.IndexByID(layout.Schema)
	for _, id := range slices.Sorted(maps.Keys(fields)) {
		if _, isFloat := fields[id].Type.(iceberg.Float32Type); isFloat {
			recipe.Hash.Float32 = append(recipe.Hash.Float32, id)
		}
	}
	return recipe, err
}

// options returns the checks by field ID, for rows in a layout.
func (c Checks) options(layout *schema.Layout, recipe ledger.Recipe, memory budget.Budget, locate func(int64) string) (check.Options, error) {
	checks := check.Options{
		Schema: layout.Schema, Dedupe: recipe.Dedupe, Ignored: recipe.Hash.Ignored, Key: recipe.Key, LatestBy: recipe.LatestBy,
		ExpectRows: c.ExpectRows, ExpectSums: map[int]string{}, Memory: memory.Intake().Checks, Locate: locate,
	}
	for name, sum := range c.ExpectSums {
		ids, err := layout.FieldIDs("--expect-sum", []string{name})
		if err != nil {
			return checks, err
		}
		checks.ExpectSums[ids[0]] = sum
	}
	return checks, nil
}

// projected yields rows in table form, with just some of their columns.
type projected func(*iceberg.Schema) iter.Seq2[arrow.RecordBatch, error]

// judge checks the keys and totals of rows that are already written. read is nil if there are none.
func (c Checks) judge(ctx context.Context, layout *schema.Layout, memory budget.Budget, read projected, locate func(int64) string) error {
	key, err := layout.FieldIDs("--key", c.Key)
	if err != nil {
		return err
	}
	checks, err := c.options(layout, ledger.Recipe{Key: key}, memory, locate)
	if err != nil {
		return err
	}
	checks.Schema = scan.Project(layout.Schema, slices.AppendSeq(slices.Clone(key), maps.Keys(checks.ExpectSums)))
	checker, err := check.New(checks)
	if err != nil {
		return err
	}
	defer checker.Close()
	ignore := func(arrow.RecordBatch) error { return nil }
	if read != nil {
		var first int64
		for batch, err := range read(checks.Schema) {
			if err != nil {
				return err
			}
			if err := checker.Add(ctx, batch, first, nil, ignore); err != nil {
				return err
			}
			first += batch.NumRows()
		}
	}
	return checker.Finish(ctx, ignore)
}

// filterAsBefore makes a retry drop the duplicates that the first run dropped, even if it lacks the flags.
func filterAsBefore(checks *check.Options, before ledger.Recipe) {
	present := func(id int) bool {
		_, ok := checks.Schema.FindFieldByID(id)
		return ok
	}
	if before.Dedupe {
		checks.Dedupe, checks.Ignored = true, before.Hash.Ignored
	}
	if checks.LatestBy == 0 && present(before.LatestBy) && !slices.ContainsFunc(before.Key, func(id int) bool { return !present(id) }) {
		checks.Key, checks.LatestBy = before.Key, before.LatestBy
	}
}
