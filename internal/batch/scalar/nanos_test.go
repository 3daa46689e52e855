package scalar_test

import (
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/internal/batch/scalar"
)

func TestNanosecondsAreJoinedOnlyWhereTheyFit(t *testing.T) {
	edge := rapid.Int64Range(math.MaxInt64/1000-2, math.MaxInt64/1000+2)
	rapid.Check(t, func(t *rapid.T) {
		micros := rapid.OneOf(edge, rapid.Int64()).Draw(t, "micros") * rapid.SampledFrom([]int64{1, -1}).Draw(t, "sign")
		nanos := rapid.Int64Range(0, 999).Draw(t, "nanos")
		want := new(big.Int).Mul(big.NewInt(micros), big.NewInt(1000))
		want.Add(want, big.NewInt(nanos))
		if got, fits := scalar.JoinNanos(micros, nanos); fits != want.IsInt64() || fits && got != want.Int64() {
			t.Fatalf("got %d and %v, want %s", got, fits, want)
		}
	})
}

func TestBothReadersTakeNineDecimalPlaces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		places := rapid.IntRange(1, 9).Draw(t, "places")
		zone := rapid.SampledFrom([]string{"", "Z07:00", "-0700"}).Draw(t, "zone")
		layout := "2006-01-02T15:04:05." + strings.Repeat("0", places) + zone
		east := time.FixedZone("", rapid.SampledFrom([]int{0, 19800}).Draw(t, "offset"))
		text := time.Unix(0, rapid.Int64Range(-9e18, 9e18).Draw(t, "time")).In(east).Format(layout)
		want, _ := time.Parse(layout, text)

		micros, nanos, zoned, ok := new(scalar.Calendar).FineTimestamp(append(make([]byte, 0, 64), text...))
		if !ok || micros*1000+nanos != want.UnixNano() || zoned != (zone != "") {
			t.Fatalf("the quick reader takes %s for %d and %d: %v", text, micros, nanos, ok)
		}
		m, err := scalar.DateFormat{}.Parse([]byte(text), scalar.EitherOrder)
		wall, _ := m.Wall()
		if err != nil || (wall-m.Offset*1e6)*1000+m.Nanos != want.UnixNano() || m.LongFraction != (places > 6) {
			t.Fatalf("the full reader takes %s for %+v: %v", text, m, err)
		}
	})
	for _, text := range []string{"2026-10-01T00:00:00.1234567891", "2026-10-01T00:00:00.1234567.1", "2026-10-01T00:00:00.12 456789"} {
		if _, _, _, ok := new(scalar.Calendar).FineTimestamp(append(make([]byte, 0, 64), text...)); ok {
			t.Errorf("the quick reader takes %s", text)
		}
	}
}
