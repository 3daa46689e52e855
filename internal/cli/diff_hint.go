package cli

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/internal/batch/suggest"
)

// notRepeated is the flags of a write that a trial of its rows leaves out: those that would publish it, stop it or
// change its output, and those whose values may be secret.
var notRepeated = []string{"stage", "on-conflict", "audit", "then", "dry-run", "json", "strict", "min-rows", "property"}

// fillCommands makes the commands that a conflict's hint lists ready to paste, from those that the user typed.
func (a *app) fillCommands(cmd *cobra.Command, hint string) string {
	if cmd.Flags().NArg() == 0 {
		return hint
	}
	table := cmp.Or(a.shortWords, suggest.Word(withoutSecrets(cmd.Flags().Arg(0))))
	for _, name := range []string{"catalog", "warehouse"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && !isConfigured(cmd, name) {
			table += " --" + name + " " + suggest.Word(withoutSecrets(flag.Value.String()))
		}
	}
	lines := strings.Split(hint, "\n")
	for i, line := range lines {
		if flags, stages := strings.CutPrefix(line, "  onceberg write TABLE ... "); stages && cmd.Name() == "write" {
			lines[i] = "  onceberg " + a.repeated(cmd, flags)
		} else if strings.HasPrefix(line, "  onceberg ") {
			lines[i] = strings.Replace(line, " TABLE ", " "+table+" ", 1)
		}
	}
	return strings.Join(lines, "\n")
}

// repeated returns the command's arguments with more flags. A producing command, which may hold a password, is left out.
func (a *app) repeated(cmd *cobra.Command, flags string) string {
	var words []string
	for rest := a.Args; len(rest) > 0; {
		if rest[0] == "--" {
			return strings.Join(append(words, flags, "-- COMMAND..."), " ")
		}
		name, _, hasValue := strings.Cut(strings.TrimPrefix(rest[0], "--"), "=")
		flag := cmd.Flag(name)
		isFlag := flag != nil && strings.HasPrefix(rest[0], "--")
		length := 1
		if isFlag && !hasValue && flag.NoOptDefVal == "" {
			length = min(2, len(rest))
		}
		if !isFlag || !slices.Contains(notRepeated, name) && !strings.Contains(flags, "--"+name+" ") {
			words = append(words, repeatable(name, rest[:length])...)
		}
		rest = rest[length:]
	}
	return strings.Join(append(words, flags), " ")
}

// repeatable spells one argument, or one flag and its value, for a shell and without passwords.
func repeatable(name string, args []string) []string {
	if flag, value, joined := strings.Cut(args[0], "="); joined && flag == "--"+name {
		return []string{flag + "=" + suggest.Word(withoutPassword(name, value))}
	}
	words := make([]string, len(args))
	last := len(args) - 1
	words[0] = args[0]
	words[last] = suggest.Word(withoutPassword(name, args[last]))
	return words
}

var urlWithPassword = regexp.MustCompile(`://[^/]*:.*@`)

// withoutPassword takes a database's address that is no URL for secret as a whole.
func withoutPassword(flag, value string) string {
	switch {
	case flag == "from" && !strings.Contains(value, "://"):
		return "URL"
	case flag == "from", flag == "catalog", flag == "warehouse", urlWithPassword.MatchString(value):
		return withoutSecrets(value)
	}
	return value
}
