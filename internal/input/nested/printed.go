package nested

import (
	"bytes"
	"strings"

	"github.com/onceberg/onceberg/internal/input/record"
)

// printed reads the inside of a pair of brackets that is not JSON.
type printed struct {
	rest []byte
	// postgres means that only double quotes quote, and that only braces nest.
	postgres bool
}

// eachPrinted visits the items between the brackets of text, with their keys if keyed. It returns malformed if they are.
func eachPrinted(text []byte, keyed bool, malformed error, visit func(key, value record.Value) error) error {
	const openers, closers = "[{(", "]})"
	if len(text) < 2 || text[len(text)-1] != closers[strings.IndexByte(openers, text[0])] {
		return malformed
	}
	p := printed{rest: text[1 : len(text)-1]}
	p.postgres = text[0] == '{' && !keyed || text[0] == '(' && !bytes.HasPrefix(p.rest, []byte{'\''})
	for more := len(bytes.TrimSpace(p.rest)) > 0; more; {
		var key record.Value
		if keyed {
			var ok bool
			if key, ok = p.key(); !ok {
				return malformed
			}
		}
		value, ok := p.item(",")
		if !ok || len(value.Text) == 0 && value.Kind == record.Bare && text[0] != '(' {
			return malformed
		}
		if value.Kind == record.Bare && p.isNull(value.Text) {
			value = record.Value{}
		}
		if err := visit(key, value); err != nil {
			return err
		}
		p.rest, more = bytes.CutPrefix(p.rest, []byte{','})
	}
	return nil
}

func (p *printed) isNull(text []byte) bool {
	return len(text) == 0 || string(text) == "NULL" || !p.postgres && string(text) == "None"
}

// key reads a key and what follows it: a colon after a struct's field or Python's key, and = in DuckDB's map.
func (p *printed) key() (record.Value, bool) {
	for _, separator := range [...]string{"=,", ":,"} {
		attempt := *p
		if key, ok := attempt.item(separator); ok && len(attempt.rest) > 0 && attempt.rest[0] == separator[0] {
			p.rest = attempt.rest[1:]
			return key, true
		}
	}
	return record.Value{}, false
}

func (p *printed) isQuote(c byte) bool { return c == '"' || c == '\'' && !p.postgres }

// item reads up to one of the bytes of ends, or to the end.
func (p *printed) item(ends string) (record.Value, bool) {
	p.rest = bytes.TrimLeft(p.rest, " ")
	if len(p.rest) > 0 && p.isQuote(p.rest[0]) {
		text, n := p.unquote(p.rest)
		if n < 0 {
			return record.Value{}, false
		}
		p.rest = bytes.TrimLeft(p.rest[n:], " ")
		return record.Value{Kind: record.Quoted, Text: text}, len(p.rest) == 0 || strings.IndexByte(ends, p.rest[0]) >= 0
	}
	depth, n := 0, 0
	for ; n < len(p.rest) && (depth > 0 || strings.IndexByte(ends, p.rest[n]) < 0); n++ {
		switch c := p.rest[n]; {
		case c == '{' || !p.postgres && (c == '[' || c == '('):
			depth++
		case c == '}' || !p.postgres && (c == ']' || c == ')'):
			depth--
		case depth > 0 && p.isQuote(c):
			_, length := p.unquote(p.rest[n:])
			if length < 0 {
				return record.Value{}, false
			}
			n += length - 1
		}
	}
	text := bytes.TrimRight(p.rest[:n], " ")
	p.rest = p.rest[n:]
	return record.Value{Kind: record.Bare, Text: text}, depth == 0
}

// unquote returns the string with whose quote text starts, and how much of text it takes, or -1. Python's \n and the like
// would need to be told from DuckDB's and PostgreSQL's plain letters, so only quotes and backslashes may be escaped.
func (p *printed) unquote(text []byte) ([]byte, int) {
	out := []byte{}
	for i := 1; i < len(text); i++ {
		c := text[i]
		last := i+1 == len(text)
		switch {
		case c == '\\' && (last || !strings.ContainsRune(`\'"`, rune(text[i+1]))):
			return nil, -1
		case c == '\\', c == text[0] && !last && text[i+1] == c:
			i++
		case c == text[0]:
			return out, i + 1
		}
		out = append(out, text[i])
	}
	return nil, -1
}
