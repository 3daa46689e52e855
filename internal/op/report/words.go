package report

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/onceberg/onceberg/internal/batch/cell"
)

// visible is printable text in which a broken byte shows as U+FFFD. The template escapes markup.
func visible(text string) string { return cell.Printable(string([]rune(text))) }

// cutShort is visible for a value, which may be of any length.
func cutShort(text string) string {
	start := fmt.Sprintf("%.80s", text)
	if len(start) < len(text) {
		start += "…"
	}
	return visible(start)
}

// number spells an integer of any type as 1,234.
func number(n any) string { return humanize.Comma(reflect.ValueOf(n).Int()) }

func count(n any, noun string) string {
	return english.Plural(int(reflect.ValueOf(n).Int()), noun, noun+"s")
}

var plainNumber = regexp.MustCompile(`^(-?)(\d+)(\.\d+)?$`)

// grouped puts commas in a decimal number, and keeps every digit.
func grouped(decimal string) string {
	parts := plainNumber.FindStringSubmatch(decimal)
	if parts == nil {
		return decimal
	}
	whole := parts[2]
	for at := len(whole) - 3; at > 0; at -= 3 {
		whole = whole[:at] + "," + whole[at:]
	}
	return parts[1] + whole + parts[3]
}

// rounded keeps three digits.
func rounded(x float64) string {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64) // It reads what it wrote.
	return grouped(strconv.FormatFloat(x, 'f', -1, 64))
}

// short spells a round number for an axis.
func short(x float64) string {
	size := math.Abs(x)
	switch {
	case size == 0:
		return "0"
	case size >= 1e15 || size < 1e-3:
		return strconv.FormatFloat(x, 'g', 3, 64)
	case size >= 1e12:
		return rounded(x/1e12) + "T"
	case size >= 1e9:
		return rounded(x/1e9) + "B"
	case size >= 1e6:
		return rounded(x/1e6) + "M"
	case size >= 1e3:
		return rounded(x/1e3) + "k"
	}
	return rounded(x)
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04") }
