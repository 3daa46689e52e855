package interop

import (
	"fmt"
	"slices"
	"testing"
)

const mergeOnRead = "'write.delete.mode' = 'merge-on-read', 'write.merge.mode' = 'merge-on-read'"

// deleteFiles returns the format and the count of each live delete file, as Spark lists them.
func (sp spark) deleteFiles() []string {
	sp.site.t.Helper()
	return sp.run("SELECT file_format, record_count FROM $table.delete_files ORDER BY 1, 2").lines()
}

func (sp spark) wantDeleteFiles(want ...string) {
	sp.site.t.Helper()
	if got := sp.deleteFiles(); !slices.Equal(got, want) {
		sp.site.t.Fatalf("the delete files are %q, want %q", got, want)
	}
}

var fiveRows = []string{"1,2026-10-01,a,1", "2,2026-10-01,b,2", "3,2026-10-01,c,3", "4,2026-10-01,d,4", "5,2026-10-01,e,5"}

func TestAVectorFoldsInOlderDeletesAndARevertTakesOutOnlyItsOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	s.readers = append(s.readers, printedEngine{s, "DuckDB"})
	sp.create("date", "PARTITIONED BY (day) TBLPROPERTIES ("+mergeOnRead+")")
	s.write(day1, fiveRows)
	sp.run("DELETE FROM $table WHERE id = 1")
	sp.wantDeleteFiles("PARQUET,1")
	s.run("alter", "--format-version", "3")

	s.run("delete", "--where", "id=2", "--run-id", "second")
	sp.wantDeleteFiles("PUFFIN,2")
	sp.run("DELETE FROM $table WHERE id = 3")
	s.write(day1, []string{"6,2026-10-01,d,6"}, "--scope", "region=d")
	sp.wantDeleteFiles("PUFFIN,4")
	s.wantRows(fiveRows[4:], []string{"6,2026-10-01,d,6"})

	s.run("revert", "second")
	if files := s.summary("added-data-files") + s.summary("deleted-data-files"); files != 0 {
		t.Errorf("the revert changed %d data files", files)
	}
	sp.wantDeleteFiles("PUFFIN,3")
	s.wantRows(fiveRows[1:2], fiveRows[4:], []string{"6,2026-10-01,d,6"})
	sp.expireAsALibrary(1)
	s.wantEveryFile()
}

// Spark's compaction has read the file with its vector by the time that the revert lands.
func TestJavaSeesAConflictInARevertThatEmptiesAVector(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	sp.create("date", "PARTITIONED BY (day) TBLPROPERTIES ('format-version' = '3', "+mergeOnRead+")")
	s.write(day1, fiveRows)
	s.run("delete", "--where", "id=2", "--run-id", "delete")
	began := s.state().Metadata.CurrentSnapshot().SnapshotID
	s.run("revert", "delete")
	refused := sp.java(fmt.Sprintf(`
old = table.newScan().useSnapshot(%d).planFiles().iterator().next().file()
new = iceberg.DataFiles.builder(table.spec()).copy(old).withPath(old.location() + ".compacted").build()
try:
    table.newRewrite().validateFromSnapshot(%[1]d).deleteFile(old).addFile(new).commit()
except Exception as error:
    result = int("found new" in str(error))`, began))
	if refused != "1" {
		t.Error("Java committed a compaction that lacks the returned row")
	}
	s.wantRows(fiveRows)
	s.run("maintain compact")
	sp.wantDeleteFiles()
	if s.summary("deleted-data-files") != 0 {
		t.Error("the compaction rewrote a file for an empty vector")
	}
}
