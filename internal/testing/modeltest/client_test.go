package modeltest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// report is what a verb told its caller.
type report struct {
	outcome    outcome
	snapshotID int64
	err        error
	withheld   int64
	// runs holds what a backfill said of each run, by ID.
	runs map[string]report
}

func reportOf(status writer.Status, snapshotID int64, err error) report {
	r := report{outcome: failed, snapshotID: snapshotID, err: err}
	if err == nil || errors.Is(err, snapshot.ErrEffect) {
		r.outcome = outcome(status)
	}
	for _, kind := range []error{snapshot.ErrConflict, snapshot.ErrRejected, snapshot.ErrHeld, snapshot.ErrRefused, snapshot.ErrNotFound, snapshot.ErrInvalid} {
		if errors.Is(err, kind) {
			r.outcome = outcome(kind.Error())
		}
	}
	return r
}

func (r report) String() string {
	if r.err != nil {
		return fmt.Sprintf("%s (%v)", r.outcome, r.err)
	}
	return string(r.outcome)
}

// hooks are how a verb calls back.
type hooks struct {
	// reading is called when the first input is opened.
	reading func()
	effect  func(writer.Event) error
	ground
}

// call makes one of our commands through the public API.
func call(ctx context.Context, table *catalog.Table, c command, h hooks) report {
	if c.verb.isAlter() {
		result, err := writer.Alter(ctx, table, alterOptionsOf(c))
		return reportOf(result.Status, 0, err)
	}
	if c.isDelete() {
		result, err := writer.Delete(ctx, table, deleteOptionsOf(c, h))
		return reportOf(result.Status, result.SnapshotID, err)
	}
	switch c.verb {
	case write:
		result, err := writer.Write(ctx, table, sourceOf(c, h), optionsOf(c.job, h))
		return reportOf(result.Status, result.SnapshotID, err)
	case backfill:
		return callBackfill(ctx, table, c, h)
	case publish:
		result, err := writer.Publish(ctx, table, c.ids[0], writer.PublishOptions{Effects: effectsOf(c.job, h)})
		return reportOf(result.Status, result.SnapshotID, err)
	case discard:
		result, err := writer.Discard(ctx, table, c.ids[0], writer.DiscardOptions{})
		return reportOf(result.Status, 0, err)
	case revert:
		return undoReport(writer.Revert(ctx, table, writer.RevertOptions{RunIDs: c.ids, Block: c.block}))
	case revertDay:
		return undoReport(writer.Revert(ctx, table, writer.RevertOptions{Interval: interval(c.first, c.last)}))
	case revertSnapshot:
		return undoReport(writer.Revert(ctx, table, writer.RevertOptions{SnapshotID: c.snapshotID}))
	case revertBackfill:
		return undoReport(writer.Revert(ctx, table, writer.RevertOptions{BackfillID: c.ids[0]}))
	case rollback:
		return undoReport(writer.Rollback(ctx, table, writer.RollbackOptions{RunID: c.ids[0], WithLater: c.withLater}))
	case rollbackLast:
		return undoReport(writer.Rollback(ctx, table, writer.RollbackOptions{Last: true, WithLater: c.withLater}))
	case compact:
		result, err := writer.Compact(ctx, table, writer.CompactOptions{})
		return reportOf(result.Status, 0, err)
	case expire:
		result, err := writer.Expire(ctx, table, writer.ExpireOptions{OlderThan: new(time.Duration(0)), Keep: c.count})
		return reportOf(result.Status, 0, err)
	case orphans:
		result, err := writer.CleanOrphans(ctx, table, writer.OrphanOptions{OlderThan: new(time.Duration(0))})
		return reportOf(result.Status, 0, err)
	}
	panic("no such verb: " + c.verb)
}

func undoReport(result writer.UndoResult, err error) report {
	said := reportOf(result.Status, result.SnapshotID, err)
	said.withheld = result.Withheld
	return said
}

func alterOptionsOf(c command) writer.AlterOptions {
	switch c.verb {
	case upgrade:
		return writer.AlterOptions{FormatVersion: 3}
	case addColumn:
		return writer.AlterOptions{Add: []writer.Column{{Name: c.column, Type: "int"}}}
	case renameColumn:
		return writer.AlterOptions{Rename: map[string]string{c.column: otherName(c.column)}}
	case dropColumn:
		return writer.AlterOptions{Drop: []string{c.column}}
	case widenColumn:
		return writer.AlterOptions{Types: map[string]string{c.column: "long"}}
	}
	return writer.AlterOptions{Types: map[string]string{c.column: "int"}, Rewrite: true}
}

func deleteOptionsOf(c command, h hooks) writer.DeleteOptions {
	o := writer.DeleteOptions{RunID: c.id, Reapply: c.reapply, Effects: effectsOf(c.job, h), Interval: optionsOf(c.job, h).Interval}
	switch {
	case c.before != 0:
		o.Before = new(dateOf(c.before))
	case c.byValue && c.byRegion:
		o.Where = map[string]string{"region": c.rows[0].region}
	case c.byValue:
		o.Where = map[string]string{"key": c.rows[0].key}
	case c.byRegion:
		o.Keys, o.Key = sourceOf(c, h), []string{"region"}
	default:
		o.Keys, o.Key = sourceOf(c, h), []string{"key"}
	}
	return o
}

