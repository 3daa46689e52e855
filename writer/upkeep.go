package writer

import (
	"context"
	"time"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/op/maintain"
	"github.com/onceberg/onceberg/snapshot"
)

// ExpireOptions says which snapshots stay. A branch's own retention is honoured where it keeps more.
type ExpireOptions struct {
	// OlderThan keeps every state that the table has had within this time, so that the runs of that time can be undone.
	// Nil means the table's history.expire.max-snapshot-age-ms, or else 30 days.
	OlderThan *time.Duration
	// Keep is the fewest snapshots that stay on a branch. The default is the table's
	// history.expire.min-snapshots-to-keep, or else 1.
	Keep int
	// DryRun changes nothing, and still counts what would go.
	DryRun bool
}

// ExpireResult is what [Expire] did.
type ExpireResult struct {
	Status Status
	// OlderThan is the age that applied.
	OlderThan time.Duration
	// Expired and Kept count snapshots.
	Expired, Kept int
	// RemovedRefs names the branches and tags that had outlived their own retention, or their run.
	RemovedRefs []string
	// Final names the runs that could be undone, and now cannot, oldest first.
	Final []string
	// Files and Bytes count what was deleted. MetadataFiles says how many of the files were old versions of the metadata.
	Files, MetadataFiles int
	Bytes                int64
}

// Expire removes old snapshots, and then deletes the files that only they reached, and old metadata files.
// The ledger stays, so every run still skips. A staged run stays too. With gc.enabled=false no file is deleted.
//
// If deleting fails, the result says what was done, and [CleanOrphans] can finish the job.
func Expire(ctx context.Context, table *catalog.Table, options ExpireOptions) (ExpireResult, error) {
	if err := validAge(options.OlderThan); err != nil {
		return ExpireResult{}, err
	}
	if options.Keep < 0 {
		return ExpireResult{}, invalid("The newest snapshot always stays.", "--keep is %d, and must be at least 1", options.Keep)
	}
	t := open(table, options.DryRun)
	defer t.Close()
	done, err := maintain.Expire(ctx, t, maintain.Retention{Age: options.OlderThan, Keep: options.Keep, Now: time.Now()})
	if done.Before == nil {
		return ExpireResult{}, err
	}
	result := ExpireResult{
		OlderThan: done.Age, Expired: done.Expired, Kept: done.Kept, RemovedRefs: done.EndedRefs,
		Files: done.Freed.Files + done.Metadata.Files, MetadataFiles: done.Metadata.Files, Bytes: done.Freed.Bytes + done.Metadata.Bytes,
	}
	for _, entry := range done.Final {
		result.Final = append(result.Final, done.Before.RunID(entry))
	}
	result.Status = statusOf(t, result.Expired+len(result.RemovedRefs)+result.Files > 0)
	return result, err
}

func validAge(age *time.Duration) error {
	if age != nil && *age < 0 {
		return invalid("Give an age such as 30d or 12h, or 0.", "--older-than is negative")
	}
	return nil
}

const defaultOrphanAge = 3 * 24 * time.Hour

// OrphanOptions says which orphans go.
type OrphanOptions struct {
	// OlderThan spares younger files. Nil means 3 days. Whatever it says, files under a day old stay unless NoWriters is set.
	OlderThan *time.Duration
	// NoWriters promises that nothing is writing the table. A write that is under way would commit files that are gone.
	NoWriters bool
	// DryRun deletes nothing, and still lists what would go.
	DryRun bool
}

// OrphanResult is what [CleanOrphans] did.
type OrphanResult struct {
	Status Status
	// Orphans are the locations of the files that were to go. Files and Bytes count those that did.
	Orphans []string
	Files   int
	Bytes   int64
	// Young counts the orphans that OlderThan spared, and Unsure those that only NoWriters would take.
	Young, Unsure int
	// Unswept lists the table's folders outside its location. They are left alone, since other tables may share them.
	Unswept []string
}

