package maintain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Compaction is what Compact did. SnapshotID is 0 if there was nothing to do.
type Compaction struct {
	SnapshotID int64
	Partitions int
	// Before and After count the data files that were rewritten, and what they became. A dry run knows only Before.
	Before, After Amount
	// DeleteFiles counts the delete files that were dropped.
	DeleteFiles int
}

// Compact joins the small files of each partition, and applies delete files. A zero interval means the whole table.
func Compact(ctx context.Context, t *commit.Table, interval snapshot.Interval, memory budget.Budget) (Compaction, error) {
	view, err := t.LoadWritable(ctx)
	if err != nil {
		return Compaction{}, err
	}
	c := &compaction{snapshotID: commit.NewSnapshotID(), interval: interval, dryRun: t.DryRun(), memory: memory, rewriter: rewrite.New(memory)}
	view, outcome := t.Commit(ctx, view, c)
	if !outcome.Sent {
		c.rewriter.Discard(ctx, view.Store)
	}
	if !outcome.Committed {
		return Compaction{}, outcome.Err
	}
	return c.result, nil
}

// compaction is a commit.Change.
type compaction struct {
	snapshotID int64
	interval   snapshot.Interval
	dryRun     bool
	memory     budget.Budget
	rewriter   *rewrite.Rewriter
	// horizon is the last sequence number at the first try. Later files are left for next time, so that a partition
	// that others keep writing to is not rewritten after every lost race.
	horizon int64
	// tried is the sequence number of the last try.
	tried  int64
	result Compaction
}

func (c *compaction) Landed(view *view.View) bool { return view.Snapshots[c.snapshotID] != nil }

func (c *compaction) Apply(ctx context.Context, txn *commit.Txn) error {
	if c.mayHaveExpired(txn.View) {
		c.rewriter = rewrite.New(c.memory)
		c.snapshotID = commit.NewSnapshotID()
	}
	c.tried = txn.NextSequence()
	c.result = Compaction{SnapshotID: c.snapshotID}
	c.horizon = cmp.Or(c.horizon, txn.View.Metadata.LastSequenceNumber())
	edit, err := txn.Edit(ctx, c.rewriter)
	if err != nil {
		return err
	}
	target := txn.View.Properties.GetInt(table.WriteTargetFileSizeBytesKey, table.WriteTargetFileSizeBytesDefault)
	groups, err := c.choose(ctx, edit, int64(target))
	if err != nil {
		return err
	}
	if err := c.join(ctx, edit, groups); err != nil {
		return err
	}
	net := edit.Net()
	net.Idle, err = edit.Tree.IdleDeletes(ctx, net.Remove)
	if err != nil || len(groups)+len(net.Idle) == 0 {
		return err
	}
	c.result.Partitions = len(groups)
	c.result.DeleteFiles = len(net.Idle)
	c.result.Before = measure(net.Remove)
	c.result.After = measure(net.Add)
	_, err = txn.Add(ctx, commit.Snapshot{ID: c.snapshotID, Action: ledger.ActionCompact, Edit: net})
	return err
}

// choose returns the files to rewrite together, a group a partition.
func (c *compaction) choose(ctx context.Context, edit *rewrite.Edit, target int64) (groups [][]scan.File, err error) {
	var owned *region.Region
	if !c.interval.IsZero() {
		if owned, err = region.Of(edit.Layout, []snapshot.Interval{c.interval}, nil); err != nil {
			return nil, err
		}
	}
	files, err := edit.Files(ctx, owned)
	if err != nil {
		return nil, err
	}
	partitions := map[string][]scan.File{}
	for _, file := range files {
		if file.Sequence <= c.horizon && (file.HasDeletes() || file.Data.FileSizeBytes() < target/4*3) {
			key := fmt.Sprintf("%d %#v", file.Data.SpecID(), file.Data.Partition())
			partitions[key] = append(partitions[key], file)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(partitions)) {
		if group := partitions[key]; worthRewriting(group, target) {
			slices.SortFunc(group, func(a, b scan.File) int {
				return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Data.FilePath(), b.Data.FilePath()))
			})
			groups = append(groups, group)
		}
	}
	return groups, nil
}

// worthRewriting reports whether files have deletes, or would fit in fewer.
func worthRewriting(files []scan.File, target int64) bool {
	var bytes int64
	for _, file := range files {
		bytes += file.Data.FileSizeBytes()
		if file.HasDeletes() {
			return true
		}
	}
	return len(files) > 1 && bytes <= int64(len(files)-1)*target
}

func (c *compaction) join(ctx context.Context, edit *rewrite.Edit, groups [][]scan.File) error {
	var (
		old  []iceberg.DataFile
		sets []rowset.Set
	)
	for _, group := range groups {
		for _, file := range group {
			old = append(old, file.Data)
		}
		sets = append(sets, rowset.Whole(group))
	}
	edit.Drop(old...)
	if c.dryRun {
		return nil
	}
	return edit.Join(ctx, sets)
}

func measure(files []iceberg.DataFile) (size Amount) {
	for _, file := range files {
		size.Files = size.Files + 1
		size.Bytes = size.Bytes + file.FileSizeBytes()
	}
	return size
}

// mayHaveExpired reports whether the last try may have landed and since expired, which would have deleted its files.
// It has not if its sequence number is still unused, or went to another snapshot.
func (c *compaction) mayHaveExpired(view *view.View) bool {
	for _, s := range view.Snapshots {
		if s.SequenceNumber == c.tried {
			return false
		}
	}
	return c.tried != 0 && view.Metadata.LastSequenceNumber() >= c.tried
}
