package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/internal/cli/config"
)

// verbsForAll take --all. The last five are those of maintain.
var verbsForAll = []string{"status", "verify", "all", "compact", "expire", "orphans", "repair"}

// turn is one table's part of a command with --all.
type turn struct {
	file  *config.File
	table config.Table
}

// allFlag adds --all, with which cmd takes no TABLE, if it is a verb that has it.
func allFlag(cmd *cobra.Command, all *bool) {
	if !slices.Contains(verbsForAll, cmd.Name()) {
		return
	}
	cmd.Flags().BoolVar(all, "all", false, "do this for each table in onceberg.yaml, in place of TABLE")
	withTable := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case !*all:
			return withTable(cmd, args)
		case len(args) > 0:
			return usage("Leave one of them out.", "--all cannot go with a table")
		case cmd.Flags().Changed("against"):
			return usage("Name one table, or give each its own `against` in onceberg.yaml.", "--all cannot go with --against")
		}
		return nil
	}
}

// onEveryTable gives each table of the file its turn, whatever becomes of the others.
// It ends with the exit code of the first that failed.
func (a *app) onEveryTable(cmd *cobra.Command, configPath string) error {
	ctx := cmd.Context()
	file, err := readConfig(cmd.Root(), configPath)
	if err != nil {
		return err
	}
	var first error
	var failed []string
	for _, table := range file.Tables {
		err := a.takeTurn(ctx, turn{file, table})
		if err != nil {
			first = cmp.Or(first, err)
			failed = append(failed, table.Name)
		}
		switch {
		case a.outputErr != nil:
			return a.outputErr
		case ctx.Err() != nil && err != nil:
			return toldError{err}
		}
	}
	summary := fmt.Sprintf("%s: %s ok, %s failed", count(len(file.Tables), "table"), number(len(file.Tables)-len(failed)), number(len(failed)))
	if first != nil {
		summary += " (" + some(failed) + ")"
		first = toldError{first}
	}
	if !a.json {
		a.say("%s", summary)
	}
	return first
}

// takeTurn parses the command line anew, so that no table sees another's flags, and reports its own failure.
func (a *app) takeTurn(ctx context.Context, t turn) error {
	one := newApp(a.Process)
	one.turn = &t
	root := one.newRootCommand()
	allowSwitchesBeforeVerbs(root)
	root.SetArgs(a.Args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil {
		one.fail(ctx, cmd, fmt.Errorf("%s: %w", t.table.Name, err))
	}
	if !one.json {
		one.say("")
	}
	a.json = a.json || one.json
	a.outputErr = one.outputErr
	return err
}

// startTurn gives cmd the flags of the table whose turn it is, and returns where that is.
func (a *app) startTurn(cmd *cobra.Command) (string, error) {
	err := configure(cmd, a.turn.file, a.turn.table, false)
	if !a.json {
		a.say("== %s ==", a.turn.table.Name)
	}
	return a.turn.table.Location, err
}
