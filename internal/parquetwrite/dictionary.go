package parquetwrite

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// dictionary numbers a column chunk's distinct values in order of first appearance.
type dictionary struct {
	page  []byte  // the values, in the plain encoding
	table []int32 // open addressing: an index plus one, or zero
	count int
	seen  int // values looked up

	// For byte arrays only.
	keys         [][2]uint64
	starts, ends []int32 // in page
}

// Odd constants whose products spread the bits of a value.
const (
	mixA = 0x9e3779b97f4a7c15
	mixB = 0xc2b2ae3d27d4eb4f
)

// longKey marks a key that holds a hash of a byte array, and not the bytes themselves.
const longKey = 0xff << 56

// newTable replaces the table with an empty one that has room to spare, and returns the shift from a hash to a slot.
func (d *dictionary) newTable() uint {
	size := max(64, 4*len(d.table))
	if size > 1<<16 {
		size /= 2
	}
	release(&d.table)
	clear(resize(&d.table, size))
	return d.shift()
}

func (d *dictionary) shift() uint { return uint(64 - bits.TrailingZeros(uint(len(d.table)))) }

func (d *dictionary) crowded() bool { return 8*d.count >= 3*len(d.table) }

func (d *dictionary) place(slot uint64, index int) {
	for d.table[slot] != 0 {
		slot = (slot + 1) & uint64(len(d.table)-1)
	}
	d.table[slot] = int32(index + 1)
}

func hashNumber(v uint64) uint64 { return (v ^ v>>29) * mixA }

// indexNumbers sets each of out to the index of its value.
func indexNumbers[T uint32 | uint64](d *dictionary, values []T, out []int32) {
	d.seen += len(values)
	known := view[T](d.page)
	for len(values) > 0 {
		if d.crowded() {
			shift := d.newTable()
			for i, v := range known {
				d.place(hashNumber(uint64(v))>>shift, i)
			}
		}
		// So many new values can fill only half of the table.
		count := min(len(values), len(d.table)/2-d.count)
		known = reserve(known, count)
		table, shift, mask := d.table, d.shift()&63, uint64(len(d.table)-1)
		for i, v := range values[:count] {
			slot := hashNumber(uint64(v)) >> shift
			for table[slot] != 0 && known[table[slot]-1] != v {
				slot = (slot + 1) & mask
			}
			if table[slot] == 0 {
				known = known[:len(known)+1]
				known[len(known)-1] = v
				table[slot] = int32(len(known))
			}
			out[i] = table[slot] - 1
		}
		d.count, values, out = len(known), values[count:], out[count:]
	}
	d.page = view[byte](known)
}

// keyMasks keep the first n bytes of a key.
var keyMasks = func() (masks [16][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func hashKey(low, high uint64) uint64 {
	upper, lower := bits.Mul64(low^mixA, high^mixB)
	return (upper ^ lower) * mixA
}

// indexBytes sets each of out to the index of its value. A value of under 16 bytes is its own key, with its length.
func (d *dictionary) indexBytes(values spans, prefix int, out []int32) {
	d.seen += len(out)
	if d.table == nil {
		d.newTable()
	}
	data, shift := values.data, d.shift()&63
	for i := range out {
		start, end := int(values.starts[i]), int(values.ends[i])
		low, high := uint64(0), uint64(longKey)
		if length := end - start; length >= 16 {
			low = xxh3.Hash(data[start:end])
		} else {
			var padded [16]byte
			if start+16 <= len(data) {
				padded = [16]byte(data[start:])
			} else {
				copy(padded[:], data[start:end])
			}
			mask := &keyMasks[length&15]
			low = binary.LittleEndian.Uint64(padded[:]) & mask[0]
			high = binary.LittleEndian.Uint64(padded[8:])&mask[1] | uint64(length)<<56
		}
		for slot := hashKey(low, high) >> shift; ; slot = (slot + 1) & uint64(len(d.table)-1) {
			index := d.table[slot] - 1
			if index < 0 {
				out[i] = int32(d.count)
				d.addBytes(slot, [2]uint64{low, high}, data[start:end], prefix)
				shift = d.shift() & 63
				break
			}
			if key := &d.keys[index]; key[0] == low && key[1] == high &&
				(high != longKey || bytes.Equal(d.page[d.starts[index]:d.ends[index]], data[start:end])) {
				out[i] = index
				break
			}
		}
	}
}

func (d *dictionary) addBytes(slot uint64, key [2]uint64, value []byte, prefix int) {
	entry := extend(&d.page, prefix+len(value))
	if prefix > 0 {
		binary.LittleEndian.PutUint32(entry, uint32(len(value)))
	}
	copy(entry[prefix:], value)
	extend(&d.keys, 1)[0] = key
	extend(&d.starts, 1)[0] = int32(len(d.page) - len(value))
	extend(&d.ends, 1)[0] = int32(len(d.page))
	d.count++
	d.table[slot] = int32(d.count)
	if d.crowded() {
		shift := d.newTable()
		for i, key := range d.keys {
			d.place(hashKey(key[0], key[1])>>shift, i)
		}
	}
}

// outgrows reports whether the dictionary is over limit bytes, or is clearly going to be.
func (d *dictionary) outgrows(limit int) bool {
	if len(d.page) > limit {
		return true
	}
	repeats := d.seen - d.count
	if d.count == 0 || repeats > d.seen/4 {
		return false
	}
	// Among n draws from D values, about n²/2D repeat an earlier one. The 3 allows for bad luck in a small sample.
	distinct := float64(d.seen) * float64(d.seen) / float64(2*(repeats+3))
	return distinct*float64(len(d.page))/float64(d.count) > float64(limit)
}

// indexWidth returns the bits that an index takes.
func (d *dictionary) indexWidth() int { return max(bits.Len(uint(max(d.count, 1)-1)), 1) }

func (d *dictionary) memory() int {
	return cap(d.page) + 16*cap(d.keys) + 4*(cap(d.table)+cap(d.starts)+cap(d.ends))
}

func (d *dictionary) release() {
	release(&d.page)
	release(&d.table)
	release(&d.keys)
	release(&d.starts)
	release(&d.ends)
}
