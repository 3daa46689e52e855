package csvtext

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/input/record"
	"github.com/onceberg/onceberg/snapshot"
)

const (
	usualHead = 32 << 10
	maxHead   = 4 << 20
)

// Settings are what the user and the table say about a file.
type Settings struct {
	// Delimiter is 0, and Quoting nil, to let the file decide.
	Delimiter byte
	Quoting   *Quoting
	// SkipLines and SkipFooter count the lines above the header and below the rows. Nil lets the file decide.
	SkipLines, SkipFooter *int
	// NoHeader means that the rows start at once. Names then names the columns, unless it is empty.
	NoHeader bool
	Names    []string
	// LastOptional lets the file lack the last of Names, as it lacks a table's derived day.
	LastOptional bool
	// Trim drops the spaces around unquoted cells, and KeepBlank keeps rows of bare delimiters.
	Trim, KeepBlank bool
	// SkipEmpty passes over empty lines in a file of one column too.
	SkipEmpty bool
	// PlainBlankIsRow keeps them if the file has commas and LF line ends, as one that a program wrote has.
	PlainBlankIsRow bool
	// NewTable means that any column is welcome.
	NewTable bool
	// Known reports whether a column of this name is expected.
	Known func(name string) bool
}

// Open reads the top of a file, and leaves s at its first row. It returns nil for a file with nothing in it.
func Open(s *record.Splitter, settings Settings) (*Table, error) {
	fenced, err := skipAbove(s, &settings)
	if err != nil {
		return nil, err
	}
	head, whole, err := peekRows(s)
	if err != nil {
		return nil, err
	}
	lineOf := func(at int) int64 { return s.Line() + int64(record.CountLines(head[:at])) }
	best, rival := chooseDialect(head, whole, settings)
	switch {
	case len(best.rows) > 0:
	case best.broken != nil:
		return nil, &record.Error{Line: s.Line() + best.broken.Line, Err: best.broken.Err}
	case !whole:
		return nil, record.Reject(s.Line(), "Look for a quote that is never closed, or name the format with --format.",
			"no header ends within the first %d MiB", maxHead>>20)
	case len(settings.Names) == 0:
		return nil, nil
	default:
		best.rows = []sampleRow{{cells: settings.Names}}
	}
	header := best.rows[best.header]
	if problem, hint := best.doubt(rival, settings, lineOf); problem != "" {
		return nil, record.Reject(lineOf(header.start), hint, "%s", problem)
	}
	t := &Table{Dialect: best.Dialect, keepBlank: settings.KeepBlank, skipEmpty: settings.SkipEmpty, anyFooter: settings.SkipFooter != nil}
	if settings.PlainBlankIsRow && t.Delimiter == ',' && best.header == 0 && bytes.IndexByte(head[:header.end], '\r') < 0 {
		t.keepBlank = true
	}
	if settings.NoHeader {
		t.nameWithoutHeader(settings, best.width)
	} else {
		t.nameFromHeader(best, settings)
	}
	if err := t.checkNames(lineOf(header.start)); err != nil {
		return nil, err
	}
	if fenced {
		t.dropped("", "the file starts with a code fence, so its last line is left out too. "+
			"If that closes the fence, add --skip-footer 1. If it is a row, add --skip-footer 0.")
	}
	if best.header > 0 {
		line := lineOf(header.start)
		t.dropped("", "the header is taken to be on line %d, and what is above it is left out. "+
			"If that is right, add --skip-lines %d. Otherwise give the number of lines above the header.", line, line-1)
	}
	if !settings.NoHeader {
		s.Discard(header.end)
	}
	return t, nil
}

// skipAbove drops the lines that the user named, a code fence and Excel's sep= line, and arranges to drop the footer.
// It reports whether that is one only because of a fence.
func skipAbove(s *record.Splitter, settings *Settings) (fenced bool, err error) {
	skip := *cmp.Or(settings.SkipLines, new(0))
	footer := *cmp.Or(settings.SkipFooter, new(0))
	for i := 0; ; i++ {
		head, _, err := s.Peek(usualHead)
		if err != nil {
			return false, err
		}
		line, rest := record.CutLine(head)
		if len(rest) == 0 {
			if head, _, err = s.Peek(maxHead); err != nil {
				return false, err
			}
			line, rest = record.CutLine(head)
		}
		fence := i == 0 && bytes.HasPrefix(line, []byte("```"))
		delimiter, named := bytes.CutPrefix(bytes.Trim(line, `"`), []byte("sep="))
		named = named && i == 0 && len(delimiter) == 1 && delimiter[0] != '"'
		if len(head) == 0 || i >= skip && !fence && !named {
			break
		}
		if named {
			settings.Delimiter = cmp.Or(settings.Delimiter, delimiter[0])
		}
		if fence && settings.SkipFooter == nil {
			footer = 1
			fenced = true
		}
		s.Discard(len(head) - len(rest))
	}
	if footer > 0 {
		s.DropLastLines(footer)
	}
	return fenced, nil
}

