// Package digest hashes a run's rows so that their order, batching and file format do not matter.
//
// Digests are stored in tables, so version 1, described here, never changes.
//
// All numbers have 128 bits, written (hi, lo), and + wraps. Let fold(x, c) be the exclusive or of the two halves of
// the 128-bit product of the 64-bit x and c. The permutation P takes (hi, lo) through four Feistel rounds:
//
//	hi ^= fold(lo, 0x9e3779b97f4a7c15)
//	lo ^= fold(hi, 0xbb67ae8584caa73b)
//	hi ^= fold(lo, 0xa54ff53a5f1d36f1)
//	lo ^= fold(hi, 0xd1b54a32d192ed03)
//
// Since P is a permutation, no input, zero included, makes it lose anything. A key is the 128-bit XXH3, with no seed,
// of a text: key(id) that of "onceberg field " and the field ID in decimal, and ROW, LIST and ENTRY those of
// "onceberg row", "onceberg list" and "onceberg entry".
//
// A null's cell is 0. The cell of any other value in the field id is P(word ^ key(id)), where the word of
//
//   - a boolean is 0 or 1;
//   - an int, long, date (days), time or timestamp (microseconds), timestamp_ns (nanoseconds) or decimal (unscaled) is
//     that number in two's complement, whatever its width;
//   - a double is (0, its IEEE 754 bits), with 0x7ff8000000000000 for every NaN. -0.0 is not 0.0. A float is the double
//     that it widens to;
//   - a string (UTF-8), binary, fixed or UUID (16 bytes, big-endian) is the 128-bit XXH3 of its bytes;
//   - a struct is the sum of its fields' cells;
//   - a list starts as LIST, and becomes P(word + cell) for each element in turn;
//   - a map is the sum over its entries of P((the key's cell + the value's cell) ^ ENTRY).
//
// Elements, keys and values have field IDs of their own. A row's hash is P((the sum of its cells) ^ ROW), and the
// digest is the sum of the rows' hashes. So parts add up, duplicates count, and a column that is null changes nothing.
//
// The digest guards against accidents. It is not a signature: someone who sets out to make a collision can.
package digest

import (
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// Sum is the hash of a row, or the total of such hashes. The zero Sum is the digest of no rows.
type Sum struct{ Hi, Lo uint64 }

// Add returns the digest of the rows of both.
func (s Sum) Add(other Sum) Sum {
	lo, carry := bits.Add64(s.Lo, other.Lo, 0)
	hi, _ := bits.Add64(s.Hi, other.Hi, carry)
	return Sum{hi, lo}
}

// String returns the version, a colon, and 32 hexadecimal digits.
func (s Sum) String() string { return fmt.Sprintf("1:%016x%016x", s.Hi, s.Lo) }

// permute is P of the package comment. The hot loops need it to stay small enough to be inlined.
func permute(hi, lo uint64) Sum {
	a, b := bits.Mul64(lo, 0x9e3779b97f4a7c15)
	hi ^= a ^ b
	a, b = bits.Mul64(hi, 0xbb67ae8584caa73b)
	lo ^= a ^ b
	a, b = bits.Mul64(lo, 0xa54ff53a5f1d36f1)
	hi ^= a ^ b
	a, b = bits.Mul64(hi, 0xd1b54a32d192ed03)
	return Sum{hi, lo ^ a ^ b}
}

func keyOf(name string) Sum { return Sum(xxh3.HashString128("onceberg " + name)) }
