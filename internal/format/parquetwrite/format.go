package parquetwrite

import (
	"cmp"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/format"
)

// Options tune the encoding. The zero value is good for most tables.
type Options struct {
	// Codec is zstd if it is the zero value.
	Codec Codec
	// PageSize is the most bytes in a page before compression, give or take a few rows.
	PageSize int
	// DictionarySize is the size of a column's dictionary beyond which its values are written plain.
	DictionarySize int
	// Memory is about what a row group may hold. Wide tables get smaller pages and dictionaries to fit it.
	Memory int64
	// Blooms has the bloom filters to write, by field ID. A boolean gets none.
	Blooms map[int]Bloom
	// SortedBy is the order in which the caller adds the rows of every row group.
	SortedBy []SortField
}

const (
	// A page of numbers fits one zstd block, with its levels, and stays in the processor's cache.
	numberPageSize = 128_000
	// Text repeats itself over longer distances.
	textPageSize = 512 << 10
	// With less memory for each column, dictionaries would take the room of most of a row group's rows.
	minDictionaryShare = 16 << 10
)

// Format is a schema and the way to encode it. It learns how each column compresses, so of all its row groups only
// one call to Append or Seal may run at a time. Its files can be written meanwhile.
type Format struct {
	leaves         []Leaf
	choices        []methodChoices // by leaf
	elements       []schemaElement
	codec          Codec
	pageSize       int
	dictionarySize int // zero for no dictionaries
	blooms         map[int]Bloom
	sorting        []format.SortingColumn
}

// NewFormat fails if schema has a type that it cannot write.
func NewFormat(schema *iceberg.Schema, o Options) (*Format, error) {
	var b schemaBuilder
	if err := b.root(schema); err != nil {
		return nil, err
	}
	share := int(cmp.Or(o.Memory, 128<<20) / int64(max(len(b.leaves), 1)))
	dictionarySize := min(cmp.Or(o.DictionarySize, 2<<20), share/2, 64<<20)
	if share < minDictionaryShare {
		dictionarySize = 0
	}
	return &Format{
		leaves:         b.leaves,
		choices:        make([]methodChoices, len(b.leaves)),
		elements:       b.elements,
		codec:          o.Codec,
		pageSize:       min(cmp.Or(o.PageSize, textPageSize), textPageSize, max(share/4, 4<<10)),
		dictionarySize: dictionarySize,
		blooms:         o.Blooms,
		sorting:        sortingColumns(b.leaves, o.SortedBy),
	}, nil
}

// Leaves returns the file's columns, in order. The caller must not change them.
func (f *Format) Leaves() []Leaf { return f.leaves }
