package releasetest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/onceberg/onceberg/internal/testing/testenv"
)

// A team upgrades one machine at a time, so the two binaries share tables. Each script has the commands first and
// second, and runs twice: once with the released binary as first, and once with it as second.
func TestTheReleasedBinaryAndThisOneShareATable(t *testing.T) {
	released := must(filepath.Abs(testenv.Released(t)))
	current := must(exec.LookPath("onceberg"))
	for name, binaries := range map[string]map[string]string{
		"released first": {"first": released, "second": current},
		"current first":  {"first": current, "second": released},
	} {
		commands := map[string]func(*testscript.TestScript, bool, []string){"exits": exits(binaries)}
		for command := range binaries {
			commands[command] = func(script *testscript.TestScript, negated bool, args []string) {
				commands["exits"](script, negated, append([]string{"0", command}, args...))
			}
		}
		t.Run(name, func(t *testing.T) {
			testscript.Run(t, testscript.Params{Dir: "testdata/beside", Cmds: commands, Setup: inheritEnvironment})
		})
	}
}

// The release would let blocked or deleted rows back in, so it must not write a table that has a newer record.
func TestTheReleasedBinaryRefusesOnlyWhatItWouldNotHonour(t *testing.T) {
	binaries := map[string]string{"first": must(exec.LookPath("onceberg")), "second": must(filepath.Abs(testenv.Released(t)))}
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/block.txtar", "testdata/changes.txtar"}, Setup: inheritEnvironment,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits(binaries)},
	})
}

func inheritEnvironment(env *testscript.Env) error {
	env.Vars = append(os.Environ(), env.Vars...) // TestMain has sealed these off from AWS.
	return nil
}

// exits is the script command "exits CODE BINARY ARG...", which fails on any other exit code.
func exits(binaries map[string]string) func(*testscript.TestScript, bool, []string) {
	return func(script *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < 2 {
			script.Fatalf("usage: exits CODE first|second ARG...")
		}
		code := 0
		err := script.Exec(binaries[args[1]], args[2:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			code = exit.ExitCode()
		} else {
			script.Check(err)
		}
		if strconv.Itoa(code) != args[0] {
			script.Fatalf("exit code %d, want %s", code, args[0])
		}
	}
}
