package input

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/ingest/conform"
	"github.com/onceberg/onceberg/internal/input/build"
	"github.com/onceberg/onceberg/internal/input/infer"
	"github.com/onceberg/onceberg/internal/input/record"
	"github.com/onceberg/onceberg/snapshot"
)

// worker makes one batch at a time, and keeps its memory from each to the next.
type worker struct {
	plan      *plan
	keepGoing bool

	context  build.Context
	builders []*build.Column // By column of the schema, made when first needed.
	block    record.Block
	places   []int // For each of the block's names, its column.
	used     []bool
	fields   []arrow.Field // For each column, what its array is before any cast.
	part     *part
	gaps     gaps
}

// errStop ends a chunk after the block that has its first bad row.
var errStop = errors.New("stopped at a bad row")

func errChanged() *snapshot.Error {
	return snapshot.Errorf(snapshot.ErrRejected, "the columns changed while the input was being read").
		WithHint("Wait until the input is complete.")
}

func (w *worker) start(f *openFile) {
	if w.builders == nil {
		w.context = build.Context{Observer: infer.Observer{Rules: &w.plan.rules}, Guessed: w.plan.guessed, Zone: w.plan.request.Zone}
		w.builders = make([]*build.Column, len(w.plan.text))
		w.used = make([]bool, len(w.plan.text))
		w.fields = make([]arrow.Field, len(w.plan.text))
	}
	w.context.Locale, w.context.JSON = f.locale, f.format == formatJSON
	w.context.Changed = nil
	w.places = w.places[:0]
	w.part = &part{file: f}
	w.gaps = nil
	if w.plan.request.Lacking != "" {
		w.gaps = make(gaps, len(w.plan.text))
	}
	clear(w.used)
}

func (w *worker) builder(place int) *build.Column {
	if w.builders[place] == nil {
		w.builders[place] = build.NewColumn(&w.context, w.plan.text[place])
	}
	return w.builders[place]
}

// parse turns a chunk of text into a batch.
func (w *worker) parse(f *openFile, chunk record.Chunk) (*part, error) {
	w.start(f)
	footnotes := f.footnotes(chunk)
	err := f.syntax.Parse(chunk, &w.block, func(block *record.Block) error { return w.addBlock(block, chunk.Most) })
	if err != nil && !errors.Is(err, errStop) {
		w.builders = nil
		return nil, inFile(f.File, err)
	}
	if w.block.Blank > 0 {
		w.part.warnOfAll(blankRows)
	}
	w.part.warnOfFootnotes(footnotes)
	if f.assumed.Load() {
		w.part.warnOfAll(assumedEncoding)
	}
	arrays := make([]arrow.Array, len(w.builders))
	for _, place := range w.places {
		arrays[place] = w.builders[place].Finish()
		w.fields[place] = w.plan.text[place].Field
	}
	return w.finish(arrays)
}

func (w *worker) addBlock(block *record.Block, mostRows int) error {
	first := w.part.lines.rows
	for _, name := range block.Names[len(w.places):] {
		place, ok := w.plan.places[name]
		switch known := ok && w.plan.text[place] != nil; {
		case !known && w.plan.guessed:
			return build.ErrWrongGuess
		case !known:
			return errChanged()
		case w.used[place]:
			return twoNames(name)
		}
		w.places = append(w.places, place)
		w.used[place] = true
		w.builder(place).Reserve(mostRows)
		w.builder(place).AppendNulls(int(first))
		w.gaps.add(place, 0, first)
	}
	w.part.lines.add(block.Lines)
	var bad []error // For each row of the block, its first.
	guessedWrong := false
	for i, place := range w.places {
		if w.context.JSON {
			w.gaps.addAbsent(place, first, block.Column(i))
		}
		w.builders[place].Append(block.Data, block.Column(i), first, func(row int, err error) bool {
			if bad == nil {
				bad = make([]error, len(block.Lines))
			}
			if bad[row] == nil {
				bad[row] = err
			}
			guessedWrong = guessedWrong || errors.Is(err, build.ErrWrongGuess)
			return !guessedWrong
		})
		if guessedWrong {
			return build.ErrWrongGuess
		}
	}
	for row, err := range bad {
		if err != nil {
			w.part.bad = append(w.part.bad, badRow{row: first + int64(row), err: err})
		}
	}
	if bad != nil && !w.keepGoing {
		return errStop
	}
	return nil
}

// align gives a batch of a Parquet or Arrow file the columns of the whole input.
func (w *worker) align(f *openFile, batch arrow.RecordBatch, firstRow int64) (*part, error) {
	w.start(f)
	w.part.lines = stretches{list: []stretch{{line: firstRow + 1, step: 1}}, rows: batch.NumRows()}
	arrays := make([]arrow.Array, len(w.builders))
	for i, values := range batch.Columns() {
		place, ok := w.plan.places[batch.ColumnName(i)]
		if !ok || arrays[place] != nil {
			release(arrays)
			return nil, at(f.Name, errChanged())
		}
		values.Retain()
		arrays[place] = values
		w.fields[place] = batch.Schema().Field(i)
	}
	return w.finish(arrays)
}

// finish adds the columns of the file's folders and those that it lacks, and takes the arrays over.
func (w *worker) finish(arrays []arrow.Array) (*part, error) {
	defer release(arrays)
	rows := int(w.part.lines.rows)
	if err := w.addPartitions(arrays, rows); err != nil {
		w.builders = nil
		return nil, inFile(w.part.file.File, err)
	}
	w.part.warnOfAll(w.part.file.warnings...)
	w.part.warnings = append(w.part.warnings, w.context.Changed...)
	for place, values := range arrays {
		field := w.plan.schema.Field(place)
		if values == nil {
			w.part.warnOfAbsent(field.Name)
			w.gaps.add(place, 0, int64(rows))
		}
		switch {
		case values != nil && arrow.TypeEqual(values.DataType(), field.Type):
			continue
		case values == nil || values.NullN() == rows:
			release(arrays[place : place+1])
			arrays[place] = column.Nulls(field.Type, rows)
			continue
		}
		converted, err := w.cast(values, w.fields[place], field)
		if err != nil {
			return nil, inFile(w.part.file.File, err)
		}
		values.Release()
		arrays[place] = converted
	}
	slices.SortStableFunc(w.part.bad, func(a, b badRow) int { return int(a.row - b.row) })
	if w.gaps != nil {
		lacking := w.gaps.column(w.plan.schema, rows)
		defer lacking.Release()
		arrays = append(slices.Clip(arrays), lacking)
	}
	w.part.batch = array.NewRecordBatch(w.plan.schema, arrays, int64(rows))
	return w.part, nil
}

// addPartitions fills the columns that the file's folders give and that the file does not have itself.
func (w *worker) addPartitions(arrays []arrow.Array, rows int) error {
	w.context.Locale, w.context.JSON = infer.Plain, false
	for _, p := range w.plan.partitionsOf(w.part.file.File) {
		place, ok := w.plan.places[p.Key]
		if !ok || arrays[place] != nil || rows == 0 {
			continue
		}
		if err := w.builder(place).AppendFolder(partitionValue(p)); err != nil {
			return err
		}
		one := w.builder(place).Finish()
		arrays[place] = conform.Repeat(one, rows)
		w.fields[place] = w.plan.text[place].Field
		one.Release()
	}
	return nil
}

func release(arrays []arrow.Array) {
	for _, values := range arrays {
		if values != nil {
			values.Release()
		}
	}
}
