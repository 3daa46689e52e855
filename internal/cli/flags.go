package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/internal/input/pgread"
)

// jsonFlag adds --json, which sets a.json.
func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON object a line, on failure too")
}

func dryRunFlag(cmd *cobra.Command, dryRun *bool) {
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "say what would happen, and change nothing")
}

// memoryFlag adds --memory, which sets a.memory.
func (a *app) memoryFlag(cmd *cobra.Command) {
	cmd.Flags().Var(size{&a.memory}, "memory", "the `SIZE` of the memory budget; more spills to disk")
}

// arguments accepts from least to most arguments, or any number from least if most is negative.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		hint := "Usage: " + synopsis(cmd)
		switch {
		case len(args) == 0 || cmd.ArgsLenAtDash() == 0:
			return usage(hint, "%s needs a table", cmd.Name())
		case slices.ContainsFunc(beforeDash(cmd, args), pgread.IsURL): // It may hold a password, so it is not shown.
			return usage("To read rows from it, use --from and --query. For a table that it catalogs, use --catalog.",
				"a PostgreSQL URL is not a table or a file")
		case slices.ContainsFunc(beforeDash(cmd, args), passwordSetting.MatchString):
			return usage("Give the connection's settings to --from, all in one pair of single quotes.", "an argument holds a password")
		case len(args) < least:
			return usage(hint, "%s needs %s", cmd.Name(), strings.Fields(cmd.Use)[len(args)+1])
		case most >= 0 && len(args) > most:
			return usage(hint, "%s does not expect %.80q", cmd.Name(), args[most])
		}
		return nil
	}
}

var passwordSetting = regexp.MustCompile(`(^|\s)password\s*=`)

func beforeDash(cmd *cobra.Command, args []string) []string {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash]
	}
	return args
}

// choice is a flag's value that is one of a few words. Help and shell completion list them.
type choice struct {
	words []string
	get   func() string
	set   func(string)
}

func oneOf[T ~string](value *T, words ...T) *choice {
	c := &choice{get: func() string { return string(*value) }, set: func(word string) { *value = T(word) }}
	for _, word := range words {
		c.words = append(c.words, string(word))
	}
	return c
}

func (c *choice) Type() string   { return strings.Join(c.words, "|") }
func (c *choice) String() string { return c.get() }

func (c *choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("choose one of %s", strings.Join(c.words, ", "))
	}
	c.set(word)
	return nil
}

// pairs is a flag's value that is given as KEY=VALUE, any number of times.
type pairs struct{ into *map[string]string }

func (pairs) Type() string   { return "KEY=VALUE" }
func (pairs) String() string { return "" }

func (p pairs) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return errors.New("write a name, then =, then its value")
	}
	if earlier, twice := (*p.into)[key]; twice && earlier != value {
		return fmt.Errorf("give %.80q only one value", key)
	}
	if *p.into == nil {
		*p.into = map[string]string{}
	}
	(*p.into)[key] = value
	return nil
}

// namedValues is a flag's value that is a set of names, each of which may come from another place.
type namedValues interface {
	// has reports whether the name in NAME=VALUE has a value already.
	has(text string) bool
}

func (p pairs) has(text string) bool {
	name, _, _ := strings.Cut(text, "=")
	_, ok := (*p.into)[name]
	return ok
}

// secretPairs is pairs whose text must stay out of messages.
type secretPairs struct{ pairs }

// columnList is a flag's value that names columns, with commas or by repeating the flag. A name with a comma is quoted.
type columnList struct{ into *[]string }

func (columnList) Type() string   { return "COL,..." }
func (columnList) String() string { return "" }

func (c columnList) Set(text string) error {
	list := csv.NewReader(strings.NewReader(text))
	list.TrimLeadingSpace = true
	names, err := list.Read()
	if err != nil || slices.Contains(names, "") {
		return errors.New("name one or more columns, with commas between")
	}
	*c.into = append(*c.into, names...)
	return nil
}

// size is a flag's value in bytes, with a unit.
type size struct{ bytes *int64 }

func (size) Type() string     { return "SIZE" }
func (s size) String() string { return strings.ReplaceAll(humanize.IBytes(uint64(*s.bytes)), " ", "") }

func (s size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < 16<<20 || bytes > 1<<50 {
		return errors.New("give a size of at least 16MiB, such as 512MiB or 2GiB")
	}
	*s.bytes = int64(bytes)
	return nil
}

// optionalCount is a flag's value that stays nil unless the flag is given.
type optionalCount[N int | int64] struct{ into **N }

func (optionalCount[N]) Type() string   { return "N" }
func (optionalCount[N]) String() string { return "" }

func (c optionalCount[N]) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return errors.New("give a whole number, 0 or more")
	}
	*c.into = new(N(n))
	return nil
}

// snapshotID is a flag's value that names a snapshot.
type snapshotID struct{ into *int64 }

func (snapshotID) Type() string   { return "ID" }
func (snapshotID) String() string { return "" }

func (s snapshotID) Set(text string) (err error) {
	if *s.into, err = strconv.ParseInt(text, 10, 64); err != nil || *s.into == 0 {
		return errors.New("give a snapshot's ID, as `onceberg runs` shows it")
	}
	return nil
}

// filled is a flag's text that cannot be empty, which is what an unset shell variable gives.
type filled struct{ into *string }

func (filled) Type() string     { return "TEXT" }
func (f filled) String() string { return *f.into }

func (f filled) Set(text string) error {
	*f.into = text
	if text == "" {
		return errors.New("give it a value, or leave the flag out")
	}
	return nil
}
