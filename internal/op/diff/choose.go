package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// state returns the files of a table, at one time, that may hold a row of a region.
type state func(context.Context, *region.Region) ([]scan.File, error)

func (c *Comparison) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

func (c *Comparison) chooseSnapshots(ctx context.Context) error {
	for _, id := range []int64{c.spec.Since, c.spec.SnapshotID} {
		if id != 0 && c.view.Snapshots[id] == nil {
			return view.NoSuchSnapshot(snapshot.ErrRefused, id)
		}
	}
	from := c.view.Snapshots[c.spec.Since]
	to := cmp.Or(c.view.Snapshots[c.spec.SnapshotID], c.view.Head)
	earlier, later := c.schemaOf(from), c.view.Layout.Schema
	if c.spec.SnapshotID != 0 {
		later = c.schemaOf(to)
		if from.SequenceNumber > to.SequenceNumber {
			earlier, later = later, earlier
		}
	}
	columns, err := c.commonColumns(earlier, later)
	if err != nil {
		return err
	}
	if err := c.start(ctx, columns); err != nil {
		return err
	}
	if c.base, err = c.stateAt(ctx, from); err != nil {
		return err
	}
	return c.chooseFiles(ctx, to)
}

func (c *Comparison) chooseRun(ctx context.Context) error {
	commits, err := c.commitsOfRun()
	if err != nil {
		return err
	}
	columns, err := c.columnsOfParts(commits)
	if err != nil {
		return err
	}
	if err := c.start(ctx, columns); err != nil {
		return err
	}
	if c.base, err = c.stateBefore(ctx, commits[0]); err != nil {
		return err
	}
	if len(commits) == 1 {
		return c.chooseFiles(ctx, commits[0])
	}
	return c.chooseFilesOfParts(ctx, commits)
}

// commitsOfRun returns the run's staged parts, newest first, or else its newest commit. A SnapshotID picks one.
func (c *Comparison) commitsOfRun() ([]*table.Snapshot, error) {
	id, picked := c.spec.RunID, c.spec.SnapshotID
	if parts := c.stagedParts(); len(parts) > 0 {
		return parts, nil
	}
	entry, known := c.view.Ledger.Newest(id)
	if !known && len(c.view.BranchesOf(id)) == 0 {
		return nil, c.view.NoSuchRun(id)
	}
	if picked != 0 {
		if entry, known = c.view.Ledger.Find(id, picked); !known {
			return nil, snapshot.Errorf(snapshot.ErrNotFound, "snapshot %d is not a commit of run %s", picked, id).
				WithHint("`onceberg runs TABLE RUN_ID` lists a run's commits.")
		}
	}
	own := c.view.Snapshots[entry.SnapshotID]
	if own == nil {
		return nil, c.expired("its snapshot")
	}
	if entry.Undone() {
		c.note("run %s has been undone since: this is what it did when it was committed", id)
	}
	return []*table.Snapshot{own}, nil
}

func (c *Comparison) stagedParts() (parts []*table.Snapshot) {
	for _, branch := range c.view.BranchesOf(c.spec.RunID) {
		if c.spec.SnapshotID == 0 || c.spec.SnapshotID == branch.Snapshot.SnapshotID {
			parts = append(parts, branch.Snapshot)
		}
	}
	if len(parts) == 0 {
		return nil
	}
	slices.SortFunc(parts, func(a, b *table.Snapshot) int { return cmp.Compare(b.SequenceNumber, a.SequenceNumber) })
	c.note("run %s is staged: this is what it would do to the table as it was then", c.spec.RunID)
	record, entry, _ := ledger.ReadStaged(parts[0])
	if record.Parts > len(parts) {
		c.note("this has only %d of the run's %d parts", len(parts), record.Parts)
	}
	// A part's snapshot cannot take back an earlier commit of its ID. Only a replace needs no such step.
	earlier, committed := c.view.Ledger.Newest(c.spec.RunID)
	if record.Parts > 0 && committed && !earlier.Undone() && (!entry.Replaces() || entry.Mode == snapshot.Dynamic) {
		c.note("publishing would first take back the run's earlier commit, which is not counted here: --snapshot %d shows that", earlier.SnapshotID)
	}
	return parts
}

