package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

const columnGap = "  "

// textColumn is one column of an aligned table.
type textColumn struct {
	heading string
	cells   []string
	right   bool
}

func (c *textColumn) add(cell string) { c.cells = append(c.cells, printable(cell)) }

func (c *textColumn) width() int {
	width := len(c.heading)
	for _, cell := range c.cells {
		width = max(width, text.StringWidth(cell))
	}
	return width
}

// align returns the lines of a table, its headings first.
func align(columns ...*textColumn) []string {
	out, style := table.NewWriter(), table.StyleDefault
	style.Options, style.Format.Header = table.OptionsNoBordersAndSeparators, text.FormatDefault
	style.Box.PaddingLeft, style.Box.PaddingRight = "", columnGap
	out.SetStyle(style)
	out.SuppressTrailingSpaces()
	headings := make(table.Row, len(columns))
	configs := []table.ColumnConfig{}
	for i, column := range columns {
		headings[i] = column.heading
		if column.right {
			configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	out.AppendHeader(headings)
	out.SetColumnConfigs(configs)
	for at := range columns[0].cells {
		row := make(table.Row, len(columns))
		for i, column := range columns {
			row[i] = column.cells[at]
		}
		out.AppendRow(row)
	}
	return strings.Split(out.Render(), "\n")
}

func (a *app) sayLines(lines []string) {
	_, _ = fmt.Fprintln(a, strings.Join(lines, "\n")) // Write keeps the error.
}

// width returns how many columns a line of results may take.
func (a *app) width() int {
	width, _, _ := term.GetSize(int(a.Stdout.Fd())) // It is 0 for a pipe.
	return max(width, helpWidth)
}

// showRunsTable leaves out the least useful columns until the rest fit. An ID that is too long even then gets a line
// of its own.
func (a *app) showRunsTable(history writer.RunsResult) {
	var (
		id, state, mode = &textColumn{heading: "RUN"}, &textColumn{heading: "STATE"}, &textColumn{heading: "MODE"}
		owns, rows      = &textColumn{heading: "INTERVAL"}, &textColumn{heading: "ROWS", right: true}
		at, snapshotID  = &textColumn{heading: "COMMITTED (UTC)"}, &textColumn{heading: "SNAPSHOT"}
		optional        = []*textColumn{snapshotID, mode}
	)
	for _, r := range history.Records {
		id.add(recordName(r))
		state.add(recordState(r))
		mode.add(cmp.Or(string(r.Mode), "-"))
		owns.add(cmp.Or(shortInterval(r.Interval, history.Zone), "-"))
		rows.add(recordRows(r))
		at.add(r.CommittedAt.UTC().Format("2006-01-02 15:04"))
		snapshotID.add(strconv.FormatInt(r.SnapshotID, 10))
		if r.Expired {
			snapshotID.cells[len(snapshotID.cells)-1] = "expired"
		}
		if !strings.HasPrefix(r.ID, r.Interval.String()) {
			optional = []*textColumn{owns, snapshotID, mode}
		}
	}
	room := a.width() - state.width() - rows.width() - at.width() - 3*len(columnGap)
	long := map[int]string{}
	for i, cell := range id.cells {
		if text.StringWidth(cell) > room {
			long[i], id.cells[i] = cell, ""
		}
	}
	room -= id.width()
	columns := []*textColumn{id, state, mode, owns, rows, at, snapshotID}
	left := map[*textColumn]bool{owns: true}
	for _, column := range optional {
		need := column.width() + len(columnGap)
		if left[column] = need > room; !left[column] {
			room -= need
		}
	}
	lines := align(slices.DeleteFunc(columns, func(c *textColumn) bool { return left[c] })...)
	for i, cell := range long {
		lines[i+1] = cell + "\n" + lines[i+1]
	}
	for i, r := range history.Records {
		if r.State == snapshot.Undoing {
			lines[i+1] += "\n" + text.Snip("  "+printable(undoStory(r)), a.width(), "...")
		}
	}
	a.sayLines(lines)
}

// undoStory says who undid what, and why.
func undoStory(r writer.RunRecord) string {
	story := "undid " + cmp.Or(some(r.Undid), "no run")
	if r.Undo.Actor != "" {
		story = r.Undo.Actor + " " + story
	}
	if r.Undo.Reason != "" {
		story += ": " + r.Undo.Reason
	}
	return story
}

func recordName(r writer.RunRecord) string {
	switch {
	case r.State != snapshot.External && r.State != snapshot.Undoing:
		return r.ID
	case r.Operation == "replace":
		return "(compaction)"
	}
	return "(" + cmp.Or(r.Operation, "commit") + ")"
}

func recordState(r writer.RunRecord) string {
	if r.Parts > 1 {
		return fmt.Sprintf("%s %d/%d", r.State, len(r.Branches), r.Parts)
	}
	return string(r.State)
}

func recordRows(r writer.RunRecord) string {
	switch {
	case r.Mode == snapshot.Delete && r.Expired, r.State == snapshot.Undoing:
		return "-"
	case r.Mode == snapshot.Delete:
		return number(-r.ReplacedRows)
	case r.State != snapshot.External:
		return number(r.Rows)
	case r.Rows >= r.ReplacedRows:
		return "+" + number(r.Rows-r.ReplacedRows)
	}
	return number(r.Rows - r.ReplacedRows)
}

// shortInterval names part of a day by its start, in the table's zone.
func shortInterval(interval snapshot.Interval, zone *time.Location) string {
	if interval.IsZero() || interval.WholeDays() {
		return interval.String()
	}
	start, _ := interval.Times(zone)
	return start.Format("2006-01-02 15:04")
}
