package interop

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go/table"
	"github.com/google/go-cmp/cmp"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/testing/testcatalog"
	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func formatFlags(format testsite.Format) (flags []string) {
	for key, value := range format.Properties() {
		flags = append(flags, "--table-property", key+"="+value)
	}
	return flags
}

func (s *site) merge(runID string, rows []string, flags ...string) printed {
	s.t.Helper()
	return s.run("write", append([]string{"--mode", "merge", "--key", "id", "--run-id", runID, s.file(rows...)}, flags...)...)
}

// summary returns a count from the summary of the table's current snapshot.
func (s *site) summary(key string) int {
	n, _ := strconv.Atoi(s.state().Metadata.CurrentSnapshot().Summary.Properties[key])
	return n
}

// lineageByKey returns "ID@sequence number of the last update" by the column id.
func (sp spark) lineageByKey() map[string]string {
	sp.site.t.Helper()
	sp.rowIDs()
	byKey := map[string]string{}
	for _, cells := range sp.run("SELECT id, _row_id, _last_updated_sequence_number FROM $table").Rows {
		byKey[cells[0]] = cells[1] + "@" + cells[2]
	}
	return byKey
}

func (sp spark) wantLineage(after string, want map[string]string) {
	sp.site.t.Helper()
	if diff := cmp.Diff(want, sp.lineageByKey()); diff != "" {
		sp.site.t.Fatalf("after %s Spark reads another lineage (-want +got):\n%s", after, diff)
	}
}

// wantUpdated checks that the last commit updated these keys and inserted those, and returns the lineage.
func (sp spark) wantUpdated(before map[string]string, updated, inserted []string) map[string]string {
	sp.site.t.Helper()
	want, now := maps.Clone(before), sp.lineageByKey()
	sequence := sp.site.state().Metadata.CurrentSnapshot().SequenceNumber
	for keys, from := range map[*[]string]map[string]string{&updated: before, &inserted: now} {
		for _, key := range *keys {
			id, _, _ := strings.Cut(from[key], "@")
			want[key] = fmt.Sprint(id, "@", sequence)
		}
	}
	sp.wantLineage("a merge", want)
	return want
}

var (
	v3Day1 = []string{"1,2026-10-01,north,10", "2,2026-10-01,south,20", "3,2026-10-01,south,30"}
	v3Day2 = []string{"4,2026-10-02,north,40", "5,2026-10-02,south,50", "6,2026-10-02,south,60"}
	// v3Changes updates a row, moves one to another day, and inserts one. v3Merged is the table after that.
	v3Changes = []string{"1,2026-10-01,north,11", "5,2026-10-01,south,51", "7,2026-10-02,west,70"}
	v3Merged  = slices.Concat(v3Changes, v3Day1[1:], []string{v3Day2[0], v3Day2[2]})
)

func TestSparkReadsTheSameRowIDsAfterEveryVerb(t *testing.T) {
	t.Parallel()
	for _, format := range testsite.Formats[1:] {
		t.Run(string(format), func(t *testing.T) {
			s := newSite(t, "java")
			sp := s.withSpark()
			s.readers = append(s.readers, printedEngine{s, "DuckDB"})
			s.write(day1, v3Day1, formatFlags(format)...)
			s.write(day2, v3Day2)
			s.run("alter", "--format-version", "3")
			loaded := sp.lineageByKey()

			s.merge("changes", v3Changes)
			if vectors, rewritten := s.summary("added-dvs"), s.summary("deleted-data-files"); vectors+rewritten != 2 || (rewritten == 2) != (format == testsite.CopyOnWrite) {
				t.Fatalf("the merge wrote %d vectors and rewrote %d files", vectors, rewritten)
			}
			s.wantRows(v3Merged)
			sp.wantUpdated(loaded, []string{"1", "5"}, []string{"7"})
			s.run("revert", "changes")
			s.wantRows(v3Day1, v3Day2)
			sp.wantLineage("the revert", loaded)

			s.merge("staged", v3Changes, "--stage", "--reapply")
			s.run("publish", "staged")
			merged := sp.wantUpdated(loaded, []string{"1", "5"}, []string{"7"})
			s.run("maintain compact")
			if left := s.summary("total-delete-files") + s.summary("total-position-deletes"); left != 0 || s.summary("total-data-files") != 2 {
				t.Fatalf("the compaction left %v", s.state().Metadata.CurrentSnapshot().Summary)
			}
			s.wantRows(v3Merged)
			sp.wantLineage("the compaction", merged)
			s.run("revert", "staged")
			sp.wantLineage("the revert of a compacted merge", loaded)

			s.write(day2, []string{"9,2026-10-02,east,90"}, "--run-id", "replace")
			s.run("revert", "replace")
			sp.wantLineage("the revert of a replace", loaded)
			s.run("write", "--mode", "append", "--run-id", "twins", s.file(v3Day1[:2]...))
			s.run("maintain compact")
			s.run("revert", "twins")
			sp.wantLineage("the revert of rows that equal others", loaded)
			s.run("delete", "--where", "region=south", "--run-id", "delete")
			s.wantRows(v3Day1[:1], v3Day2[:1])
			s.run("rollback", "delete")
			sp.wantLineage("a rollback", loaded)
			s.run("alter", "--type", "amount=string", "--rewrite")
			s.wantRows(v3Day1, v3Day2)
			sp.wantLineage("a rewrite", loaded)
			s.run("verify")
		})
	}
}

