package interop

import (
	"strings"
	"testing"
)

// Each case starts from a table with one run that is applied and one that is undone, made by the same job.
func TestAfterEachKindOfAlterRunsStillSkipAndEnginesAgree(t *testing.T) {
	t.Parallel()
	applied, undone := []string{"1,2026-10-01,eu,10", "2,2026-10-01,us,20"}, []string{"3,2026-10-02,eu,30"}
	job := []string{"--key", "id", "--type", "amount=int", "--sort-by", "region", "--expect-rows", "2", "--table-property", "comment=first"}
	for name, c := range map[string]struct{ flags, rows, columns, next string }{
		"add":        {"--add note=string", "1,2026-10-01,eu,10, 2,2026-10-01,us,20,", orderColumns + ",note", "4,2026-10-03,eu,40,new"},
		"rename":     {"--rename amount=paid --rename id=n --rename day=sold --rename region=area", "", "n,sold,area,paid", "4,2026-10-03,eu,40"},
		"drop":       {"--drop amount", "1,2026-10-01,eu 2,2026-10-01,us", "id,day,region", "4,2026-10-03,eu"},
		"unsort":     {"--drop region --no-sort", "1,2026-10-01,10 2,2026-10-01,20", "id,day,amount", "4,2026-10-03,40"},
		"widen":      {"--type amount=long", "", orderColumns, "4,2026-10-03,eu,5000000000"},
		"rewrite":    {"--type amount=decimal(9,2) --rewrite", "1,2026-10-01,eu,10.00 2,2026-10-01,us,20.00", orderColumns, "4,2026-10-03,eu,0.25"},
		"rewrite id": {"--type id=string --sort-by id --rewrite", "", orderColumns, "x4,2026-10-03,eu,40"},
		"settings":   {"--sort-by amount --set comment=second --set write.parquet.compression-codec=gzip", "", orderColumns, "4,2026-10-03,eu,40"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "java")
			s.withSpark()
			s.withPyIceberg()
			s.write("2026-10-01", applied, job...)
			s.write("2026-10-02", undone, "--key", "id", "--type", "amount=int")
			s.run("revert", "2026-10-02")

			s.run("alter", strings.Fields(c.flags)...).says("^altered")
			s.run("alter", strings.Fields(c.flags)...).says("^skipped")

			rows := applied
			if c.rows != "" {
				rows = strings.Fields(c.rows)
			}
			for range 2 {
				s.write("2026-10-01", applied, job...).says("^skipped")
				s.write("2026-10-01", applied, "--on-conflict", "replace").says("^skipped")
				s.exits(exitHeld, "write", "--date", "2026-10-02", "--key", "id", "--type", "amount=int", s.file(undone...))
				s.run("verify")
				s.wantRows(rows)
				s.run("maintain expire", "--older-than", "0")
			}
			s.columns = c.columns
			s.write("2026-10-03", []string{c.next}, "--strict")
			s.wantRows(rows, []string{c.next})
			s.run("verify")
		})
	}
}

func TestEveryKindOfCatalogTakesAnAlter(t *testing.T) {
	onEach(t, pyIcebergReads, func(_ *testing.T, s *site) {
		s.withPyIceberg()
		s.write("2026-10-01", []string{"1,2026-10-01,eu,10"}, "--sort-by", "amount", "--table-property", "comment=first")
		s.run("alter", "--add", "note=string", "--rename", "region=area", "--unset", "comment", "--set", "owner=finance")
		s.run("alter", "--type", "amount=decimal(9,2)", "--rewrite")
		s.wantRows([]string{"1,2026-10-01,eu,10.00,"})
		s.run("alter", "--no-sort", "--drop", "amount")
		s.run("alter", "--no-sort", "--drop", "amount", "--unset", "comment", "--set", "owner=finance").says("^skipped")
		s.wantRows([]string{"1,2026-10-01,eu,"})
	})
}

// Spark goes on writing a table that we have altered, and its delete files are applied by a rewrite.
func TestSparkWritesBeforeAndAfterARewrite(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	sp.create("date", "PARTITIONED BY (day) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')")
	sp.insert("date", []string{"1,2026-10-01,eu,10", "2,2026-10-01,us,20"})
	sp.run("DELETE FROM $table WHERE id = 2")
	s.run("alter", "--type", "amount=string", "--rewrite", "--sort-by", "amount")
	sp.run("INSERT INTO $table VALUES (3, DATE '2026-10-02', 'eu', 'many')")
	sp.expire(1)
	s.wantRows([]string{"1,2026-10-01,eu,10", "3,2026-10-02,eu,many"})
}