func callBackfill(ctx context.Context, table *catalog.Table, c command, h hooks) report {
	runs := map[string]report{}
	// One job at a time lands the days in order.
	options := writer.BackfillOptions{Options: optionsOf(c.job, h), ID: c.id, Jobs: 1, Split: c.split}
	options.RunID += "-{date}"
	options.OnRun = func(result writer.Result, err error) {
		runs[result.ID] = reportOf(result.Status, result.SnapshotID, err)
	}
	_, err := writer.Backfill(ctx, table, sourceOf(c, h), options)
	said := reportOf(writer.Skipped, 0, err)
	for _, run := range runs {
		if run.outcome == committed {
			said = reportOf(writer.Committed, 0, err)
		}
	}
	said.runs = runs
	return said
}

func optionsOf(j job, h hooks) writer.Options {
	o := writer.Options{
		RunID: j.id, Mode: j.mode, OnConflict: j.onConflict, OnEmpty: writer.EmptyCommit, Reapply: j.reapply,
		Dedupe: j.dedupe, Evolve: j.evolve, Stage: j.stage, Effects: effectsOf(j, h), DateColumn: "date", SortBy: h.sortBy,
		TableProperties: h.format.Properties(),
	}
	// Pooled zstd coders hold channels, which may not pass from one fake clock's bubble to another.
	o.TableProperties["write.parquet.compression-codec"] = "snappy"
	if j.first != 0 {
		o.Interval = interval(j.first, j.last)
	}
	if j.mode == snapshot.Merge {
		o.Key = []string{"key"}
	}
	if j.marked {
		o.DeleteWhen = writer.Marker{Column: "op", Value: "D"}
	}
	if j.sequenced {
		o.SequenceBy = "value"
	}
	if j.keeps {
		o.Missing = writer.MissingKeep
	}
	o.KeepOutside = j.outside
	if j.region != "" {
		o.Scope = map[string]string{"region": j.region}
	}
	if j.part != 0 {
		o.Part = writer.Part{Number: j.part, Of: 2}
	}
	return o
}

func effectsOf(j job, h hooks) []writer.Effect {
	if j.effect == "" {
		return nil
	}
	return []writer.Effect{{Name: "mail", Do: func(_ context.Context, event writer.Event) error { return h.effect(event) }}}
}

func sourceOf(c command, h hooks) writer.Source {
	return writer.SourceFunc(func(_ context.Context, request writer.Request) (array.RecordReader, error) {
		rows := c.input()
		first := c.first
		if c.verb == backfill && !c.split {
			start, _ := request.Interval.Dates(nil)
			first = dayOf(start)
			rows = c.ofDay(first)
		}
		if first == c.first {
			h.reading()
		}
		var extra columns
		if c.column != "" && len(rows) > 0 {
			extra = columns{{unbound, c.column, c.wide}}
		}
		plain := batchOf(rows, extra)
		defer plain.Release()
		batch := asChanges(plain, rows, c.marked, c.lacksValue())
		defer batch.Release()
		return array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	})
}

// asChanges returns a batch with a column that marks its deletes, or without its values.
func asChanges(batch arrow.RecordBatch, rows []row, marked, lacksValue bool) arrow.RecordBatch {
	fields, arrays := batch.Schema().Fields(), slices.Clone(batch.Columns())
	if lacksValue {
		fields = slices.Delete(fields, fixedColumns-1, fixedColumns)
		arrays = slices.Delete(arrays, fixedColumns-1, fixedColumns)
	}
	if marked {
		marks := array.NewStringBuilder(memory.DefaultAllocator)
		for _, r := range rows {
			marks.Append(map[bool]string{true: "D", false: "U"}[r.gone])
		}
		fields = append(fields, arrow.Field{Name: "op", Type: arrow.BinaryTypes.String})
		arrays = append(arrays, marks.NewArray())
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, batch.NumRows())
}

func batchOf(rows []row, extra columns) arrow.RecordBatch {
	fields := []arrow.Field{{Name: "date", Type: arrow.FixedWidthTypes.Date32, Nullable: true}}
	for _, name := range []string{"region", "key", "value"} {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true})
	}
	for _, c := range extra {
		field := arrow.Field{Name: c.name, Type: arrow.PrimitiveTypes.Int32, Nullable: true}
		if c.wide {
			field.Type = arrow.PrimitiveTypes.Int64
		}
		fields = append(fields, field)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	defer builder.Release()
	for _, r := range rows {
		builder.Field(0).(*array.Date32Builder).Append(arrow.Date32(dateOf(r.day)))
		for i, text := range []string{r.region, r.key, r.value} {
			builder.Field(1+i).(*array.StringBuilder).AppendValues([]string{text}, []bool{text != ""})
		}
		for i, c := range extra {
			switch cells, value := builder.Field(fixedColumns+i), r.extra[c.id]; {
			case value == 0:
				cells.AppendNull()
			case c.wide:
				cells.(*array.Int64Builder).Append(int64(value))
			default:
				cells.(*array.Int32Builder).Append(int32(value))
			}
		}
	}
	return builder.NewRecordBatch()
}
