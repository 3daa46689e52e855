// Onceberg writes a batch job's output into an Apache Iceberg table exactly once, and lets a person undo it.
//
// Run `onceberg --help` for the verbs.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	_ "time/tzdata" // A table's time zone must load on a machine that has no zone files.

	_ "github.com/onceberg/onceberg/cmd/onceberg/faststart"
	"github.com/onceberg/onceberg/internal/cli"
	"github.com/onceberg/onceberg/internal/cli/parent"
)

// version is set by a release, with -ldflags "-X main.version=...".
var version string

// SIGPIPE keeps its default, so a closed standard output ends the process in silence.
func main() {
	ctx, stop := context.WithCancel(untilSignal())
	link, err := parent.Connect(stop)
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	args := os.Args[1:]
	if link != nil {
		args = link.Args
	}
	os.Exit(cli.Run(ctx, cli.Process{
		Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Parent: link,
		Version: releaseOrBuildVersion(), LimitMemory: limitMemory,
	}))
}

// untilSignal returns a context that ends at the first SIGINT or SIGTERM. The second ends the process.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(cli.ExitTemporary)
	}()
	return ctx
}

func releaseOrBuildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
