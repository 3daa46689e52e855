package check

import (
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/spill"
	"github.com/onceberg/onceberg/snapshot"
)

// bucketCount makes one bucket's rows few enough to compare in memory, up to about a billion in all.
const bucketCount = 1024

// mark is what the index keeps of a row, beside the columns that it shows or orders by.
type mark struct {
	// group is the hash of the key, or of the row if there is no key.
	group, row digest.Sum
	// ordinal counts the rows that were added, and input is the row's number in the input.
	ordinal, input int64
}

// index sorts a mark for each row into buckets, so that rows with one key meet.
type index struct {
	options Options
	keys    *digest.Hasher // Nil without a key.
	rows    *digest.Hasher // Nil unless whole rows are compared.
	fields  []iceberg.NestedField
	carried []int // Positions of the key's columns, and then of LatestBy.
	schema  *arrow.Schema
	buckets *spill.Buckets
	added   int64
	// nullKeys and nullSequences are the rows that lack a value that they need.
	nullKeys, nullSequences problems

	keyHashes, rowHashes []digest.Sum
}

var markType = &arrow.FixedSizeBinaryType{ByteWidth: 48}

func newIndex(o Options) (*index, error) {
	x := &index{options: o}
	if len(o.Key) > 0 {
		x.keys = digest.NewKey(o.Schema, o.Key)
	}
	if o.Filters() {
		x.rows = digest.New(o.Schema, digest.Recipe{Ignored: o.Ignored})
	}
	columns := []arrow.Field{{Type: markType}}
	for _, id := range slices.DeleteFunc(append(slices.Clone(o.Key), o.LatestBy), func(id int) bool { return id == 0 }) {
		field, _ := o.Schema.FindFieldByID(id)
		if _, nested := field.Type.(iceberg.NestedType); nested && id == o.LatestBy {
			return nil, snapshot.Errorf(snapshot.ErrInvalid, "%s %s: values of type %s have no order", o.latestFlag(), cell.Name(field.Name), cell.TypeName(field.Type))
		}
		x.fields = append(x.fields, field)
		x.carried = append(x.carried, position(o.Schema, id))
		columns = append(columns, column.ArrowField(field.Name, field.Type, false))
	}
	x.schema = arrow.NewSchema(columns, nil)
	x.buckets = spill.NewBuckets(x.schema, o.Memory/2)
	return x, nil
}

func (x *index) add(batch arrow.RecordBatch, firstRow int64, numbers []int64) error {
	marks := make([]mark, batch.NumRows())
	buckets := make([]int32, batch.NumRows())
	if x.rows != nil {
		x.rowHashes = x.rows.Rows(batch, x.rowHashes)
	}
	groups := x.rowHashes
	if x.keys != nil {
		x.keyHashes = x.keys.Rows(batch, x.keyHashes)
		groups = x.keyHashes
	}
	for i := range marks {
		marks[i] = mark{group: groups[i], ordinal: x.added + int64(i), input: firstRow + int64(i)}
		if numbers != nil {
			marks[i].input = numbers[i]
		}
		if x.rows != nil {
			marks[i].row = x.rowHashes[i]
		}
		buckets[i] = int32(groups[i].Hi % bucketCount)
	}
	x.added += batch.NumRows()
	columns := []arrow.Array{markArray(marks)}
	for n, at := range x.carried {
		values := batch.Column(at)
		columns = append(columns, values)
		if n < len(x.options.Key) {
			x.noteNulls(&x.nullKeys, values, x.fields[n], marks)
		} else if x.options.Sequenced {
			x.noteNulls(&x.nullSequences, values, x.fields[n], marks)
		}
	}
	indexed := array.NewRecordBatch(x.schema, columns, batch.NumRows())
	defer indexed.Release()
	return x.buckets.Add(indexed, buckets)
}

func (x *index) noteNulls(into *problems, values arrow.Array, field iceberg.NestedField, marks []mark) {
	if values.NullN() == 0 {
		return
	}
	for i := range marks {
		if column.IsNull(values, i) {
			into.add(marks[i].input, func() string {
				return cell.Name(field.Name) + " is null at " + cell.Where(x.options.Locate, marks[i].input)
			})
		}
	}
}

func markArray(marks []mark) arrow.Array {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(marks))), len(marks)*markType.ByteWidth)
	return array.MakeFromData(array.NewData(markType, len(marks), []*memory.Buffer{nil, memory.NewBufferBytes(bytes)}, nil, 0, 0))
}

func markAt(marks arrow.Array, i int) (m mark) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&m)), markType.ByteWidth), marks.(*array.FixedSizeBinary).Value(i))
	return m
}