func (c *Comparison) expired(what string) error {
	return snapshot.Errorf(snapshot.ErrRefused, "what run %s changed can no longer be told: %s has %w", c.spec.RunID, what, view.ErrExpired).
		WithHint("`onceberg verify TABLE --against FILE` compares the table's present rows with a file.")
}

func (c *Comparison) stateAt(ctx context.Context, at *table.Snapshot) (state, error) {
	tree, err := c.view.Tree(ctx, at)
	if err != nil {
		return nil, err
	}
	return tree.Files, nil
}

// stateBefore returns the state that one of our snapshots was made on. One that only added files needs no parent.
func (c *Comparison) stateBefore(ctx context.Context, own *table.Snapshot) (state, error) {
	if parent := c.view.ParentOf(own); parent != nil {
		return c.stateAt(ctx, parent)
	}
	if ledger.RemovedRows(own) {
		return nil, c.expired("the snapshot before it")
	}
	after, err := c.stateAt(ctx, own)
	return func(ctx context.Context, within *region.Region) ([]scan.File, error) {
		files, err := after(ctx, within)
		return slices.DeleteFunc(files, func(f scan.File) bool { return f.Sequence == own.SequenceNumber }), err
	}, err
}

// differing returns the files that only a state has, and those that only a snapshot has. Delete files count.
func (c *Comparison) differing(ctx context.Context, from state, to *table.Snapshot) (gone, come []scan.File, err error) {
	before, err := from(ctx, c.within)
	if err != nil {
		return nil, nil, err
	}
	tree, err := c.view.Tree(ctx, to)
	if err != nil {
		return nil, nil, err
	}
	after, err := tree.Files(ctx, c.within)
	return rowset.Changed(before, after), rowset.Changed(after, before), err
}

func (c *Comparison) chooseFiles(ctx context.Context, to *table.Snapshot) error {
	gone, come, err := c.differing(ctx, c.base, to)
	if err != nil {
		return err
	}
	c.parts = 1
	c.addGroup(group{side: before, columns: c.Layout.Schema}, gone)
	c.addGroup(group{side: after, columns: c.Layout.Schema, part: everyPart}, come)
	return c.narrowShared(ctx)
}

// chooseFilesOfParts keeps apart each part's own rows, which add up, from what it did to the table's, which overlaps.
func (c *Comparison) chooseFilesOfParts(ctx context.Context, parts []*table.Snapshot) error {
	seen := map[string]bool{}
	for _, part := range parts {
		base, err := c.stateBefore(ctx, part)
		if err != nil {
			return err
		}
		gone, come, err := c.differing(ctx, base, part)
		if err != nil {
			return err
		}
		own, kept := rowset.SplitOwn(come, c.spec.RunID)
		columns := withIDsOf(c.schemaOf(part), c.Layout.Schema)
		c.addGroup(group{side: after, columns: columns, part: everyPart}, own)
		if edit := describe(slices.Concat(gone, kept)); !seen[edit] {
			seen[edit] = true
			c.addGroup(group{side: before, columns: columns, part: c.parts}, gone)
			c.addGroup(group{side: after, columns: columns, part: c.parts}, kept)
			c.parts++
		}
	}
	return nil
}

func describe(files []scan.File) string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = rowset.Describe(file)
	}
	slices.Sort(names)
	return strings.Join(names, "\n")
}

func (c *Comparison) schemaOf(s *table.Snapshot) *iceberg.Schema {
	if s == nil || s.SchemaID == nil {
		return c.view.Layout.Schema
	}
	return cmp.Or(c.view.Schema(*s.SchemaID), c.view.Layout.Schema)
}