func TestAMergeOfManifestsKeepsRowIDsAndVectors(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	s.readers = append(s.readers, printedEngine{s, "DuckDB"})
	var rows []string
	var before map[string]string
	const days = 19
	for n := 1; n <= days; n++ {
		day := fmt.Sprintf("2026-10-%02d", n)
		rows = append(rows, fmt.Sprintf("%d,%s,stays,1", n, day))
		s.write(day, []string{fmt.Sprintf("%d,%s,goes,1", 100+n, day), rows[n-1]}, formatFlags(testsite.MergeOnRead)...)
		s.run("delete", "--where", fmt.Sprint("id=", 100+n), "--run-id", "delete-"+day)
		if n == 14 {
			before = sp.lineageByKey()
		}
	}
	if listed := sp.run("SELECT content, count(*) < 16 FROM $table.manifests GROUP BY 1 ORDER BY 1").lines(); !slices.Equal(listed, []string{"0,True", "1,True"}) {
		t.Fatalf("the manifests were not merged: %v", listed)
	}
	s.wantRows(rows)
	for key, now := range sp.lineageByKey() {
		if was, had := before[key]; had && was != now {
			t.Errorf("row %s went from %s to %s", key, was, now)
		}
	}
}

func TestARollbackToBeforeTheUpgradeKeepsRowIDs(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	s.write(day1, v3Day1)
	s.write(day2, v3Day2)
	s.write(day3, []string{"8,2026-10-03,east,80"})
	s.run("alter", "--format-version", "3")
	want := sp.lineageByKey()
	s.run("rollback", day3)
	delete(want, "8")
	sp.wantLineage("the rollback", want)
	s.write(day2, v3Day2).says("^skipped")
	s.exits(exitHeld, "write", "--date", day3, s.file("8,2026-10-03,east,80"))
	s.exits(exitRefused, "alter", "--format-version", "2").says("cannot be undone")
}

func TestUpgradingATableOfFormatV1(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2", "3"} {
		t.Run("rest-to-v"+version, func(t *testing.T) {
			s := newSite(t, "java")
			sp := s.withSpark()
			sp.create("date", "PARTITIONED BY (day) TBLPROPERTIES ('format-version' = '1')")
			sp.insert("date", v3Day1)
			s.upgradeAndMerge(version)
			sp.insert("date", []string{"8,2026-10-03,east,80"})
			if version == "3" {
				sp.rowIDs()
			}
		})
		t.Run("sql-to-v"+version, func(t *testing.T) {
			s := newSite(t, "sqlite")
			py := s.python()
			py.run(`create(by=["day"], properties={"format-version": "1"})`)
			py.append(asDates(v3Day1))
			s.readers = append(s.readers, sparkByInfo{s.spark()}, printedEngine{s, "DuckDB"}, printedEngine{s, "PyIceberg"})
			s.upgradeAndMerge(version)
		})
	}
}

func (s *site) upgradeAndMerge(version string) {
	s.t.Helper()
	s.run("alter", "--format-version", version, "--dry-run").says("^planned")
	s.run("alter", "--format-version", version, "--set", "write.merge.mode=merge-on-read").says("^altered: upgraded to format v" + version)
	s.run("alter", "--format-version", version).says("^skipped")
	s.wantRows(v3Day1)
	s.write(day2, v3Day2)
	s.merge("changes", v3Changes)
	s.wantRows(v3Merged)
	s.run("verify")
}

