package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/testing/testsite"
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

func TestSparkGoesOnFromARevertThatEmptiesAVector(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	sp.create("date", "PARTITIONED BY (day) TBLPROPERTIES ('format-version' = '3', "+mergeOnRead+")")
	s.write(day1, fiveRows)
	s.run("delete", "--where", "id=2", "--run-id", "delete")
	began := s.state().Metadata.CurrentSnapshot().SnapshotID
	s.run("revert", "delete")
	sp.wantDeleteFiles()

	// This compaction read the file with its vector, before the revert.
	refused := sp.java(fmt.Sprintf(`
task = table.newScan().useSnapshot(%d).planFiles().iterator().next()
new = iceberg.DataFiles.builder(table.spec()).copy(task.file()).withPath(task.file().location() + ".compacted").build()
try:
    table.newRewrite().validateFromSnapshot(%[1]d).deleteFile(task.file()).deleteFile(task.deletes()[0]).addFile(new).commit()
except Exception as error:
    result = int("Missing required files" in str(error))`, began))
	if refused != "1" {
		t.Error("Java committed a compaction that lacks the returned row")
	}
	sp.run("DELETE FROM $table WHERE id = 1")
	sp.wantDeleteFiles("PUFFIN,1")
	s.wantRows(fiveRows[1:])
}

func TestABadVectorIsDamageAndBringsNoRowBack(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(path string, data []byte) error{
		"missing": func(path string, _ []byte) error { return os.Remove(path) },
		"cut":     func(path string, data []byte) error { return os.WriteFile(path, data[:20], 0o600) },
		"changed": func(path string, data []byte) error {
			const position = 40 // After the headers of the file, the blob, the 64-bit bitmap and the 32-bit one.
			data[position] ^= 2
			return os.WriteFile(path, data, 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "disk")
			s.write(day1, fiveRows, formatFlags(testsite.MergeOnRead)...)
			s.write(day2, rows2)
			s.run("delete", "--where", "id=2", "--run-id", "delete")
			path := must(filepath.Glob(filepath.Join(s.home.Name, "data", "*.puffin")))(t)[0]
			check(t, spoil(path, must(os.ReadFile(path))(t)))

			s.exits(exitRefused, "cat", "--date", day1).says("delete file.*puffin(?s:.*)repair")
			s.exits(exitRefused, "maintain compact")
			s.exits(exitRefused, "revert", "delete")
			s.exits(exitRejected, "verify").says("puffin")
			s.run("maintain repair", "--date", day1)
			s.wantRows(rows2)
			if left := s.summary("total-delete-files"); left != 0 {
				t.Errorf("%d delete files outlived their data file", left)
			}
		})
	}
}

// Spark puts the vectors of many data files in one Puffin file.
func TestWeReplaceOneOfTheVectorsThatShareAFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	sp.create("date", "TBLPROPERTIES ('format-version' = '3', "+mergeOnRead+")")
	s.write(day1, v3Day1)
	s.write(day2, v3Day2)
	sp.run("DELETE FROM $table WHERE id IN (2, 6)")
	if files := sp.run("SELECT count(*), count(DISTINCT file_path) FROM $table.delete_files").lines()[0]; files != "2,1" {
		t.Fatalf("Spark wrote so many vectors, in so many files: %s", files)
	}
	s.wantRows(v3Day1[:1], v3Day1[2:], v3Day2[:2])
	s.run("delete", "--where", "id=1", "--run-id", "delete")
	sp.wantDeleteFiles("PUFFIN,1", "PUFFIN,2")
	s.run("maintain compact", "--date", day1)
	s.run("maintain expire", "--older-than", "0")
	s.cleanOrphans()
	s.wantRows(v3Day1[2:], v3Day2[:2])
	s.wantEveryFile()
}

// Back in its old file, the row would fall to a later equality delete, which never met it.
func TestARevertCopiesRowsThatEqualityDeletesWouldTake(t *testing.T) {
	t.Parallel()
	s := newSite(t, "sqlite")
	theirs := s.withIcebergGo()
	theirs.create(iceberg.PrimitiveTypes.Date, testsite.MergeOnRead.Properties())
	theirs.append(fiveRows)
	theirs.deleteByEquality(fiveRows[:1])
	theirs.deleteByPosition(2)
	s.run("delete", "--where", "id=3", "--run-id", "delete")
	s.wantRows(fiveRows[3:])
	theirs.deleteByEquality(fiveRows[2:4])
	s.run("revert", "delete").says("1 back")
	s.wantRows(fiveRows[2:3], fiveRows[4:])
	s.run("maintain compact")
	s.wantRows(fiveRows[2:3], fiveRows[4:])
	if left := s.summary("total-delete-files"); left != 0 {
		t.Errorf("the compaction left %d delete files", left)
	}
}
