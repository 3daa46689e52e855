package interop

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestADefaultHoldsThroughEveryVerb(t *testing.T) {
	onEach(t, []string{"disk", "sqlite", "rest", "java"}, func(t *testing.T, s *site) {
		s.withPyIceberg()
		if path.Base(t.Name()) == "java" {
			s.withSpark()
		}
		big := "9007199254740993"
		if path.Base(t.Name()) == "rest" {
			big = "7" // This server is built on iceberg-go, which rounds a default to a double.
		}
		add := []string{"--add", "n=long", "--default", "n=" + big}
		s.write(day1, rows1)
		s.exits(exitRefused, "alter", add...).says("--format-version 3")
		s.run("alter", append(add, "--format-version", "3")...)
		s.run("alter", add...).says("^skipped")
		s.exits(exitUsage, "alter", "--add", "n=long", "--default", "n=1").says("not added with that default")
		s.write(day2, rows2).says("so it has its default")
		s.write(day1, rows1).says("^skipped")
		before := withCell(big, slices.Concat(rows1, rows2))
		s.wantRows(before)

		// A merge writes a row's neighbours again, or leaves them under a deletion vector. A null that is given stays null.
		s.columns += ",n"
		if path.Base(t.Name()) == "sqlite" {
			s.run("alter", "--set", "write.merge.mode=merge-on-read")
		}
		s.run("write", "--mode", "merge", "--key", "id", "--run-id", "m", s.file(rows1[0]+","))
		s.run("diff", "m", "--key", "id", "--json").says(`"changed":1,.*"columns":\{"n":1\}`)
		s.write(day2, []string{"99," + day2 + ",west,1,5"}, "--mode", "append", "--run-id", "late")
		s.run("maintain compact").says("^compacted")
		s.wantRows(before[1:], []string{rows1[0] + ",", "99," + day2 + ",west,1,5"})
		s.run("revert", "late")
		s.run("revert", "m")
		s.wantRows(before)
		s.run("verify", "--against", s.file(before...))
	})
}

func TestJavaTakesOurDefaultOfEveryType(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	s.readers = nil
	s.write(day1, rows1[:1], inV3...)
	var flags []string
	row := ""
	inJava := ""
	for _, c := range []struct{ name, kind, given, printed, java string }{
		{"b", "boolean", "T", "true", "True"},
		{"i", "int", "-7", "-7", "-7"},
		{"f", "float", "0.5", "0.5", "0.5"},
		{"d", "double", "3", "3", "3.0"},
		{"m", "decimal(9,2)", "-14.2", "-14.20", "-14.20"},
		{"dt", "date", "2017-11-16", "2017-11-16", "2017-11-16"},
		{"t", "time", "22:31", "22:31:00", "22:31"},
		{"tz", "timestamptz", "2017-11-16 22:31:08+01:00", "2017-11-16T21:31:08Z", "2017-11-16T21:31:08Z"},
		{"ns", "timestamp_ns", "1969-12-31 23:59:59.999999999", "1969-12-31T23:59:59.999999999", "1969-12-31T23:59:59.999999999"},
		{"zns", "timestamptz_ns", "2017-11-16 22:31:08.000000001", "2017-11-16T22:31:08.000000001Z", "2017-11-16T22:31:08.000000001Z"},
		{"s", "string", "none", "none", "none"},
		{"u", "uuid", "F79C3E09-677C-4BBD-A479-3F349CB785E7", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
	} {
		flags = append(flags, "--add", c.name+"="+c.kind, "--default", c.name+"="+c.given)
		row += "," + c.printed
		inJava += `"` + c.name + `": "` + c.java + `", `
	}
	s.run("alter", flags...)
	s.run("alter", flags...).says("^skipped")
	s.write(day2, rows2[:1])
	s.wantRows([]string{rows1[0] + row, rows2[0] + row})
	read := sp.java(`
records = iceberg.data.IcebergGenerics.read(table).build().iterator()
while records.hasNext():
    record = records.next()
    for name, want in {` + inJava + `}.items():
        assert str(record.getField(name)) == want, (name, str(record.getField(name)))
    result += 1`)
	if read != "2" {
		t.Errorf("Java read %s rows", read)
	}
	s.exits(exitUsage, "alter", "--add", "x=int", "--default", "x=1.5").says(`"1.5" is not a value of type int`)
	s.exits(exitUsage, "alter", "--add", "x=unknown", "--default", "x=1").says("no default to a column of type unknown")
	s.exits(exitUsage, "alter", "--default", "i=1").says("--add does not")
}

func TestJavasDefaultsAreHonoured(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	s.write(day1, rows1, inV3...)
	sp.java(`
literal = iceberg.expressions.Expressions.lit
table.updateSchema().addRequiredColumn("shop", iceberg.types.Types.StringType.get(), literal("old")).commit()
table.updateSchema().updateColumnDefault("shop", literal("new")).commit()`)
	s.write(day2, rows2)
	sp.java(`table.updateSchema().updateColumnDefault("shop", iceberg.expressions.Expressions.lit("newer")).commit()`)
	s.write(day2, rows2).says("^skipped")
	s.write(day3, rows3)
	s.wantRows(withCell("old", rows1), withCell("new", rows2), withCell("newer", rows3))
}

func TestADroppedColumnLeavesTheDefaultsOfTheOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t, "sqlite")
	py := s.python()
	s.write(day1, rows1, inV3...)
	s.run("alter", "--add", "note=string")
	py.changeTable(`field(schema, "amount")["write-default"] = 5`)
	s.run("alter", "--drop", "note")
	s.columns = "id,day,region"
	s.write(day2, []string{"99," + day2 + ",west"})
	s.wantRows(rows1, []string{"99," + day2 + ",west,5"})
}

func TestARunDoesNotTakeBackADefaultThatChangedWhileItRead(t *testing.T) {
	t.Parallel()
	s := newSite(t, "disk")
	py := s.python()
	s.write(day1, rows1, inV3...)
	s.run("alter", "--add", "n=long", "--default", "n=1")
	current := strings.TrimPrefix(s.state().MetadataLocation, "file://")
	unchanged := must(os.ReadFile(current))(t)
	py.changeTable(`field(schema, "n")["write-default"] = 2`)
	changed := filepath.Join(t.TempDir(), "changed.json")
	check(t, os.Rename(current, changed))
	check(t, os.WriteFile(current, unchanged, 0o600))

	next := filepath.Join(filepath.Dir(current), "v3.metadata.json")
	s.run("write", "--date", day2, "--", "sh", "-c", `cp "$0" "$1" && cat "$2"`, changed, next, s.file(rows2...))
	s.write(day3, rows3)
	s.wantRows(withCell("1", rows1), withCell("2", rows2), withCell("2", rows3))
}
