// Package scalar reads the text of one cell as a number, a boolean, a time or bytes, in the spellings that databases,
// data frames and spreadsheets write. It never guesses: text with two readings is a [Problem] until the caller picks one.
package scalar

// Problem says why a cell's text is not a value of the type that was asked for.
type Problem struct {
	// Reason follows the quoted text in a message, as in `"x" is not a number`.
	Reason string
	// Hint names the way out, in whole sentences. It is empty where that takes a flag, which the caller knows.
	Hint string
}

func (p *Problem) Error() string { return p.Reason }

// The problems that a cell can have. Where they have no hint, the way out depends on the column.
var (
	ErrNotNumber  = &Problem{Reason: "is not a number"}
	ErrNotWhole   = &Problem{Reason: "is not a whole number"}
	ErrRange      = &Problem{Reason: "is out of range"}
	ErrDigitsLost = &Problem{Reason: "would lose digits"}
	ErrScale      = &Problem{Reason: "has too many decimal places"}
	ErrWhichMark  = &Problem{Reason: "may have a decimal mark or a thousands separator, and nothing settles which"}
	ErrOtherMark  = &Problem{Reason: "does not have the decimal mark of the other numbers"}

	ErrNotBoolean = &Problem{Reason: "is not true or false"}
	ErrNotUUID    = &Problem{Reason: "is not a UUID"}
	ErrLength     = &Problem{"has the wrong number of bytes", `Write bytes as \x and two hex digits for each.`}

	ErrNotDate    = &Problem{Reason: "is not a date"}
	ErrNotTime    = &Problem{Reason: "is not a time of day"}
	ErrImpossible = &Problem{Reason: "is not on the calendar"}
	ErrWhichOrder = &Problem{Reason: "may have the day or the month first, and nothing settles which"}
	ErrOtherOrder = &Problem{Reason: "does not have its day and month in the order of the other dates"}
	ErrShortYear  = &Problem{Reason: "has a year of two digits"}
	ErrHasClock   = &Problem{Reason: "has a time of day"}
	ErrHasOffset  = &Problem{Reason: "has an offset from UTC, which the column cannot keep"}
	ErrTooFine    = &Problem{Reason: "has digits past the microsecond"}
	ErrPastNanos  = &Problem{Reason: "has digits past the nanosecond"}
	ErrNanosRange = &Problem{Reason: "is outside the years 1677 to 2262, which a timestamp in nanoseconds can hold"}
	ErrSkipped    = &Problem{"was skipped when the clocks changed in the table's time zone", "Write the time with its offset from UTC."}
	ErrRepeated   = &Problem{Reason: "happened twice when the clocks changed in the table's time zone"}
)
