// Package suggest finds what someone who mistyped a name probably meant.
package suggest

import (
	"fmt"
	"strings"
	"unicode"

	edlib "github.com/hbollon/go-edlib"
)

// Closest returns the choice that is the fewest slips away from word, if it is near enough to be a typing mistake:
// about one slip in three letters. Letter case is free, and the first of equally near choices wins.
func Closest(word string, choices []string) (string, bool) {
	typed := []rune(strings.ToLower(word))
	limit := min((len(typed)+1)/3, 3)
	best, fewest := "", limit+1
	for _, choice := range choices {
		meant := []rune(strings.ToLower(choice))
		if max(len(meant)-len(typed), len(typed)-len(meant)) >= fewest {
			continue
		}
		// A slip is a letter added, dropped, changed, or swapped with a neighbour.
		if n := edlib.OSADamerauLevenshteinDistance(string(typed), string(meant)); n < fewest {
			best, fewest = choice, n
		}
	}
	return best, fewest <= limit
}

// Some joins the first few items, and counts the rest.
func Some(items []string) string {
	const most = 5
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// Word returns text as one word of a command that the user can paste.
func Word(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=.,:/@%", r)
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// TypeFlag returns the flag that gives a column a type, as it is typed in a shell.
func TypeFlag(column, typeName string) string { return "--type " + Word(column+"="+typeName) }
