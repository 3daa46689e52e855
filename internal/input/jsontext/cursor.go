// Package jsontext splits JSON Lines, or a JSON array of objects, into cells, and takes nested values apart.
//
// Unlike encoding/json it keeps every digit of a number, works in place on a chunk, and does not mend bad escapes.
package jsontext

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/onceberg/onceberg/internal/input/record"
	"github.com/onceberg/onceberg/snapshot"
)

// cursor reads JSON from data[at].
type cursor struct {
	data []byte
	at   int
	line int64
}

// peek skips white space and returns the next byte, or 0 at the end.
func (c *cursor) peek() byte {
	if c.at < len(c.data) && c.data[c.at] > ' ' {
		return c.data[c.at]
	}
	return c.skipSpace()
}

func (c *cursor) skipSpace() byte {
	for ; c.at < len(c.data); c.at++ {
		switch b := c.data[c.at]; {
		case b == '\n', b == '\r' && (c.at+1 == len(c.data) || c.data[c.at+1] != '\n'):
			c.line++
		case b != ' ' && b != '\t' && b != '\r':
			return b
		}
	}
	return 0
}

// take skips white space, and then b if it is next.
func (c *cursor) take(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.at++
	return true
}

func (c *cursor) expected(what string) *snapshot.Error {
	if c.at >= len(c.data) {
		return cutShort()
	}
	found, _ := record.CutLine(c.data[c.at:])
	if len(found) == 0 {
		return snapshot.Errorf(snapshot.ErrRejected, "bad JSON: expected %s before the end of the line", what)
	}
	return snapshot.Errorf(snapshot.ErrRejected, "bad JSON: expected %s at %s", what, record.Quote(found))
}

func cutShort() *snapshot.Error {
	return snapshot.Errorf(snapshot.ErrRejected, "the JSON ends too early").WithHint("The input may be cut short.")
}

// token is a value that has been checked. The text of a string lacks its quotes and still has its escapes.
type token struct {
	kind       record.Kind
	escapes    bool
	start, end int
}

// value reads any value, which may hold so many more levels.
func (c *cursor) value(depth int) (token, *snapshot.Error) {
	first := c.peek()
	t := token{kind: record.Literal, start: c.at}
	var err *snapshot.Error
	switch {
	case first == '"':
		return c.text()
	case first == '{' || first == '[':
		t.kind = record.Nested
		err = c.container(depth, nil)
	case first-'0' <= 9 || first == '-':
		if !c.number() && !c.word("-Infinity") {
			err = c.expected("a number")
		}
	case c.word("null"):
		return token{start: c.at, end: c.at}, nil
	case !c.word("true") && !c.word("false") && !c.word("NaN") && !c.word("Infinity"): // Python writes the last two.
		err = c.expected("a value")
	}
	t.end = c.at
	return t, err
}

func (c *cursor) word(word string) bool {
	if len(c.data)-c.at < len(word) || string(c.data[c.at:c.at+len(word)]) != word {
		return false
	}
	c.at += len(word)
	return true
}

func (c *cursor) number() bool {
	data, at := c.data, c.at
	if data[at] == '-' {
		at++
	}
	end := afterDigits(data, at)
	if end == at || data[at] == '0' && end > at+1 {
		return false
	}
	if end < len(data) && data[end] == '.' {
		if at, end = end+1, afterDigits(data, end+1); end == at {
			return false
		}
	}
	if end < len(data) && data[end]|0x20 == 'e' {
		if at = end + 1; at < len(data) && (data[at] == '+' || data[at] == '-') {
			at++
		}
		if end = afterDigits(data, at); end == at {
			return false
		}
	}
	c.at = end
	return true
}

func afterDigits(data []byte, at int) int {
	for at < len(data) && data[at]-'0' <= 9 {
		at++
	}
	return at
}

// afterPlain returns the place of the next quote, backslash or control character, or the length of data.
func afterPlain(data []byte, at int) int {
	const each = 0x0101010101010101
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at : at+8])
		if found := ((word ^ '"'*each - each) | (word ^ '\\'*each - each) | (word - ' '*each)) &^ word & (0x80 * each); found != 0 {
			return at + bits.TrailingZeros64(found)>>3
		}
	}
	for at < len(data) && data[at] >= ' ' && data[at] != '"' && data[at] != '\\' {
		at++
	}
	return at
}