// CleanOrphans deletes the data and manifest files in a table's folder that no snapshot reaches, such as those of a
// killed write or a discarded run. It leaves alone the tables that lie inside that folder or share it. If it cannot read
// all that the table reaches, it deletes nothing.
func CleanOrphans(ctx context.Context, table *catalog.Table, options OrphanOptions) (OrphanResult, error) {
	if err := validAge(options.OlderThan); err != nil {
		return OrphanResult{}, err
	}
	sweep := maintain.Sweep{Age: defaultOrphanAge, NoWriters: options.NoWriters, Now: time.Now()}
	if options.OlderThan != nil {
		sweep.Age = *options.OlderThan
	}
	t := open(table, options.DryRun)
	defer t.Close()
	done, err := maintain.CleanOrphans(ctx, t, sweep)
	result := OrphanResult{Files: done.Freed.Files, Bytes: done.Freed.Bytes, Young: done.Young, Unsure: done.Unsure, Unswept: done.Unswept}
	for _, file := range done.Files {
		result.Orphans = append(result.Orphans, file.Location)
	}
	if err != nil {
		return result, err
	}
	result.Status = statusOf(t, result.Files > 0)
	return result, nil
}

// CompactOptions adjusts [Compact].
type CompactOptions struct {
	// Interval leaves alone the files that have no row in this time.
	Interval snapshot.Interval
	// Memory is the budget in bytes. The default is DefaultMemory.
	Memory int64
	// DryRun reads no data and changes nothing. It leaves FilesAfter and BytesAfter zero.
	DryRun bool
}

// CompactResult is what [Compact] did.
type CompactResult struct {
	Status     Status
	SnapshotID int64
	// Partitions counts those that were rewritten. The other counts are of their files that were, and of what they became.
	Partitions              int
	FilesBefore, FilesAfter int
	BytesBefore, BytesAfter int64
	// DeleteFiles counts other engines' delete files that no longer applied to anything, and were dropped.
	DeleteFiles int
}

// Compact joins each partition's small files, up to write.target-file-size-bytes, and applies delete files, in one
// snapshot that changes no row. Runs can still be undone after it. The old files stay until [Expire] deletes them.
func Compact(ctx context.Context, table *catalog.Table, options CompactOptions) (CompactResult, error) {
	if err := validRange(options.Interval); err != nil {
		return CompactResult{}, err
	}
	t := open(table, options.DryRun)
	defer t.Close()
	done, err := maintain.Compact(ctx, t, options.Interval, budget.Of(options.Memory))
	if err != nil {
		return CompactResult{}, err
	}
	if done.SnapshotID == 0 {
		return CompactResult{Status: Skipped}, nil
	}
	result := CompactResult{
		Status: statusOf(t, true), SnapshotID: done.SnapshotID, Partitions: done.Partitions, DeleteFiles: done.DeleteFiles,
		FilesBefore: done.Before.Files, FilesAfter: done.After.Files, BytesBefore: done.Before.Bytes, BytesAfter: done.After.Bytes,
	}
	if t.DryRun() {
		result.SnapshotID = 0
	}
	return result, nil
}

// MaintainOptions adjusts each step of [Maintain].
type MaintainOptions struct {
	Compact CompactOptions
	Expire  ExpireOptions
	Orphans OrphanOptions
	// DryRun makes every step one. Each then counts what it would do to the table as it is now.
	DryRun bool
}

// MaintainResult is what [Maintain] did. A step that failed, or was not reached, is nil.
type MaintainResult struct {
	// Status is Skipped if no step had anything to do, and empty if one failed.
	Status  Status
	Compact *CompactResult
	Expire  *ExpireResult
	Orphans *OrphanResult
}

// Maintain runs [Compact], [Expire] and [CleanOrphans], in that order. It stops at the first that fails, so that
// nothing is deleted from a table that could not be read.
func Maintain(ctx context.Context, table *catalog.Table, options MaintainOptions) (result MaintainResult, err error) {
	if options.DryRun {
		options.Compact.DryRun = true
		options.Expire.DryRun = true
		options.Orphans.DryRun = true
	}
	compacted, err := Compact(ctx, table, options.Compact)
	if err != nil {
		return result, err
	}
	result.Compact = &compacted
	expired, err := Expire(ctx, table, options.Expire)
	if err != nil {
		return result, err
	}
	result.Expire = &expired
	cleaned, err := CleanOrphans(ctx, table, options.Orphans)
	if err != nil {
		return result, err
	}
	result.Orphans = &cleaned
	result.Status = Skipped
	for _, status := range []Status{compacted.Status, expired.Status, cleaned.Status} {
		if status != Skipped && result.Status != Committed {
			result.Status = status
		}
	}
	return result, nil
}
