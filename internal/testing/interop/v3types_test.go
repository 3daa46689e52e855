package interop

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/onceberg/onceberg/internal/testing/testenv"
)

var inV3 = []string{"--table-property", "format-version=3"}

// changeTable runs Python on the table's metadata, in which schema is a new copy of the current one.
func (p pyIceberg) changeTable(statements string) {
	p.site.t.Helper()
	p.run(editing+`
import copy
def change(metadata):
    schema = copy.deepcopy(metadata["schemas"][-1]) | {"schema-id": len(metadata["schemas"])}
    spec = metadata["partition-specs"][-1]
    exec(args[0], {"metadata": metadata, "schema": schema, "spec": spec, "field": field})
    metadata["schemas"].append(schema)
    metadata["current-schema-id"] = schema["schema-id"]
edit_metadata(change)`, statements)
}

// asCounts prints the engine's rows, with each timestamp as the count that it holds.
const asCounts = `
rows = engine.rows().select(args)
show_rows(pa.table([c.cast(pa.int64()) for c in rows.columns], names=args))`

func TestOtherEnginesReadEveryNanosecond(t *testing.T) {
	onEach(t, []string{"disk", "java"}, func(t *testing.T, s *site) {
		input := filepath.Join(t.TempDir(), "in.parquet")
		s.python().run(`
at = pa.array([1790812800000000001, 1790899199999999999, 1790899199999999998], pa.timestamp("ns", "UTC"))
seen = pa.array([-1, None, 2**63 - 2], pa.timestamp("ns"))
pq.write_table(pa.table({"id": [1, 2, 3], "at": at, "seen": seen}), args[0])`, input)
		s.run("write", slices.Concat(inV3, []string{"--date", day1, "--date-column", "at", input})...)
		want := []string{"1,1790812800000000001,-1", "2,1790899199999999999,", "3,1790899199999999998,9223372036854775806"}
		for _, engine := range without(pythonEngines, "DuckDB") {
			if got := slices.Sorted(slices.Values(lines(s.inEngine(engine, asCounts, "id", "at", "seen")))); !slices.Equal(got, want) {
				t.Errorf("%s reads %q", engine, got)
			}
		}
	})
}

func TestTheLastRowOfALongFileCanSettleATimestampOrAnUnknown(t *testing.T) {
	t.Parallel()
	s := newSite(t, "disk")
	s.columns = "day,fine,far,open"
	s.write(day1, []string{day1 + ",,,"}, append(inV3, "--type", "fine=unknown", "--type", "far=unknown", "--type", "open=unknown")...)
	rows := slices.Repeat([]string{day2 + ",2026-01-01 00:00:00.5,2026-01-01 00:00:00.500000000,"}, 40_000)
	rows = append(rows, day2+",2026-01-01 00:00:00.000000001,9999-12-31 00:00:00,7")
	s.write(day2, rows, "--evolve").says(`fine +timestamp_ns\n +far +timestamp\n +open +long`)
	s.run("cat", "--where", "open=7").says("2026-01-01T00:00:00.000000001,9999-12-31T00:00:00,7")
}

// DuckDB cannot open a table that has timestamptz_ns.
func TestDuckDBReadsNanosecondsWithoutAZone(t *testing.T) {
	t.Parallel()
	s := newSite(t, "disk")
	s.columns = "at"
	s.write(day1, []string{day1 + " 23:59:59.999999999"}, inV3...)
	if got := s.inEngine("DuckDB", asCounts, "at"); got != "1790899199999999999" {
		t.Errorf("DuckDB reads %s", got)
	}
}

func TestAQueryFillsColumnsOfTheNewTypes(t *testing.T) {
	t.Parallel()
	s := newSite(t, "disk")
	from := []string{"--from", testenv.Postgres(t), "--mode", "append", "--query"}
	query := func(id, at, n string, flags ...string) []string {
		return slices.Concat(flags, []string{"--run-id", id}, from, []string{fmt.Sprintf("select timestamptz '%s' as at, %s::numeric(5,2) as n", at, n)})
	}
	const at = "1969-12-31T23:59:59.999999Z"
	s.run("write", query("a", at, "null", append(inV3, "--no-partition", "--type", "at=timestamptz_ns", "--type", "n=unknown")...)...)
	s.exits(exitRejected, "write", query("b", "9999-12-31", "null")...).says("out of range for timestamptz_ns")
	s.exits(exitRejected, "write", query("b", at, "1.5")...).says("--evolve")
	s.run("write", query("b", at, "1.5", "--evolve")...)
	s.wantRows([]string{at + ",", at + ",1.50"})
}

func TestInt96KeepsItsNanosecondsWhenAsked(t *testing.T) {
	t.Parallel()
	s := newSite(t, "disk")
	input := filepath.Join(t.TempDir(), "in.parquet")
	s.python().run(`pq.write_table(pa.table({"at": pa.array([1790812800000000001], pa.timestamp("ns"))}), args[0], use_deprecated_int96_timestamps=True)`, input)
	flags := slices.Concat(inV3, []string{"--date", day1, input})
	s.exits(exitRejected, "write", flags...).says("To keep them, name timestamp_ns")
	s.run("write", append(flags, "--type", "at=timestamp_ns")...)
	s.run("write", flags...).says("^skipped")
	s.wantRows([]string{"2026-10-01T00:00:00.000000001," + day1})
}

