package examplestest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/onceberg/onceberg/internal/testing/testenv"
)

// With no host Dask listens on every address, and finds its own by a route to a public one. With no dashboard it
// still serves HTTP, on every address unless it is given one.
var onLoopback = []string{"--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"}

var schedulerAddress = regexp.MustCompile(`Scheduler at: +(tcp://127\.0\.0\.1:\d+)\n`)

// cluster is a Dask scheduler and its workers.
type cluster struct {
	*site
	python, address string
	workers         []*server
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	python := testenv.Frames(t)
	c := &cluster{site: newSite(t, filepath.Dir(python)), python: python}
	c.env = append(c.env, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT=120s", "DASK_TEMPORARY_DIRECTORY="+c.dir)
	c.keep(t, "scheduler", python, append([]string{"-m", "dask", "scheduler", "--port", "0"}, onLoopback...)...)
	c.await(t, "the scheduler", func() bool { return schedulerAddress.MatchString(c.read(t, "scheduler.log")) })
	c.address = schedulerAddress.FindStringSubmatch(c.read(t, "scheduler.log"))[1]
	return c
}

// addWorkers starts workers that have no nanny to bring them back, and waits until they have joined.
func (c *cluster) addWorkers(t *testing.T, names ...string) {
	t.Helper()
	args := append([]string{"-m", "dask", "worker", c.address, "--no-nanny", "--nthreads", "1"}, onLoopback...)
	for _, name := range names {
		c.workers = append(c.workers, c.start(t, name, c.python, args...))
	}
	for _, name := range names {
		c.await(t, name, func() bool { return strings.Contains(c.read(t, name+".log"), "Registered to:") })
	}
}

// loadLosingAWorker runs the example, and kills the worker that is about to get a result with victim in it.
// It returns the statuses of each run meanwhile.
func (c *cluster) loadLosingAWorker(t *testing.T, victim, table string, args ...string) map[string]string {
	t.Helper()
	before := len(c.calls(t))
	c.killAfter(t, victim)
	c.run(t, args[0], c.python, append([]string{example(t, "dask/load.py"), c.address, c.bucket.URL(table)}, args...)...)
	if c.workers = slices.DeleteFunc(c.workers, (*server).ended); len(c.workers) != 1 {
		t.Fatalf("%d workers are left of two, want one", len(c.workers))
	}
	return statusesOf(c.calls(t)[before:])
}

func TestDaskLandsEverythingOnceThoughAWorkerIsKilled(t *testing.T) {
	c := startCluster(t)

	c.addWorkers(t, "worker-1", "worker-2")
	statuses := c.loadLosingAWorker(t, `"run_id":"2026-01-16"`, "days", "days", "2026-01-01", "2026-01-31")
	for _, day := range january(31) {
		if n := strings.Count(statuses[day], "committed"); n != 1 {
			t.Errorf("%s was committed %d times: %q", day, n, statuses)
		}
	}
	if !strings.Contains(statuses["2026-01-16"], "skipped") {
		t.Errorf("the killed worker's day was not run again and skipped: %q", statuses)
	}
	c.wantTable(t, "days", dailyHistory(31), january(31)...)

	c.addWorkers(t, "worker-3")
	calls := c.loadLosingAWorker(t, "part_3_of_6", "parts", "parts", "2026-02-01", "6")["2026-02-01"]
	if strings.Count(calls, "staged") <= 6 || strings.Count(calls, "committed") != 1 {
		t.Errorf("want six parts staged, some again, and one commit: %q", calls)
	}
	c.wantTable(t, "parts", stagedHistory, "2026-02-01")
}
