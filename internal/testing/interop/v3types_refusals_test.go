package interop

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func filesUnder(t *testing.T, folder string) (paths []string) {
	check(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

func TestWhatWeCannotWriteIsRefusedByNameAndStillShown(t *testing.T) {
	t.Parallel()
	column := func(kind string) string {
		return `metadata["last-column-id"] = 11; schema["fields"].append({"id": 10, "name": "x", "required": False, "type": ` + kind + `})`
	}
	partition := func(rest string) string {
		return `metadata["last-partition-id"] = 1001; metadata["default-spec-id"] = 1
metadata["partition-specs"].append({"spec-id": 1, "fields": [{"field-id": 1001, "name": "p", ` + rest + `}]})`
	}
	for name, c := range map[string]struct {
		change, says string
		// unread says that no row can be read.
		unread bool
	}{
		"variant":         {change: column(`"variant"`), says: "column x is variant"},
		"nested geometry": {change: column(`{"type": "list", "element-id": 11, "element": "geometry(srid:4326)", "element-required": False}`), says: "x.element is geometry"},
		"geography":       {change: column(`"geography"`), says: "x is geography"},
		"list of unknown": {change: column(`{"type": "list", "element-id": 11, "element": "unknown", "element-required": False}`), says: "x is list<unknown>"},
		"transform":       {change: partition(`"source-id": 1, "transform": "zorder"`), says: `transform "zorder"`},
		"two sources":     {change: partition(`"source-ids": [1, 3], "transform": "bucket[4]"`), says: `"bucket\[4\]" of 2 columns`},
		"key property":    {change: `metadata["properties"]["encryption.key-id"] = "k"`, says: "encryption.key-id", unread: true},
		"keys":            {change: `metadata["encryption-keys"] = [{"key-id": "k", "encrypted-key-metadata": "aWNlYmVyZwo="}]`, says: "encryption-keys", unread: true},
		"v3's type in v2": {change: column(`"timestamp_ns"`), says: "x is timestamp_ns"},
		"v4":              {change: `metadata["format-version"] = 4`, says: "format v4", unread: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "disk")
			py := s.python()
			version := "format-version=3"
			if strings.HasSuffix(name, "in v2") {
				version = "format-version=2"
			}
			s.write(day1, rows1, "--table-property", version)
			s.write(day3, rows3, "--stage")
			py.changeTable(c.change)
			before := filesUnder(t, s.home.Name)
			for _, command := range [][]string{
				{"write", "--date", day2, s.file(rows2...)}, {"backfill", "--start", day2, "--through", day2, s.file(rows2...)},
				{"delete", "--before", day2}, {"alter", "--add", "y=long"}, {"revert", day1}, {"rollback", day1},
				{"publish", day3}, {"discard", day3}, {"maintain compact"}, {"maintain expire"}, {"maintain orphans"},
				{"maintain repair", "--any-day"}, {"maintain all"},
			} {
				s.exits(exitRefused, command[0], command[1:]...).says(c.says)
			}
			if after := filesUnder(t, s.home.Name); !slices.Equal(before, after) {
				t.Errorf("the files were %q, and are %q", before, after)
			}
			s.run("info", "--json").says(`"rows":2`)
			s.run("runs").says(day1)
			s.run("runs", day1).says("applied")
			s.run("status").says(day1)
			if c.unread {
				s.run("status").says("no other engine's rows")
				s.exits(exitRefused, "status", "--check").says(c.says)
				s.exits(exitRefused, "cat").says(c.says)
				s.exits(exitRefused, "verify").says(c.says)
			} else {
				s.run("cat", "--select", "id,day,region,amount").says(rows1[0])
			}
			if !c.unread && name != "variant" {
				s.run("verify")
				s.run("diff", day1, "--rows").says(rows1[0])
			}
		})
	}
}

func TestSparksVariantTableIsShownButForThatColumn(t *testing.T) {
	t.Parallel()
	s := newSite(t, "java")
	sp := s.withSpark()
	sp.run("CREATE TABLE $table (id bigint, day date, v variant) USING iceberg TBLPROPERTIES ('format-version' = '3')")
	sp.run(`INSERT INTO $table SELECT 1, DATE '2026-10-01', parse_json('{"a": 1}')`)
	s.run("info").says("v +variant")
	s.run("status").says(day1)
	s.run("cat", "--select", "id,day").says("^id,day\n1,2026-10-01\n$")
	for _, verb := range []string{"cat", "verify"} {
		s.exits(exitRefused, verb).says("column v is variant, which onceberg cannot read")
	}
	s.exits(exitRefused, "write", "--date", day2, s.file(rows2...)).says("column v is variant")
}
