package region

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/table/schema"
)

// scalar is a value in a form that sorts as the value does: a number, or else bytes. The zero scalar is unknown.
type scalar struct {
	known  bool
	number int64
	bytes  string
}

// sortable returns the scalar of a plain value. A float has none.
func sortable(plain any) scalar {
	switch v := plain.(type) {
	case bool:
		if v {
			return scalar{known: true, number: 1}
		}
		return scalar{known: true}
	case int64:
		return scalar{known: true, number: v}
	case decimal128.Num:
		return scalar{known: true, number: v.HighBits(), bytes: string(binary.BigEndian.AppendUint64(nil, v.LowBits()))}
	case string:
		return scalar{known: true, bytes: v}
	}
	return scalar{}
}

func (s scalar) compare(other scalar) int {
	return cmp.Or(cmp.Compare(s.number, other.number), strings.Compare(s.bytes, other.bytes))
}

func decodeScalar(raw []byte, t iceberg.Type) scalar { return sortable(column.DecodeValue(raw, t)) }

// scalarOf reads a partition value of type t.
func scalarOf(value any, t iceberg.Type) scalar {
	plain := column.PlainValueAs(value, t)
	switch v := plain.(type) {
	case int64:
		if _, otherUnit := value.(time.Duration); otherUnit || schema.Is[iceberg.DecimalType](t) {
			return scalar{}
		}
	case string:
		if !schema.Is[iceberg.UUIDType](t) || len(v) == len(uuid.Nil) {
			return decodeScalar([]byte(v), t)
		}
		if id, err := uuid.Parse(v); err == nil {
			return decodeScalar(id[:], t)
		}
		return scalar{}
	}
	return sortable(plain)
}

// extent is one thing that metadata tells about a column, in a file or in all the files of a manifest:
// the transform of every value that is not null lies between lower and upper, both included.
type extent struct {
	transform    iceberg.Transform
	lower, upper scalar
	noNulls      bool
	onlyNulls    bool
}

func isIdentity(transform iceberg.Transform) bool {
	_, ok := transform.(iceberg.IdentityTransform)
	return ok
}

// tells reports whether a partition field says anything about a column. Such a field is null just where the column is.
func tells(partition iceberg.PartitionField, field iceberg.NestedField) bool {
	if len(partition.SourceIDs) != 1 || partition.SourceID() != field.ID {
		return false
	}
	switch partition.Transform.(type) {
	case iceberg.BucketTransform, iceberg.TruncateTransform:
		return true
	}
	return schema.KeepsTime(partition.Transform)
}

// sourceBounds returns the least and greatest value that a date or timestamp column may have, in days or microseconds.
// The transform must keep time. Iceberg's transforms know no zone: they count in UTC, or on the wall clock for a
// timestamp without zone.
func (e extent) sourceBounds(t iceberg.Type) (low, high int64) {
	low, high = math.MinInt64, math.MaxInt64
	if e.lower.known {
		low = e.startOf(e.lower.number, t)
	}
	if e.upper.known && isIdentity(e.transform) {
		high = e.startOf(e.upper.number, t)
	} else if e.upper.known {
		if next := e.startOf(e.upper.number+1, t); next != math.MaxInt64 && next != math.MinInt64 {
			high = next - 1
		}
	}
	return low, high
}

func (e extent) startOf(n int64, t iceberg.Type) int64 {
	const secondsPerDay, microsPerHour = 24 * 60 * 60, cell.MicrosPerDay / 24
	switch e.transform.(type) {
	case iceberg.IdentityTransform:
		timestamp, _ := column.TimestampOf(t)
		n, _ = timestamp.Split(n)
		return n
	case iceberg.HourTransform:
		return n * microsPerHour
	case iceberg.MonthTransform:
		n = time.Date(1970, time.January+time.Month(n), 1, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
	case iceberg.YearTransform:
		n = time.Date(1970+int(n), time.January, 1, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
	}
	if schema.IsTimestamp(t) {
		return midnight(n)
	}
	return n
}

// midnight returns the wall time at which a day starts, or the nearest that 64 bits hold.
func midnight(day int64) int64 {
	switch {
	case day > math.MaxInt64/cell.MicrosPerDay:
		return math.MaxInt64
	case day < math.MinInt64/cell.MicrosPerDay:
		return math.MinInt64
	}
	return day * cell.MicrosPerDay
}

// fileFacts reads a data file's metadata no more than it must: iceberg-go copies a map each time it is asked for one.
type fileFacts struct {
	file   iceberg.DataFile
	fields []iceberg.PartitionField

	partition    map[int]any
	hasMetrics   bool
	lower, upper map[int][]byte
	nulls        map[int]int64
}

// extents yields what the partition tells about a column, and then what the metrics do.
func (f *fileFacts) extents(field iceberg.NestedField) iter.Seq[extent] {
	return func(yield func(extent) bool) {
		noNulls := field.Required
		for _, partition := range f.fields {
			if !tells(partition, field) {
				continue
			}
			if f.partition == nil {
				f.partition = f.file.Partition()
			}
			value, ok := f.partition[partition.FieldID]
			if !ok {
				continue
			}
			bound := scalarOf(value, partition.Transform.ResultType(field.Type))
			noNulls = noNulls || bound.known
			if !yield(extent{transform: partition.Transform, lower: bound, upper: bound, noNulls: bound.known, onlyNulls: value == nil}) {
				return
			}
		}
		yield(f.metrics(field, noNulls))
	}
}

func (f *fileFacts) metrics(field iceberg.NestedField, noNulls bool) extent {
	if !f.hasMetrics {
		f.hasMetrics, f.lower, f.upper = true, f.file.LowerBoundValues(), f.file.UpperBoundValues()
		f.nulls = f.file.NullValueCounts()
	}
	nulls, counted := f.nulls[field.ID]
	return extent{
		transform: iceberg.IdentityTransform{},
		lower:     decodeScalar(f.lower[field.ID], field.Type),
		upper:     decodeScalar(f.upper[field.ID], field.Type),
		noNulls:   noNulls || counted && nulls == 0,
		onlyNulls: counted && nulls == f.file.Count(),
	}
}

// manifestExtents yields what a manifest's partition summaries tell about a column.
func manifestExtents(summaries []iceberg.FieldSummary, partitions []iceberg.PartitionField, field iceberg.NestedField) iter.Seq[extent] {
	return func(yield func(extent) bool) {
		if len(summaries) != len(partitions) {
			return
		}
		for i, partition := range partitions {
			if !tells(partition, field) {
				continue
			}
			summary := summaries[i]
			t := partition.Transform.ResultType(field.Type)
			e := extent{transform: partition.Transform, noNulls: !summary.ContainsNull}
			if summary.LowerBound != nil && summary.UpperBound != nil {
				e.lower = decodeScalar(*summary.LowerBound, t)
				e.upper = decodeScalar(*summary.UpperBound, t)
			}
			e.onlyNulls = summary.ContainsNull && summary.LowerBound == nil && summary.UpperBound == nil
			if !yield(e) {
				return
			}
		}
	}
}
