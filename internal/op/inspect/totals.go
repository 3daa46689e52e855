package inspect

import (
	"math"

	"github.com/onceberg/onceberg/snapshot"
)

// UnusualTotals judges the days' totals of a column as the calendar judges their rows, and returns what is usual around
// each that is far from it. It judges none unless all are positive, since only those can be compared by their ratio.
func UnusualTotals(totals map[snapshot.Date]float64) map[snapshot.Date]float64 {
	var largest float64
	for _, total := range totals {
		if !(total > 0) || math.IsInf(total, 0) {
			return nil
		}
		largest = max(largest, total)
	}
	unit := largest / 1e15
	scaled := sizes{}
	for day, total := range totals {
		scaled[day] = int64(total / unit)
	}
	unusual := map[snapshot.Date]float64{}
	for day := range totals {
		if median, far := scaled.usual(day); far {
			unusual[day] = float64(median) * unit
		}
	}
	return unusual
}
