package input

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/onceberg/onceberg/internal/input/record"
)

func numbered(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

func TestColumnsAndNestingAreTakenUpToTheLimitAndNoFurther(t *testing.T) {
	for name, c := range map[string]struct {
		limit   int
		message string
		text    func(n int) string
	}{
		"CSV columns": {record.MaxColumns, "10,000", func(n int) string { return numbered(n, "c%d", ",") + "\n" + numbered(n, "%d", ",") }},
		"JSON keys":   {record.MaxColumns, "10,000", func(n int) string { return "{" + numbered(n, `"c%d":1`, ",") + "}" }},
		"nested keys": {record.MaxColumns, "10,000", func(n int) string { return `{"a":{` + numbered(n, `"c%d":1`, ",") + "}}" }},
		"nesting": {record.MaxDepth, "limit of 100", func(n int) string {
			return `{"a":` + strings.Repeat("[", n) + strings.Repeat("]", n) + "}"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := readAll(t, piped(c.text(c.limit), Options{}), Request{}); err != nil || len(got.Rows) != 1 {
				t.Errorf("at the limit: %d rows and error %v", len(got.Rows), err)
			}
			mustReject(t, piped(c.text(c.limit+1), Options{}), Request{}, c.message)
		})
	}
}

// endless repeats a block of text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestAQuoteThatIsNeverClosedTakesLittleMemory(t *testing.T) {
	for name, start := range map[string]string{"CSV": "a,b\n1,2\n3,4\n5,6\n7,\"", "JSON": "\n\n\n\n{\"a\":\""} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			stdin := io.MultiReader(strings.NewReader(start), endless(strings.Repeat("x", 64<<10)))
			mustReject(t, Files([]string{"-"}, Options{Stdin: stdin}), Request{Memory: 20 << 20}, "line 5", "64 MiB")
			runtime.ReadMemStats(&after)
			if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 20 {
				t.Errorf("allocated %d MiB", allocated)
			}
		})
	}
}

func TestAFieldMayBeFarLongerThanAChunk(t *testing.T) {
	long := strings.Repeat("ab,\n", 1<<18)
	want := fmt.Sprintf("2|%q", long)
	mustRead(t, piped("a,b\n1,x\n2,\""+long+"\"\n3,y\n", Options{}), Request{Memory: smallMemory}, "a:long b:string", `1|"x"`, want, `3|"y"`)
	mustRead(t, piped(fmt.Sprintf(`[{"a":2,"b":%q},{"a":3}]`, long), Options{}), Request{Memory: smallMemory}, "a:long b:string", want, "3|null")
}

func TestEveryRowIsLocatedHoweverUnevenTheLines(t *testing.T) {
	var text strings.Builder
	var lines []int
	text.WriteString("a,b\r\n")
	for row, line := 0, 2; row < 20_000; row++ {
		breaks := row * row % 7
		fmt.Fprintf(&text, "%d,\"%s\"\r\n", row, strings.Repeat("\n", breaks))
		lines, line = append(lines, line), line+breaks+1
	}
	got, err := readAll(t, piped(text.String(), Options{}), Request{Memory: smallMemory})
	if err != nil || len(got.where) != len(lines) {
		t.Fatalf("got %d rows and error %v", len(got.where), err)
	}
	for row, line := range lines {
		if want := fmt.Sprint("standard input line ", line); got.where[row] != want {
			t.Fatalf("row %d is at %s, want %s", row, got.where[row], want)
		}
	}
}
