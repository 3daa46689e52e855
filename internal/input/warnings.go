package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/input/csvtext"
	"github.com/onceberg/onceberg/internal/input/infer"
	"github.com/onceberg/onceberg/internal/input/record"
	"github.com/onceberg/onceberg/snapshot"
)

// Warnings tells what was dropped, guessed or changed in the rows that have been read.
func (r *Reader) Warnings() []snapshot.Warning {
	return slices.Concat(r.Inherited, r.plan.warnings, r.warnings.List(r.Locate))
}

// WarnByRow sends the warnings that concern only some rows to report, before those rows are returned, and leaves them
// out of Warnings. Call it before the first Next.
func (r *Reader) WarnByRow(report func(warn.Warning)) { r.warn = report }

func (r *Reader) tellWarnings() {
	if tell := r.source.options.OnWarning; tell != nil {
		for _, w := range r.Warnings() {
			tell(w)
		}
	}
}

// surprise warns of an inferred type that the user is unlikely to expect.
func (s *survey) surprise(col *inputColumn, text *infer.Plan) []snapshot.Warning {
	guessed := func(format string, args ...any) []snapshot.Warning {
		message := col.textFile.Name + ": " + cell.Name(col.name) + " " + fmt.Sprintf(format, args...)
		return []snapshot.Warning{{Code: snapshot.Guessed, Column: col.name, Message: message}}
	}
	if odd, ok := col.profile.Oddity(); ok {
		return guessed("is read as text because it holds %s. If that is meant, add %s. If the value stands for null, add --null TEXT.",
			odd, s.rules.TypeFlag(text, "string"))
	}
	inferred := text.Field.Type
	isNumber := inferred.ID() == arrow.INT64 || inferred.ID() == arrow.FLOAT64
	endsIn := func(suffix string) bool { return strings.HasSuffix("_"+column.Fold(col.name), suffix) }
	namesTime := endsIn("_date") || endsIn("_at") || endsIn("_timestamp") || endsIn("_day") && !endsIn("_per_day") && col.profile.StartsLong()
	if isNumber && namesTime {
		return guessed("is read as numbers. If that is meant, add %s. If they count time, add %s --date-format FORMAT, such as excel or epoch-s.",
			s.rules.TypeFlag(text, cell.TypeName(column.TypeHolding(inferred.ID()))), s.rules.TypeFlag(text, "timestamp"))
	}
	return nil
}

var (
	assumedEncoding = warn.Warning{
		Code: snapshot.Guessed,
		Text: "the text is not UTF-8, and is read as Windows-1252. If that is right, add --encoding windows-1252, and otherwise name its own.",
	}
	blankRows = warn.Warning{
		Code: snapshot.Dropped,
		Text: "rows of nothing but delimiters are skipped. To read them as nulls, add --keep-blank-rows.",
	}
)

// warnOfAll adds warnings that concern every row of the part, which must have all its rows.
func (p *part) warnOfAll(warnings ...warn.Warning) {
	for _, w := range warnings {
		w.File = p.file.Name
		w.End = p.lines.rows
		p.warnings = append(p.warnings, w)
	}
}

// warnOfAbsent warns of a column that only other files have. In JSON it is usual to leave out a key whose value is
// null, and a table derives its day column where that is null.
func (p *part) warnOfAbsent(name string) {
	if p.file.format == formatJSON || p.lines.rows == 0 || isDayColumn(name) {
		return
	}
	text := fmt.Sprintf("the file lacks the column %s, so it is null in these rows. Add it to the export.", cell.Name(name))
	p.warnOfAll(warn.Warning{Code: snapshot.MissingColumn, Column: name, Text: text})
}

// footnotes returns how many of a chunk's last lines look like notes below the rows.
func (f *openFile) footnotes(chunk record.Chunk) int {
	if table, isCSV := f.syntax.(*csvtext.Table); isCSV && chunk.Last {
		return table.Footnotes(chunk.Data)
	}
	return 0
}

func (p *part) warnOfFootnotes(lines int) {
	if lines > 0 {
		p.warnOfAll(warn.Warning{Code: snapshot.Guessed, Text: fmt.Sprintf("the last lines look like footnotes, and are read as rows. "+
			"To leave them out, add --skip-footer %d. If they are data, add --skip-footer 0.", lines)})
	}
}

// isDayColumn reports whether a table may have derived the column from a timestamp.
func isDayColumn(name string) bool { return name == "date" || name == "date_day" }
