package conform

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestASliceIsCastWholeUnlessItHoldsABadValue(t *testing.T) {
	const text = `["a", null, "", "longer than twelve bytes", "é", null, "g", "h", "i", "j"]`
	const base64 = `["/w==", null, "", "AAEC", "gA==", null, "", "", "YQ==", "Yg=="]`
	const numbers = `[1, null, 3, 4, 5, null, 7, 8, 9, 10]`
	const sevens = `[7, null, 7, 7, 7, null, 7, 7, 7, 7]`
	const last = 9
	types := arrow.PrimitiveTypes
	micros := &arrow.TimestampType{Unit: arrow.Microsecond}
	for _, c := range []struct {
		from, to     arrow.DataType
		values, want string
		lastIsBad    bool
	}{
		{arrow.BinaryTypes.LargeString, arrow.BinaryTypes.String, text, text, false},
		{arrow.BinaryTypes.LargeBinary, arrow.BinaryTypes.Binary, base64, base64, false},
		{arrow.BinaryTypes.StringView, arrow.BinaryTypes.String, text, text, false},
		{&arrow.DictionaryType{IndexType: types.Int8, ValueType: types.Int16}, types.Int64, sevens, sevens, false},
		{types.Int8, types.Int64, numbers, numbers, false},
		{types.Int64, types.Int32, strings.Replace(numbers, "10", "2147483648", 1), numbers, true},
		{types.Int64, types.Int32, strings.Replace(numbers, "10", "-2147483649", 1), numbers, true},
		{types.Uint32, types.Int32, strings.Replace(numbers, "10", "2147483648", 1), numbers, true},
		{types.Uint64, types.Int64, strings.Replace(numbers, "10", `"9223372036854775808"`, 1), numbers, true},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, micros, `[1000, null, 3000, 4000, 5000, null, 7000, 8000, 9000, 1]`, numbers, true},
	} {
		parse := func(kind arrow.DataType, values string) arrow.Array {
			parsed, _, err := array.FromJSON(memory.DefaultAllocator, kind, strings.NewReader(values))
			if err != nil {
				t.Fatal(err)
			}
			return parsed
		}
		values, want := parse(c.from, c.values), parse(c.to, c.want)
		for end := range int64(values.Len() + 1) {
			for start := range end {
				got := castWhole(array.NewSlice(values, start, end), c.to, false)
				bad := c.lastIsBad && end > last
				if bad != (got == nil) || !bad && !array.Equal(got, array.NewSlice(want, start, end)) {
					t.Errorf("%s from %d to %d became %v", c.from, start, end, got)
				}
			}
		}
	}
}
