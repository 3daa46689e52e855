package interop

import (
	"strconv"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

var (
	byMonth  = by(dayField, iceberg.MonthTransform{})
	byBucket = by(idField, iceberg.BucketTransform{NumBuckets: 4})
)

// kindsFor picks the catalogs for a shape of table. A rewrite is the same in all, so only one shape goes through each.
func kindsFor(shape string) []string {
	if shape == "by month" {
		return []string{"sqlite", "postgres", "rest"}
	}
	return []string{"sqlite"}
}

func TestReplaceInTablesWithTransforms(t *testing.T) {
	t.Parallel()
	types := iceberg.PrimitiveTypes
	for _, shape := range []struct {
		name  string
		day   iceberg.Type
		spell spelling
		spec  []iceberg.PartitionField
	}{
		{"by year of a date", types.Date, asDates, []iceberg.PartitionField{by(dayField, iceberg.YearTransform{})}},
		{"by month", types.Timestamp, asTimestamps, []iceberg.PartitionField{byMonth}},
		{"by day and bucket", types.TimestampTz, asInstants, []iceberg.PartitionField{by(dayField, iceberg.DayTransform{}), byBucket}},
		{"by hour", types.TimestampTz, asInstants, []iceberg.PartitionField{by(dayField, iceberg.HourTransform{})}},
		{"by bucket alone", types.Date, asDates, []iceberg.PartitionField{byBucket}},
		{"by truncated region", types.Date, asDates, []iceberg.PartitionField{by(regionField, iceberg.TruncateTransform{Width: 2})}},
	} {
		t.Run(shape.name, func(t *testing.T) {
			onEach(t, kindsFor(shape.name), func(_ *testing.T, s *site) {
				theirs := s.withIcebergGo()
				theirs.create(shape.day, nil, shape.spec...)
				theirs.append(shape.spell(rows1, rows2, rows3, noDay, noRegion))
				replaceAndRevert(s, shape.spell, noDay, noRegion)
			})
		})
	}
}

func TestOurRowsAreInTheBucketsWhereOthersLook(t *testing.T) {
	t.Parallel()
	s := newSite(t, "sqlite")
	theirs := s.withIcebergGo()
	theirs.create(iceberg.PrimitiveTypes.Date, nil, byMonth, byBucket)
	s.write(day2, other2)
	for _, id := range []int64{21, 23, 24} {
		found := must(theirs.load().Scan(table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("id"), id))).ToArrowTable(t.Context()))(t)
		if found.NumRows() != 1 {
			t.Errorf("a scan for ID %d finds %d rows", id, found.NumRows())
		}
		found.Release()
	}
}

func TestDeletedRowsStayDeleted(t *testing.T) {
	t.Parallel()
	// One is in a day that stays, one in the day that is replaced, and one in the region that is replaced.
	doomed := []string{"15,2026-10-01,north,1", "25,2026-10-02,north,2", "35,2026-10-03,north,3"}
	deletes := map[string]func(icebergGo){
		"position": func(g icebergGo) { g.deleteByPosition(15, 25, 35) },
		"equality": func(g icebergGo) { g.deleteByEquality(asTimestamps(doomed)) },
		// An equality delete applies only to older files, so rows that reuse its IDs must survive.
		"equality, then the same IDs again": func(g icebergGo) {
			g.deleteByEquality(asTimestamps(doomed, rows1, rows2, other2))
			g.append(asTimestamps(rows1, rows2))
		},
	}
	specs := map[string][]iceberg.PartitionField{
		"unpartitioned": nil, "by month": {byMonth}, "by day": {by(dayField, iceberg.DayTransform{})},
	}
	for kind, remove := range deletes {
		for shape, spec := range specs {
			t.Run(kind+"/"+shape, func(t *testing.T) {
				onEach(t, kindsFor(shape), func(_ *testing.T, s *site) {
					theirs := s.withIcebergGo()
					theirs.create(iceberg.PrimitiveTypes.Timestamp, iceberg.Properties{"write.delete.mode": "merge-on-read"}, spec...)
					theirs.append(asTimestamps(rows1, doomed, rows2, rows3, noDay, noRegion))
					remove(theirs)
					replaceAndRevert(s, asTimestamps, noDay, noRegion)
					s.run("maintain compact")
					s.wantRows(asTimestamps(rows1, rows2, rows3, noDay, noRegion))
				})
			})
		}
	}
}

func TestFormatV1IsRefusedByName(t *testing.T) {
	t.Parallel()
	s := newSite(t, "sqlite")
	theirs := s.withIcebergGo()
	theirs.create(iceberg.PrimitiveTypes.Date, iceberg.Properties{"format-version": "1"})
	theirs.append(rows1)
	theirs.append(rows2)
	before := s.state().MetadataLocation
	for _, command := range [][]string{
		{"write", "--date", day2, s.file(other2...)},
		{"backfill", "--start", day2, "--through", day2, s.file(other2...)},
		{"rollback", "--to-snapshot", strconv.FormatInt(*theirs.load().CurrentSnapshot().ParentSnapshotID, 10)},
		{"alter", "--add", "more=string"},
		{"maintain compact"},
		{"maintain expire", "--older-than", "0s"},
	} {
		s.exits(exitRefused, command[0], command[1:]...).says("format v1")
	}
	if after := s.state().MetadataLocation; after != before {
		t.Errorf("the table moved on to %s", after)
	}
}
