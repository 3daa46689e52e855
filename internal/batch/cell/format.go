package cell

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
)

// longestShown is how many bytes of a user's value a message shows.
const longestShown = 60

// Quote returns a user's text as a message shows it: quoted, escaped, and cut if it is long.
func Quote(text string) string {
	if len(text) <= longestShown {
		return strconv.Quote(text)
	}
	end := longestShown
	for end > longestShown-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return strconv.Quote(text[:end]) + "..."
}

// Name returns a column's name as a message shows it: bare if it is one plain word or a path of them, else quoted.
func Name(name string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
	if name != "" && len(name) <= longestShown && strings.Trim(name, plain) == "" {
		return name
	}
	return Quote(name)
}

// Where says where a row of the input is. A nil locate counts rows from 1.
func Where(locate func(int64) string, row int64) string {
	if locate == nil {
		return "row " + strconv.FormatInt(row+1, 10)
	}
	return locate(row)
}

// Show returns one value of a column of type t in table form as a message shows it. The type may be nil if it is not known.
func Show(values arrow.Array, i int, t iceberg.Type) string {
	if column.IsNull(values, i) {
		return "null"
	}
	switch values := values.(type) {
	case *array.String:
		return Quote(values.Value(i))
	case *array.Binary:
		return Quote(values.ValueString(i))
	case *array.FixedSizeBinary:
		if _, ok := t.(iceberg.UUIDType); ok && len(values.Value(i)) == 16 {
			return string(appendUUID(nil, values.Value(i)))
		}
		return Quote(string(values.Value(i)))
	case *array.Float32:
		return FormatFloat(float64(values.Value(i)), 32)
	case *array.Float64:
		return FormatFloat(values.Value(i), 64)
	case *array.Time64:
		return values.ValueStr(i)
	}
	if _, nested := values.DataType().(arrow.NestedType); nested {
		return "a " + values.DataType().Name()
	}
	return string(Text(arrow.Field{Type: values.DataType()}, values)(nil, i))
}

// The spellings that follow are those of scopes and of casts to text. Run IDs and digests depend on them.

// FormatTimestamp returns microseconds since 1970, and nanos more, in RFC 3339. It has a Z only if it is zoned.
func FormatTimestamp(micros, nanos int64, zoned bool) string {
	return string(new(calendar).appendTimestamp(make([]byte, 0, 32), micros, nanos, zoned))
}

// FormatTime returns microseconds since a midnight, and nanos more, as HH:MM:SS with a fraction if there is one.
func FormatTime(micros, nanos int64) string {
	_, micros = scalar.SplitDay(micros)
	return string(appendClock(nil, micros*1000+nanos))
}

// FormatFloat returns the shortest spelling that reads back as x, with an exponent only if x is very large or small.
func FormatFloat(x float64, bits int) string {
	return string(appendShortest(make([]byte, 0, 32), x, bits, 1e21))
}

// FormatDecimal returns the unscaled n with exactly scale digits after the point.
func FormatDecimal(n decimal128.Num, scale int) string { return string(appendDecimal(nil, n, scale)) }

// PlacePoint divides a whole number, spelled in base 10, by ten to the scale.
func PlacePoint(unscaled string, scale int) string {
	return string(placePoint([]byte(unscaled), 0, scale))
}

// TypeName spells t as a user writes a type.
func TypeName(t iceberg.Type) string {
	switch t := t.(type) {
	case *iceberg.ListType:
		return "list<" + TypeName(t.Element) + ">"
	case *iceberg.MapType:
		return "map<" + TypeName(t.KeyType) + "," + TypeName(t.ValueType) + ">"
	case *iceberg.StructType:
		fields := make([]string, len(t.FieldList))
		for i, field := range t.FieldList {
			fields[i] = Name(field.Name) + ":" + TypeName(field.Type)
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	}
	return strings.ReplaceAll(t.String(), " ", "")
}
