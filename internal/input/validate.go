package input

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/input/charset"
	"github.com/onceberg/onceberg/internal/input/csvtext"
	"github.com/onceberg/onceberg/internal/input/infer"
	"github.com/onceberg/onceberg/snapshot"
)

// settings are the options in the form in which they are used.
type settings struct {
	format   format
	encoding string
	csv      csvtext.Settings
	rules    infer.Rules
}

// Validate returns a snapshot.ErrInvalid for an option that makes no sense.
func (o Options) Validate() error {
	_, err := o.settings()
	return err
}

func invalid(flag, value, hint string) error {
	return snapshot.Errorf(snapshot.ErrInvalid, "%s cannot be %s", flag, cell.Quote(value)).WithHint("%s", hint)
}

func (o Options) settings() (s settings, err error) {
	if s.csv, err = o.csvSettings(); err != nil {
		return s, err
	}
	switch strings.ToLower(o.Format) {
	case "", "auto":
	case "csv":
		s.format = formatCSV
	case "tsv":
		s.format = formatCSV
		if s.csv.Delimiter == 0 {
			s.csv.Delimiter = '\t'
		}
	case "jsonl", "json", "ndjson":
		s.format = formatJSON
	case "parquet":
		s.format = formatParquet
	case "arrow", "ipc", "feather":
		s.format = formatArrow
	default:
		return s, invalid("--format", o.Format, "Use csv, tsv, jsonl, parquet or arrow, or leave the format to the content.")
	}
	if _, known := charset.Lookup(o.Encoding); !known && o.Encoding != "" {
		return s, invalid("--encoding", o.Encoding, "Use a name such as utf-8, utf-16le, windows-1252, iso-8859-2 or shift_jis.")
	}
	s.encoding, s.rules.Nulls = o.Encoding, o.Nulls
	switch strings.ToLower(o.Decimal) {
	case "":
	case ".", "point":
		s.rules.Mark = '.'
	case ",", "comma":
		s.rules.Mark = ','
	default:
		return s, invalid("--decimal", o.Decimal, "Give the decimal mark: a point or a comma.")
	}
	var ok bool
	if s.rules.Dates, ok = scalar.NewDateFormat(o.DateFormat); !ok {
		return s, invalid("--date-format", o.DateFormat,
			"Use dmy, mdy, excel, epoch-s, epoch-ms, epoch-us, epoch-ns, or a pattern with a year, a month and a day, such as %d/%m/%y.")
	}
	return s, nil
}

func (o Options) csvSettings() (csvtext.Settings, error) {
	s := csvtext.Settings{
		SkipLines: o.SkipLines, SkipFooter: o.SkipFooter, NoHeader: o.NoHeader || len(o.Columns) > 0, Names: o.Columns,
		Trim: o.Trim, KeepBlank: o.KeepBlankRows, SkipEmpty: o.SkipEmptyLines,
	}
	switch d := o.Delimiter; {
	case d == "":
	case d == `\t` || strings.EqualFold(d, "tab"):
		s.Delimiter = '\t'
	case len(d) == 1 && d[0] < utf8.RuneSelf && !strings.ContainsAny(d, "\x00\"\\\r\n"):
		s.Delimiter = d[0]
	default:
		return s, invalid("--delimiter", d, `Give one ASCII character, such as ";" or "|", or the word tab.`)
	}
	switch strings.ToLower(o.Quotes) {
	case "":
	case "doubled":
		s.Quoting = new(csvtext.Doubled)
	case "backslash":
		s.Quoting = new(csvtext.Backslash)
	case "none":
		s.Quoting = new(csvtext.Unquoted)
	default:
		return s, invalid("--quotes", o.Quotes, "Use doubled, backslash or none.")
	}
	if o.SkipLines != nil && *o.SkipLines < 0 || o.SkipFooter != nil && *o.SkipFooter < 0 {
		return s, snapshot.Errorf(snapshot.ErrInvalid, "--skip-lines and --skip-footer cannot be negative")
	}
	for i, name := range o.Columns {
		if name == "" || slices.Contains(o.Columns[:i], name) {
			return s, invalid("--columns", strings.Join(o.Columns, ","), "Give each column a name of its own.")
		}
	}
	return s, nil
}
