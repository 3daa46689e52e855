package writer_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/go-cmp/cmp"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func (l lake) diff(options writer.DiffOptions) writer.DiffResult {
	l.Helper()
	result, err := writer.Diff(l.Context(), l.table, options)
	if err != nil {
		l.Fatal(err)
	}
	return result
}

// diffRows returns the rows of a diff in order, as "day:id=value TYPE".
func (l lake) diffRows(options writer.DiffOptions) (rows []string) {
	l.Helper()
	reader, _, err := writer.DiffRows(l.Context(), l.table, options)
	if err != nil {
		l.Fatal(err)
	}
	defer reader.Release()
	for reader.Next() {
		batch := reader.RecordBatch()
		for row := range int(batch.NumRows()) {
			rows = append(rows, spellRow(batch, row)+" "+batch.Column(3).ValueStr(row))
		}
	}
	if err := reader.Err(); err != nil {
		l.Fatal(err)
	}
	return rows
}

func spellRow(batch arrow.RecordBatch, row int) string {
	return strings.TrimPrefix(batch.Column(0).ValueStr(row)[8:], "0") + ":" + batch.Column(1).ValueStr(row) + "=" + batch.Column(2).ValueStr(row)
}

// copies counts each row of the table, as iceberg-go reads it, and totals the IDs by day.
func (l lake) copies() (rows map[string]int, sums map[string]int64) {
	rows, sums = map[string]int{}, map[string]int64{}
	for _, batch := range l.scan() {
		for row := range int(batch.NumRows()) {
			rows[spellRow(batch, row)]++
			sums[batch.Column(0).ValueStr(row)] += batch.Column(1).(*array.Int64).Value(row)
		}
	}
	return rows, sums
}

func TestAStagedRunsDiffIsWhatPublishingItChanges(t *testing.T) {
	for seed := range uint64(4) {
		l := newLake(t)
		random := rand.New(rand.NewPCG(seed, 0))
		l.write(writer.Committed, writer.Options{Mode: snapshot.Append, RunID: "first"}, "1:1=a 1:1=a 2:2=a 2:3=b 3:4=a 3:1=b")
		var options writer.Options
		for turn := range 8 {
			// Every other run takes the place of the one before it.
			if options.OnConflict = writer.ConflictReplace; turn%2 == 0 {
				options = writer.Options{RunID: fmt.Sprint("run-", turn), Stage: true}
				options.Mode = []snapshot.Mode{snapshot.Append, snapshot.Merge, snapshot.Dynamic, snapshot.Overwrite}[(int(seed)+turn/2)%4]
			}
			if options.Mode == snapshot.Merge {
				options.Key = []string{"id"}
			}
			ids := random.Perm(9)
			parts := 1 + random.IntN(3)
			if turn%2 == 1 && options.Mode != snapshot.Overwrite {
				parts = 1 // Parts leave it to publish to take an earlier commit back.
			}
			for part := range parts {
				var rows []string
				for _, id := range ids[3*part:][:1+random.IntN(3)] {
					rows = append(rows, fmt.Sprintf("%d:%d=%c", 1+random.IntN(3), id, 'a'+random.IntN(2)))
				}
				if options.Mode != snapshot.Merge {
					rows = append(rows, rows[0])
				}
				if options.Part = (writer.Part{}); parts > 1 {
					options.Part = writer.Part{Number: part + 1, Of: parts}
				}
				l.write(writer.Staged, options, strings.Join(rows, " "))
			}
			l.wantDiffOfPublishing(options.RunID)
		}
	}
}

