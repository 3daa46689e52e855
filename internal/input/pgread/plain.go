package pgread

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"

	"github.com/apache/iceberg-go"
	"github.com/jackc/pgx/v5/pgtype"
)

// PostgreSQL counts days and microseconds from 2000-01-01.
const (
	epochDays   = 10_957
	epochMicros = epochDays * 86_400 * 1_000_000
)

var errMalformed = errors.New("not in PostgreSQL's binary form")

var textShape = shape{Type: iceberg.StringType{}, decode: decodeBytes}

// plainTypes has the types that need no modifier and no look-up, by OID.
var plainTypes = map[uint32]shape{
	pgtype.BoolOID:        {Type: iceberg.BooleanType{}, decode: decodeFixed},
	pgtype.Int2OID:        {Type: iceberg.Int32Type{}, decode: decodeSmallint},
	pgtype.Int4OID:        {Type: iceberg.Int32Type{}, decode: decode32},
	pgtype.Int8OID:        {Type: iceberg.Int64Type{}, decode: decode64},
	pgtype.OIDOID:         {Type: iceberg.Int64Type{}, decode: decodeOID},
	pgtype.Float4OID:      {Type: iceberg.Float32Type{}, decode: decode32},
	pgtype.Float8OID:      {Type: iceberg.Float64Type{}, decode: decode64},
	pgtype.DateOID:        {Type: iceberg.DateType{}, decode: decodeDate},
	pgtype.TimeOID:        {Type: iceberg.TimeType{}, decode: decode64},
	pgtype.TimestampOID:   {Type: iceberg.TimestampType{}, decode: decodeTimestamp},
	pgtype.TimestamptzOID: {Type: iceberg.TimestampTzType{}, decode: decodeTimestamp},
	pgtype.UUIDOID:        {Type: iceberg.UUIDType{}, decode: decodeFixed},
	pgtype.ByteaOID:       {Type: iceberg.BinaryType{}, decode: decodeBytes},
	pgtype.JSONBOID:       {Type: iceberg.StringType{}, decode: decodeJSONB},
	pgtype.JSONOID:        textShape,
	pgtype.XMLOID:         textShape,
	pgtype.TextOID:        textShape,
	pgtype.VarcharOID:     textShape,
	pgtype.BPCharOID:      textShape,
	pgtype.NameOID:        textShape,
}

func decodeBytes(d *decoder, value []byte) error {
	copy(d.extend(len(value)), value)
	return nil
}

func decodeFixed(d *decoder, value []byte) error {
	if len(value) != d.width {
		return errMalformed
	}
	return decodeBytes(d, value)
}

// decodeJSONB drops the byte that gives the version.
func decodeJSONB(d *decoder, value []byte) error {
	if len(value) == 0 || value[0] != 1 {
		return errMalformed
	}
	return decodeBytes(d, value[1:])
}

func decodeUUIDText(d *decoder, value []byte) error {
	if len(value) != 16 {
		return errMalformed
	}
	text := hex.AppendEncode(d.extend(36)[:0], value[:4])
	for _, group := range [...][]byte{value[4:6], value[6:8], value[8:10], value[10:]} {
		text = hex.AppendEncode(append(text, '-'), group)
	}
	return nil
}

func decodeSmallint(d *decoder, value []byte) error {
	if len(value) != 2 {
		return errMalformed
	}
	binary.NativeEndian.PutUint32(d.extend(4), uint32(int16(binary.BigEndian.Uint16(value))))
	return nil
}

func decode32(d *decoder, value []byte) error {
	if len(value) != 4 {
		return errMalformed
	}
	binary.NativeEndian.PutUint32(d.extend(4), binary.BigEndian.Uint32(value))
	return nil
}

func decode64(d *decoder, value []byte) error {
	if len(value) != 8 {
		return errMalformed
	}
	binary.NativeEndian.PutUint64(d.extend(8), binary.BigEndian.Uint64(value))
	return nil
}

func decodeOID(d *decoder, value []byte) error {
	if len(value) != 4 {
		return errMalformed
	}
	binary.NativeEndian.PutUint64(d.extend(8), uint64(binary.BigEndian.Uint32(value)))
	return nil
}

// decodeDate leaves an infinity as the greatest or least count, which the writer rejects by name.
func decodeDate(d *decoder, value []byte) error {
	if len(value) != 4 {
		return errMalformed
	}
	day := int32(binary.BigEndian.Uint32(value))
	if day != math.MaxInt32 && day != math.MinInt32 {
		day += epochDays
	}
	binary.NativeEndian.PutUint32(d.extend(4), uint32(day))
	return nil
}

// decodeTimestamp does as decodeDate. PostgreSQL's last 30 years do not fit a count from 1970, and become infinity too.
func decodeTimestamp(d *decoder, value []byte) error {
	if len(value) != 8 {
		return errMalformed
	}
	micros := int64(binary.BigEndian.Uint64(value))
	if micros != math.MinInt64 {
		micros = min(micros, math.MaxInt64-epochMicros) + epochMicros
	}
	binary.NativeEndian.PutUint64(d.extend(8), uint64(micros))
	return nil
}