// Spark has no type for nanoseconds, so this asks Iceberg's own reader, which prunes by partitions and bounds.
func TestJavaFindsEachNanosecondInItsPartition(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	s.columns = "id,date,hourly,monthly,hashed,plain"
	sp.run("CREATE TABLE $table (id bigint, date date) USING iceberg TBLPROPERTIES ('format-version' = '3')")
	sp.java(`
types, terms = iceberg.types.Types.TimestampNanoType, iceberg.expressions.Expressions
table.updateSchema().addColumn("hourly", types.withZone()).addColumn("monthly", types.withoutZone()).addColumn("hashed", types.withoutZone()).addColumn("plain", types.withZone()).commit()
table.updateSpec().addField("date").addField(terms.hour("hourly")).addField(terms.month("monthly")).addField(terms.bucket("hashed", 1000)).addField("plain").commit()`)
	counts := []int64{-1, 0, 999, 1000, 1790812799999999999, 1790812800000000000}
	var rows, asked []string
	for id, count := range counts {
		wall := time.Unix(0, count).UTC().Format("2006-01-02T15:04:05.999999999")
		rows = append(rows, fmt.Sprintf("%d,%s,%[3]sZ,%[3]s,%[3]s,%[3]sZ", id, day1, wall))
		asked = append(asked, fmt.Sprintf("(%d, %q)", id, wall))
	}
	s.write(day1, rows)
	found := sp.java(`
table.refresh()
for id, wall in [` + strings.Join(asked, ",") + `]:
    for name, zone in {"hourly": "+00:00", "monthly": "", "hashed": "", "plain": "+00:00"}.items():
        equal = iceberg.expressions.Expressions.equal(name, wall + zone)
        records = iceberg.data.IcebergGenerics.read(table).where(equal).build().iterator()
        assert records.next().getField("id") == id and not records.hasNext(), (name, wall)
        result += 1`)
	if found != fmt.Sprint(4*len(counts)) {
		t.Errorf("Java found %s values", found)
	}
	s.readers = nil
	s.run("cat", "--where", "hashed=1969-12-31T23:59:59.999999999", "--select", "id").says("^id\n0\n$")
	s.write(day1, rows[:1], "--calc-version", "2")
	s.run("revert", day1+"+calc=2")
	s.wantRows(rows)
}

func TestTheWarningAboutNanosecondsGivesATableBackToSpark(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	s.withSpark()
	s.write(day1, rows1, inV3...)
	s.columns += ",seen"
	s.write(day2, withCell(day2+" 09:30:00.000001000", rows2), "--evolve").says("`onceberg alter TABLE --type seen=timestamp --rewrite`")
	s.run("alter", "--type", "seen=timestamp", "--rewrite")
	s.wantRows(withCell("", rows1), withCell(day2+"T09:30:00.000001", rows2))
}

func TestSparkAndPyIcebergReadUnknownBeforeAndAfterItHasAType(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	s.withSpark()
	s.withPyIceberg()
	s.columns += ",note"
	s.write(day1, withCell("", rows1), append(inV3, "--type", "note=unknown")...)
	s.wantRows(withCell("", rows1))
	s.write(day2, withCell("7", rows2), "--evolve").says("note +long")
	s.wantRows(withCell("", rows1), withCell("7", rows2))
	s.write(day1, withCell("", rows1)).says("^skipped")
}

func TestDatesThatBecameTimestampsAreReadAndTheirRunsSkip(t *testing.T) {
	t.Parallel()
	for _, promoted := range []string{"timestamp", "timestamp_ns"} {
		t.Run(promoted, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "sqlite")
			py := s.python()
			s.write(day1, rows1, append(inV3, "--no-partition")...)
			s.write(day2, rows2)
			s.write(day3, rows3)
			s.run("revert", day3)
			py.changeTable(fmt.Sprintf(`field(schema, "day")["type"] = %q`, promoted))
			atMidnight := func(day string, rows []string) []string {
				return lines(strings.ReplaceAll(strings.Join(rows, "\n"), day, day+"T00:00:00"))
			}
			s.wantRows(atMidnight(day1, rows1), atMidnight(day2, rows2))
			s.write(day1, rows1).says("^skipped")
			s.exits(exitConflict, "write", "--date", day2, s.file(other2...))
			s.exits(exitHeld, "write", "--date", day3, s.file(rows3...))
			s.run("verify")

			// A replace and a merge find the old files by their bounds of four bytes.
			noon := []string{"99," + day2 + "T12:00:00,west,1"}
			s.write(day2, noon, "--calc-version", "2")
			s.wantRows(atMidnight(day1, rows1), noon)
			first := []string{"98," + day1 + "T00:00:00,west,1"}
			s.run("write", "--mode", "merge", "--key", "day", "--run-id", "m", s.file(first...))
			s.wantRows(first, noon)
			s.run("revert", "m")
			s.run("backfill", "--start", day1, "--through", day1, s.file(rows1...)).says("1 skipped")
			s.wantRows(atMidnight(day1, rows1), noon)
		})
	}
}
