package charset

import (
	"bytes"
	"encoding/binary"
	"io"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/onceberg/onceberg/internal/input/record"
)

type state uint8

const (
	allASCII state = iota // So far.
	isUTF8
	isWindows1252
)

// evidence is how many bytes, from the first that is not ASCII, decide the encoding.
const evidence = 64 << 10

// checker passes UTF-8 through, and decodes Windows-1252. The first bytes that are not ASCII decide which it is.
type checker struct {
	r       io.Reader
	assumed func()
	state   state
	raw     []byte // Read, and not yet checked.
	ready   []byte // Checked, and not yet returned.
	decoded []byte // The memory behind ready.
	err     error
}

func (c *checker) Read(p []byte) (int, error) {
	for len(c.ready) == 0 {
		switch {
		case len(c.raw) == 0 && c.err != nil:
			return 0, c.err
		case len(c.raw) == 0 && c.state != isWindows1252:
			if n := c.readInPlace(p); n > 0 || len(p) == 0 {
				return n, nil
			}
		default:
			c.checkRaw()
		}
	}
	n := copy(p, c.ready)
	c.ready = c.ready[n:]
	return n, nil
}

// readInPlace reads into p, returns how much of that is good as it is, and keeps the rest for checkRaw.
func (c *checker) readInPlace(p []byte) int {
	var n int
	n, c.err = c.r.Read(p)
	good := asciiPrefix(p[:n])
	if c.state == isUTF8 {
		good += validPrefix(p[good:n])
	}
	c.raw = append(c.raw, p[good:n]...)
	return good
}

func (c *checker) checkRaw() {
	want := evidence
	if c.state == isUTF8 {
		want = utf8.UTFMax
	}
	for len(c.raw) < want && c.err == nil {
		c.raw = append(c.raw, make([]byte, want-len(c.raw))...)[:len(c.raw)]
		var n int
		n, c.err = c.r.Read(c.raw[len(c.raw):want])
		c.raw = c.raw[:len(c.raw)+n]
	}
	if c.state == allASCII {
		if !c.decide(c.raw[:min(len(c.raw), evidence)]) {
			c.fail("the text is neither UTF-8 nor Windows-1252")
			return
		}
	}
	if c.state == isWindows1252 {
		c.decode()
		return
	}
	good := validPrefix(c.raw)
	if good == 0 {
		c.fail("the text is not valid UTF-8")
		return
	}
	c.decoded = append(c.decoded[:0], c.raw[:good]...)
	c.ready, c.raw = c.decoded, c.raw[:copy(c.raw, c.raw[good:])]
}

// fail rejects the raw bytes, unless the stream broke: that is then the likelier cause.
func (c *checker) fail(what string) {
	if c.err == nil || c.err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection, not the end.
		c.err = record.Reject(0, nameIt, "%s: %q", what, c.raw[:min(len(c.raw), 8)])
	}
	c.raw = nil
}

func (c *checker) decide(sample []byte) bool {
	if good := validPrefix(sample); good > len(sample)-utf8.UTFMax && good > 0 && !utf8.FullRune(sample[good:]) ||
		indexOfUTF8(sample) >= 0 {
		c.state = isUTF8
		return true
	}
	// Western text has its accented letters mostly alone among ASCII ones. Other scripts come out as runs and symbols.
	var plausible, odd int
	for i := 0; i < len(sample); i++ {
		if sample[i] < utf8.RuneSelf {
			continue
		}
		start := i
		for i < len(sample) && sample[i] >= utf8.RuneSelf {
			i++
		}
		r := charmap.Windows1252.DecodeByte(sample[start])
		inWord := start > 0 && i < len(sample) && unicode.IsLetter(rune(sample[start-1])) && unicode.IsLetter(rune(sample[i]))
		if i-start > 3 || r == 'ƒ' || inWord && bytes.ContainsRune([]byte("£¥³¹¼½¾¿‚„†‡‰"), r) {
			odd++
		} else {
			plausible++
		}
	}
	if odd*10 > plausible {
		return false
	}
	c.state = isWindows1252
	c.assumed()
	return true
}

func (c *checker) decode() {
	end := len(c.raw)
	if i := indexOfUTF8(c.raw); i >= 0 {
		end = i
	}
	c.decoded = c.decoded[:0]
	for i, b := range c.raw[:end] {
		r := rune(b)
		if b >= utf8.RuneSelf {
			if r = charmap.Windows1252.DecodeByte(b); r == utf8.RuneError || unicode.IsControl(r) {
				end = i
				break
			}
		}
		c.decoded = utf8.AppendRune(c.decoded, r)
	}
	c.ready, c.raw = c.decoded, c.raw[:copy(c.raw, c.raw[end:])]
	if len(c.raw) > 0 {
		c.fail("the text is neither UTF-8 nor Windows-1252 throughout")
	}
}

// indexOfUTF8 finds a Latin letter or a typographic sign in UTF-8, which read as Windows-1252 is nonsense such as "Ã©".
func indexOfUTF8(text []byte) int {
	for i := 0; i+1 < len(text); i++ {
		if b := text[i]; (b == 0xc2 || b == 0xc3) && text[i+1]&0xc0 == 0x80 || b == 0xe2 && text[i+1] == 0x80 {
			return i
		}
	}
	return -1
}

func asciiPrefix(text []byte) int {
	rest := text
	for len(rest) >= 32 {
		word := binary.LittleEndian.Uint64(rest) | binary.LittleEndian.Uint64(rest[8:]) |
			binary.LittleEndian.Uint64(rest[16:]) | binary.LittleEndian.Uint64(rest[24:])
		if word&0x8080808080808080 != 0 {
			break
		}
		rest = rest[32:]
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

// validPrefix returns the length of the whole, valid characters with which text starts.
func validPrefix(text []byte) int {
	// The last character may be cut, so it is left out of the quick check of all the rest.
	n := max(0, len(text)-1)
	for n > 0 && len(text)-n < utf8.UTFMax && !utf8.RuneStart(text[n]) {
		n--
	}
	if !utf8.Valid(text[:n]) {
		n = 0
	}
	for n < len(text) {
		r, size := utf8.DecodeRune(text[n:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		n += size
	}
	return n
}
