package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/internal/batch/spill"
	"github.com/onceberg/onceberg/internal/cli/parent"
	"github.com/onceberg/onceberg/snapshot"
)

const (
	exitDone     = 0
	exitError    = 1
	exitUsage    = 2
	exitConflict = 3
	exitRejected = 4
	exitHeld     = 5
	exitRefused  = 6
	exitEffect   = 7
	// ExitTemporary asks for the same command to be run again.
	ExitTemporary = 75
)

// failure is an error as the user meets it.
type failure struct {
	Status string `json:"status"`
	Error  string `json:"error"`
	Hint   string `json:"hint"`

	code int
	// unwritten says that an error of this kind comes before any commit.
	unwritten bool
}

// classify is the one switch from errors to exit codes.
func classify(ctx context.Context, err error) failure {
	const again = "Run the same command again."
	f := failure{Status: "error", Error: err.Error(), Hint: hintOf(err), code: exitError}
	if errors.As(err, new(spill.BudgetError)) {
		// The hint's first sentence gives the other way out.
		f.Hint = strings.Replace(f.Hint, ".", ", or raise --memory.", 1)
	}
	switch {
	case errors.As(err, new(unrepeatableError)):
	case errors.Is(err, snapshot.ErrEffect):
		f.code = exitEffect
	case errors.Is(err, snapshot.ErrUnknownOutcome):
		f.code = ExitTemporary
		f.Status = "unknown"
		f.Hint = cmp.Or(f.Hint, again)
	case ctx.Err() != nil:
		// Ctrl-C reaches the producing command too, and its death is then no fault of the input.
		f.code, f.Error, f.Hint = ExitTemporary, "interrupted", again
	case errors.Is(err, snapshot.ErrInvalid):
		f.code = exitUsage
	case errors.Is(err, snapshot.ErrConflict):
		f.code, f.Status, f.unwritten = exitConflict, "conflict", true
	case errors.Is(err, snapshot.ErrRejected):
		f.code, f.Status, f.unwritten = exitRejected, "rejected", true
	case errors.Is(err, snapshot.ErrHeld):
		f.code, f.Status, f.unwritten = exitHeld, "held", true
	case errors.Is(err, snapshot.ErrRefused):
		f.code, f.Status, f.unwritten = exitRefused, "refused", true
	case errors.Is(err, snapshot.ErrTemporary):
		f.code = ExitTemporary
		f.Hint = cmp.Or(f.Hint, again)
		f.unwritten = true
	}
	return f
}

// hintOf returns the outermost hint in err's chain.
func hintOf(err error) string {
	var known *snapshot.Error
	for ; errors.As(err, &known); err = known.Err {
		if known.Hint != "" {
			return known.Hint
		}
	}
	return ""
}

// usage returns the error for a command that was typed wrongly.
func usage(hint, format string, args ...any) error {
	return snapshot.Errorf(snapshot.ErrInvalid, format, args...).WithHint("%s", hint)
}

// inJSONError is an error that the verb's own lines of JSON have told of. The user still gets its message.
type inJSONError struct{ error }

func (e inJSONError) Unwrap() error { return e.error }

// unrepeatableError is one after which the same command must not be run again, even if it was only interrupted.
type unrepeatableError struct{ error }

func (e unrepeatableError) Unwrap() error { return e.error }

// toldError is an error of which the verb has said all there is to say. Only its exit code is left.
type toldError struct{ error }

func (e toldError) Unwrap() error { return e.error }

// fail reports the error that ended cmd, and returns the exit code.
func (a *app) fail(ctx context.Context, cmd *cobra.Command, err error) int {
	f := classify(ctx, err)
	if errors.As(err, new(toldError)) || errors.Is(a.outputErr, syscall.EPIPE) {
		return f.code
	}
	if f.code == exitConflict && a.Parent == nil {
		f.Hint = a.fillCommands(cmd, f.Hint)
	}
	if (a.json || f.code == exitUsage && asksForJSON(a.Args)) && !errors.As(err, new(inJSONError)) {
		if line, ok := a.failureLines[cmd]; ok {
			a.emit(line(f))
		} else {
			a.emit(f)
		}
	}
	a.complain(f.Status, f, f.unwritten && a.untouched)
	return f.code
}

// asksForJSON finds --json among arguments that could not all be parsed.
func asksForJSON(args []string) bool {
	if dash := slices.Index(args, "--"); dash >= 0 {
		args = args[:dash]
	}
	return slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
}

// complain says on standard error what happened, what became of the table, and what to do.
func (a *app) complain(prefix string, f failure, unwritten bool) {
	message := printableLines(strings.TrimRight(f.Error, "\n"))
	switch {
	case unwritten && strings.Contains(message, "\n"):
		message += "\nNothing was written."
	case unwritten:
		message = strings.TrimSuffix(message, ".") + ". Nothing was written."
	}
	if a.Parent != nil {
		a.Parent.Tell(parent.Event{Failure: &parent.Failure{Code: f.code, Message: message, Hint: printableLines(f.Hint)}})
		return
	}
	if f.Hint != "" {
		message += "\n" + printableLines(f.Hint)
	}
	defer a.progress.pause()()
	_, _ = fmt.Fprintf(a.Stderr, "%s %s\n", paint(a.Stderr, red, prefix+":"), message) // There is nowhere left to report to.
}
