package interop

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onceberg/onceberg/internal/testing/testenv"
)

// changelog returns the rows of create_changelog_view between two snapshots, each with its change type.
func (sp spark) changelog(from, to string, arguments ...string) []string {
	sp.site.t.Helper()
	view := testenv.FreshName()
	between := fmt.Sprintf("options => map('start-snapshot-id', '%s', 'end-snapshot-id', '%s')", from, to)
	sp.call("create_changelog_view", append(arguments, between, "changelog_view => "+sqlText(view))...)
	return slices.Sorted(slices.Values(sp.run("SELECT " + orderColumns + ", _change_type FROM " + view).lines()))
}

func (s *site) head() string {
	return strconv.FormatInt(s.state().Metadata.CurrentSnapshot().SnapshotID, 10)
}

// wantDiff checks the rows that diff prints, and that its counts are of those rows.
func (s *site) wantDiff(want []string, args ...string) {
	s.t.Helper()
	got := slices.Sorted(slices.Values(lines(s.run("diff", append(args, "--rows")...).stdout)[1:]))
	if !slices.Equal(want, got) {
		s.t.Fatalf("diff %q (-want +got):\n%s", args, cmp.Diff(want, got))
	}
	counts := s.run("diff", append(args, "--json")...)
	for field, changeType := range map[string]string{"added": "INSERT", "removed": "DELETE", "changed": "UPDATE_AFTER"} {
		rows := strings.Count(strings.Join(want, "\n"), changeType)
		for _, count := range counts.field(field) {
			rows -= int(count.(float64))
		}
		if rows != 0 {
			s.t.Fatalf("diff %q miscounts the %s rows of %q:\n%s", args, field, want, counts.stdout)
		}
	}
}

// dealer makes up orders. Their IDs are few, so that runs meet, and none is in the table twice.
type dealer struct {
	*rand.Rand
	site *site
}

func (d dealer) day() string { return fmt.Sprintf("2026-10-%02d", 1+d.IntN(3)) }

func (d dealer) order(id int, day string) string {
	return fmt.Sprintf("%d,%s,%s,%d", id, day, []string{"eu", ""}[d.IntN(2)], d.IntN(2))
}

// orders returns some of one day, but for those whose ID is held by a row that stays.
func (d dealer) orders(day string, stays func(row string) bool) (rows []string) {
	held := slices.DeleteFunc(d.site.rows(), func(row string) bool { return !stays(row) })
	for _, id := range d.Perm(24) {
		if len(rows) < 5 && !slices.ContainsFunc(held, func(row string) bool { return strings.HasPrefix(row, strconv.Itoa(id)+",") }) {
			rows = append(rows, d.order(id, day))
		}
	}
	return rows
}

// moves returns each way to change the table. One that is a run of ours takes the given ID.
func (d dealer) moves(sp spark) map[string]func(id string) {
	s := d.site
	write := func(id string, rows []string, flags ...string) {
		s.run("write", append(flags, "--run-id", id, "--on-empty", "commit", "--reapply", s.file(rows...))...)
	}
	none := func(string) bool { return false }
	return map[string]func(string){
		"replace": func(id string) {
			day := d.day()
			write(id, d.orders(day, func(row string) bool { return !strings.Contains(row, day) }), "--date", day)
		},
		"append": func(id string) { write(id, d.orders(d.day(), func(string) bool { return true }), "--mode", "append") },
		"merge":  func(id string) { write(id, d.orders(d.day(), none), "--mode", "merge", "--key", "id") },
		"delete": func(id string) {
			s.run("delete", "--where", "amount="+strconv.Itoa(d.IntN(2)), "--date", d.day(), "--run-id", id)
		},
		"undone overwrite": func(id string) {
			write(id, d.orders(d.day(), none), "--mode", "overwrite")
			s.run("revert", id)
		},
		"compaction": func(string) { s.run("maintain compact") },
		"Spark": func(string) {
			sp.run(fmt.Sprintf("UPDATE $table SET amount = amount + 1 WHERE id %% 3 = %d", d.IntN(3)))
		},
	}
}

func TestDiffAgreesWithSparksChangelog(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for i, partitions := range []string{"PARTITIONED BY (day)", "", "PARTITIONED BY (region)"} {
		s := newSite(t, "java")
		sp := s.withSpark()
		sp.create("date", partitions)
		d := dealer{rand.New(rand.NewPCG(*sparkSeed, uint64(i))), s}
		moves := d.moves(sp)
		moves["append"]("first")
		moves["append"]("second")
		first := s.head()
		deck := []string{"replace", "replace", "append", "merge", "merge", "delete", "undone overwrite", "compaction", "Spark"}
		d.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		for turn, name := range deck {
			t.Logf("turn %d: %s", turn, name)
			id, before := fmt.Sprint("run-", turn), s.head()
			moves[name](id)
			what, after := []string{"--since", before}, s.head()
			if name != "Spark" && name != "compaction" {
				what, after = []string{id}, s.run("runs", id, "--json").field("snapshot_id")[0].(string)
			}
			if after == before {
				continue
			}
			updates := sp.changelog(before, after, "identifier_columns => array('id')", "compute_updates => true")
			s.wantDiff(updates, append(what, "--key", "id")...)
			for _, row := range updates {
				seen[row[strings.LastIndex(row, ",")+1:]] = true
			}
		}
		// Equal rows are counted, not merged.
		twice := d.order(99, d.day())
		s.run("write", "--mode", "append", "--run-id", "twice", s.file(twice, twice))
		s.wantDiff(sp.changelog(first, s.head(), "net_changes => true"), "--since", first)
	}
	if len(seen) != 4 {
		t.Errorf("the histories had only these changes: %v", seen)
	}
}

// Spark's changelog refuses a table that has delete files.
func TestDiffSeesSparksDeleteFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	sp.create("date", "PARTITIONED BY (day) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read')")
	s.write("2026-10-01", []string{"1,2026-10-01,eu,10", "2,2026-10-01,eu,20", "3,2026-10-01,us,30"})
	loaded := s.head()
	sp.run("DELETE FROM $table WHERE id = 1")
	deleted := s.head()
	sp.run("UPDATE $table SET amount = 21 WHERE id = 2")
	if files := sp.run("SELECT count(*) FROM $table.delete_files").Rows[0][0]; files == "0" {
		t.Fatal("Spark wrote no delete file")
	}
	update := []string{"2,2026-10-01,eu,20,UPDATE_BEFORE", "2,2026-10-01,eu,21,UPDATE_AFTER"}
	s.wantDiff([]string{"1,2026-10-01,eu,10,DELETE"}, "--since", loaded, "--snapshot", deleted)
	s.wantDiff(update, "--since", deleted, "--key", "id")
	s.run("diff", "--since", deleted, "--sum", "amount", "--json").says(`"before":"50","after":"51"`)
	s.write("2026-10-01", []string{"3,2026-10-01,us,30"}, "--run-id", "over")
	s.wantDiff([]string{"2,2026-10-01,eu,21,DELETE"}, "over")
}
