package verify

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/digest"
	"github.com/onceberg/onceberg/internal/output"
	"github.com/onceberg/onceberg/internal/take"
)

// Sample is a row that differs, as a JSON object on each side that has it.
type Sample struct {
	Source, Table string
	// Columns names those that differ, for a changed row.
	Columns []string
}

// sample reads the day again to find the rows that the comparison picked.
func (v *verifier) sample(ctx context.Context, day *Day, c *comparison) error {
	inSource, inTable := map[digest.Sum]string{}, map[digest.Sum]string{}
	for _, p := range c.picks {
		inSource[p.source], inTable[p.table] = "", ""
	}
	if err := findRows(v.Source.rows.read(day.Date), c.rows, inSource); err != nil {
		return err
	}
	if err := findRows(v.rows.read(ctx, day.Date), c.rows, inTable); err != nil {
		return err
	}
	for _, p := range c.picks {
		s := Sample{Source: inSource[p.source], Table: inTable[p.table]}
		var source, table map[string]json.RawMessage
		if json.Unmarshal([]byte(s.Source), &source) == nil && json.Unmarshal([]byte(s.Table), &table) == nil {
			for _, field := range v.view.Layout.Schema.Fields() {
				if !slices.Equal(source[field.Name], table[field.Name]) && !slices.Contains(v.Source.ignored, field.ID) {
					s.Columns = append(s.Columns, field.Name)
				}
			}
		}
		c.Samples = append(c.Samples, s)
	}
	slices.SortFunc(c.Samples, func(a, b Sample) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Table, b.Table))
	})
	return nil
}

// rank puts missing rows before extra ones, and changed ones last.
func (s Sample) rank() int { return min(len(s.Source), 1) + 2*min(len(s.Table), 1) }

// findRows fills in the text of a row for each of the hashes in wanted.
func findRows(rows batches, hasher *digest.Hasher, wanted map[digest.Sum]string) error {
	delete(wanted, digest.Sum{})
	left := len(wanted)
	var hashes []digest.Sum
	for batch, err := range rows {
		if err != nil || left == 0 {
			return err
		}
		hashes = hasher.Rows(batch, hashes)
		for i, hash := range hashes {
			if text, ok := wanted[hash]; ok && text == "" {
				if wanted[hash], err = rowText(batch, i); err != nil {
					return err
				}
				left--
			}
		}
	}
	return nil
}

func rowText(batch arrow.RecordBatch, at int) (string, error) {
	row := take.Slice(batch, at, at+1)
	defer row.Release()
	var text strings.Builder
	out, err := output.New(&text, "jsonl", row.Schema())
	if err != nil {
		return "", err
	}
	err = cmp.Or(out.Write(row), out.Close())
	return strings.TrimSpace(text.String()), err
}
