package export

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
)

func newJSONLines(w io.Writer, schema *arrow.Schema, s style) Writer {
	fields := schema.Fields()
	return &lines{out: w, rowsOf: func(batch arrow.RecordBatch) cell.Appender { return s.object(fields, batch.Column) }}
}

// json spells any column as JSON.
func (s style) json(field arrow.Field, values arrow.Array) cell.Appender {
	appendValue := s.jsonValue(field, values)
	if values.NullN() == 0 {
		return appendValue
	}
	return func(dst []byte, i int) []byte {
		if column.IsNull(values, i) {
			return append(dst, "null"...)
		}
		return appendValue(dst, i)
	}
}

func (s style) jsonValue(field arrow.Field, values arrow.Array) cell.Appender {
	switch values := values.(type) {
	case *array.Struct:
		return s.object(field.Type.(*arrow.StructType).Fields(), values.Field)
	case *array.List:
		return sequence('[', ']', values, s.json(field.Type.(*arrow.ListType).ElemField(), values.ListValues()))
	case *array.Map:
		t := field.Type.(*arrow.MapType)
		appendKey := s.quoted(text(t.KeyField(), values.Keys()))
		appendValue := s.json(t.ItemField(), values.Items())
		return sequence('{', '}', values, func(dst []byte, i int) []byte { return appendValue(append(appendKey(dst, i), ':'), i) })
	case *array.Boolean, *array.Int32, *array.Int64, *array.Decimal128:
		return cell.Text(field, values)
	case *array.Float32, *array.Float64:
		appendText := cell.Text(field, values)
		appendQuoted := s.quoted(appendText)
		return func(dst []byte, i int) []byte {
			if out := appendText(dst, i); out[len(out)-1] <= '9' {
				return out
			}
			return appendQuoted(dst, i) // JSON has no number for NaN or an infinity.
		}
	default:
		return s.quoted(cell.Text(field, values))
	}
}

// text spells the values that are not null of any column, with no quotes around them.
func text(field arrow.Field, values arrow.Array) cell.Appender {
	if _, nested := field.Type.(arrow.NestedType); nested {
		return style{}.jsonValue(field, values)
	}
	return cell.Text(field, values)
}

func (s style) object(fields []arrow.Field, member func(int) arrow.Array) cell.Appender {
	names := make([][]byte, len(fields))
	members := make([]cell.Appender, len(fields))
	for i, field := range fields {
		if i > 0 {
			names[i] = []byte{','}
		}
		names[i] = append(s.appendString(names[i], []byte(field.Name)), ':')
		members[i] = s.json(field, member(i))
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, appendMember := range members {
			dst = appendMember(append(dst, names[i]...), row)
		}
		return append(dst, '}')
	}
}

func sequence(opener, closer byte, list array.ListLike, appendItem cell.Appender) cell.Appender {
	return func(dst []byte, row int) []byte {
		start, end := list.ValueOffsets(row)
		dst = append(dst, opener)
		for i := start; i < end; i++ {
			if i > start {
				dst = append(dst, ',')
			}
			dst = appendItem(dst, int(i))
		}
		return append(dst, closer)
	}
}

func (s style) quoted(appendText cell.Appender) cell.Appender {
	var scratch []byte
	return func(dst []byte, i int) []byte {
		scratch = appendText(scratch[:0], i)
		return s.appendString(dst, scratch)
	}
}

// appendString appends a JSON string. Bytes that are not UTF-8 stay as they are, except on a terminal.
func (s style) appendString(dst, text []byte) []byte {
	dst = append(dst, '"')
	plain := 0
	for i := 0; i < len(text); {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' && (c < unicode.MaxASCII || !s.terminal) {
			i++
			continue
		}
		dst = append(dst, text[plain:i]...)
		if c == '"' || c == '\\' {
			dst, i = append(dst, '\\', c), i+1
		} else {
			r, size := utf8.DecodeRune(text[i:])
			dst, i = appendVisible(dst, r), i+size
		}
		plain = i
	}
	return append(append(dst, text[plain:]...), '"')
}

// appendVisible appends r, or its JSON escape if a terminal would act on it.
func appendVisible(dst []byte, r rune) []byte {
	switch {
	case r == '\n':
		return append(dst, `\n`...)
	case r == '\r':
		return append(dst, `\r`...)
	case r == '\t':
		return append(dst, `\t`...)
	case unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
		return fmt.Appendf(dst, `\u%04x`, r)
	default:
		return utf8.AppendRune(dst, r)
	}
}
