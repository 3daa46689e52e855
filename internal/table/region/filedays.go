package region

import (
	"math"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// FileDays returns days between which, both included, lie all the file's rows that have a day.
func FileDays(l *schema.Layout, df iceberg.DataFile, spec *iceberg.PartitionSpec) (first, last snapshot.Date, known bool) {
	if l.DateField == 0 {
		return 0, 0, false
	}
	field := l.Field(l.DaySource())
	file := fileFacts{file: df, fields: schema.PartitionFields(spec)}
	first, last = math.MinInt32, math.MaxInt32
	for e := range file.extents(field) {
		if from, to, ok := extentDays(l, e, field.Type); ok {
			first = max(first, from)
			last = min(last, to)
			known = true
		}
		if first == last {
			break
		}
	}
	if !known || first > last {
		return 0, 0, false
	}
	return first, last, true
}

// ManifestDays returns days between which, both included, lie all the rows of a manifest's files.
func ManifestDays(l *schema.Layout, mf iceberg.ManifestFile, spec *iceberg.PartitionSpec) (first, last snapshot.Date, known bool) {
	if l.DateField == 0 {
		return 0, 0, false
	}
	field := l.Field(l.DaySource())
	for e := range manifestExtents(mf.Partitions(), schema.PartitionFields(spec), field) {
		if from, to, ok := extentDays(l, e, field.Type); ok && e.noNulls {
			return from, to, true
		}
	}
	return 0, 0, false
}

func extentDays(l *schema.Layout, e extent, t iceberg.Type) (first, last snapshot.Date, ok bool) {
	if e.onlyNulls || !e.lower.known || !e.upper.known || !schema.KeepsTime(e.transform) {
		return 0, 0, false
	}
	if schema.Is[iceberg.StringType](t) {
		first = schema.TextDay(e.lower.bytes)
		last = schema.TextDay(e.upper.bytes)
		return first, last, first != schema.NoDay && last != schema.NoDay
	}
	low, high := e.sourceBounds(t)
	switch t.(type) {
	case iceberg.TimestampTzType, iceberg.TimestampTzNsType:
		clock := schema.NewClock(l.Zone)
		return clock.Day(low), clock.Day(high), true
	case iceberg.TimestampType, iceberg.TimestampNsType:
		return schema.WallDay(low), schema.WallDay(high), true
	}
	return snapshot.Date(low), snapshot.Date(high), true
}

// CheckSpelling fails with snapshot.ErrRefused if the date column is a text partition, and the manifest shows a value
// there that is not YYYY-MM-DD. Such rows are in no Region, so a replace would leave them beside its own.
func CheckSpelling(l *schema.Layout, mf iceberg.ManifestFile, spec *iceberg.PartitionSpec) error {
	if field := l.Field(l.DateField); schema.Is[iceberg.StringType](field.Type) && (mf.HasAddedFiles() || mf.HasExistingFiles()) {
		for e := range manifestExtents(mf.Partitions(), schema.PartitionFields(spec), field) {
			for _, bound := range []scalar{e.lower, e.upper} {
				if isIdentity(e.transform) && bound.known && schema.TextDay(bound.bytes) == schema.NoDay && !standsForNull(bound.bytes) {
					return snapshot.Errorf(snapshot.ErrRefused, "the table's date column %s holds %s, and onceberg knows days in text only as YYYY-MM-DD",
						cell.Name(field.Name), cell.Quote(bound.bytes)).
						WithHint("Name another column with --date-column, or add rows without an interval with --mode append.")
				}
			}
		}
	}
	return nil
}

func standsForNull(text string) bool { return text == "" || text == "__HIVE_DEFAULT_PARTITION__" }
