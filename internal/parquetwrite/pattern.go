package parquetwrite

import "encoding/binary"

// pageShape says where a page's values start, and how far apart they may be. A stride of zero means unknown.
type pageShape struct{ start, stride int }

// pattern says that from start on, a page is count times some bytes of its own followed by some that are the same
// as one stride before: the high bytes of numbers of a similar size, or the length and prefix of IDs.
type pattern struct {
	start, count int
	own, shared  int
}

const (
	maxStride = 64
	// zstd has no shorter match, and needs extra bits for a longer one.
	minShared, maxShared = 3, 34
)

// findPattern returns the longest run of bytes that all values share, or the zero pattern. raw has slack.
func findPattern(raw []byte, shape pageShape) pattern {
	values, stride := raw[shape.start:], shape.stride
	if stride <= minShared || stride > maxStride || len(values)%stride != 0 || len(values) < 16*stride {
		return pattern{}
	}
	var differs [maxStride]byte
	padded := values[:len(values)+8]
	for offset := 0; offset < stride; offset += 8 {
		first, changed := binary.LittleEndian.Uint64(padded[offset:]), uint64(0)
		for at := offset; at < len(values); at += stride {
			changed |= binary.LittleEndian.Uint64(padded[at:at+8]) ^ first
		}
		binary.LittleEndian.PutUint64(differs[offset:], changed)
	}
	// A run may go on from the end of one value into the start of the next.
	longest, end, run := 0, 0, 0
	for i := range 2 * stride {
		if run++; differs[i%stride] != 0 {
			run = 0
		}
		if run > longest && run < stride && run <= maxShared {
			longest, end = run, i+1
		}
	}
	if longest < minShared {
		return pattern{}
	}
	return pattern{start: shape.start + end, count: (len(values) - end) / stride, own: stride - longest, shared: longest}
}

// ownBytes gathers the bytes that count values do not share. values has slack.
func (w *worker) ownBytes(values []byte, count int, p pattern) []byte {
	own, stride := p.own, p.own+p.shared
	out := resize(&w.literals, count*own)
	dst, src := out[:len(out)+slack], values[:count*stride+slack]
	switch {
	case own <= 8:
		for from, to := 0, 0; to < len(out); from, to = from+stride, to+own {
			*(*[8]byte)(dst[to : to+8]) = [8]byte(src[from : from+8])
		}
	case own <= 16:
		for from, to := 0, 0; to < len(out); from, to = from+stride, to+own {
			*(*[16]byte)(dst[to : to+16]) = [16]byte(src[from : from+16])
		}
	default:
		for from, to := 0, 0; to < len(out); from, to = from+stride, to+own {
			copy(dst[to:to+own], src[from:])
		}
	}
	return out
}
