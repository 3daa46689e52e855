package verify

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/manifest"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// area is where the rows of some runs lie: a region for each of their scopes.
type area []*region.Region

func areaOf(shape *schema.Layout, entries []ledger.Entry) (area, error) {
	byScope := map[string][]ledger.Entry{}
	for _, entry := range entries {
		key := fmt.Sprintf("%q", entry.Scope)
		byScope[key] = append(byScope[key], entry)
	}
	var regions area
	for _, alike := range byScope {
		intervals := []snapshot.Interval{}
		for _, entry := range alike {
			if extent := entry.Extent(); extent == nil {
				intervals = append(intervals, snapshot.Interval{})
			} else {
				intervals = append(intervals, extent...)
			}
		}
		owned, err := region.Of(shape, intervals, alike[0].Scope)
		if err != nil {
			return nil, err
		}
		regions = append(regions, owned)
	}
	return regions, nil
}

func (a area) mayHold(tree *manifest.Tree, file iceberg.DataFile) bool {
	return slices.ContainsFunc(a, func(owned *region.Region) bool { return owned.File(file, tree.Spec(file)) != region.None })
}

func (a area) rows(batch arrow.RecordBatch) []bool {
	inside := make([]bool, batch.NumRows())
	for _, owned := range a {
		for i, in := range owned.Rows(batch) {
			inside[i] = inside[i] || in
		}
	}
	return inside
}

// measure identifies a set of rows.
type measure struct {
	rows   int64
	digest digest.Sum
}

func (m measure) plus(other measure) measure {
	return measure{m.rows + other.rows, m.digest.Add(other.digest)}
}

// measureOf leaves the digest zero if hasher is nil.
func measureOf(batch arrow.RecordBatch, keep []bool, hasher *digest.Hasher) measure {
	kept := take.Where(batch, keep)
	defer kept.Release()
	if hasher == nil || kept.NumRows() == 0 {
		return measure{rows: kept.NumRows()}
	}
	return measure{kept.NumRows(), hasher.Sum(kept)}
}

// claim is what the ledger says of a stretch, and what was found there.
type claim struct {
	ledger.Stretch
	days ledger.DaySet
	area area
	// hasher is nil if only counts can be compared, and then uncompared says why.
	hasher      *digest.Hasher
	uncompared  string
	want, found measure
}

func (c *claim) add(batch arrow.RecordBatch) {
	c.found = c.found.plus(measureOf(batch, c.area.rows(batch), c.hasher))
}

// holds reports whether the stretch has just the rows that its runs wrote.
func (c *claim) holds() bool { return c.found == c.want }

// broken reports whether the stretch cannot be right. One that is not exclusive may have other rows too.
func (c *claim) broken() bool { return !c.holds() && (c.Exclusive || c.found.rows <= c.want.rows) }

// gatherClaims sorts out the runs that bear on the wanted days, and returns all the days that must be read for them.
func (v *verifier) gatherClaims() (needed ledger.DaySet, err error) {
	stretches, cut := v.view.Ledger.Stretches()
	for _, entry := range cut {
		if days := v.daysOf(entry); days.Meets(v.Days) {
			v.cut.add(days, entry)
		}
	}
	sets := []ledger.DaySet{v.Days}
	hashers := map[string]*digest.Hasher{}
	for _, stretch := range stretches {
		c := &claim{Stretch: stretch, days: v.daysOf(stretch.Entries...)}
		if !c.days.Meets(v.Days) {
			continue
		}
		if c.area, err = areaOf(v.view.Layout, c.Entries); err != nil {
			return needed, err
		}
		v.expect(c, hashers)
		v.claims = append(v.claims, c)
		sets = append(sets, c.days)
		v.claimed.add(c.days, c)
	}
	return union(sets), nil
}

// daysOf returns the days of some runs, and sees to it that those wanted are reported even if they have no rows.
func (v *verifier) daysOf(entries ...ledger.Entry) ledger.DaySet {
	sets := make([]ledger.DaySet, len(entries))
	for i, entry := range entries {
		if sets[i] = entry.DaysIn(v.view.Layout.Zone); v.Days.Anywhere && !entry.Vague() {
			for date := range sets[i].All {
				v.day(date)
			}
		}
		if entry.OwnsAllDays() {
			sets[i] = ledger.DaySet{Anywhere: true}
		}
	}
	return union(sets)
}

