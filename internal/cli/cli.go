// Package cli is the command line: flags, rendering, and the one switch from errors to exit codes.
// It reaches tables only through the public packages.
package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/internal/cli/parent"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// Process is what the command line needs of the process that it runs in.
type Process struct {
	// Args leaves out the program's name.
	Args                  []string
	Stdin, Stdout, Stderr *os.File
	Version               string
	// Parent, if there is one, gives the rows of "-", and is told what a person would read on standard error.
	Parent *parent.Link
	// LimitMemory is told the budget of --memory before a verb starts.
	LimitMemory func(budget int64)
}

// app is one invocation.
type app struct {
	Process
	json, verbose bool
	memory        int64
	// untouched is set by a verb that leaves the table as it was when it fails.
	untouched bool
	// failureLines holds the JSON that a verb prints when it fails, where that is more than the failure itself.
	failureLines map[*cobra.Command]func(failure) any
	// outputErr is the first failure to write to standard output.
	outputErr error
	progress  progress
	// warned is the warnings that have been printed.
	warned []snapshot.Warning
	// turn is set while --all is at one of its tables.
	turn *turn
	// shortWords names the table in a command that the user can paste, if onceberg.yaml gave it its flags.
	shortWords string
}

// Run carries out one command, and returns its exit code.
func Run(ctx context.Context, process Process) int {
	a := newApp(process)
	root := a.newRootCommand()
	allowSwitchesBeforeVerbs(root)
	root.SetArgs(process.Args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil && hasUnknownVerb(cmd) {
		err = askForVerb(cmd, cmd.Flags().Args()) // With --help, cobra does not run the command.
	}
	if err == nil {
		err = a.outputErr
	}
	if err == nil {
		return exitDone
	}
	return a.fail(ctx, cmd, err)
}

// Commands returns the verbs and their flags, for inspection.
func Commands() *cobra.Command { return newApp(Process{}).newRootCommand() }

func newApp(process Process) *app {
	return &app{Process: process, memory: writer.DefaultMemory, failureLines: map[*cobra.Command]func(failure) any{}}
}

func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "onceberg",
		Long: `onceberg writes a batch job's output into an Apache Iceberg table exactly once,
and lets a person undo it.

TABLE is a path or a URL (s3://, gs://, abfss:// or az://), which needs no
service, or NAMESPACE.TABLE with --catalog.`,
		Example: `  onceberg write ./lake/orders --date 2026-10-05 orders.csv
  onceberg runs ./lake/orders
  onceberg rollback ./lake/orders 2026-10-05`,
		Version:          a.Version,
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: unmarkOperands,
	}
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetVersionTemplate("onceberg {{.Version}}\n")
	root.Flags().Bool("version", false, "print the version")
	root.PersistentFlags().BoolVarP(&a.verbose, "verbose", "v", false, "log each step to standard error")
	root.PersistentFlags().BoolP("help", "h", false, "show this help")
	addVerbs(root, "Load:",
		a.newWriteCommand(),
		a.newBackfillCommand(),
		a.newPublishCommand(),
		a.newDiscardCommand(),
	)
	addVerbs(root, "Change:",
		a.newDeleteCommand(),
		a.newAlterCommand(),
	)
	addVerbs(root, "Undo:",
		a.newRollbackCommand(),
		a.newRevertCommand(),
	)
	addVerbs(root, "Look:",
		a.newRunsCommand(),
		a.newStatusCommand(),
		a.newInfoCommand(),
		a.newCatCommand(),
		a.newDiffCommand(),
		a.newVerifyCommand(),
		a.newReportCommand(),
	)
	addVerbs(root, "Keep:",
		a.newMaintainCommand(),
		a.newRegisterCommand(),
	)
	addUsageHelp(root)
	return root
}

func addVerbs(root *cobra.Command, title string, verbs ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, verb := range verbs {
		verb.GroupID = title
		root.AddCommand(verb)
	}
}

// allowSwitchesBeforeVerbs tells cmd which of its verbs' flags take no value. Otherwise cobra takes the verb in
// `maintain --json expire` for the flag's value.
func allowSwitchesBeforeVerbs(cmd *cobra.Command) {
	for _, verb := range cmd.Commands() {
		allowSwitchesBeforeVerbs(verb)
		verb.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.NoOptDefVal != "" && cmd.Flag(flag.Name) == nil {
				cmd.Flags().Bool(flag.Name, false, "")
				cmd.Flags().Lookup(flag.Name).Hidden = true
			}
		})
	}
}
