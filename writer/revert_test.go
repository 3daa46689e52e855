package writer_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func (l lake) revert(ids ...string) (writer.UndoResult, error) {
	return writer.Revert(l.Context(), l.table, writer.RevertOptions{RunIDs: ids})
}

func mergeByID(id string) writer.Options {
	return writer.Options{RunID: id, Mode: snapshot.Merge, Key: []string{"id"}}
}

func TestARevertFollowsRowsIntoFilesThatLaterMergesRewrote(t *testing.T) {
	l := newLake(t)
	l.write(writer.Committed, writer.Options{Interval: octoberDays(1, 2)}, "1:1=a 1:2=b 2:3=c 2:4=d")
	l.write(writer.Committed, mergeByID("bad"), "2:1=bad 2:5=bad 2:6=bad")
	l.write(writer.Committed, mergeByID("good"), "1:2=good 2:4=good")
	result, err := l.revert("bad")
	if diff := cmp.Diff([]writer.DayChange{{Date: "2026-10-01", Back: 1}, {Date: "2026-10-02", Out: 3}}, result.Days); err != nil || diff != "" {
		t.Fatalf("%v; days:\n%s", err, diff)
	}
	l.expect("1:1=a 1:2=good 2:3=c 2:4=good")
	if _, err := l.revert("good"); err != nil {
		t.Fatal(err)
	}
	l.expect("1:1=a 1:2=b 2:3=c 2:4=d")
}

func TestARevertIsRefusedWhenALaterRunBuiltOnItUnlessBothGo(t *testing.T) {
	day := func(id string) writer.Options {
		return writer.Options{RunID: id, Interval: october(1), OnEmpty: writer.EmptyCommit}
	}
	for name, c := range map[string]struct {
		bad, later         writer.Options
		badRows, laterRows string
	}{
		"a replace with the very same rows":     {day("bad"), day("later"), "1:1=x", "1:1=x"},
		"a replace of a day that it emptied":    {day("bad"), day("later"), "", "1:9=x"},
		"a merge to the very same value":        {mergeByID("bad"), mergeByID("later"), "1:1=x", "1:1=x"},
		"a merge of a key that it had replaced": {day("bad"), mergeByID("later"), "1:9=x", "2:1=moved"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			l.write(writer.Committed, writer.Options{Interval: october(1)}, "1:1=a 1:2=b")
			l.write(writer.Committed, c.bad, c.badRows)
			l.write(writer.Committed, c.later, c.laterRows)
			if _, err := l.revert("bad"); !errors.Is(err, snapshot.ErrRefused) {
				t.Fatalf("alone: %v", err)
			}
			if result, err := l.revert("bad", "later"); err != nil || len(result.Undone) != 2 {
				t.Fatalf("together: %+v, %v", result, err)
			}
			l.expect("1:1=a 1:2=b")
		})
	}
}

func TestRollingBackARevertAppliesTheRunAgain(t *testing.T) {
	l := newLake(t)
	l.write(writer.Committed, writer.Options{Interval: october(1)}, "1:1=a")
	second := l.write(writer.Committed, writer.Options{Interval: october(2)}, "2:2=b")
	if _, err := l.revert("2026-10-01"); err != nil {
		t.Fatal(err)
	}
	if _, err := writer.Rollback(t.Context(), l.table, writer.RollbackOptions{RunID: "2026-10-02"}); !errors.Is(err, snapshot.ErrRefused) {
		t.Fatalf("a rollback that would lose the revert: %v", err)
	}
	for _, want := range []writer.Status{writer.Committed, writer.Skipped} {
		if result, err := writer.Rollback(t.Context(), l.table, writer.RollbackOptions{ToSnapshot: second.SnapshotID}); err != nil || result.Status != want {
			t.Fatalf("got %+v, %v; want %s", result, err, want)
		}
	}
	l.expect("1:1=a 2:2=b")
	l.write(writer.Skipped, writer.Options{Interval: october(1)}, "1:1=a")
}