// expect works out what a claim's rows should come to.
func (v *verifier) expect(c *claim, hashers map[string]*digest.Hasher) {
	recipe, schemas := c.Entries[0].Recipe, map[int]bool{}
	for _, entry := range c.Entries {
		c.want = c.want.plus(measure{entry.Rows, entry.Digest})
		schemas[entry.Recipe.SchemaID] = true
		if entry.Recipe.HashKey() != recipe.HashKey() {
			c.uncompared = "its runs hashed different columns"
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(schemas)), v.lostColumns) {
		c.uncompared = "a column has been dropped since the run"
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(schemas)), v.gainedDefaults) {
		c.uncompared = "a column with a default has been added since the run"
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(schemas)), v.promotedDates) {
		c.uncompared = "a date column has become a timestamp since the run"
	}
	if c.uncompared != "" {
		c.want.digest = digest.Sum{}
		return
	}
	if hashers[recipe.HashKey()] == nil {
		hashers[recipe.HashKey()] = digest.New(v.view.Layout.Schema, recipe.Hash)
	}
	c.hasher = hashers[recipe.HashKey()]
}

// lostColumns reports whether the table lacks a field, at any depth, that an earlier schema had.
func (v *verifier) lostColumns(schemaID int) bool {
	now := v.view.Layout.Schema
	if schemaID == now.ID {
		return false
	}
	then := v.view.Schema(schemaID)
	if then == nil {
		return true
	}
	fields, _ := iceberg.IndexByID(then) // It fails only for a schema that the table could not have loaded.
	for id := range fields {
		if _, ok := now.FindFieldByID(id); !ok {
			return true
		}
	}
	return false
}

// gainedDefaults reports whether the rows of an earlier schema now have values that they were not written with.
func (v *verifier) gainedDefaults(schemaID int) bool {
	now := v.view.Layout.Schema
	if schemaID == now.ID {
		return false
	}
	then := v.view.Schema(schemaID)
	return then != nil && slices.ContainsFunc(column.WithDefaults(now), func(id int) bool {
		_, existed := then.FindFieldByID(id)
		field, _ := now.FindFieldByID(id)
		return !existed && field.InitialDefault != nil
	})
}

// promotedDates reports whether a field that was a date in an earlier schema now hashes as a timestamp.
func (v *verifier) promotedDates(schemaID int) bool {
	now := v.view.Layout.Schema
	if schemaID == now.ID {
		return false
	}
	then := v.view.Schema(schemaID)
	return then != nil && len(schema.PromotedDates(then, now)) > 0
}

// describe says how a broken claim differs.
func (c *claim) describe(view *view.View) string {
	runs, where := runNames(view, c.Entries), ""
	if ranges := c.days.Ranges; len(ranges) > 0 && ranges[len(ranges)-1].End > ranges[0].Start+1 {
		where = " in " + snapshot.Days(ranges[0].Start, ranges[len(ranges)-1].End).String()
	}
	if c.found.rows != c.want.rows {
		return fmt.Sprintf("%s wrote %s%s, and the table holds %d", runs, counted(c.want.rows, "row", "rows"), where, c.found.rows)
	}
	return fmt.Sprintf("the rows%s do not hash to the digest of %s", where, runs)
}

func runNames(view *view.View, entries []ledger.Entry) string {
	const most = 3
	var names []string
	for _, entry := range entries[:min(len(entries), most)] {
		names = append(names, view.RunID(entry))
	}
	switch {
	case len(entries) == 1:
		return "run " + names[0]
	case len(entries) > most:
		return fmt.Sprintf("runs %s and %d more", strings.Join(names, ", "), len(entries)-most)
	}
	return "runs " + strings.Join(names, ", ")
}

func union(sets []ledger.DaySet) ledger.DaySet {
	var ranges []ledger.DayRange
	for _, set := range sets {
		if set.Anywhere {
			return set
		}
		ranges = append(ranges, set.Ranges...)
	}
	return ledger.NewDaySet(ranges...)
}
