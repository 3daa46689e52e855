package trace

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/manifest"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/view"
)

// change is what a snapshot did to files.
type change struct {
	// removed is as the snapshot's parent listed them.
	added, removed []scan.File
	// hidden and revived are the rows that it put into deletion vectors, and took out of them.
	hidden, revived rowset.Set
	// checked says that every byte of the returning files has been found whole.
	checked bool
}

// returning returns the files whose rows an undo may bring back.
func (c change) returning() []scan.File { return slices.Concat(c.removed, c.hidden.Files()) }

// effectOf returns the rows that an entry's snapshot added and removed, leaving out those it only moved to new files.
func (t Tracer) effectOf(ctx context.Context, entry ledger.Entry) (in, out rowset.Set, err error) {
	if err := t.checkNotRewritten(entry); err != nil {
		return nil, nil, err
	}
	change, recalled := t.Past.changeOf(entry)
	if !recalled {
		if change, err = t.changeOf(ctx, entry); err != nil {
			return nil, nil, err
		}
	}
	if !change.checked {
		const mend = "Put the files back from a backup, or write the right rows with a new --calc-version or --source-version."
		if err := t.Rows.NeedWhole(ctx, change.returning(), rowset.EveryByte, "undoing run "+entry.ID, mend); err != nil {
			return nil, nil, err
		}
	}
	in, out, err = t.effectOfFiles(ctx, entry, change.added, change.removed)
	return append(in, change.revived...), append(out, change.hidden...), err
}

func (t Tracer) effectOfFiles(ctx context.Context, entry ledger.Entry, added, before []scan.File) (in, out rowset.Set, err error) {
	if len(before) == 0 {
		return rowset.Whole(added), nil, nil
	}
	own, kept := rowset.SplitOwn(added, entry.ID)
	moved, fromElsewhere, err := t.Rows.SelectRows(ctx, before, rowset.Whole(kept), digest.Recipe{})
	in = rowset.Whole(own)
	if err == nil && fromElsewhere > 0 {
		// The run overwrote an earlier one with its ID, and so brought back what that one had replaced.
		var carried rowset.Set
		carried, _, err = t.Rows.SelectRows(ctx, kept, rowset.Whole(before), digest.Recipe{})
		in = append(in, rowset.Without(kept, carried)...)
	}
	return in, rowset.Without(before, moved), err
}

// changeOf reads from its manifests what an entry's snapshot did.
func (t Tracer) changeOf(ctx context.Context, entry ledger.Entry) (c change, err error) {
	tree, parent, err := t.View.Past(ctx, entry)
	if err != nil {
		return c, err
	}
	if tree == nil {
		return c, cannotRevert(entry, fmt.Errorf("its snapshot has %w", view.ErrExpired))
	}
	added, removed, err := tree.Changes(ctx)
	if err != nil {
		return c, err
	}
	c.added = added
	newVectors, oldVectors, err := tree.VectorChanges(ctx)
	touched := slices.Concat(removed, newVectors, oldVectors)
	if err != nil || len(touched) == 0 {
		return c, err
	}
	if parent == nil {
		return c, cannotRevert(entry, fmt.Errorf("the snapshot before it has %w, and with it the rows that it replaced", view.ErrExpired))
	}
	listed, err := t.listedNear(ctx, parent, touched)
	if err != nil {
		return c, err
	}
	gone := rowset.Fresh(removed).Paths()
	vectorOf := map[string]iceberg.DataFile{}
	for _, vector := range oldVectors {
		vectorOf[*vector.ReferencedDataFile()] = nil
	}
	for _, vector := range newVectors {
		vectorOf[*vector.ReferencedDataFile()] = vector
	}
	for _, file := range listed {
		if path := file.Data.FilePath(); gone[path] {
			c.removed = append(c.removed, file)
		} else if vector, changed := vectorOf[path]; changed {
			if err := t.compareVector(ctx, &c, file, vector); err != nil {
				return c, err
			}
		}
	}
	return c, nil
}

// listedNear returns a tree's data files on the days of some files, with the deletes that applied there.
func (t Tracer) listedNear(ctx context.Context, tree *manifest.Tree, files []iceberg.DataFile) ([]scan.File, error) {
	owned, err := t.Rows.Around(rowset.Fresh(files))
	if err != nil {
		return nil, err
	}
	return tree.Files(ctx, owned)
}

// compareVector adds to a change what a file's new vector did, or the loss of its vector.
func (t Tracer) compareVector(ctx context.Context, c *change, file scan.File, vector iceberg.DataFile) error {
	gone, back, err := t.Rows.Between(ctx, file, file.WithVector(vector))
	if err != nil {
		return err
	}
	c.hidden = append(c.hidden, rowset.Set{{File: file.Bare(), Positions: gone}}.Trimmed()...)
	c.revived = append(c.revived, rowset.Set{{File: file.Bare(), Positions: back}}.Trimmed()...)
	return nil
}
