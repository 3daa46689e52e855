package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	helpWidth  = 80
	flagIndent = 28
	// groupKey is the annotation that holds the heading under which help lists a flag.
	groupKey     = "group"
	defaultGroup = "Flags"
)

// group adds the flags that define makes, and lists them in help under a heading.
func group(cmd *cobra.Command, heading string, define func(*pflag.FlagSet)) {
	flags := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	flags.SortFlags = false
	define(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Annotations = map[string][]string{groupKey: {heading}}
		cmd.Flags().AddFlag(flag)
	})
}

func synopsis(cmd *cobra.Command) string {
	if !cmd.HasParent() {
		return cmd.Name() + " VERB TABLE [flags]"
	}
	return cmd.Parent().CommandPath() + " " + cmd.Use
}

func printHelp(cmd *cobra.Command, _ []string) {
	if hasUnknownVerb(cmd) {
		return
	}
	var help strings.Builder
	fmt.Fprintf(&help, "%s\n\nUsage:\n  %s\n", strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)), synopsis(cmd))
	if cmd.HasExample() {
		fmt.Fprintf(&help, "\nExamples:\n%s\n", strings.Trim(cmd.Example, "\n"))
	}
	listVerbs(&help, cmd)
	listFlags(&help, cmd)
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&help, "\n`%s VERB --help` says more about each.\n", cmd.CommandPath())
	}
	_, _ = io.WriteString(cmd.OutOrStdout(), help.String()) // Help has no way to fail.
}

func listVerbs(help *strings.Builder, cmd *cobra.Command) {
	others := &cobra.Group{Title: "Verbs:"}
	if len(cmd.Groups()) > 0 {
		others.Title = "Also:"
	}
	for _, section := range append(slices.Clone(cmd.Groups()), others) {
		heading := "\n" + section.Title + "\n"
		for _, verb := range cmd.Commands() {
			if verb.GroupID == section.ID && verb.IsAvailableCommand() {
				help.WriteString(heading + hang("  "+verb.Name(), verb.Short, 14))
				heading = ""
			}
		}
	}
}

func listFlags(help *strings.Builder, cmd *cobra.Command) {
	var headings []string
	lines := map[string]string{}
	cmd.InheritedFlags() // Merges them into cmd.Flags.
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		heading := defaultGroup
		if named := flag.Annotations[groupKey]; len(named) > 0 {
			heading = named[0]
		}
		if heading != defaultGroup && !slices.Contains(headings, heading) {
			headings = append(headings, heading)
		}
		if !flag.Hidden {
			lines[heading] += describeFlag(flag)
		}
	})
	for _, heading := range append(headings, defaultGroup) {
		fmt.Fprintf(help, "\n%s:\n%s", heading, lines[heading])
	}
}

func describeFlag(flag *pflag.Flag) string {
	value, text := pflag.UnquoteUsage(flag)
	name := "--" + flag.Name
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		text += " (default " + flag.DefValue + ")"
	}
	return hang(strings.TrimRight("  "+name+" "+value, " "), text, flagIndent)
}

// hang returns a label and its text, which is wrapped and indented to a column of its own.
func hang(label, text string, indent int) string {
	var out strings.Builder
	line := label
	if len(line)+2 > indent {
		out.WriteString(line + "\n")
		line = ""
	}
	line = fmt.Sprintf("%-*s", indent-1, line)
	for word := range strings.FieldsSeq(text) {
		if len(line)+1+len(word) > helpWidth && len(line) >= indent {
			out.WriteString(line + "\n")
			line = strings.Repeat(" ", indent-1)
		}
		line += " " + word
	}
	return out.String() + line + "\n"
}
