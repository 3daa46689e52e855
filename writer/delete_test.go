package writer_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func (l lake) deleteIDs(runID string, ids ...int) writer.Result {
	l.Helper()
	var keys []string
	for _, id := range ids {
		keys = append(keys, fmt.Sprintf(`{"id": %d}`, id))
	}
	source := jsonSource(arrow.NewSchema(lakeSchema.Fields()[1:2], nil), keys...)
	result, err := writer.Delete(l.Context(), l.table, writer.DeleteOptions{RunID: runID, Keys: source, Key: []string{"id"}})
	if err != nil {
		l.Fatal(err)
	}
	return result
}

func (l lake) matching(pattern string) []string {
	l.Helper()
	paths, err := filepath.Glob(filepath.Join(strings.TrimPrefix(l.state().Metadata.Location(), "file://"), pattern))
	if err != nil {
		l.Fatal(err)
	}
	return paths
}

// hide makes any read of some files fail, and returns how to put them back.
func (l lake) hide(pattern string) (restore func()) {
	paths := l.matching(pattern)
	move := func(from, to string) {
		for _, path := range paths {
			if err := os.Rename(path+from, path+to); err != nil {
				l.Fatal(err)
			}
		}
	}
	if move("", ".hidden"); len(paths) == 0 {
		l.Fatalf("no file is %s", pattern)
	}
	return func() { move(".hidden", "") }
}

func TestRetentionReadsNoFile(t *testing.T) {
	l := newLake(t)
	l.write(writer.Committed, writer.Options{Interval: octoberDays(1, 3)}, "1:1=a 2:2=b 3:3=c")
	restore := l.hide("data/*/*.parquet")
	before, _ := october(3).Dates(nil)

	result, err := writer.Delete(t.Context(), l.table, writer.DeleteOptions{Before: &before})

	if err != nil || result.Deleted != 2 {
		t.Fatalf("deleted %d rows, error %v", result.Deleted, err)
	}
	restore()
	l.expect("3:3=c")
}

func TestADeleteRewritesOnlyTheFilesThatHoldAKey(t *testing.T) {
	l := newLake(t)
	l.write(writer.Committed, writer.Options{Interval: octoberDays(1, 3)}, "1:1=a 1:9=b 2:2=c 2:5=d 3:20=e 3:30=f")
	restore := l.hide("data/*-03/*.parquet") // Its bounds rule the key out.

	l.deleteIDs("gone", 5)

	restore()
	l.expect("1:1=a 1:9=b 2:2=c 3:20=e 3:30=f")
	if kept := l.matching("data/*/kept-*"); len(kept) != 1 || !strings.Contains(kept[0], "2026-10-02") {
		t.Errorf("it wrote %q", kept)
	}
}

func TestAnUndoIsRefusedOnceTheKeysOfALaterDeleteAreLost(t *testing.T) {
	l := newLake(t)
	l.write(writer.Committed, writer.Options{Interval: october(1)}, "1:1=a 1:2=b")
	l.write(writer.Committed, writer.Options{Interval: october(1), RunID: "fix"}, "1:3=c")
	ids := []int{2}
	for id := range 100 {
		ids = append(ids, 1000+id)
	}
	l.deleteIDs("gone", ids...)
	revert := func() error {
		_, err := writer.Revert(t.Context(), l.table, writer.RevertOptions{RunIDs: []string{"fix"}})
		return err
	}
	if _, err := writer.CleanOrphans(t.Context(), l.table, writer.OrphanOptions{OlderThan: new(time.Duration(0)), NoWriters: true}); err != nil {
		t.Fatal(err)
	}

	restore := l.hide("metadata/*.keys")
	if err := revert(); !errors.Is(err, snapshot.ErrRefused) {
		t.Errorf("with the list missing: %v", err)
	}
	restore()
	list := l.matching("metadata/*.keys")[0]
	whole, err := os.ReadFile(list)
	if err = errors.Join(err, os.WriteFile(list, slices.Delete(slices.Clone(whole), 4, 20), 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := revert(); !errors.Is(err, snapshot.ErrRefused) {
		t.Errorf("with the list damaged: %v", err)
	}
	if err := errors.Join(os.WriteFile(list, whole, 0o600), revert()); err != nil {
		t.Fatal(err)
	}
	l.expect("1:1=a")

	if _, err := writer.Expire(t.Context(), l.table, writer.ExpireOptions{OlderThan: new(time.Duration(0))}); err != nil || len(l.matching("metadata/*.keys")) > 0 {
		t.Errorf("the list outlives its snapshot, error %v", err)
	}
}

func TestTwoTablesRecordOneValueUnderOtherHashes(t *testing.T) {
	var digests []string
	for range 2 {
		l := newLake(t)
		l.write(writer.Committed, writer.Options{Interval: october(1)}, "1:1=a")
		digests = append(digests, l.deleteIDs("gone", 1).Digest, l.state().Metadata.CurrentSnapshot().Summary.Properties["onceberg.keys"])
	}
	if digests[0] == digests[2] || digests[1] == digests[3] {
		t.Errorf("the hashes have no salt: %q", digests)
	}
}

// The stored rows here are several times what the least budget lets a join hold.
func TestChangesThatSpillComeToTheSameRows(t *testing.T) {
	const keys = 40_000
	wide := arrow.NewSchema(append(lakeSchema.Fields(), arrow.Field{Name: "seq", Type: arrow.PrimitiveTypes.Int64, Nullable: true}), nil)
	narrow := arrow.NewSchema([]arrow.Field{wide.Field(1), wide.Field(3), {Name: "op", Type: arrow.BinaryTypes.String}}, nil)
	var stored, changes, want []string
	for id := range keys {
		row := fmt.Sprintf("%d:%d=v%d", 1+id%3, id, id)
		stored = append(stored, fmt.Sprintf(`{"date": "2026-10-0%d", "id": %d, "value": "v%d", "seq": 5}`, 1+id%3, id, id))
		op, sequence := []string{"U", "D"}[id%2], []int{4, 5, 6, 4, 6}[id%5]
		changes = append(changes, fmt.Sprintf(`{"id": %d, "seq": %d, "op": %q}`, id, sequence, op))
		if op == "U" || sequence < 5 {
			want = append(want, row)
		}
	}
	l := newLake(t)
	if _, err := writer.Write(t.Context(), l.table, jsonSource(wide, stored...), writer.Options{Interval: octoberDays(1, 3)}); err != nil {
		t.Fatal(err)
	}

	result, err := writer.Write(t.Context(), l.table, jsonSource(narrow, changes...), writer.Options{
		Mode: snapshot.Merge, RunID: "changes", Key: []string{"id"}, SequenceBy: "seq", Missing: writer.MissingKeep,
		DeleteWhen: writer.Marker{Column: "op", Value: "D"}, Memory: 16 << 20,
	})

	if err != nil || result.Late != keys*2/5 || result.Deleted != keys*3/10 || result.Rows != keys*3/10 {
		t.Fatalf("%d rows, %d deleted and %d late, error %v", result.Rows, result.Deleted, result.Late, err)
	}
	l.expect(strings.Join(want, " "))
}
