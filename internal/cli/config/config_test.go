package config

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/onceberg/onceberg/snapshot"
)

const sample = `tables:
  orders: &usual
    table: shop.orders
    calc-version: 007
    null: [NULL, ~, no, 1e3, 2026-01-01, '']
    scope: {city: Zürich}
    query: |
      select *
      from orders
  2026:
    <<: *usual
    calc-version:
`

func parse(content string) (*File, error) {
	f := &File{Path: DefaultName}
	return f, f.parse([]byte(content))
}

func encode(t *testing.T, as encoding.Encoding, text string) string {
	t.Helper()
	encoded, err := as.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestValuesAreTheTextThatWasTypedHoweverTheFileWasSaved(t *testing.T) {
	shared := []Setting{
		{Key: "null", Line: 5, Values: []string{"NULL", "~", "no", "1e3", "2026-01-01", ""}},
		{Key: "scope", Line: 6, Values: []string{"city=Zürich"}, IsMap: true},
		{Key: "query", Line: 7, Values: []string{"select *\nfrom orders\n"}},
	}
	want := []Table{
		{"orders", "shop.orders", append([]Setting{{Key: "calc-version", Line: 4, Values: []string{"007"}}}, shared...)},
		{"2026", "shop.orders", append([]Setting{{Key: "calc-version", Line: 12}}, shared...)},
	}
	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	for name, content := range map[string]string{
		"plain":           sample,
		"no last newline": strings.TrimSuffix(sample, "\n"),
		"closing dashes":  sample + "---\n",
		"BOM and CRLF":    "\ufeff" + windows,
		"CR":              strings.ReplaceAll(sample, "\n", "\r"),
		"UTF-16":          encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), windows),
		"UTF-16, no BOM":  encode(t, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), sample),
	} {
		f, err := parse(content)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, f.Tables); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestABadFileSaysWhyAndShowsNoPassword(t *testing.T) {
	const table = "tables:\n  a:\n    table: ./a\n"
	for content, want := range map[string]string{
		encode(t, charmap.Windows1252, sample):           "not valid UTF-8",
		"":                                               "names no table",
		"# nothing\ntables:\n":                           "names no table",
		"table: ./a\n":                                   `line 1: unknown key "table"`,
		"tables: [a]\n":                                  "line 1: tables is not a map",
		"tables:\n\ta: b\n":                              "not valid YAML: line 2",
		"tables:\n  a.b: {table: ./a}\n":                 `line 2: "a.b" cannot be a short name`,
		"tables:\n  a: {key: id}\n":                      "line 2: a does not say where its table is",
		"tables: &all\n  <<: *all\n":                     "includes itself",
		"defaults: from:postgres://u:hunter2@h\n":        "line 1: defaults is not a map",
		"postgres://u:hunter2@h: x\n":                    `unknown key "postgres"`,
		table + "    table: ./b\n":                       `line 4: a has "table" twice`,
		table + "---\n" + table:                          "line 4: a second document",
		table + "    type: {n: decimal(10,2)}\n":         "line 4: an entry of type has no value",
		table + "    key: [[a]]\n":                       "line 4: a value of key is not text",
		table + "    property:\n      token: *hunter2\n": "unknown anchor",
		table + "    property:\n      token: !hunter2 x": "line 5: a value of property starts with !",
	} {
		_, err := parse(content)
		if !errors.Is(err, snapshot.ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func TestOnlyRelativePathsAreResolved(t *testing.T) {
	folder, home := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	f := &File{Path: filepath.Join(folder, DefaultName)}
	for path, want := range map[string]string{
		"./a": filepath.Join(folder, "a"), "lake/a": filepath.Join(folder, "lake", "a"), "~/a": filepath.Join(home, "a"),
		"/a": "/a", "s3://lake/a": "s3://lake/a", "file:/a": "file:/a", "-": "-",
	} {
		if got := f.Resolve(path); got != want {
			t.Errorf("%s became %s, want %s", path, got, want)
		}
	}
}