// peekRows returns enough of the file to tell its header from its rows.
func peekRows(s *record.Splitter) (head []byte, whole bool, err error) {
	for size := usualHead; ; size = min(4*size, maxHead) {
		if head, whole, err = s.Peek(size); err != nil {
			return nil, false, err
		}
		if len(head) > size {
			head, whole = head[:size], false
		}
		rows := head[:Dialect{Delimiter: ','}.Cut(head)]
		if whole || size == maxHead || record.CountLines(bytes.TrimSpace(rows)) >= 3 {
			return head, whole, nil
		}
	}
}

// chooseDialect returns the reading that explains the most rows, and another that is just as good if there is one.
func chooseDialect(head []byte, whole bool, settings Settings) (best, rival *sample) {
	delimiters := []byte(",;\t|")
	if settings.Delimiter != 0 {
		delimiters = []byte{settings.Delimiter}
	}
	var samples []*sample
	for i, delimiter := range delimiters {
		if i > 0 && bytes.IndexByte(head, delimiter) < 0 {
			continue
		}
		s := readDialect(delimiter, head, whole, settings)
		if len(s.rows) > 0 && !settings.NoHeader && settings.SkipLines == nil {
			s.findHeader(settings.Known)
		}
		samples = append(samples, s)
	}
	if first := samples[0]; len(first.rows) > 0 && len(first.rows[0].cells) == 1 && first.header == 0 && settings.Known(first.rows[0].cells[0]) {
		return first, nil
	}
	splits := func(s *sample) bool { return len(s.rows) > 0 && len(s.rows[s.header].cells) > 1 }
	split := slices.DeleteFunc(slices.Clone(samples), func(s *sample) bool { return !splits(s) })
	if len(split) == 0 {
		// The file has one column, unless its first line is a title.
		for _, s := range samples[1:] {
			if s.width > 1 && len(s.rows) > 2 && s.misfits() == 1 {
				return samples[0], s
			}
		}
		return samples[0], nil
	}
	knownNames := func(s *sample) int {
		return len(slices.DeleteFunc(slices.Clone(s.rows[s.header].cells), func(name string) bool { return !settings.Known(name) }))
	}
	compare := func(a, b *sample) int {
		return cmp.Or(knownNames(b)-knownNames(a), a.misfits()-b.misfits(), a.rows[a.header].start-b.rows[b.header].start)
	}
	slices.SortStableFunc(split, func(a, b *sample) int { return cmp.Or(compare(a, b), b.width-a.width) })
	if len(split) > 1 && len(split[0].rows) > 1 && compare(split[0], split[1]) == 0 && split[0].width < 2*split[1].width {
		return split[0], split[1]
	}
	return split[0], nil
}

// readDialect reads the sample with one delimiter, and with the quoting and spacing that suit it.
func readDialect(delimiter byte, head []byte, whole bool, settings Settings) *sample {
	d := Dialect{Delimiter: delimiter, Quoting: *cmp.Or(settings.Quoting, new(Doubled)), Spaced: settings.Trim, Trim: settings.Trim}
	s := readSample(d, head, whole)
	if settings.Quoting == nil && bytes.Contains(head, []byte(`\"`)) && !d.parses(head, whole) {
		d.Quoting = Backslash
		if d.parses(head, whole) {
			s = readSample(d, head, whole)
		}
	}
	// A space after every delimiter of the first line is part of the delimiter, if the last line has some too.
	d = s.Dialect
	if len(s.rows) > 0 && len(s.rows[0].cells) > 1 && delimiter != ' ' {
		count := func(r sampleRow, next string) int {
			return bytes.Count(head[r.start:r.end], append([]byte{delimiter}, next...))
		}
		first, last := s.rows[0], s.rows[len(s.rows)-1]
		if count(first, " ") > 0 && count(first, " ")+count(first, `"`) >= first.filled()-1 && count(last, " ")+count(last, `"`) > 0 {
			d.Spaced = true
			return readSample(d, head, whole)
		}
	}
	return s
}

// parses reports whether the quotes in head make sense.
func (d Dialect) parses(head []byte, whole bool) bool {
	if !whole {
		head = head[:d.Cut(head)]
	}
	data := bytes.Clone(head)
	var r row
	for at := 0; at < len(data); at = r.end {
		if r.read(d, data, at) != nil {
			return false
		}
	}
	return true
}

