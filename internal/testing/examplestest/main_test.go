package examplestest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/onceberg/onceberg/internal/testing/testcatalog"
	"github.com/onceberg/onceberg/internal/testing/testenv"
)

// patience bounds each wait. It is far more than any step needs, even on a busy machine.
const patience = 5 * time.Minute

func TestMain(m *testing.M) { testenv.Main(m) }

// site is where an example runs: a bucket, and an environment with the Python package, whose binary is the wrapper in
// testdata.
type site struct {
	dir     string
	bucket  testenv.S3
	env     []string
	servers []*server
}

// newSite puts the folder programs on PATH too.
func newSite(t *testing.T, programs string) *site {
	t.Helper()
	s := &site{dir: t.TempDir(), bucket: testenv.NewS3(t)}
	build := exec.CommandContext(t.Context(), "go", "build", "-o", s.path("real"), "../../../cmd/onceberg")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	s.install(t)
	path := []string{example(t, "."), programs, os.Getenv("PATH")}
	// Nothing else is inherited, so no setting of the user's Dask or Airflow, and no proxy, applies.
	s.env = append(s.bucket.Env(), "PATH="+strings.Join(path, ":"), "HOME="+s.dir, "TRAP="+s.dir, "LC_ALL=C.UTF-8",
		"PYTHONPATH="+s.path("packages")+":"+example(t, "."),
		"GORACE=atexit_sleep_ms=0") // With -race in GOFLAGS, each command would take a second to exit.
	return s
}

func (s *site) install(t *testing.T) {
	t.Helper()
	pip := exec.CommandContext(t.Context(), testenv.Frames(t), "-m", "pip", "install", "--no-index", "--no-deps",
		"--no-build-isolation", "--target", s.path("packages"), "../../../python")
	pip.Env = append(os.Environ(), "ONCEBERG_WHEEL_BINARY="+absolute(t, "testdata/onceberg"))
	if output, err := pip.CombinedOutput(); err != nil {
		t.Fatalf("pip install: %v\n%s", err, output)
	}
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func example(t *testing.T, name string) string { return absolute(t, "../../../examples/"+name) }

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// read returns a file of the site, which is empty until it exists.
func (s *site) read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(s.path(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return string(data)
}

// killAfter has the caller of the next onceberg whose JSON holds text killed, just after that command succeeds.
func (s *site) killAfter(t *testing.T, text string) {
	t.Helper()
	if err := os.WriteFile(s.path("victim"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// result is a line of onceberg's JSON.
type result struct {
	Status     string `json:"status"`
	RunID      string `json:"run_id"`
	SnapshotID string `json:"snapshot_id"`
}

func parseResults(t *testing.T, lines []string) []result {
	t.Helper()
	results := make([]result, len(lines))
	for i, line := range lines {
		if err := json.Unmarshal([]byte(line), &results[i]); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
	}
	return results
}

// calls returns what onceberg has reported so far, whether or not its caller lived to see it.
func (s *site) calls(t *testing.T) []result {
	t.Helper()
	return parseResults(t, strings.FieldsFunc(s.read(t, "calls"), func(r rune) bool { return r == '\n' }))
}

// statusesOf returns each run's statuses in order, with spaces between.
func statusesOf(results []result) map[string]string {
	statuses := map[string]string{}
	for _, r := range results {
		statuses[r.RunID] = strings.TrimSpace(statuses[r.RunID] + " " + r.Status)
	}
	return statuses
}

// server is a process that runs in the background until the test ends.
type server struct {
	name    string
	command *exec.Cmd
	done    chan struct{}
}

func (p *server) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// start runs a program with its output in the file NAME.log, which a failed test shows.
func (s *site) start(t *testing.T, name, program string, args ...string) *server {
	t.Helper()
	log, err := os.Create(s.path(name + ".log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	p := &server{name: name, command: exec.CommandContext(t.Context(), program, args...), done: make(chan struct{})}
	p.command.Dir, p.command.Env, p.command.Stdout, p.command.Stderr = s.dir, s.env, log, log
	p.command.Cancel = func() error { return p.command.Process.Signal(syscall.SIGTERM) }
	p.command.WaitDelay = time.Minute
	if err := p.command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.done)
		_ = p.command.Wait() // ProcessState has the outcome.
	}()
	t.Cleanup(func() {
		<-p.done
		s.showOnFailure(t, name+".log")
	})
	return p
}

// keep starts a server that the test cannot go on without.
func (s *site) keep(t *testing.T, name, program string, args ...string) {
	t.Helper()
	s.servers = append(s.servers, s.start(t, name, program, args...))
}

// run waits for a program to succeed.
func (s *site) run(t *testing.T, name, program string, args ...string) {
	t.Helper()
	p := s.start(t, name, program, args...)
	s.await(t, name, p.ended)
	if !p.command.ProcessState.Success() {
		t.Fatalf("%s: %v", name, p.command.ProcessState)
	}
}

func (s *site) await(t *testing.T, what string, ready func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !ready(); time.Sleep(250 * time.Millisecond) {
		if i := slices.IndexFunc(s.servers, (*server).ended); i >= 0 {
			t.Fatalf("waiting for %s: %s stopped", what, s.servers[i].name)
		}
		if time.Now().After(deadline) {
			t.Fatalf("waiting for %s: gave up after %v", what, patience)
		}
	}
}

func (s *site) showOnFailure(t *testing.T, name string) {
	if t.Failed() {
		text := s.read(t, name)
		t.Logf("the end of %s:\n%s", name, text[max(0, len(text)-4000):])
	}
}

const describeTable = `
table = load()
rows = table.scan().to_arrow()
totals = rows.group_by("date").aggregate([("order_id", "count"), ("order_id", "count_distinct"), ("amount", "sum")])
print(*table.refs(), *(s.summary["total-records"] for s in sorted(table.snapshots(), key=lambda s: s.sequence_number)))
for day in totals.sort_by("date").to_pylist():
    print(day["date"], day["order_id_count"], "rows", day["order_id_count_distinct"], "keys", day["amount_sum"])
`

// stagedHistory is that of a table made by staging one day: an empty snapshot for the branches to start from, and
// then all the parts at once.
const stagedHistory = "main 0 120"

// dailyHistory is that of a table with one snapshot for each of its days.
func dailyHistory(days int) string {
	history := "main"
	for day := 1; day <= days; day++ {
		history += fmt.Sprint(" ", 120*day)
	}
	return history
}

// wantTable has PyIceberg check that the table holds just what the examples export for these days. Its history is
// its branches and tags, and then the number of rows in each snapshot.
func (s *site) wantTable(t *testing.T, table, history string, days ...string) {
	t.Helper()
	want := []string{history}
	for _, day := range days {
		want = append(want, day+" 120 rows 120 keys 7290.00")
	}
	if diff := cmp.Diff(want, strings.Split(s.home(table).PyIceberg(t, describeTable), "\n")); diff != "" {
		t.Errorf("table %s (-want +got):\n%s", table, diff)
	}
}

func (s *site) home(table string) testcatalog.Home {
	return testcatalog.Home{Name: s.bucket.URL(table), Properties: s.bucket.Properties(), Env: s.bucket.Env()}
}

// january returns the days of January 2026 up to the last.
func january(last int) (days []string) {
	for day := 1; day <= last; day++ {
		days = append(days, fmt.Sprintf("2026-01-%02d", day))
	}
	return days
}
