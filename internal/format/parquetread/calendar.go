package parquetread

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/onceberg/onceberg/snapshot"
)

// Spark's legacy calendar is Julian before the first of these days, and has other offsets from UTC before the second.
const (
	october1582 = -141_427
	january1900 = -25_567
)

// refuseLegacyDays returns a converter that also refuses the values of leaf that Spark would read as other days or times.
func refuseLegacyDays(convert converter, leaf *node, footer map[string]string) converter {
	since, mark := "3.0.0", "org.apache.spark.legacyDateTime"
	if leaf.physical == format.Int96 {
		since, mark = "3.1.0", "org.apache.spark.legacyINT96"
	}
	version := footer["org.apache.spark.version"]
	_, marked := footer[mark]
	_, hasSparkSchema := footer["org.apache.spark.sql.parquet.row.metadata"] // The earliest versions give only this.
	if version == "" && !hasSparkSchema || version >= since && !marked {
		return convert
	}
	var tooEarly func(values []byte) bool
	switch t := leaf.field.Type.(type) {
	case *arrow.Date32Type:
		tooEarly = anyBelow[int32](october1582)
	case *arrow.TimestampType:
		if (t.Unit == arrow.Nanosecond || t.TimeZone == "") && leaf.physical != format.Int96 {
			return convert // Spark has these only in the newer calendar.
		}
		first := int64(january1900)
		if slices.Contains([]string{"UTC", "Etc/UTC", "GMT"}, footer["org.apache.spark.timeZone"]) {
			first = october1582
		}
		if first == october1582 && t.Unit == arrow.Nanosecond {
			return convert // Nanoseconds do not reach back so far.
		}
		tooEarly = anyBelow(first * (86_400e9 / int64(t.Unit.Multiplier())))
	default:
		return convert
	}
	return func(dst, src []byte) ([]byte, error) {
		rest, err := convert(dst, src)
		if err == nil && tooEarly(dst) {
			return nil, snapshot.Errorf(snapshot.ErrRejected, "it has a date before 1582-10-15 or a time before 1900 in Spark's legacy calendar, which would be misread").
				WithHint("Have Spark write the file again, with spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED.")
		}
		return rest, err
	}
}

func anyBelow[T int32 | int64](first T) func([]byte) bool {
	return func(values []byte) bool { return len(values) > 0 && slices.Min(arrow.GetData[T](values)) < first }
}
