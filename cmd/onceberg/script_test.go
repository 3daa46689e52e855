package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/onceberg/onceberg/internal/testing/testenv"
)

const (
	projectRoot = "../.."
	// onS3 is in the first line of a script that is run on S3 as well as on disk.
	onS3 = "(disk and S3)"
)

func TestMain(m *testing.M) {
	testscript.Main(isolated{m}, map[string]func(){"onceberg": main})
}

// isolated seals the environment of the tests, and not that of the commands they start, which the scripts set.
type isolated struct{ *testing.M }

func (m isolated) Run() int {
	testenv.Isolate()
	return m.M.Run()
}

// TestScripts runs testdata/script. In each, $TABLE names a table that does not exist yet, and $SAMPLES is testdata.
func TestScripts(t *testing.T) {
	python := startPyIceberg(t, os.Getenv("ONCEBERG_TEST_PYTHON"))
	all := scripts(t)
	t.Run("disk", func(t *testing.T) {
		runScripts(t, all, python, onDisk)
	})
	t.Run("s3", func(t *testing.T) {
		both := slices.DeleteFunc(slices.Clone(all), func(path string) bool {
			first, _, _ := strings.Cut(readFile(t, path), "\n")
			return !strings.Contains(first, onS3)
		})
		runScripts(t, both, python, func(env *testscript.Env) (string, testenv.S3) {
			bucket := testenv.NewS3(env.T().(testing.TB))
			return bucket.URL("table"), bucket
		})
	})
}

func onDisk(env *testscript.Env) (string, testenv.S3) {
	nowhere := testenv.S3{Endpoint: testenv.DeadEndpoint, AccessKey: testenv.AccessKey, SecretKey: testenv.SecretKey, Region: testenv.Region}
	return filepath.Join(env.WorkDir, "lake", "table"), nowhere
}

// TestPyIcebergChecksTheScripts skips where the scripts' tables are read back by our own reader alone.
func TestPyIcebergChecksTheScripts(t *testing.T) {
	_, err := startPyIceberg(t, testenv.Python(t)).read(query{Table: filepath.Join(t.TempDir(), "absent")})
	if err == nil || !strings.Contains(err.Error(), "version-hint.text") {
		t.Fatalf("PyIceberg did not look for the table: %v", err)
	}
}

type propertiesKey struct{}

func runScripts(t *testing.T, files []string, python *pyIceberg, home func(*testscript.Env) (string, testenv.S3)) {
	samples, err := filepath.Abs(filepath.Join(projectRoot, "testdata"))
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files:               files,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			table, store := home(env)
			env.Vars = append(env.Vars, store.Env()...)
			env.Vars = append(env.Vars, testenv.NoGCSOrAzure()...)
			env.Vars = append(env.Vars, "TABLE="+table, "SAMPLES="+samples, "AWS_EC2_METADATA_DISABLED=true", "GORACE=atexit_sleep_ms=0")
			env.Values[propertiesKey{}] = store.Properties()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "capture": capture, "jsonlines": jsonLines, "fixture": fixture, "pyiceberg": python.check,
			"sql": runSQL, "cutafter": cutAfter,
		},
	})
}

func scripts(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(projectRoot, "testdata", "script", "*.txtar"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	return paths
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// exits runs a command as exec does, and requires its exit code.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE COMMAND...")
	}
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// capture sets a variable to the first group of a pattern in the last command's output.
func capture(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: capture VARIABLE PATTERN")
	}
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) < 2 {
		ts.Fatalf("no match for %#q in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// jsonLines requires that the last command printed N objects, one a line, and nothing else, and that each has the fields.
func jsonLines(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: jsonlines N [FIELD...]")
	}
	lines := slices.Collect(strings.Lines(ts.ReadFile("stdout")))
	if strconv.Itoa(len(lines)) != args[0] {
		ts.Fatalf("%d lines, want %s", len(lines), args[0])
	}
	for _, line := range lines {
		var object map[string]any
		ts.Check(json.Unmarshal([]byte(line), &object))
		for _, field := range args[1:] {
			if _, ok := object[field]; !ok {
				ts.Fatalf("no field %s in %s", field, line)
			}
		}
	}
}
