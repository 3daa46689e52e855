package modeltest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// observation is one version of the table. Its rows are read with iceberg-go and arrow-go, and none of our code.
type observation struct {
	// state is nil if there is no table.
	state *catalogs.State
	// columns have the IDs that they had at first, and stored those that they have now. origins leads from an ID that a
	// rewrite gave out to the one before.
	columns, stored columns
	origins         map[int]int
	files           []iceberg.ManifestEntry
	rows            []row
	// live holds the rows of each of files that no vector deletes, each with the ID that it stores or inherits.
	live map[string][]storedRow
	// deleted counts the positions in each file's vector.
	deleted map[string]int64
	// runs are what Runs lists as committed, oldest first, and history spells them as the model does.
	runs    []writer.RunRecord
	history string
	// branches holds the newest snapshot of each staged run.
	branches map[string]int64
}

func (o observation) version() string {
	if o.state == nil {
		return ""
	}
	return o.state.MetadataLocation
}

func (o observation) matches(m model) bool {
	lost := slices.ContainsFunc(m.rows(), func(r row) bool { return r.extra[unnumbered] != 0 })
	return !lost && o.history == m.history() && spell(o.rows) == spell(o.columns.visible(m.rows()))
}

func columnsOf(fields []iceberg.NestedField) (extra columns) {
	for _, field := range fields[fixedColumns:] {
		extra = append(extra, column{field.ID, field.Name, field.Type.Equals(iceberg.PrimitiveTypes.Int64)})
	}
	return extra
}

func (w *world) observe(ctx context.Context, through *client) (observation, error) {
	state, err := through.catalog.LoadTable(ctx)
	if errors.Is(err, catalogs.ErrNoTable) {
		return observation{}, nil
	} else if err != nil {
		return observation{}, err
	}
	if err := w.files.Check(ctx, state); err != nil {
		return observation{}, err
	}
	if state.MetadataLocation == w.seen.version() {
		return w.seen, nil
	}
	seen := observation{state: state, stored: columnsOf(state.Metadata.CurrentSchema().Fields())}
	if seen.origins, err = originsOf(state.Metadata.Properties()); err != nil {
		return seen, err
	}
	seen.columns = seen.asAtFirst(seen.stored)
	if err := w.readRows(ctx, &seen); err != nil {
		return seen, err
	}
	runs, err := writer.Runs(ctx, through.table(), writer.RunsOptions{})
	seen.noteRuns(runs.Records)
	return seen, err
}

func (w *world) readRows(ctx context.Context, seen *observation) error {
	entries, err := w.files.Entries(ctx, w.memory, seen.state.Metadata.CurrentSnapshot())
	if err != nil {
		return err
	}
	vectors, err := testsite.Vectors(ctx, w.memory, entries)
	if err != nil {
		return err
	}
	seen.files = where(entries, func(e iceberg.ManifestEntry) bool {
		return e.Status() != iceberg.EntryStatusDELETED && e.DataFile().ContentType() == iceberg.EntryContentData
	})
	seen.live, seen.deleted = map[string][]storedRow{}, map[string]int64{}
	for _, entry := range seen.files {
		location := entry.DataFile().FilePath()
		if w.decoded[location] == nil {
			data, err := w.memory.Get(ctx, location)
			if err != nil {
				return err
			}
			if w.decoded[location], err = decodeRows(data); err != nil {
				return err
			}
		}
		for position, stored := range w.decoded[location] {
			if vector := vectors[location]; vector != nil && vector.Contains(uint64(position)) {
				seen.deleted[location]++
				continue
			}
			if first := entry.DataFile().FirstRowID(); first != nil && stored.id == nil {
				stored.id = new(*first + int64(position))
			}
			seen.live[location] = append(seen.live[location], stored)
			r := withoutExtra([]row{stored.row})[0]
			for i, c := range seen.stored {
				r.extra[seen.columns[i].id] = stored.extra[c.id]
			}
			seen.rows = append(seen.rows, r)
		}
	}
	return nil
}

func originsOf(properties map[string]string) (map[int]int, error) {
	var rewrites []struct{ From, To int }
	err := json.Unmarshal([]byte(cmp.Or(properties["onceberg.ledger.rewrites"], "[]")), &rewrites)
	origins := map[int]int{}
	for _, rewrite := range rewrites {
		origins[rewrite.To] = rewrite.From
	}
	return origins, err
}

func (o observation) asAtFirst(stored columns) columns {
	first := slices.Clone(stored)
	for i := range first {
		for o.origins[first[i].id] != 0 {
			first[i].id = o.origins[first[i].id]
		}
	}
	return first
}

func (o *observation) noteRuns(records []writer.RunRecord) {
	var words []string
	var waiting []writer.RunRecord
	o.branches = map[string]int64{}
	for _, record := range slices.Backward(records) {
		switch record.State {
		case snapshot.External:
		case snapshot.Staged:
			waiting = append(waiting, record)
			o.branches[record.ID] = record.SnapshotID
		default:
			o.runs = append(o.runs, record)
			words = append(words, spellRun(record.ID, record.State, int(record.Rows)))
		}
	}
	slices.SortFunc(waiting, func(a, b writer.RunRecord) int { return strings.Compare(a.ID, b.ID) })
	for _, record := range waiting {
		words = append(words, spellStaged(record.ID, int(record.Rows), len(record.Branches)))
	}
	o.history = strings.Join(words, " ")
}
