package jsontext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/onceberg/onceberg/internal/input/record"
)

// cellsOf reads text in chunks of some size, and returns each row's line and the cells that are not null.
func cellsOf(text string, size int) (lines []int64, rows []map[string]record.Value, err error) {
	s := record.NewSplitter(strings.NewReader(text))
	defer s.Close()
	syntax, err := Open(s)
	for more := true; more && err == nil; {
		var chunk record.Chunk
		if chunk, err = s.Next(syntax, size, 1+size/8); err != nil {
			break
		}
		more = !chunk.Last
		err = syntax.Parse(chunk, new(record.Block), func(block *record.Block) error {
			for i := range block.Lines {
				row := map[string]record.Value{}
				for column, name := range block.Names {
					if v := block.Column(column)[i].Value(block.Data); v.Kind != record.Null {
						row[name] = v
					}
				}
				rows = append(rows, row)
			}
			lines = append(lines, block.Lines...)
			return nil
		})
	}
	return lines, rows, err
}

func FuzzRows(f *testing.F) {
	for _, seed := range []string{
		"{\"a\":1,\"b\":\"x\"}\n{\"b\":\"\\u00e9\\n\\ud83d\\ude00\",\"a\":-1.5e3}\n",
		"[\r\n {\"a\": [1, {\"b\": \"}\"}]},\r\n {\"a\": null, \"\\\"\": true}\r\n]\r\n",
		"{\"a\":[\n{\"b\":1}\n,\n{}]}\n{}{}",
		`[{"a":1}`, `[{"a":1}] {}`, `{"a":"\`,
	} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(20))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		wantLines, want, wantErr := cellsOf(text, 1<<20)
		lines, got, err := cellsOf(text, 4+int(size))
		if (err == nil) != (wantErr == nil) || err == nil && fmt.Sprint(lines, got) != fmt.Sprint(wantLines, want) {
			t.Fatalf("in chunks: got %v %v, %v\nwant %v %v, %v", lines, got, err, wantLines, want, wantErr)
		}
		var standard map[string]json.RawMessage
		if err != nil || len(got) != 1 || !utf8.ValidString(text) || json.Unmarshal([]byte(text), &standard) != nil {
			return
		}
		for name, raw := range standard {
			var decoded string
			if json.Unmarshal(raw, &decoded) == nil {
				raw = []byte(decoded)
			}
			if !bytes.Equal(got[0][name].Text, raw) {
				t.Fatalf("%q is %q, want %q", name, got[0][name].Text, raw)
			}
		}
	})
}

func FuzzIsNestedAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{`[]`, `{"a":[1,2.0e-1,"\t"]} `, `[1,]`, `[01]`, `{"a"}`, `[1]]`, "[\"\x01\"]", "[]\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got := IsNested(text)
		// These are where the two are meant to differ.
		if lower := bytes.ToLower(text); bytes.ContainsAny(text, "NI") || bytes.Contains(lower, []byte(`\ud`)) || len(text) > 2*record.MaxDepth {
			return
		}
		if want := json.Valid(text) && (text[0] == '[' || text[0] == '{'); got != want {
			t.Fatalf("got %v", got)
		}
	})
}
