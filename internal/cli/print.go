package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/cli/parent"
	"github.com/onceberg/onceberg/snapshot"
)

// Write sends bytes to standard output, and remembers a failure for the exit code.
func (a *app) Write(p []byte) (int, error) {
	defer a.progress.pause()()
	n, err := a.Stdout.Write(p)
	if err != nil && a.outputErr == nil {
		a.outputErr = fmt.Errorf("cannot write to standard output: %w", err)
	}
	return n, err
}

// say prints one line of results, with any control character in it escaped.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintln(a, printable(fmt.Sprintf(format, args...))) // Write keeps the error.
}

// emit prints a value as one line of JSON. With --all, the object starts with its table's short name.
func (a *app) emit(value any) {
	line, err := jsonLine(value)
	if err != nil {
		a.outputErr = cmp.Or(a.outputErr, err)
		return
	}
	if a.turn != nil {
		table, _ := jsonLine(a.turn.table.Name) // A string cannot fail.
		line = `{"table":` + strings.TrimSpace(table) + "," + strings.TrimPrefix(line, "{")
	}
	_, _ = io.WriteString(a, line) // Write keeps the error.
}

func jsonLine(value any) (string, error) {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.String(), err
}

// note tells the user something that is not a result, on standard error.
func (a *app) note(format string, args ...any) {
	text := a.aboutTable(fmt.Sprintf(format, args...))
	a.aside("note: "+text, parent.Event{Note: text})
}

func (a *app) warning(w snapshot.Warning) {
	text := a.aboutTable(w.Message)
	a.aside("warning: "+text, parent.Event{Warning: &parent.Warning{Code: string(w.Code), Column: w.Column, Message: text}})
}

// aboutTable makes text printable, and with --all starts it with its table's short name.
func (a *app) aboutTable(text string) string {
	if a.turn != nil {
		text = a.turn.table.Name + ": " + text
	}
	return printable(text)
}

// aside prints a line for a person, or sends its event to the parent.
func (a *app) aside(line string, event parent.Event) {
	if a.Parent != nil {
		a.Parent.Tell(event)
		return
	}
	defer a.progress.pause()()
	_, _ = fmt.Fprintln(a.Stderr, line) // A lost note is no failure.
}

// printable escapes what could move a terminal's cursor or reorder its text.
func printable(text string) string { return cell.Printable(text) }

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

// number returns 1,234.
func number[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// count returns "1 row" or "1,234 rows".
func count[N int | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }

// some joins the first few names, and counts the rest.
func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %s more", strings.Join(names[:most], ", "), number(len(names)-most))
	}
	return strings.Join(names, ", ")
}

// jsonID returns a snapshot ID as a string, which survives a reader that has only doubles, or null for none.
func jsonID(id int64) *string {
	if id == 0 {
		return nil
	}
	return new(strconv.FormatInt(id, 10))
}

// jsonText returns null for the empty string.
func jsonText(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// jsonList returns [] for nil.
func jsonList[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// jsonInterval returns an interval's ends in RFC 3339 with the zone's offset, or nulls for none.
func jsonInterval(interval snapshot.Interval, zone *time.Location) (start, end *string) {
	if interval.IsZero() || zone == nil {
		return nil, nil
	}
	from, to := interval.Times(zone)
	return new(from.Format(time.RFC3339Nano)), new(to.Format(time.RFC3339Nano))
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// colourful reports whether text sent to file may have colours.
func colourful(file *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(file)
}

const red = "1;31"

// paint gives text an SGR colour, if it is going to a file that takes colours.
func paint(file *os.File, colour, text string) string {
	if !colourful(file) {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}
