package modeltest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
)

// asAnotherEngine makes a command on the table, and returns the model that must follow.
func (w *world) asAnotherEngine(ctx context.Context, engine testsite.Engine, c command) (ending, error) {
	m := w.model
	switch c.verb {
	case theyInsert:
		return w.insert(ctx, engine, c)
	case theyDelete:
		return w.delete(ctx, engine, c.rows[0])
	case theyRollBack:
		return w.rollBack(ctx, engine, c.count)
	case theyExpire:
		if w.unrecordedAt != 0 { // The manual gives it as a limit that this would hide a rollback.
			return ending{skipped, m}, nil
		}
		return ending{committed, m}, engine.ExpireAllButHeads(ctx)
	}
	fields := w.seen.state.Metadata.CurrentSchema().Fields()
	at := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.Name == c.column })
	switch {
	case c.verb == theyAdd && at < 0:
		fields = append(fields, iceberg.NestedField{ID: w.seen.state.Metadata.LastColumnID() + 1, Name: c.column, Type: iceberg.PrimitiveTypes.Int32})
	case c.verb == theyRename && at >= 0 && m.columns.find(otherName(c.column)).id == unbound:
		fields[at].Name = otherName(c.column)
	case c.verb == theyWiden && at >= 0 && !m.columns.find(c.column).wide:
		fields[at].Type = iceberg.PrimitiveTypes.Int64
	case c.verb == theyDrop && at >= 0:
		fields = slices.Delete(fields, at, at+1)
	default:
		return ending{skipped, m}, nil
	}
	m.columns = w.seen.asAtFirst(columnsOf(fields))
	return ending{committed, m}, engine.SetColumns(ctx, fields)
}

func otherName(name string) string { return map[string]string{"x": "y", "y": "x"}[name] }

func (w *world) insert(ctx context.Context, engine testsite.Engine, c command) (ending, error) {
	edit := testsite.Edit{Keep: w.seen.files}
	if c.ahead {
		edit.Ahead = 2 * time.Minute
	}
	for day := 1; day <= days; day++ {
		if err := w.addFile(ctx, &edit, onDay(c.rows, day)); err != nil {
			return ending{}, err
		}
	}
	return ending{committed, w.model.with(commit{job: job{rows: c.rows}})}, engine.Commit(ctx, edit)
}

// delete removes the rows with the day and key of like, by writing their files again. The other rows get new IDs.
func (w *world) delete(ctx context.Context, engine testsite.Engine, like row) (ending, error) {
	doomed := func(r row) bool { return r.day == like.day && r.key == like.key }
	var edit testsite.Edit
	for _, entry := range w.seen.files {
		var rows []row
		for _, stored := range w.seen.live[entry.DataFile().FilePath()] {
			rows = append(rows, stored.row)
		}
		if !slices.ContainsFunc(rows, doomed) {
			edit.Keep = append(edit.Keep, entry)
			continue
		}
		edit.Remove = append(edit.Remove, entry)
		if err := w.addFile(ctx, &edit, slices.DeleteFunc(rows, doomed)); err != nil {
			return ending{}, err
		}
	}
	if len(edit.Remove) == 0 {
		return ending{skipped, w.model}, nil
	}
	deleted := where(w.model.placed(), func(p placed) bool { return doomed(p.row) })
	return ending{committed, w.model.with(commit{deleted: deleted})}, engine.Commit(ctx, edit)
}

// addFile writes the rows of one day, if there are any.
func (w *world) addFile(ctx context.Context, edit *testsite.Edit, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	data, err := encodeRows(rows, w.seen.stored)
	if err != nil {
		return err
	}
	state := w.seen.state
	location := fmt.Sprintf("%s/data/%x.parquet", state.Metadata.Location(), rand.Uint64())
	spec := state.Metadata.PartitionSpec()
	field := spec.Field(0).FieldID
	builder, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, location, iceberg.ParquetFile,
		map[int]any{field: iceberg.Date(dateOf(rows[0].day))}, nil, nil, int64(len(rows)), int64(len(data)))
	if err != nil {
		return err
	}
	edit.Add = append(edit.Add, builder.Build())
	return w.memory.Put(ctx, location, data)
}

// rollBack moves main back over some changes. Upkeep's snapshots are not counted, so that both runs go equally far.
func (w *world) rollBack(ctx context.Context, engine testsite.Engine, count int) (ending, error) {
	changes := where(testsite.Ancestors(w.seen.state.Metadata), func(s *table.Snapshot) bool {
		action := s.Summary.Properties[snapshot.KeyAction]
		return action != "compact" && action != "mark"
	})
	// The manual gives it as a limit that going back past a rewrite empties its column.
	isRewrite := func(s *table.Snapshot) bool { return s.Summary.Properties[snapshot.KeyAction] == "alter" }
	if count >= len(changes) || slices.ContainsFunc(changes[:count], isRewrite) {
		return ending{refused, w.model}, nil
	}
	target := changes[count].SnapshotID
	m := w.model
	m.live = w.liveAt[target]
	m.blocked = 0
	w.unrecordedAt = target
	return ending{committed, m}, engine.MoveMain(ctx, target)
}
