package digest

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/zeebo/xxh3"
)

const canonicalNaN = 0x7ff8000000000000

// addCells adds to each of sums, which are at most blockRows, the cell of one value of data, from start on.
func (f *field) addCells(data arrow.ArrayData, start int, sums []Sum) {
	at := data.Offset() + start
	if validity := buffer(data, 0); len(validity) > 0 {
		if valid := bitutil.CountSetBits(validity, at, len(sums)); valid < len(sums) {
			if valid > 0 {
				f.addValid(data, validity, at, sums)
			}
			return
		}
	}
	f.addAll(data, at, sums)
}

// addValid hashes whatever lies under the nulls too and masks it out, which is faster than a branch for each row.
func (f *field) addValid(data arrow.ArrayData, validity []byte, at int, sums []Sum) {
	var block [blockRows]Sum
	cells := block[:len(sums)]
	f.addAll(data, at, cells)
	for i, cell := range cells {
		mask := -bit(validity, at+i)
		sums[i] = sums[i].Add(Sum{cell.Hi & mask, cell.Lo & mask})
	}
}

// addAll takes no notice of nulls. The position at counts from the start of the buffers, not of the slice.
func (f *field) addAll(data arrow.ArrayData, at int, sums []Sum) {
	switch data.DataType().ID() {
	case arrow.NULL:
	case arrow.BOOL:
		addBooleans(buffer(data, 1), at, f.key, sums)
	case arrow.INT32, arrow.DATE32:
		addIntegers(values[int32](data)[at:], f.key, sums)
	case arrow.INT64, arrow.TIME64, arrow.TIMESTAMP:
		addIntegers(values[int64](data)[at:], f.key, sums)
	case arrow.FLOAT32:
		addFloats(values[float32](data)[at:], f, sums)
	case arrow.FLOAT64:
		addFloats(values[float64](data)[at:], f, sums)
	case arrow.DECIMAL128:
		addDecimals(values[decimal128.Num](data)[at:], f.key, sums)
	case arrow.STRING, arrow.BINARY:
		addBytes(values[int32](data)[at:], buffer(data, 2), f.key, sums)
	case arrow.FIXED_SIZE_BINARY:
		width := data.DataType().(*arrow.FixedSizeBinaryType).ByteWidth
		addFixed(buffer(data, 1)[at*width:], width, f.key, sums)
	case arrow.STRUCT:
		f.addStructs(data, at, sums)
	case arrow.LIST, arrow.MAP:
		f.addCollections(data, at, sums)
	default:
		panic(fmt.Sprintf("digest: %s is not in table form", data.DataType()))
	}
}

func buffer(data arrow.ArrayData, i int) []byte {
	if buffers := data.Buffers(); i < len(buffers) && buffers[i] != nil {
		return buffers[i].Bytes()
	}
	return nil
}

func values[T arrow.FixedWidthType](data arrow.ArrayData) []T {
	return arrow.GetData[T](buffer(data, 1))
}

func bit(bitmap []byte, i int) uint64 { return uint64(bitmap[i>>3]>>(i&7)) & 1 }

func addBooleans(bitmap []byte, at int, key Sum, sums []Sum) {
	cells := [2]Sum{permute(key.Hi, key.Lo), permute(key.Hi, key.Lo^1)}
	for i := range sums {
		sums[i] = sums[i].Add(cells[bit(bitmap, at+i)])
	}
}

func addIntegers[T int32 | int64](numbers []T, key Sum, sums []Sum) {
	for i, number := range numbers[:len(sums)] {
		n := int64(number)
		sums[i] = sums[i].Add(permute(uint64(n>>63)^key.Hi, uint64(n)^key.Lo))
	}
}

func addFloats[T float32 | float64](numbers []T, f *field, sums []Sum) {
	key, narrow, unsignedZero := f.key, f.narrow, f.unsignedZero
	for i, number := range numbers[:len(sums)] {
		x := float64(number)
		if narrow {
			x = float64(float32(x))
		}
		word := math.Float64bits(x)
		if math.IsNaN(x) {
			word = canonicalNaN
		} else if unsignedZero && x == 0 {
			word = 0
		}
		sums[i] = sums[i].Add(permute(key.Hi, word^key.Lo))
	}
}

func addDecimals(numbers []decimal128.Num, key Sum, sums []Sum) {
	for i, n := range numbers[:len(sums)] {
		sums[i] = sums[i].Add(permute(uint64(n.HighBits())^key.Hi, n.LowBits()^key.Lo))
	}
}

func addBytes(offsets []int32, content []byte, key Sum, sums []Sum) {
	start := offsets[0]
	for i, end := range offsets[1:][:len(sums)] {
		word := xxh3.Hash128(content[start:end])
		sums[i] = sums[i].Add(permute(word.Hi^key.Hi, word.Lo^key.Lo))
		start = end
	}
}

func addFixed(content []byte, width int, key Sum, sums []Sum) {
	for i := range sums {
		word := xxh3.Hash128(content[i*width:][:width])
		sums[i] = sums[i].Add(permute(word.Hi^key.Hi, word.Lo^key.Lo))
	}
}

func (f *field) addStructs(data arrow.ArrayData, at int, sums []Sum) {
	var block [blockRows]Sum
	words := block[:len(sums)]
	f.addChildren(data, at, words)
	for i, word := range words {
		sums[i] = sums[i].Add(permute(word.Hi^f.key.Hi, word.Lo^f.key.Lo))
	}
}

func (f *field) addChildren(data arrow.ArrayData, at int, sums []Sum) {
	for i, child := range data.Children() {
		f.children[i].addCells(child, at, sums)
	}
}

// addCollections hashes lists or maps. Their items are hashed a block at a time, however long one of them is.
func (f *field) addCollections(data arrow.ArrayData, at int, sums []Sum) {
	offsets := values[int32](data)[at:][:len(sums)+1]
	items := data.Children()[0]
	isMap := data.DataType().ID() == arrow.MAP
	var block [blockRows]Sum
	var cells []Sum
	for i := range sums {
		var word Sum
		if !isMap {
			word = f.nestedKey
		}
		for item := int(offsets[i]); item < int(offsets[i+1]); item++ {
			if len(cells) == 0 {
				cells = block[:min(blockRows, int(offsets[len(sums)])-item)]
				clear(cells)
				if isMap {
					f.addChildren(items, items.Offset()+item, cells)
				} else {
					f.children[0].addCells(items, item, cells)
				}
			}
			if isMap {
				word = word.Add(permute(cells[0].Hi^f.nestedKey.Hi, cells[0].Lo^f.nestedKey.Lo))
			} else {
				word = word.Add(cells[0])
				word = permute(word.Hi, word.Lo)
			}
			cells = cells[1:]
		}
		sums[i] = sums[i].Add(permute(word.Hi^f.key.Hi, word.Lo^f.key.Lo))
	}
}
