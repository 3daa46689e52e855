package modeltest

import (
	"bytes"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/snapshot"
)

// fixedColumns is how many columns every table starts with. Their field IDs count from 1.
const fixedColumns = 4

// storedRow is a row of a data file, with its ID if it has one.
type storedRow struct {
	row
	id *int64
}

// decodeRows reads a data file with arrow-go, by field ID.
func decodeRows(data []byte) (rows []storedRow, err error) {
	reader, err := file.NewParquetReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for number := range reader.NumRowGroups() {
		group := reader.RowGroup(number)
		more := make([]storedRow, group.NumRows())
		for i := range group.NumColumns() {
			chunk, err := group.Column(i)
			if err != nil {
				return nil, err
			}
			if err := decodeColumn(chunk, more); err != nil {
				return nil, err
			}
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

func decodeColumn(chunk file.ColumnChunkReader, rows []storedRow) error {
	defer chunk.Close()
	id := chunk.Descriptor().SchemaNode().FieldID()
	optional := chunk.Descriptor().MaxDefinitionLevel() > 0
	switch chunk := chunk.(type) {
	case *file.ByteArrayColumnChunkReader:
		return eachCell(chunk.ReadBatch, optional, rows, func(r *storedRow, text parquet.ByteArray) {
			*[]*string{2: &r.region, 3: &r.key, 4: &r.value}[id] = string(text)
		})
	case *file.Int64ColumnChunkReader:
		return eachCell(chunk.ReadBatch, optional, rows, func(r *storedRow, value int64) {
			if id == iceberg.RowIDFieldID {
				r.id = &value
			} else if id != iceberg.LastUpdatedSequenceNumberFieldID {
				r.extra[id] = int8(value)
			}
		})
	default:
		return eachCell(chunk.(*file.Int32ColumnChunkReader).ReadBatch, optional, rows, func(r *storedRow, value int32) {
			if id == 1 {
				r.day = dayOf(snapshot.Date(value))
			} else {
				r.extra[id] = int8(value)
			}
		})
	}
}

// eachCell calls set for each cell of a column that is not null.
func eachCell[T any](read func(int64, []T, []int16, []int16) (int64, int, error), optional bool, rows []storedRow, set func(*storedRow, T)) error {
	values, levels := make([]T, len(rows)), make([]int16, len(rows))
	if _, _, err := read(int64(len(rows)), values, levels, nil); err != nil {
		return err
	}
	for i := range rows {
		if !optional || levels[i] > 0 {
			set(&rows[i], values[0])
			values = values[1:]
		}
	}
	return nil
}

// encodeRows writes a data file with arrow-go.
func encodeRows(rows []row, extra columns) ([]byte, error) {
	plain := batchOf(rows, extra)
	defer plain.Release()
	fields := plain.Schema().Fields()
	for i := range fields {
		id := i + 1
		if i >= fixedColumns {
			id = extra[i-fixedColumns].id
		}
		fields[i].Metadata = arrow.MetadataFrom(map[string]string{"PARQUET:field_id": strconv.Itoa(id)})
	}
	batch := array.NewRecordBatch(arrow.NewSchema(fields, nil), plain.Columns(), plain.NumRows())
	defer batch.Release()
	var data bytes.Buffer
	out, err := pqarrow.NewFileWriter(batch.Schema(), &data, parquet.NewWriterProperties(parquet.WithDictionaryDefault(false)), pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	if err := out.Write(batch); err != nil {
		return nil, err
	}
	err = out.Close()
	return data.Bytes(), err
}