func (l lake) wantDiffOfPublishing(id string) {
	l.Helper()
	counted := writer.DiffOptions{RunID: id, Key: []string{"id"}, Sums: []string{"id"}}
	staged, stagedRows := l.diff(counted), l.diffRows(writer.DiffOptions{RunID: id})
	before, sumsBefore := l.copies()
	if _, err := writer.Publish(l.Context(), l.table, id, writer.PublishOptions{}); err != nil {
		l.Fatal(err)
	}
	after, sumsAfter := l.copies()
	var want []string
	for row, copies := range before {
		want = append(want, slices.Repeat([]string{row + " DELETE"}, max(copies-after[row], 0))...)
	}
	for row, copies := range after {
		want = append(want, slices.Repeat([]string{row + " INSERT"}, max(copies-before[row], 0))...)
	}
	slices.Sort(want)
	for when, got := range map[string][]string{"staged": stagedRows, "published": l.diffRows(writer.DiffOptions{RunID: id})} {
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(got))); diff != "" {
			l.Fatalf("the rows of %s, %s (-want +got):\n%s", id, when, diff)
		}
	}
	if diff := cmp.Diff(staged.Days, l.diff(counted).Days); diff != "" {
		l.Fatalf("the counts of %s (-staged +published):\n%s", id, diff)
	}
	for _, day := range staged.Days {
		if want := (writer.SumDiff{Before: fmt.Sprint(sumsBefore[day.Date]), After: fmt.Sprint(sumsAfter[day.Date])}); day.Sums["id"] != want {
			l.Fatalf("the totals of %s on %s are %v, want %v", id, day.Date, day.Sums["id"], want)
		}
	}
}

func TestRowsPairOnTheirDayFirstAndNeverByGuess(t *testing.T) {
	l := newLake(t)
	l.write(writer.Committed, writer.Options{Mode: snapshot.Overwrite, RunID: "old"}, "1:1=a 2:1=b 3:1=c 1:2=a 1:2=b 1:3=a 1:3=b")
	l.write(writer.Committed, writer.Options{Mode: snapshot.Overwrite, RunID: "new"}, "1:1=x 2:1=y 4:1=z 1:2=x 1:3=a 1:3=x")
	got := l.diffRows(writer.DiffOptions{RunID: "new", Key: []string{"id"}})
	want := []string{
		"1:2=a DELETE", "1:2=b DELETE", "1:1=a UPDATE_BEFORE", "1:1=x UPDATE_AFTER", "1:3=b UPDATE_BEFORE", "1:3=x UPDATE_AFTER", "1:2=x INSERT",
		"2:1=b UPDATE_BEFORE", "2:1=y UPDATE_AFTER", "3:1=c UPDATE_BEFORE", "4:1=z UPDATE_AFTER",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("rows (-want +got):\n%s", diff)
	}
}

// numbered returns rows with the IDs from first up to end.
func numbered(first, end int, dayOf func(id int) snapshot.Date, valueOf func(id int) string) writer.Source {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, lakeSchema)
	for id := first; id < end; id++ {
		builder.Field(0).(*array.Date32Builder).Append(arrow.Date32(dayOf(id)))
		builder.Field(1).(*array.Int64Builder).Append(int64(id))
		builder.Field(2).(*array.StringBuilder).Append(valueOf(id))
	}
	return writer.Batches(builder.NewRecordBatch())
}

func (l lake) commit(options writer.Options, rows writer.Source) {
	l.Helper()
	if _, err := writer.Write(l.Context(), l.table, rows, options); err != nil {
		l.Fatal(err)
	}
}

func TestTheDiffOfOneDayOpensOnlyThatDaysFiles(t *testing.T) {
	var mutex sync.Mutex
	opened := map[string]bool{}
	client, err := testsite.NewMemory().Connect("embedded", func(ctx context.Context, call testsite.Call, act func(context.Context) error) error {
		if strings.HasSuffix(call.Location, ".parquet") {
			mutex.Lock()
			opened[call.Location] = true
			mutex.Unlock()
		}
		return act(ctx)
	})
	if err != nil {
		t.Fatal(err)
	}
	l := lake{t, (*catalog.Table)(catalogs.NewHandle(client, nil))}
	newYear, _ := snapshot.Day(2026, 1, 1).Dates(nil)
	l.commit(writer.Options{Mode: snapshot.Dynamic, RunID: "year"}, numbered(0, 365, func(id int) snapshot.Date { return newYear + snapshot.Date(id) }, strconv.Itoa))
	if len(opened) != 365 {
		t.Fatalf("the year has %d files", len(opened))
	}
	l.write(writer.Committed, writer.Options{Interval: october(5), RunID: "fix"}, "5:277=fixed 5:1000=new")

	clear(opened)
	total := l.diff(writer.DiffOptions{RunID: "fix", Key: []string{"id"}, Sums: []string{"id"}}).Total
	if total.Added != 1 || total.Changed != 1 || total.Sums["id"] != (writer.SumDiff{Before: "277", After: "1277"}) {
		t.Errorf("the diff is %+v", total)
	}
	files := slices.Collect(maps.Keys(opened))
	if len(files) != 2 || !strings.Contains(files[0], "date=2026-10-05/") || !strings.Contains(files[1], "date=2026-10-05/") {
		t.Errorf("it opened %q, want the day's old file and its new one", files)
	}
}

