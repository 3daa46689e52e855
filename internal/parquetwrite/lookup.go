package parquetwrite

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// A large dictionary is not in the nearest cache, and a loop that probes for one value after another waits for each
// miss in turn. So values are looked up in passes that have no branch to mispredict, whose misses overlap: one reads
// every value's first slot, and the next checks those guesses. Only the values left over are probed for.

// Odd constants whose products spread the bits of a value.
const (
	mixA = 0x9e3779b97f4a7c15
	mixB = 0xc2b2ae3d27d4eb4f
)

func hashNumber(v uint64) uint64 { return (v ^ v>>29) * mixA }

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// indexNumbers sets each of out to the index of its value.
func indexNumbers[T uint32 | uint64](w *worker, d *dictionary, values []T, out []int32) {
	d.seen += len(values)
	if d.table == nil {
		d.newTable()
	}
	known, table, shift := view[T](d.page), d.table, d.shift()&63
	out, missed := out[:len(values)], resize(&w.missed, len(values))
	for i, v := range values {
		out[i] = max(table[hashNumber(uint64(v))>>shift]-1, 0)
	}
	count := 0
	for i, v := range values {
		missed[count] = int32(i)
		count += oneIf(len(known) == 0 || known[out[i]] != v)
	}
	for _, i := range missed[:count] {
		v := values[i]
		slot := hashNumber(uint64(v)) >> shift
		for table[slot] != 0 && known[table[slot]-1] != v {
			slot = (slot + 1) & uint64(len(table)-1)
		}
		if out[i] = table[slot] - 1; out[i] >= 0 {
			continue
		}
		if len(known) == cap(known) {
			known = reserve(known, 1)
		}
		out[i], known = int32(d.count), append(known, v)
		d.count++
		if table[slot] = int32(d.count); d.crowded() {
			shift = d.newTable() & 63
			table = d.table
			for index, v := range known {
				d.place(hashNumber(uint64(v))>>shift, index)
			}
		}
	}
	d.page = view[byte](known)
}

// longKey marks a key that holds a hash of a byte array. A value of under 16 bytes is its own key, with its length.
const longKey = 0xff << 56

// keyMasks keep the first n bytes of a key.
var keyMasks = func() (masks [16][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func hashKey(key *[2]uint64) uint64 {
	upper, lower := bits.Mul64(key[0]^mixA, key[1]^mixB)
	return (upper ^ lower) * mixA
}

// keysOf also reports whether any of the values is long.
func (w *worker) keysOf(values spans) (keys [][2]uint64, long bool) {
	keys = resize(&w.keys, len(values.starts))
	data, starts, ends := values.data, values.starts[:len(keys)], values.ends[:len(keys)]
	var padded [16]byte
	for i := range keys {
		start, length := int(starts[i]), int(ends[i]-starts[i])
		value := data[start:]
		if length >= 16 {
			keys[i], long = [2]uint64{xxh3.Hash(value[:length]), longKey}, true
			continue
		}
		if len(value) < 16 {
			copy(padded[:], value)
			value = padded[:]
		}
		key, mask := &keys[i], &keyMasks[length&15]
		key[1] = binary.LittleEndian.Uint64(value[8:16])&mask[1] | uint64(length)<<56
		key[0] = binary.LittleEndian.Uint64(value) & mask[0]
	}
	return keys, long
}

// indexBytes sets each of out to the index of its value, and adds the new ones after a length of prefix bytes.
func (d *dictionary) indexBytes(w *worker, values spans, prefix int, out []int32) {
	keys, long := w.keysOf(values)
	if d.seen += len(keys); d.table == nil {
		d.newTable()
		d.probe(&keys[0], values.at(0), prefix)
	}
	known, table, shift := d.keys, d.table, d.shift()&63
	out, missed := out[:len(keys)], resize(&w.missed, len(keys))
	for i := range keys {
		out[i] = max(table[hashKey(&keys[i])>>shift]-1, 0)
	}
	count := 0
	for i := range keys {
		key, guess := &keys[i], &known[out[i]]
		missed[count] = int32(i)
		count += oneIf((key[0]^guess[0])|(key[1]^guess[1]) != 0)
	}
	for _, i := range missed[:count] {
		out[i] = d.probe(&keys[i], values.at(int(i)), prefix)
	}
	if long {
		d.confirm(w, keys, values, prefix, out)
	}
}

// confirm compares the bytes of long values, since two may have one hash.
func (d *dictionary) confirm(w *worker, keys [][2]uint64, values spans, prefix int, out []int32) {
	starts := resize(&w.missed, len(out))
	for i, index := range out {
		starts[i] = d.starts[index]
		w.fetched += d.page[max(starts[i]-1, 0)] + d.page[max(d.ends[index]-1, 0)]
	}
	for i, index := range out {
		if keys[i][1] == longKey && !bytes.Equal(d.page[starts[i]:d.ends[index]], values.at(i)) {
			out[i] = d.probe(&keys[i], values.at(i), prefix)
		}
	}
}

// probe returns the index of value, which it adds if it is new.
func (d *dictionary) probe(key *[2]uint64, value []byte, prefix int) int32 {
	slot := hashKey(key) >> d.shift()
	for ; d.table[slot] != 0; slot = (slot + 1) & uint64(len(d.table)-1) {
		index := d.table[slot] - 1
		if d.keys[index] == *key && (key[1] != longKey || bytes.Equal(d.page[d.starts[index]:d.ends[index]], value)) {
			return index
		}
	}
	entry := extend(&d.page, prefix+len(value))
	if prefix > 0 {
		binary.LittleEndian.PutUint32(entry, uint32(len(value)))
	}
	copy(entry[prefix:], value)
	if d.count == cap(d.keys) || d.count == cap(d.starts) {
		d.keys, d.starts, d.ends = reserve(d.keys, 1), reserve(d.starts, 1), reserve(d.ends, 1)
	}
	d.keys, d.starts, d.ends = append(d.keys, *key), append(d.starts, int32(len(d.page)-len(value))), append(d.ends, int32(len(d.page)))
	d.count++
	if d.table[slot] = int32(d.count); d.crowded() {
		shift := d.newTable()
		for index := range d.keys {
			d.place(hashKey(&d.keys[index])>>shift, index)
		}
	}
	return int32(d.count - 1)
}
