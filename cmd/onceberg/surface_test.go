package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/internal/cli"
)

// verbs returns the commands that do something, by the words that name them.
func verbs(cmd *cobra.Command) map[string]*cobra.Command {
	if !cmd.HasSubCommands() || cmd.Name() == "completion" {
		return map[string]*cobra.Command{cmd.CommandPath(): cmd}
	}
	all := map[string]*cobra.Command{}
	for _, child := range cmd.Commands() {
		for path, verb := range verbs(child) {
			all[path] = verb
		}
	}
	return all
}

func hasFlag(text string, flag *pflag.Flag) bool {
	return regexp.MustCompile("--" + flag.Name + `($|[^\w-])`).MatchString(text)
}

func TestEveryVerbAndFlagIsInAScriptAndInTheManual(t *testing.T) {
	var typed []string
	for _, path := range scripts(t) {
		commands, _, _ := strings.Cut(readFile(t, path), "\n-- ")
		for line := range strings.Lines(commands) {
			if words := strings.Fields(strings.TrimPrefix(line, "!")); len(words) > 0 && slices.Contains([]string{"exec", "exits"}, words[0]) {
				typed = append(typed, line)
			}
		}
	}
	script, manual := strings.Join(typed, ""), readFile(t, filepath.Join(projectRoot, "docs", "commands.md"))
	root, seen := cli.Commands(), map[string]bool{}
	check := func(flag *pflag.Flag) {
		if seen[flag.Name] {
			return
		}
		if seen[flag.Name] = true; !hasFlag(script, flag) {
			t.Errorf("no script uses --%s", flag.Name)
		}
		if !hasFlag(manual, flag) {
			t.Errorf("docs/commands.md lacks --%s", flag.Name)
		}
	}
	root.LocalFlags().VisitAll(check)
	for path, verb := range verbs(root) {
		if !strings.Contains(script, path+" ") {
			t.Errorf("no script runs %s", path)
		}
		if !strings.Contains(manual, path) {
			t.Errorf("docs/commands.md lacks %s", path)
		}
		verb.Flags().VisitAll(check)
	}
}

func TestEveryHelpHasExamplesAndFitsEightyColumns(t *testing.T) {
	root := cli.Commands()
	all := verbs(root)
	all[root.Name()] = root
	for path, verb := range all {
		var help strings.Builder
		verb.SetOut(&help)
		if err := verb.Help(); err != nil {
			t.Fatal(err)
		}
		if _, examples, _ := strings.Cut(help.String(), "\nExamples:\n"); !strings.Contains(examples, path) {
			t.Errorf("%s --help has no example of it", path)
		}
		for line := range strings.SplitSeq(help.String(), "\n") {
			if width := len([]rune(line)); width > 80 {
				t.Errorf("%s --help has a line of %d columns: %s", path, width, line)
			}
		}
	}
}