// text reads the string at whose quote the cursor is.
func (c *cursor) text() (token, *snapshot.Error) {
	t := token{kind: record.String, start: c.at + 1}
	for c.at++; ; {
		c.at = afterPlain(c.data, c.at)
		switch {
		case c.at == len(c.data) || c.data[c.at] < ' ':
			return t, c.expected("a closing quote")
		case c.data[c.at] == '"':
			t.end, c.at = c.at, c.at+1
			return t, nil
		}
		_, size := escape(c.data[c.at:])
		if size == 0 {
			return t, c.expected("the escape of a whole character")
		}
		t.escapes, c.at = true, c.at+size
	}
}

// escape returns the character whose escape starts text, and the length of that, or 0 if it is not valid.
func escape(text []byte) (r rune, size int) {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	for i := range len(letters) {
		if len(text) > 1 && text[1] == letters[i] {
			return rune(meanings[i]), 2
		}
	}
	if r = codeUnit(text); r < 0 {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	if r = utf16.DecodeRune(r, codeUnit(text[6:])); r == utf8.RuneError {
		return 0, 0
	}
	return r, 12
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], text[2:6]); err != nil {
		return -1
	}
	return rune(binary.BigEndian.Uint16(unit[:]))
}

// unescape appends the characters of a string that has been checked. It may write over text itself.
func unescape(dst, text []byte) []byte {
	for {
		i := afterPlain(text, 0)
		dst = append(dst, text[:i]...)
		if i == len(text) {
			return dst
		}
		r, size := escape(text[i:])
		dst, text = utf8.AppendRune(dst, r), text[i+size:]
	}
}

// key reads a key and its colon.
func (c *cursor) key() (token, *snapshot.Error) {
	switch c.peek() {
	case '"':
	case '}':
		return token{}, snapshot.Errorf(snapshot.ErrRejected, "bad JSON: a comma follows the last value of an object")
	default:
		return token{}, c.expected("a key in double quotes")
	}
	key, err := c.text()
	if err == nil && !c.take(':') {
		err = c.expected("a colon")
	}
	return key, err
}

// container reads the object or array at whose bracket the cursor is. It gives each member or element to visit, if that
// is set, until it returns false.
func (c *cursor) container(depth int, visit func(key, value token) bool) *snapshot.Error {
	if depth == 0 {
		return record.TooDeep()
	}
	closer := c.data[c.at] + 2 // So it is in ASCII for both kinds of bracket.
	c.at++
	for more := !c.take(closer); more; {
		var key token
		var err *snapshot.Error
		if closer == '}' {
			if key, err = c.key(); err != nil {
				return err
			}
		}
		value, err := c.value(depth - 1)
		if err != nil || visit != nil && !visit(key, value) {
			return err
		}
		if more = c.take(','); !more && !c.take(closer) {
			return c.expected("a comma or " + string(closer))
		}
	}
	return nil
}

// IsNested reports whether text is one well-formed object or array, with no space before it.
func IsNested(text []byte) bool {
	c := cursor{data: text}
	return len(text) > 0 && text[0]|0x20 == '{' && c.container(record.MaxDepth, nil) == nil && c.peek() == 0 && c.at == len(text)
}

// Each visits the members of a well-formed object, or with null keys the elements of an array, until one fails.
func Each(text []byte, visit func(key, value record.Value) error) (err error) {
	valueOf := func(t token) record.Value {
		v := record.Value{Kind: t.kind, Text: text[t.start:t.end]}
		if t.escapes {
			v.Text = unescape(make([]byte, 0, len(v.Text)), v.Text)
		}
		return v
	}
	c := cursor{data: text}
	if bad := c.container(record.MaxDepth, func(key, value token) bool {
		err = visit(valueOf(key), valueOf(value))
		return err == nil
	}); bad != nil {
		return bad
	}
	return err
}
