package region_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/store/scratch"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/testing/testenv"
	"github.com/onceberg/onceberg/snapshot"
)

// The hours around the end of October 2026, which is also when New York's clocks go back.
var firstHour = time.Date(2026, 10, 30, 20, 0, 0, 0, time.UTC)

const hours = 80

func hour(n int) time.Time { return firstHour.Add(time.Duration(n) * time.Hour) }

func drawLayout(t *rapid.T) (catalogs.Definition, schema.Options) {
	types := iceberg.PrimitiveTypes
	when := rapid.SampledFrom([]iceberg.Type{types.TimestampTz, types.TimestampTzNs, types.Date, types.String}).Draw(t, "type")
	transforms := []iceberg.Transform{iceberg.VoidTransform{}, iceberg.IdentityTransform{}, iceberg.BucketTransform{NumBuckets: 2}}
	if when != types.String {
		transforms = append(transforms, iceberg.DayTransform{}, iceberg.MonthTransform{}, iceberg.YearTransform{})
	}
	if schema.IsTimestamp(when) {
		transforms = append(transforms, iceberg.HourTransform{})
	}
	byShop := []iceberg.Transform{iceberg.VoidTransform{}, iceberg.IdentityTransform{}, iceberg.BucketTransform{NumBuckets: 2}, iceberg.TruncateTransform{Width: 1}}
	return catalogs.Definition{
		Schema: iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "when", Type: when}, iceberg.NestedField{ID: 2, Name: "shop", Type: types.String}),
		Spec: iceberg.NewPartitionSpec(
			iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "by_time", Transform: rapid.SampledFrom(transforms).Draw(t, "time partition")},
			iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1001, Name: "by_shop", Transform: rapid.SampledFrom(byShop).Draw(t, "shop partition")}),
		Properties: map[string]string{"format-version": "3", "write.metadata.metrics.default": rapid.SampledFrom([]string{"full", "truncate(1)", "truncate(9)", "counts", "none"}).Draw(t, "metrics")},
	}, schema.Options{DateColumn: "when", TimeZone: rapid.SampledFrom([]string{"UTC", "America/New_York", "Asia/Kolkata"}).Draw(t, "zone")}
}

// drawRows returns rows, and which of them are in the interval and scope by plain arithmetic.
func drawRows(t *rapid.T, l *schema.Layout, interval snapshot.Interval, scope map[string]string) (batch arrow.RecordBatch, inside []bool) {
	rows := array.NewRecordBuilder(memory.DefaultAllocator, column.ArrowSchema(l.Schema))
	start, end := interval.Times(l.Zone)
	for range rapid.IntRange(1, 5).Draw(t, "rows") {
		n, shop := rapid.IntRange(-3, hours).Draw(t, "hour"), rapid.SampledFrom([]string{"", "aa", "ab", "b"}).Draw(t, "shop")
		at := hour(n).In(l.Zone)
		switch b := rows.Field(0).(type) {
		case *array.TimestampBuilder:
			unit := b.Type().(*arrow.TimestampType).Unit.Multiplier()
			at = at.Add(time.Duration(rapid.IntRange(-1, 1).Draw(t, "ticks")) * unit)
			b.AppendValues([]arrow.Timestamp{arrow.Timestamp(at.UnixNano() / int64(unit))}, []bool{n >= 0})
		case *array.Date32Builder:
			b.AppendValues([]arrow.Date32{arrow.Date32(snapshot.DateOf(at))}, []bool{n >= 0})
		case *array.StringBuilder:
			b.AppendValues([]string{at.Format(time.DateOnly)}, []bool{n >= 0})
		}
		rows.Field(1).(*array.StringBuilder).AppendValues([]string{shop}, []bool{shop != ""})
		inside = append(inside, n >= 0 && !at.Before(start) && at.Before(end) && (scope == nil || scope["shop"] == shop))
	}
	return rows.NewRecordBatch(), inside
}

func TestARegionJudgesFilesAsItJudgesTheirRows(t *testing.T) {
	verdicts := map[region.Overlap]int{}
	rapid.Check(t, func(rt *rapid.T) {
		definition, options := drawLayout(rt)
		metadata, err := table.NewMetadata(definition.Schema, &definition.Spec, table.UnsortedSortOrder, "/orders", definition.Properties)
		must(rt, err)
		l, err := schema.Of(metadata, options)
		must(rt, err)
		from, length := rapid.IntRange(0, hours).Draw(rt, "from"), rapid.IntRange(1, 30).Draw(rt, "length")
		interval := snapshot.Between(hour(from), hour(from+length))
		if !schema.IsTimestamp(l.Schema.Field(0).Type) || rapid.Bool().Draw(rt, "whole days") {
			interval = snapshot.Days(interval.Dates(l.Zone))
		}
		scope := rapid.SampledFrom([]map[string]string{nil, nil, {"shop": "aa"}}).Draw(rt, "scope")
		owned, err := region.Of(l, []snapshot.Interval{interval}, scope)
		must(rt, err)
		batch, inside := drawRows(rt, l, interval, scope)
		if got := owned.Rows(batch); !slices.Equal(got, inside) || owned.HoldsAll(batch) == slices.Contains(inside, false) {
			rt.Fatalf("rows inside %v, want %v", got, inside)
		}

		var space scratch.Space
		defer space.Close()
		store := space.Over(nil)
		writer, err := datafile.NewWriter(t.Context(), datafile.Options{
			Store: store, Location: "/orders", Schema: l.Schema, Spec: l.Spec, Properties: definition.Properties, NamePrefix: "rows", Memory: 8 << 20,
		})
		must(rt, err)
		must(rt, writer.Write(batch))
		files, err := writer.Close()
		must(rt, err)
		for _, written := range files {
			var encoded bytes.Buffer
			manifest, err := iceberg.WriteManifest("m.avro", &encoded, 2, l.Spec, l.Schema, 1, []iceberg.ManifestEntry{iceberg.NewManifestEntry(iceberg.EntryStatusADDED, new(int64(1)), nil, nil, written)})
			must(rt, err)
			entries, err := iceberg.ReadManifest(manifest, &encoded, false)
			must(rt, err)
			for _, file := range []iceberg.DataFile{written, entries[0].DataFile()} {
				for rows, err := range scan.NewReader(store, metadata, 8<<20).Read(t.Context(), scan.File{Data: file}, l.Schema) {
					must(rt, err)
					held, verdict := owned.Rows(rows), owned.File(file, &l.Spec)
					verdicts[verdict]++
					if slices.Contains(held, true) && (verdict == region.None || !owned.Manifest(manifest, &l.Spec)) || slices.Contains(held, false) && verdict == region.All {
						rt.Fatalf("verdict %v on a file whose rows are %v", verdict, held)
					}
					first, last, known := region.FileDays(l, file, &l.Spec)
					if known && slices.ContainsFunc(l.Days(rows), func(d snapshot.Date) bool { return d != schema.NoDay && (d < first || d > last) }) {
						rt.Fatalf("days %s to %s for a file with %v", first, last, l.Days(rows))
					}
				}
			}
		}
	})
	if len(verdicts) != 3 {
		t.Errorf("not every verdict was reached: %v", verdicts)
	}
}

func must(t *rapid.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMain(m *testing.M) { testenv.Main(m) }
