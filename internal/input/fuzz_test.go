package input

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/snapshot"
)

// mustBeRowsOrRejected reads text to its end, past any bad cells, and checks the arrays.
func mustBeRowsOrRejected(t *testing.T, text string, request Request) {
	source := piped(text, Options{})
	defer source.Close()
	reader, err := source.Open(t.Context(), request)
	if err == nil {
		defer reader.Release()
		reader.(*Reader).KeepGoing(func(int64, error) {})
		for reader.Next() {
			if err := array.ValidateRecordFull(reader.RecordBatch()); err != nil {
				t.Fatal(err)
			}
		}
		err = reader.Err()
	}
	if err != nil && !errors.Is(err, snapshot.ErrRejected) {
		t.Fatal(err)
	}
}

func FuzzAnyInputGivesRowsOrARejection(f *testing.F) {
	for _, seed := range []string{
		clean, cleanJSON, gzipped(clean), "Title;;\n\n;a;b\n0;1,5;24.03.2026\n1;2;\nTotal;3,5;\n", "sep=|\n```\n",
		`[{"a":{"b":[1,{"c":null}]}},{"a":{"b":[]},"id":"x"}]`,
	} {
		f.Add(seed)
	}
	table := existing(f, "id:int name:binary day:timestamptz amount:decimal(6,2) a:struct<b:list<float>>")
	table.Evolve = true
	f.Fuzz(func(t *testing.T, text string) {
		mustBeRowsOrRejected(t, text, Request{})
		mustBeRowsOrRejected(t, text, table)
	})
}

func FuzzNestedCells(f *testing.F) {
	for _, seed := range []string{
		`[[1],[]]`, `{{a,"b\"c"},NULL}`, `{'a': 1, 'b': [x, 'y, z']}`, `(1,"{x}")`, `{k={'a': 1}, l=NULL}`, `[["k",{"a":1}]]`, `[('k', None)]`,
	} {
		f.Add(seed)
	}
	table := existing(f, "l:list<list<string>> s:struct<a:int,b:list<string>> m:map<string,struct<a:date>>")
	f.Fuzz(func(t *testing.T, cell string) {
		quoted := `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		mustBeRowsOrRejected(t, "l,s,m\n"+strings.Repeat(quoted+","+quoted+","+quoted+"\n", 2), table)
	})
}