func TestADiffBeyondItsMemorySpillsAndAgrees(t *testing.T) {
	const rows = 60_000
	l := newLake(t)
	first, _ := october(1).Dates(nil)
	l.commit(writer.Options{Mode: snapshot.Overwrite, RunID: "old"}, numbered(0, rows, func(int) snapshot.Date { return first }, strconv.Itoa))
	// Of each four rows, one stays, two change, and one moves.
	l.commit(writer.Options{Mode: snapshot.Overwrite, RunID: "new"}, numbered(400, rows+40,
		func(id int) snapshot.Date { return first + snapshot.Date(id%4/3) },
		func(id int) string { return strconv.Itoa(id + id%4%3) }))
	options := writer.DiffOptions{RunID: "new", Key: []string{"id"}, Memory: 2 << 20}

	const quarter = (rows - 400) / 4
	want := writer.DayDiff{
		Added: 40, Removed: 400, Changed: 3 * quarter, MovedIn: quarter, MovedOut: quarter,
		Columns: map[string]int64{"value": 2 * quarter, "date": quarter}, Sums: map[string]writer.SumDiff{},
	}
	if diff := cmp.Diff(want, l.diff(options).Total); diff != "" {
		t.Errorf("the total (-want +got):\n%s", diff)
	}
	spilled := l.diffRows(options)
	idOf := func(row string) string { return row[2:strings.Index(row, "=")] }
	for i, row := range spilled {
		if strings.HasSuffix(row, "UPDATE_AFTER") && idOf(spilled[i-1]) != idOf(row) {
			t.Fatalf("%s comes after %s", row, spilled[i-1])
		}
	}

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	if _, err := writer.Diff(t.Context(), l.table, options); err == nil || !strings.Contains(err.Error(), "temporary file") {
		t.Errorf("with nowhere to spill to, the error is %v", err)
	}
	options.Memory = 0
	if held := l.diffRows(options); !slices.Equal(slices.Sorted(slices.Values(held)), slices.Sorted(slices.Values(spilled))) {
		t.Error("the rows differ from those of a diff that fits in memory")
	}
}

func BenchmarkDiff(b *testing.B) {
	const rows = 2_000_000
	table, err := catalog.Open(b.Context(), filepath.Join(b.TempDir(), "orders"), catalog.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer table.Close()
	day, _ := october(1).Dates(nil)
	for _, run := range []struct {
		id      string
		valueOf func(int) string
	}{
		{"first", strconv.Itoa},
		{"few-changed", func(id int) string { return strconv.Itoa(id + id%100/99) }},
		{"all-changed", func(id int) string { return strconv.Itoa(-id - 1) }},
	} {
		source := numbered(0, rows, func(int) snapshot.Date { return day }, run.valueOf)
		if _, err := writer.Write(b.Context(), table, source, writer.Options{Interval: october(1), RunID: run.id}); err != nil {
			b.Fatal(err)
		}
		b.Run(run.id, func(b *testing.B) {
			for b.Loop() {
				if _, err := writer.Diff(b.Context(), table, writer.DiffOptions{RunID: run.id, Key: []string{"id"}, Sums: []string{"id"}}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
