package export

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/table/datafile"
)

// parquetFile gives a column of the type unknown as text that is null. A data file would leave it out.
type parquetFile struct {
	*datafile.Encoder
	stored *arrow.Schema
}

func newParquet(w io.Writer, schema *arrow.Schema) (Writer, error) {
	columns := icebergSchema(schema)
	encoder, err := datafile.NewEncoder(w, columns, nil)
	if err != nil {
		return nil, err
	}
	return parquetFile{encoder, column.ArrowSchema(columns)}, nil
}

func (p parquetFile) Write(batch arrow.RecordBatch) error {
	columns := make([]arrow.Array, batch.NumCols())
	for i, values := range batch.Columns() {
		data := withType(values.Data(), p.stored.Field(i).Type)
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	stored := array.NewRecordBatch(p.stored, columns, batch.NumRows())
	defer stored.Release()
	return p.Encoder.Write(stored)
}

// withType returns data as type t, which differs from its own only where that is Arrow's null.
func withType(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	if data.DataType().ID() == arrow.NULL {
		return column.Nulls(t, data.Len()).Data()
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = withType(child, t.(arrow.NestedType).Fields()[i].Type)
		defer children[i].Release()
	}
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
