package input

import (
	"cmp"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/batch/recycle"
	"github.com/onceberg/onceberg/internal/input/record"
)

// gaps holds, for each column, the rows of a batch whose file or JSON object lacks it. A nil one records nothing.
type gaps []*roaring64.Bitmap

func (g gaps) add(place int, start, end int64) {
	if g == nil || start == end {
		return
	}
	if g[place] == nil {
		g[place] = roaring64.New()
	}
	g[place].AddRange(uint64(start), uint64(end))
}

// addAbsent adds the rows whose objects lack a key. A null that is spelled out has a place in the text.
func (g gaps) addAbsent(place int, first int64, cells []record.Span) {
	for i := 0; g != nil && i < len(cells); i++ {
		if cells[i] == (record.Span{}) {
			g.add(place, first+int64(i), first+int64(i)+1)
		}
	}
}

// column returns the column that Request.Lacking asks for.
func (g gaps) column(columns *arrow.Schema, rows int) arrow.Array {
	var places []int
	for place := range g {
		if g[place] != nil {
			places = append(places, place)
		}
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Compare(columns.Field(a).Name, columns.Field(b).Name) })
	builder := array.NewStringBuilder(recycle.Allocator)
	defer builder.Release()
	var names []string
	for row := range rows {
		names = names[:0]
		for _, place := range places {
			if g[place].Contains(uint64(row)) {
				names = append(names, columns.Field(place).Name)
			}
		}
		if len(names) == 0 {
			builder.AppendNull()
		} else {
			builder.Append(strings.Join(names, "\x00"))
		}
	}
	return builder.NewArray()
}
