package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const phoneWidth, deskWidth = 390, 1280

func (s *site) report(flags ...string) string {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "report.html")
	s.run("report", append(flags, "--output", path)...)
	return path
}

// wantCleanPage opens a page at both widths. It must show the texts, fit, fetch nothing and log nothing.
func (c *chromium) wantCleanPage(path string, texts ...string) {
	c.t.Helper()
	for _, width := range []int{deskWidth, phoneWidth} {
		v := c.open(path, width)
		if len(v.requests) > 0 || len(v.console) > 0 || v.Width > width {
			c.t.Errorf("in a window of %d the page is %d wide, requests %q and logs %q", width, v.Width, v.requests, v.console)
		}
		for _, text := range texts {
			if !strings.Contains(v.Text, text) {
				c.t.Errorf("in a window of %d the page does not show %q:\n%s", width, text, v.Text)
			}
		}
	}
}

func TestTheReportInChromium(t *testing.T) {
	t.Parallel()
	browser := startChromium(t)

	// A page that is not clean shows that each check can fail.
	faulty := filepath.Join(t.TempDir(), "faulty.html")
	check(t, os.WriteFile(faulty, []byte(`<img src="absent.png"><p style="width:500px">wide<script>console.error("broken")</script>`), 0o600))
	if v := browser.open(faulty, phoneWidth); len(v.requests) != 1 || !strings.Contains(fmt.Sprint(v.console), "broken") || v.Width <= phoneWidth {
		t.Fatalf("the faults of a page went unseen: %+v", v)
	}

	const (
		column = "<img src=absent.png>"
		value  = "<iframe src=absent.html></iframe>"
		reason = `<link rel=stylesheet href="absent.css"> &amp; <b>`
	)
	id := "</title><script>console.error(1)</script>" + strings.Repeat("x", 300)
	marked := newSite(t, "disk")
	marked.columns = "id,day,region," + column
	marked.write("2026-10-05", []string{"1,2026-10-05,eu,1", "2,2026-10-05,eu,2"})
	marked.write("2026-10-08", []string{"5,2026-10-08,eu,-4"})
	marked.write("2026-10-05", []string{"1,2026-10-05," + value + ",9", "3,2026-10-05,us,3"}, "--run-id", id)
	marked.run("revert", id, "--reason", reason)
	browser.wantCleanPage(marked.report("--key", "id", "--sum", column), id, reason, "Total of "+column+" by day", value)

	empty := newSite(t, "disk")
	empty.write("2026-10-05", []string{"1,2026-10-05,eu,1"})
	empty.run("rollback", "--last")
	browser.wantCleanPage(empty.report("--sum", "amount"), "The table has no rows.")

	var rows []string
	for day := 0; day <= 3650; day += 25 {
		rows = append(rows, fmt.Sprintf("%d,%s,eu,%d", day, time.Date(2016, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), day))
	}
	long := newSite(t, "disk")
	long.run("write", "--mode", "dynamic", "--run-id", "decade", long.file(rows...))
	browser.wantCleanPage(long.report("--sum", "amount"), "of 3,651", "2016", "2025", "133 more days")
}
