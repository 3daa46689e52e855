package examplestest

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onceberg/onceberg/internal/testing/testenv"
)

// The daemon and its code server talk over Unix sockets, and listen on no port.
const dagsterSettings = `
telemetry: {enabled: false}
concurrency: {runs: {max_concurrent_runs: 2}}
run_queue: {dequeue_interval_seconds: 1}
`

// awaitRuns ends once so many runs have succeeded, or fails with the first that has not.
const awaitRuns = `
import sys, time, dagster
with dagster.DagsterInstance.get() as instance:
    while len(ended := [run for run in instance.get_runs() if run.is_finished]) < int(sys.argv[1]):
        time.sleep(0.5)
sys.exit([run.status for run in ended if not run.is_success] or None)
`

func TestADagsterBackfillRunTwiceLeavesEachDayOnce(t *testing.T) {
	python := testenv.Frames(t)
	s := newSite(t, filepath.Dir(python))
	s.env = append(s.env, "DAGSTER_HOME="+s.dir, "LAKE=s3://"+s.bucket.Bucket)
	if err := os.WriteFile(s.path("dagster.yaml"), []byte(dagsterSettings), 0o600); err != nil {
		t.Fatal(err)
	}
	code := []string{"--python-file", example(t, "dagster/orders.py")}
	s.run(t, "storage", python, "-c", awaitRuns, "0") // Two processes must not both create its databases.
	s.keep(t, "daemon", filepath.Join(filepath.Dir(python), "dagster-daemon"), append([]string{"run"}, code...)...)

	days := january(3)
	for round := 1; round <= 2; round++ {
		name := "backfill-" + strconv.Itoa(round)
		s.run(t, name, python, append([]string{"-m", "dagster", "job", "backfill", "--job", "daily", "--noprompt"}, code...)...)
		s.run(t, name+"-runs", python, "-c", awaitRuns, strconv.Itoa(round*len(days)))
	}

	want := map[string]string{}
	for _, day := range days {
		want[day] = "committed committed skipped skipped" // Two assets, twice.
	}
	if diff := cmp.Diff(want, statusesOf(s.calls(t))); diff != "" {
		t.Errorf("statuses (-want +got):\n%s", diff)
	}
	s.wantTable(t, "orders", dailyHistory(len(days)), days...)
	const describe = `print(*load().scan().to_arrow().sort_by("date")["amount_sum"])`
	if totals := s.home("revenue").PyIceberg(t, describe); totals != "7290.00 7290.00 7290.00" {
		t.Errorf("revenue has the totals %s", totals)
	}
}