// doubt says what is unclear about the top of the file, if anything. LineOf gives the line of a place in the sample.
func (s *sample) doubt(rival *sample, settings Settings, lineOf func(int) int64) (problem, hint string) {
	header := s.rows[s.header]
	line := lineOf(header.start)
	switch {
	case rival != nil && len(header.cells) > 1:
		return fmt.Sprintf("the delimiter may be %q or %q", string(s.Delimiter), string(rival.Delimiter)),
			fmt.Sprintf("Add %s or %s.", delimiterFlag(s.Delimiter), delimiterFlag(rival.Delimiter))
	case settings.NoHeader || settings.SkipLines != nil:
	case rival != nil:
		return fmt.Sprintf("%s may be a title, or the name of the only column", record.Quote(header.cells[0])),
			fmt.Sprintf("Add --skip-lines %d for a title, or --skip-lines %d for a name.", line, line-1)
	case s.hasUnitsRow(settings.Known):
		return "the header is followed by what looks like a row of units",
			fmt.Sprintf("To leave it out, add --skip-lines %d --columns A,B,C with the columns' names. If it is data, add --skip-lines %d.",
				lineOf(s.rows[s.header+1].start), line-1)
	case !slices.ContainsFunc(header.cells, settings.Known) && s.headerIsData():
		return "the first row looks like data, not like the names of columns",
			fmt.Sprintf("If the file has no header, add --no-header or --columns A,B,C. If the header is further down, add "+
				"--skip-lines N, and if these are the names, --skip-lines %d.", line-1)
	}
	return "", ""
}

func delimiterFlag(delimiter byte) string {
	if delimiter == '\t' {
		return "--delimiter tab"
	}
	return "--delimiter '" + string(delimiter) + "'"
}

func (t *Table) dropped(column, format string, args ...any) {
	t.Warnings = append(t.Warnings, warn.Warning{Code: snapshot.Dropped, Column: column, Text: fmt.Sprintf(format, args...)})
}

// FirstUnnamed is what a first column with no name is called.
const FirstUnnamed = "column_1"

func placeholder(place int) string { return fmt.Sprintf("column_%d", place+1) }

func (t *Table) nameWithoutHeader(settings Settings, width int) {
	names := settings.Names
	if settings.LastOptional && width == len(names)-1 && width > 0 {
		names = names[:width]
	}
	t.Names = slices.Clone(names)
	for place := 0; len(names) == 0 && place < width; place++ {
		t.Names = append(t.Names, placeholder(place))
	}
	for place := range t.Names {
		t.places = append(t.places, place)
	}
	t.width = len(t.Names)
}

func (t *Table) nameFromHeader(s *sample, settings Settings) {
	names, rows := s.rows[s.header].cells, s.rows[s.header+1:]
	// Only if every row has a trailing delimiter that the header lacks is that no sign of cells out of place.
	if len(rows) > 0 && len(names) > 1 && s.isEmpty(len(names), rows) &&
		!slices.ContainsFunc(rows, func(r sampleRow) bool { return len(r.cells) != len(names)+1 }) {
		names = append(slices.Clip(names), "")
	}
	t.width = len(names)
	for place, name := range names {
		switch name = strings.TrimSpace(strings.TrimPrefix(name, "\ufeff")); {
		case name != "":
		case len(names) == 1:
			name = placeholder(place)
		case s.isEmpty(place, rows) && (len(t.Names) > 0 || place < len(names)-1):
			t.unnamed = append(t.unnamed, place)
			continue
		case place == 0 && !settings.Known(FirstUnnamed) && isIndex(rows, settings.NewTable):
			t.dropped(FirstUnnamed, "the first column has no name and may be row numbers, so it is left out. "+
				"To keep it, add --type %s=long --evolve.", FirstUnnamed)
			continue
		default:
			name = placeholder(place)
		}
		t.Names = append(t.Names, name)
		t.places = append(t.places, place)
	}
}

// isIndex reports whether the first column holds the row numbers that pandas and R write: any whole numbers,
// as a filtered frame has, or with counting only those that count up from 0 or 1.
func isIndex(rows []sampleRow, counting bool) bool {
	var first int64
	seen := map[int64]bool{}
	for i, r := range rows {
		n, ok := scalar.QuickInt([]byte(r.cells[0]))
		if i == 0 {
			first = n
		}
		if !ok || n < 0 || counting && (first > 1 || n != first+int64(i)) {
			return false
		}
		seen[n] = true
	}
	return len(seen) > 1 || len(rows) == 1
}

func (t *Table) checkNames(line int64) error {
	if len(t.Names) > record.MaxColumns {
		return &record.Error{Line: line, Err: record.TooWide().WithHint("Check the delimiter and the line ends.")}
	}
	seen := make(map[string]bool, len(t.Names))
	for _, name := range t.Names {
		if seen[name] {
			hint := fmt.Sprintf("Rename one, or add --skip-lines %d --columns A,B,C with a name for every column.", line)
			return record.Reject(line, hint, "two columns are named %s", record.Quote(name))
		}
		seen[name] = true
	}
	return nil
}
