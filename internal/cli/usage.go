package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/internal/batch/suggest"
)

// addUsageHelp gives every verb the same help, completion, and answers to a mistyped word.
func addUsageHelp(root *cobra.Command) {
	root.SetHelpFunc(printHelp)
	root.SetFlagErrorFunc(explainFlagError)
	root.InitDefaultCompletionCmd()
	for _, verb := range root.Commands() {
		if verb.Name() == "completion" {
			describeCompletion(verb)
		}
	}
	addVerbHelp(root)
}

func addVerbHelp(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if c, ok := flag.Value.(*choice); ok {
			suggestValues(cmd, flag.Name, c.words...)
		}
	})
	if cmd.HasSubCommands() {
		// The flags after a mistyped verb are not the mistake.
		cmd.Args, cmd.RunE, cmd.FParseErrWhitelist.UnknownFlags = cobra.ArbitraryArgs, askForVerb, true
	}
	for _, verb := range cmd.Commands() {
		addVerbHelp(verb)
	}
}

// suggestValues gives shell completion the values of a flag.
func suggestValues(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist, or that has its completion already.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func describeCompletion(cmd *cobra.Command) {
	cmd.Use, cmd.Short = "completion SHELL", "Print a shell's completion script"
	cmd.Long = "Print the script that completes verbs, flags and their values in a shell."
	cmd.Example = "  source <(onceberg completion bash)\n  onceberg completion fish > ~/.config/fish/completions/onceberg.fish"
}

func hasUnknownVerb(cmd *cobra.Command) bool { return cmd.HasSubCommands() && cmd.Flags().NArg() > 0 }

// askForVerb runs when a command that has verbs was given none of them.
func askForVerb(cmd *cobra.Command, args []string) error {
	var names []string
	for _, verb := range cmd.Commands() {
		if verb.IsAvailableCommand() {
			names = append(names, verb.Name())
		}
	}
	hint := fmt.Sprintf("Choose one of %s. `%s --help` describes them.", strings.Join(names, ", "), cmd.CommandPath())
	switch {
	case len(args) == 0 && !cmd.HasParent():
		return cmd.Help()
	case len(args) == 0:
		return usage(hint, "%s needs a verb", cmd.Name())
	}
	if meant, ok := closest(args[0], names); ok {
		hint = fmt.Sprintf("Did you mean %s?", meant)
	} else if related := cmd.SuggestionsFor(args[0]); len(related) > 0 {
		hint = fmt.Sprintf("Did you mean %s?", strings.Join(related, " or "))
	}
	return usage(hint, "%s has no verb %.80q", cmd.Name(), args[0])
}

// closest returns the name that word is a slip for, or the start of.
func closest(word string, names []string) (string, bool) {
	if meant, ok := suggest.Closest(word, names); ok {
		return meant, true
	}
	if i := slices.IndexFunc(names, func(name string) bool { return len(word) > 2 && strings.HasPrefix(name, word) }); i >= 0 {
		return names[i], true
	}
	return "", false
}

func explainFlagError(cmd *cobra.Command, err error) error {
	hint := fmt.Sprintf("`%s --help` lists the flags.", cmd.CommandPath())
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return explainValue(bad)
	}
	if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return usage(hint, "--%s needs a value", bare.GetFlag().Name)
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usage(hint, "%w", err)
	}
	dashes, name := "--", unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		dashes = "-"
		name, _, _ = strings.Cut(letters, "=")
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if meant, ok := closest(name, names); ok {
		hint = fmt.Sprintf("Did you mean --%s?", meant)
	}
	return usage(hint, "%s has no flag %s%.80s", cmd.Name(), dashes, name)
}

func explainValue(bad *pflag.InvalidValueError) error {
	problem, hint := describeBadValue(bad)
	return usage(hint, "--%s %s", bad.GetFlag().Name, problem)
}

// describeBadValue returns what to say after the flag's name, and the way out.
func describeBadValue(bad *pflag.InvalidValueError) (problem, hint string) {
	flag, advice := bad.GetFlag(), bad.Unwrap().Error()
	switch flag.Value.Type() {
	case "int", "int64":
		advice = "give a whole number"
	case "bool":
		advice = "give the flag alone, with no value"
	}
	hint = strings.ToUpper(advice[:1]) + advice[1:] + "."
	if _, secret := flag.Value.(secretPairs); secret {
		return "cannot take that value", hint
	}
	return fmt.Sprintf("cannot be %.80q", bad.GetValue()), hint
}
