package interop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onceberg/onceberg/internal/cli"
	"github.com/onceberg/onceberg/internal/testing/testcatalog"
	"github.com/onceberg/onceberg/internal/testing/testenv"
)

// The exit codes that the tests expect.
const (
	exitDone     = 0
	exitFailed   = 1
	exitUsage    = 2
	exitConflict = 3
	exitRejected = 4
	exitHeld     = 5
	exitRefused  = 6
)

// Most tables here have these columns, with a date in day. A row is a line of CSV, with nothing for a null.
const orderColumns = "id,day,region,amount"

func TestMain(m *testing.M) {
	testenv.Isolate()
	code := m.Run()
	sharedPython.stop()
	os.Exit(code)
}

// reader is another engine, which returns a table's rows in any order.
type reader interface{ rows() []string }

// site is one table, as a user of the command line sees it.
type site struct {
	t       *testing.T
	home    testcatalog.Home
	columns string
	// readers are the engines that wantRows asks, besides onceberg.
	readers []reader
}

func newSite(t *testing.T, kind string) *site {
	return &site{t: t, home: testcatalog.New(t, kind), columns: orderColumns}
}

// onEach runs test in parallel on a new site of each kind.
func onEach(t *testing.T, kinds []string, test func(*testing.T, *site)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, kind))
		})
	}
}

// printed is what a command wrote, standard output first.
type printed struct {
	t              *testing.T
	stdout, stderr string
}

// says checks that a pattern matches the output.
func (p printed) says(pattern string) {
	p.t.Helper()
	if output := p.stdout + p.stderr; !regexp.MustCompile(pattern).MatchString(output) {
		p.t.Fatalf("the output does not match %q:\n%s", pattern, output)
	}
}

// field returns one field of each line of JSON.
func (p printed) field(name string) []any {
	p.t.Helper()
	var values []any
	for line := range strings.Lines(p.stdout) {
		var object map[string]any
		if err := json.Unmarshal([]byte(line), &object); err != nil {
			p.t.Fatalf("%v in %s", err, line)
		}
		values = append(values, object[name])
	}
	return values
}

// try runs a verb on the table, and returns its exit code too.
func (s *site) try(verb string, args ...string) (printed, int) {
	s.t.Helper()
	folder := s.t.TempDir()
	process := cli.Process{Args: slices.Concat(strings.Fields(verb), s.home.Args(), args), LimitMemory: func(int64) {}}
	for name, file := range map[string]**os.File{"in": &process.Stdin, "out": &process.Stdout, "err": &process.Stderr} {
		*file = must(os.Create(filepath.Join(folder, name)))(s.t)
		defer (*file).Close()
	}
	code := cli.Run(s.t.Context(), process)
	return printed{s.t, string(must(os.ReadFile(process.Stdout.Name()))(s.t)), string(must(os.ReadFile(process.Stderr.Name()))(s.t))}, code
}

// exits runs a verb on the table, and checks its exit code.
func (s *site) exits(want int, verb string, args ...string) printed {
	s.t.Helper()
	p, code := s.try(verb, args...)
	if code != want {
		s.t.Fatalf("onceberg %s %q exited %d, want %d:\n%s%s", verb, args, code, want, p.stdout, p.stderr)
	}
	return p
}

func (s *site) run(verb string, args ...string) printed {
	s.t.Helper()
	return s.exits(exitDone, verb, args...)
}

// file returns the path of a new CSV file of rows.
func (s *site) file(rows ...string) string {
	path := filepath.Join(s.t.TempDir(), "rows.csv")
	check(s.t, os.WriteFile(path, []byte(s.csv(rows)), 0o600))
	return path
}

func (s *site) csv(rows []string) string {
	return strings.Join(append([]string{s.columns}, rows...), "\n") + "\n"
}

// write replaces a day, and expects to succeed.
func (s *site) write(day string, rows []string, flags ...string) printed {
	s.t.Helper()
	return s.run("write", append([]string{"--date", day, s.file(rows...)}, flags...)...)
}

// wantRows checks that onceberg and each of the other readers find just these rows.
func (s *site) wantRows(groups ...[]string) {
	s.t.Helper()
	want := slices.Sorted(slices.Values(slices.Concat(groups...)))
	for _, r := range append(slices.Clone(s.readers), s) {
		if got := slices.Sorted(slices.Values(r.rows())); !slices.Equal(want, got) {
			name := fmt.Sprintf("%T", r)
			if named, ok := r.(fmt.Stringer); ok {
				name = named.String()
			}
			s.t.Fatalf("%s reads other rows (-want +got):\n%s", name, cmp.Diff(want, got))
		}
	}
}

func (s *site) rows() []string {
	s.t.Helper()
	return lines(s.run("cat", "--format", "csv").stdout)[1:]
}

func (s *site) wantState(runID, want string) {
	s.t.Helper()
	if got := s.run("runs", runID, "--json").field("state"); len(got) == 0 || got[0] != want {
		s.t.Fatalf("run %s is %v, want %s", runID, got, want)
	}
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}
