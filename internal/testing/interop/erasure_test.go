package interop

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/twmb/avro/ocf"

	"github.com/onceberg/onceberg/internal/testing/testsite"
)

// person is short, and sorts first, so that it is also a bound of its column.
const person = "aaa-person"

// holding returns the extension of each kind of file under the table that has the person in its name, its bytes, or
// what it decodes to.
func (s *site) holding() (kinds []string) {
	t, state := s.t, s.state()
	t.Helper()
	for object, err := range state.Store.List(t.Context(), state.Metadata.Location()+"/") {
		check(t, err)
		data := must(state.Store.Get(t.Context(), object.Location))(t)
		kind := path.Ext(object.Location)
		text := object.Location + string(data)
		switch kind {
		case ".parquet":
			text += decodedParquet(t, data)
		case ".avro":
			text += decodedAvro(t, data)
		}
		if strings.Contains(text, person) {
			kinds = append(kinds, kind)
		}
	}
	if folder := strings.TrimPrefix(state.Metadata.Location(), "file://"); !strings.Contains(folder, "://") {
		check(t, filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && strings.Contains(entry.Name(), person) {
				kinds = append(kinds, "folder")
			}
			return err
		}))
	}
	return slices.Compact(slices.Sorted(slices.Values(kinds)))
}

func decodedParquet(t *testing.T, data []byte) string {
	rows := must(pqarrow.ReadTable(t.Context(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))(t)
	defer rows.Release()
	var text strings.Builder
	for i := range int(rows.NumCols()) {
		fmt.Fprint(&text, rows.Column(i).Data().Chunks())
	}
	return text.String()
}

func decodedAvro(t *testing.T, data []byte) string {
	reader := must(ocf.NewReader(bytes.NewReader(data)))(t)
	defer reader.Close()
	var text strings.Builder
	for {
		var record any
		if err := reader.Decode(&record); errors.Is(err, io.EOF) {
			return text.String()
		} else if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&text, "%s", record)
	}
}

// erase is the manual's steps after the delete.
func (s *site) erase() {
	s.t.Helper()
	s.run("maintain compact")
	s.run("maintain expire", "--older-than", "0", "--keep", "1")
	s.run("maintain orphans", "--older-than", "0", "--no-writers")
}

func TestTheErasureStepsLeaveNoFileWithThePersonsValue(t *testing.T) {
	others := []string{"2,2026-10-01,us,20", "4,2026-10-02,us,40", "6,2026-10-03,us,60"}
	for name, shape := range map[string][]string{
		"by day": nil, "by person": {"--partition-by", "region"}, "sorted": {"--no-partition", "--sort-by", "region"},
		"with vectors": append(formatFlags(testsite.MergeOnRead), "--partition-by", "bucket(1,region)"),
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, []string{"disk", "s3"}, func(t *testing.T, s *site) {
				of := func(id, day int) string { return fmt.Sprintf("%d,2026-10-0%d,%s,1", id, day, person) }
				s.write("2026-10-01", []string{of(1, 1), others[0]}, shape...)
				// The person is in a run that is replaced and comes back, in one that is undone, and in one never published.
				s.write("2026-10-02", []string{of(3, 2), others[1]})
				s.write("2026-10-02", []string{"9,2026-10-02,us,90"}, "--calc-version", "2")
				s.write("2026-10-03", []string{of(5, 3), others[2]})
				s.write("2026-10-03", others[2:], "--calc-version", "2")
				s.write("2026-10-04", []string{of(7, 4)})
				s.run("revert", "2026-10-04")
				s.write("2026-10-05", []string{of(8, 5)}, "--stage")
				s.run("discard", "2026-10-05")

				s.run("delete", "--where", "region="+person, "--run-id", "request-1")
				s.run("revert", "2026-10-02+calc=2").says("keeping out 1")
				s.wantRows(others)
				if kinds := s.holding(); !slices.Contains(kinds, ".avro") || !slices.Contains(kinds, ".parquet") || slices.Contains(kinds, ".json") {
					t.Fatalf("before the erasure the person is in %v", kinds)
				}

				s.erase()
				if kinds := s.holding(); len(kinds) > 0 {
					t.Errorf("the person is still in %v", kinds)
				}
				s.wantRows(others)
				s.wantEveryFile()
				s.run("verify")
				s.run("delete", "--where", "region="+person, "--run-id", "request-1").says("^skipped")
				s.write("2026-10-01", []string{of(1, 1), others[0]}).says("^skipped")
				s.run("maintain expire", "--older-than", "0").says("^nothing to expire")
			})
		})
	}
}

func TestAChangeFilesDeleteLeavesNothingOfItsOwnRow(t *testing.T) {
	onEach(t, []string{"disk", "s3"}, func(t *testing.T, s *site) {
		s.write("2026-10-01", []string{"1,2026-10-01,us,10"})
		s.columns = "op," + orderColumns
		s.run("write", "--mode", "merge", "--key", "region", "--delete-when", "op=D", "--run-id", "changes", s.file("D,2,2026-10-01,"+person+",1", "U,3,2026-10-01,eu,30"))
		if kinds := s.holding(); len(kinds) > 0 {
			t.Errorf("the person is in %v", kinds)
		}
	})
}

// Spark's own delete only marks the row, so ours finds none.
func TestErasureAfterAnotherEngineHasMarkedTheRowDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	sp.create("date", "PARTITIONED BY (day) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')")
	s.write("2026-10-01", []string{"1,2026-10-01," + person + ",10", "2,2026-10-01,us,20"})
	sp.run("DELETE FROM $table WHERE id = 1")
	s.run("delete", "--where", "region="+person, "--run-id", "request-1")
	s.erase()
	if kinds := s.holding(); len(kinds) > 0 {
		t.Errorf("the person is still in %v", kinds)
	}
	s.wantRows([]string{"2,2026-10-01,us,20"})
	sp.insert("date", []string{"3,2026-10-01,eu,30"})
	sp.expireAsALibrary(1)
	s.wantEveryFile()
}
