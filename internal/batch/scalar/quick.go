package scalar

import (
	"encoding/binary"
	"math/bits"
)

// The quick readers take only the spellings that programs write, and leave the rest to the full parsers, with which
// they agree. They work on eight bytes at once, and may look past the end of text, within its capacity.

const (
	eachByte = 0x0101010101010101
	zeros    = '0' * eachByte
	highBits = 0x80 * eachByte
)

// nonDigits has the high bit set in some byte unless every byte of word is 0 to 9.
func nonDigits(word uint64) uint64 { return (word + 0x76*eachByte | word) & highBits }

// eightDigits returns the number whose digits are the bytes of word, the first in the lowest.
func eightDigits(word uint64) uint64 {
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// QuickInt reads up to 18 digits, with no leading zero and perhaps a minus.
func QuickInt(text []byte) (int64, bool) {
	if n := uint(len(text)); n-1 < 8 && cap(text) >= 8 && (text[0] > '0' || n == 1) {
		word := (binary.LittleEndian.Uint64(text[:8]) ^ zeros) << ((64 - 8*n) & 63)
		return int64(eightDigits(word)), nonDigits(word) == 0
	}
	value, places, ok := QuickDecimal(text, 0)
	return value, ok && places == 0
}

// QuickDecimal reads up to 18 digits, perhaps with a minus and with mark between two of them, as value × 10^-places.
// It takes neither a leading zero nor minus zero. A mark of 0 matches nothing.
func QuickDecimal(text []byte, mark byte) (value int64, places int, ok bool) {
	sign := int64(1)
	if len(text) > 1 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	n := len(text)
	if n == 0 || n > 19 || !isDigit(text[0]) || text[0] == '0' && n > 1 && text[1] != mark {
		return 0, 0, false
	}
	if n <= 8 && cap(text) >= 8 {
		word := (binary.LittleEndian.Uint64(text[:8]) ^ zeros) << (uint(64-8*n) & 63)
		if others := nonDigits(word); others != 0 {
			at := uint(bits.TrailingZeros64(others)) & 56
			if byte(word>>at)^'0' != mark || mark == 0 || at == 56 {
				return 0, 0, false
			}
			places = int(7 - at/8)
			word = word&(1<<at-1)<<8 | word&^(0x100<<at-1)
		}
		value = int64(eightDigits(word))
		return sign * value, places, nonDigits(word) == 0 && (value != 0 || sign > 0)
	}
	for i, c := range text {
		switch {
		case isDigit(c):
			value = value*10 + int64(c-'0')
		case c == mark && mark != 0 && places == 0 && i < n-1:
			places = n - 1 - i
		default:
			return 0, 0, false
		}
	}
	return sign * value, places, (n < 19 || places > 0) && (value != 0 || sign > 0)
}

// Calendar reads ISO dates quickly, by remembering the last one.
type Calendar struct {
	head uint64
	tail uint16
	day  int32
	some bool
}

// Day reads the YYYY-MM-DD with which text starts.
func (c *Calendar) Day(text []byte) (int32, bool) {
	if len(text) < 10 {
		return 0, false
	}
	head := binary.LittleEndian.Uint64(text)
	tail := binary.LittleEndian.Uint16(text[8:])
	if head == c.head && tail == c.tail {
		return c.day, c.some
	}
	const dashes, pattern = 0xff0000ff00000000, 0x2d30302d30303030 // "0000-00-"
	word := head ^ pattern
	if word&dashes != 0 || nonDigits(word) != 0 || !isDigit(text[8]) || !isDigit(text[9]) {
		return 0, false
	}
	digits := int(eightDigits(word))
	day, ok := civilDay(digits/10000, digits%1000/10, int(text[8]-'0')*10+int(text[9]-'0'))
	c.head = head
	c.tail = tail
	c.day = int32(day)
	c.some = ok
	return c.day, ok
}

// Timestamp reads YYYY-MM-DD, a T or a space, HH:MM:SS and up to six decimal places, as microseconds since 1970.
// If Z, ±HH, ±HHMM or ±HH:MM follows, they are in UTC.
func (c *Calendar) Timestamp(text []byte) (micros int64, zoned, ok bool) {
	if len(text) < 19 || text[10] != 'T' && text[10] != ' ' {
		return 0, false, false
	}
	day, ok := c.Day(text)
	const colons, pattern = 0x0000ff0000ff0000, 0x30303a30303a3030 // "00:00:00"
	word := binary.LittleEndian.Uint64(text[11:]) ^ pattern
	pairs := word*10 + word>>8
	hour, minute, second := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
	if !ok || word&colons != 0 || nonDigits(word) != 0 || hour > 23 || minute > 59 || second > 59 {
		return 0, false, false
	}
	micros = int64(day)*MicrosPerDay + int64(hour*3600+minute*60+second)*microsPerSecond
	text = text[19:]
	if len(text) > 1 && text[0] == '.' && cap(text) >= 9 {
		word = binary.LittleEndian.Uint64(text[1:9]) ^ zeros
		places := min(bits.TrailingZeros64(nonDigits(word))/8, len(text)-1)
		if places == 0 || places > 6 {
			return 0, false, false
		}
		micros += int64(eightDigits(word & (1<<(8*places) - 1) << 16))
		text = text[1+places:]
	}
	switch {
	case len(text) == 0:
		return micros, false, true
	case len(text) == 1:
		return micros, true, text[0] == 'Z'
	}
	rest := cursor(text)
	offset, ok := rest.numericOffset()
	return micros - offset*microsPerSecond, true, ok && len(rest) == 0
}

// FineTimestamp is Timestamp for up to nine decimal places. nanos is what those after the sixth add.
func (c *Calendar) FineTimestamp(text []byte) (micros, nanos int64, zoned, ok bool) {
	const point, seventh = 19, 26
	end := point + 1
	for len(text) > seventh && text[point] == '.' && end < min(len(text), seventh+3) && isDigit(text[end]) {
		end++
	}
	var short [seventh + len("+00:00") + 8]byte
	if end > seventh && len(text) <= len(short) {
		for at := seventh; at < seventh+3; at++ {
			nanos *= 10
			if at < end {
				nanos += int64(text[at] - '0')
			}
		}
		text = append(append(short[:0], text[:seventh]...), text[end:]...)
	}
	micros, zoned, ok = c.Timestamp(text)
	return micros, nanos, zoned, ok
}