func TestEveryCatalogTakesTablesOfFormatV3(t *testing.T) {
	for _, format := range []testsite.Format{testsite.MergeOnRead, testsite.Upgraded} {
		t.Run(string(format), func(t *testing.T) {
			onEach(t, slices.Concat(testcatalog.Kinds, testcatalog.Profiles), func(t *testing.T, s *site) {
				s.write(day1, v3Day1, formatFlags(format)...)
				s.run("alter", "--format-version", "3").says(map[testsite.Format]string{testsite.MergeOnRead: "^skipped", testsite.Upgraded: "^altered"}[format])
				s.useEveryVerbOnV3(path.Base(t.Name()))
			})
		})
	}
}

func (s *site) useEveryVerbOnV3(kind string) {
	s.run("backfill", "--start", day2, "--through", day3, "--on-empty", "commit", s.file(v3Day2...))
	vectors := 2
	if kind == "seaweedfs" { // Its table buckets take no Puffin file.
		s.exits(exitFailed, "write", "--mode", "merge", "--key", "id", "--run-id", "changes", s.file(v3Changes...)).says("deletion vector.*denied")
		s.wantRows(v3Day1, v3Day2)
		s.run("alter", "--unset", "write.merge.mode", "--unset", "write.delete.mode")
		vectors = 0
	}
	s.merge("changes", v3Changes)
	if version := s.state().Metadata.Version(); version != 3 || s.summary("added-dvs") != vectors {
		s.t.Fatalf("the table is in format v%d, with %d new vectors", version, s.summary("added-dvs"))
	}
	s.wantRows(v3Merged)
	s.run("delete", "--where", "id=6", "--run-id", "delete")
	if kind == "nessie" { // It shows no earlier snapshot.
		s.exits(exitRefused, "rollback", "delete")
		s.run("write", "--mode", "append", "--run-id", "again", s.file(v3Day2[2]))
	} else {
		s.run("rollback", "delete")
	}
	s.run("maintain compact")
	s.wantRows(v3Merged)
	s.merge("changes", v3Changes).says("^skipped")
	s.run("verify")
	if kind != "nessie" {
		s.run("revert", "changes")
		s.run("maintain expire", "--older-than", "0")
		s.wantRows(v3Day1, v3Day2)
	}
}

func TestEnginesReadOurDeletionVectors(t *testing.T) {
	t.Parallel()
	s := newSite(t, "disk")
	for _, engine := range pythonEngines {
		s.readers = append(s.readers, printedEngine{s, engine})
	}
	s.write(day1, v3Day1, formatFlags(testsite.MergeOnRead)...)
	s.write(day2, v3Day2)
	s.wantRows(v3Day1, v3Day2)
	s.merge("changes", v3Changes)
	s.wantRows(v3Merged)
	s.run("revert", "changes")
	s.wantRows(v3Day1, v3Day2)
}

// Another engine's upgrade adds no snapshot, so no requirement of the write's first try fails.
func TestAWriteLandsInATableThatIsUpgradedWhileItReads(t *testing.T) {
	onEach(t, []string{"disk", "sqlite", "rest", "java"}, func(t *testing.T, s *site) {
		s.write(day1, v3Day1)
		state := s.state()
		source := writer.SourceFunc(func(ctx context.Context, _ writer.Request) (array.RecordReader, error) {
			other := (*catalogs.Handle)(s.home.Open(t)).Catalog()
			_, err := other.CommitTable(ctx, must(other.LoadTable(ctx))(t), nil, []table.Update{table.NewUpgradeFormatVersionUpdate(3)})
			return parseRows(t, state.Metadata.CurrentSchema(), v3Changes), err
		})
		must(writer.Write(t.Context(), s.home.Open(t), source, writer.Options{Mode: snapshot.Merge, Key: []string{"id"}, RunID: "changes"}))(t)
		if head := s.state().Metadata.CurrentSnapshot(); head.AddedRows == nil || *head.AddedRows < 5 {
			t.Errorf("the snapshot gave IDs to %v rows", head.AddedRows)
		}
		s.wantRows(v3Changes, v3Day1[1:])
		s.run("revert", "changes")
		s.wantRows(v3Day1)
	})
}
