package csvtext

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onceberg/onceberg/internal/input/record"
)

// rowsOf reads text in chunks of some size, and returns each row's line and cells.
func rowsOf(text string, size int, settings Settings) (lines []int64, rows [][]string, err error) {
	s := record.NewSplitter(strings.NewReader(text))
	defer s.Close()
	settings.Known = func(string) bool { return false }
	table, err := Open(s, settings)
	for more := table != nil; more && err == nil; {
		var chunk record.Chunk
		if chunk, err = s.Next(table, size, 1+size/8); err != nil {
			break
		}
		more = !chunk.Last
		err = table.Parse(chunk, new(record.Block), func(block *record.Block) error {
			for i := range block.Lines {
				var row []string
				for column := range block.Names {
					row = append(row, string(block.Column(column)[i].Text(block.Data)))
				}
				rows = append(rows, row)
			}
			lines = append(lines, block.Lines...)
			return nil
		})
	}
	return lines, rows, err
}

func FuzzWhereChunksAreCutChangesNothing(f *testing.F) {
	for _, seed := range []string{
		"a,b\n1,2\n3,4\n",
		"a,b\r\n\"x\r\ny\",\"\"\"\"\r\n5\" nail,\"\n\"\r\n\r\n,\r\n",
		"Title\n\na; b\r1; \"2;\r\"\r3; 4",
		"a\tb\n\"\\\"\n\\\\\"\t1\n\"x\\\"y\"\t2\n",
		",a,\n0,\"" + strings.Repeat("long\n", 30) + "\",\n1,b,\n",
		"a,b\n1,\"2\n",
	} {
		f.Add(seed, uint8(0))
		f.Add(strings.Repeat(seed, 20), uint8(0))
		f.Add(seed, uint8(20))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		settings := Settings{SkipFooter: new(int(size) % 2)}
		wantLines, want, wantErr := rowsOf(text, 1<<20, settings)
		lines, got, err := rowsOf(text, 4+int(size), settings)
		if (err == nil) != (wantErr == nil) || err == nil && fmt.Sprintf("%v %q", lines, got) != fmt.Sprintf("%v %q", wantLines, want) {
			t.Fatalf("got %v %q, %v\nwant %v %q, %v", lines, got, err, wantLines, want, wantErr)
		}
	})
}

func FuzzReadsWhatTheStandardLibraryWrites(f *testing.F) {
	f.Add("plain", "with, comma", "with \"quotes\"\nand a line")
	f.Add("", "\t", `\`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		want := [][]string{{"1", a, b, c}, {"2", c, a, b}, {"3", "some more text", "to be", strings.Repeat("past the end ", 9)}}
		var text bytes.Buffer
		if err := csv.NewWriter(&text).WriteAll(want); err != nil {
			t.Fatal(err)
		}
		settings := Settings{Delimiter: ',', Quoting: new(Doubled), NoHeader: true, SkipFooter: new(0)}
		if _, got, err := rowsOf(text.String(), 1<<20, settings); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
