package writer_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	icebergtable "github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func TestReadGivesADayASnapshotOrARun(t *testing.T) {
	l := newLake(t)
	l.load(3, "3:3=c")
	first := l.load(1, "1:1=a")
	bad := l.load(1, "1:1=bad", "v2")
	l.undo(bad.ID)
	l.same("the undone run", "1:1=bad", l.cat(writer.ReadOptions{RunID: bad.ID}))
	l.load(1, "1:1=fix", "v2")
	for part, rows := range []string{"4:4=d", "4:5=e"} {
		l.write(writer.Staged, writer.Options{Interval: october(4), Part: writer.Part{Number: part + 1, Of: 3}}, rows)
	}
	for want, options := range map[string]writer.ReadOptions{
		"1:1=fix 3:3=c": {},
		"3:3=c":         {Interval: october(3)},
		"":              {Interval: october(4)},
		"1:1=a 3:3=c":   {SnapshotID: first.SnapshotID},
		"1:1=a":         {RunID: first.ID},
		"1:1=fix":       {RunID: bad.ID},
		"1:1=bad":       {RunID: bad.ID, SnapshotID: bad.SnapshotID},
		"4:4=d 4:5=e":   {RunID: "2026-10-04"},
	} {
		l.same(fmt.Sprintf("rows of %+v", options), want, l.cat(options))
	}
	for _, options := range []writer.ReadOptions{{RunID: "nothing"}, {SnapshotID: 7}, {RunID: bad.ID, SnapshotID: first.SnapshotID}} {
		_, err := writer.Read(t.Context(), l.table, options)
		l.is(err, snapshot.ErrNotFound)
	}
}

func TestReadPicksADayOutOfAFileThatSpansSeveral(t *testing.T) {
	l := newFlatLake(t)
	rival{l}.insert("1:1=a 2:2=b 2:3=c 3:4=d")
	rival{l}.erase(3)
	l.same("rows", "2:2=b", l.cat(writer.ReadOptions{Interval: october(2)}))
}

func (l lake) history(options writer.RunsOptions) (lines []string) {
	l.Helper()
	result, err := writer.Runs(l.Context(), l.table, options)
	l.must(err)
	for _, r := range result.Records {
		lines = append(lines, fmt.Sprintf("%s%s %s %d", r.ID, r.Operation, r.State, r.Rows))
	}
	return lines
}

func (l lake) calendar(interval snapshot.Interval) (lines []string) {
	l.Helper()
	result, err := writer.Calendar(l.Context(), l.table, writer.CalendarOptions{Interval: interval})
	l.must(err)
	for _, day := range result.Days {
		rows := "?"
		if day.Rows != nil {
			rows = fmt.Sprint(*day.Rows)
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s %s", day.Date.String()[8:], day.State, rows, day.RunID)))
	}
	return lines
}

func TestRunsAndCalendarTellEveryStateWithoutDataFiles(t *testing.T) {
	l := newLake(t)
	l.load(1, "1:1=a")
	l.load(1, "1:1=b 1:2=b", "v2")
	l.load(2, "2:3=a")
	l.undo(l.load(2, "2:3=bad", "v2").ID)
	l.undo(l.load(3, "3:4=bad").ID)
	rival{l}.insert("5:5=x 5:6=y")
	for part, rows := range []string{"6:7=a", "6:8=a"} {
		l.write(writer.Staged, writer.Options{Interval: october(6), Part: writer.Part{Number: part + 1, Of: 3}}, rows)
	}
	for _, path := range l.stored(".parquet") {
		l.must(os.Remove(path))
	}

	l.same("runs", []string{
		"2026-10-06 staged 2", "append external 2", "2026-10-03 undone 1", "2026-10-02+calc=v2 undone 1", "2026-10-02 applied 1",
		"2026-10-01+calc=v2 applied 2", "2026-10-01 superseded 1",
	}, l.history(writer.RunsOptions{}))
	l.same("runs of a day", []string{"2026-10-02+calc=v2 undone 1", "2026-10-02 applied 1"}, l.history(writer.RunsOptions{Interval: october(2)}))
	l.same("commits of a day", []string{"append external 2"}, l.history(writer.RunsOptions{Interval: october(5)}))
	l.same("runs in a state", []string{"2026-10-01 superseded 1"}, l.history(writer.RunsOptions{States: []snapshot.State{snapshot.Superseded}}))
	l.same("calendar", []string{
		"01 loaded 2 2026-10-01+calc=v2", "02 loaded 1 2026-10-02", "03 undone 0 2026-10-03", "04 missing 0", "05 external 2", "06 staged 0 2026-10-06",
	}, l.calendar(snapshot.Interval{}))
	l.same("calendar of a range", []string{"06 staged 0 2026-10-06", "07 missing 0"}, l.calendar(octoberDays(6, 7)))

	one := func(id string) writer.RunRecord {
		result, err := writer.Runs(t.Context(), l.table, writer.RunsOptions{RunID: id})
		l.must(err)
		return result.Records[0]
	}
	undo, parts := one("2026-10-03").Undo, one("2026-10-06")
	l.same("the undo", []string{"revert", "analyst", "wrong rate"}, []string{undo.Verb, undo.Actor, undo.Reason})
	l.same("superseded", []string{"2026-10-01"}, one("2026-10-01+calc=v2").Supersedes)
	l.same("superseding", []string{"2026-10-01+calc=v2"}, one("2026-10-01").SupersededBy)
	l.same("parts", []int{2, 3}, []int{len(parts.Branches), parts.Parts})
}

func TestCalendarCountsOnlyWhatMetadataCan(t *testing.T) {
	l := newFlatLake(t)
	rival{l}.insert("1:1=a 2:2=b")
	l.load(4, "4:4=d 4:5=e")
	rival{l}.erase(5)
	l.load(3, "3:3=c")
	l.same("calendar", []string{"01 external ?", "02 external ?", "03 loaded 1 2026-10-03", "04 loaded ? 2026-10-04"}, l.calendar(snapshot.Interval{}))
}

func TestDaysBetweenThoseOfAScatteredAppendAreNotItsOwn(t *testing.T) {
	l := newLake(t)
	l.add("scattered", "1:1=a 3:2=a 6:3=a 9:4=a 12:5=a")
	l.same("calendar", []string{"01 loaded 1 scattered", "02 missing 0", "03 loaded 1 scattered"}, l.calendar(octoberDays(1, 3)))
	rival{l}.insert("2:9=x")
	l.same("calendar", []string{"02 external 1"}, l.calendar(october(2)))
	l.verify(writer.VerifyOptions{})
}

func TestRunsShowsAnotherEnginesRollback(t *testing.T) {
	l := newLake(t)
	first := l.load(1, "1:1=a")
	l.load(2, "2:2=b")
	rival{l}.point(icebergtable.MainBranch, icebergtable.BranchRef, first.SnapshotID)
	l.same("runs", []string{"2026-10-02 undone 1", "2026-10-01 applied 1"}, l.history(writer.RunsOptions{}))
}
