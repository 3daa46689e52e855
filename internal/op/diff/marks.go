package diff

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/spill"
	"github.com/onceberg/onceberg/snapshot"
)

// mark is a row reduced to its hashes and its place.
type mark struct {
	row, key digest.Sum
	position uint64
	file     int32
	day      snapshot.Date
}

const (
	markSize = 48
	// marksAtOnce is how many are gathered before they are sorted into buckets.
	marksAtOnce = 32 << 10
)

var markSchema = arrow.NewSchema([]arrow.Field{{Name: "mark", Type: &arrow.FixedSizeBinaryType{ByteWidth: markSize}}}, nil)

// marks holds marks in numbered buckets, on disk beyond a budget. It is not safe for concurrent use.
type marks struct {
	buckets *spill.Buckets
	pending []byte
	numbers []int32
}

func newMarks(memory int64) *marks { return &marks{buckets: spill.NewBuckets(markSchema, memory)} }

func (s *marks) close() { s.buckets.Close() }

func (s *marks) add(bucket int32, m mark) error {
	for _, word := range [...]uint64{m.row.Hi, m.row.Lo, m.key.Hi, m.key.Lo, m.position, uint64(m.file)<<32 | uint64(uint32(m.day))} {
		s.pending = binary.LittleEndian.AppendUint64(s.pending, word)
	}
	s.numbers = append(s.numbers, bucket)
	if len(s.numbers) < marksAtOnce {
		return nil
	}
	return s.flush()
}

// flush comes between the last add and the first each.
func (s *marks) flush() error {
	data := array.NewData(markSchema.Field(0).Type, len(s.numbers), []*memory.Buffer{nil, memory.NewBufferBytes(s.pending)}, nil, 0, 0)
	defer data.Release()
	values := array.MakeFromData(data)
	defer values.Release()
	batch := array.NewRecordBatch(markSchema, []arrow.Array{values}, int64(len(s.numbers)))
	defer batch.Release()
	err := s.buckets.Add(batch, s.numbers)
	s.pending, s.numbers = s.pending[:0], s.numbers[:0]
	return err
}

func (s *marks) each(bucket int32, visit func(mark) error) error {
	for batch, err := range s.buckets.Read(bucket) {
		if err != nil {
			return err
		}
		values := batch.Column(0).(*array.FixedSizeBinary)
		for i := range values.Len() {
			if err := visit(decodeMark(values.Value(i))); err != nil {
				return err
			}
		}
	}
	return nil
}

func decodeMark(encoded []byte) mark {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(encoded[8*i:]) }
	return mark{
		row: digest.Sum{Hi: word(0), Lo: word(1)}, key: digest.Sum{Hi: word(2), Lo: word(3)},
		position: word(4), file: int32(word(5) >> 32), day: snapshot.Date(int32(word(5))),
	}
}
