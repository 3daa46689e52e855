package examplestest

import (
	"context"
	"encoding/json"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/onceberg/onceberg/internal/testing/testenv"
)

// airflow is the example's Airflow, running. It uses PostgreSQL, because on SQLite a command can find the database
// locked by the scheduler.
type airflow struct {
	*site
	program  string
	database *pgx.Conn
}

// startAirflow returns once the DAGs have caught up. The task that first gets a result with victim in it is killed.
func startAirflow(t *testing.T, victim string) *airflow {
	t.Helper()
	program, database := testenv.Airflow(t), testenv.Postgres(t)
	testenv.Python(t)
	a := &airflow{site: newSite(t, filepath.Dir(program)), program: program}
	a.env = append(a.env, "AIRFLOW_HOME="+a.path("airflow"), "SCARF_ANALYTICS=false",
		"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN="+strings.Replace(database, "postgres://", "postgresql+psycopg2://", 1),
		// Only the API call that streams a run's state uses this one, and naming it spares installing asyncpg.
		"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_ASYNC=sqlite+aiosqlite://")
	t.Cleanup(func() { a.showLogs(t) })

	a.addTroubles(t)
	a.killAfter(t, victim)
	a.keep(t, "run", filepath.Join(filepath.Dir(program), "python"), example(t, "airflow/run.py"), a.path("airflow"),
		"--lake", "s3://"+a.bucket.Bucket, "--port", freePort(t), "--stay")
	a.await(t, "Airflow to start", func() bool { return strings.Contains(a.read(t, "run.log"), "waiting for the runs") })
	a.await(t, "the DAGs to catch up", func() bool { return strings.Contains(a.read(t, "run.log"), "Ctrl-C stops it") })

	var err error
	if a.database, err = pgx.Connect(t.Context(), database); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.database.Close(context.Background()) })
	return a
}

// freePort returns a port below those that the system hands out, so that no connection takes it while Airflow starts.
func freePort(t *testing.T) string {
	t.Helper()
	for port := 21000 + os.Getpid()%5000; port < 27000; port++ {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			_ = listener.Close()
			return strconv.Itoa(port)
		}
	}
	t.Fatal("no port is free")
	return ""
}

func (a *airflow) showLogs(t *testing.T) {
	a.showOnFailure(t, "calls")
	for _, name := range []string{"db", "api-server", "dag-processor", "scheduler"} {
		a.showOnFailure(t, "airflow/"+name+".log")
	}
	retries, _ := fs.Glob(os.DirFS(a.dir), "airflow/logs/dag_id=*/*/*/attempt=4.log")
	for _, name := range retries {
		a.showOnFailure(t, name)
	}
}

func (a *airflow) query(t *testing.T, statement string) []string {
	t.Helper()
	rows, _ := a.database.Query(t.Context(), statement) // CollectRows reports the error.
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// command runs the airflow command and waits until the DAG runs that it queued have succeeded.
func (a *airflow) command(t *testing.T, name string, args ...string) {
	t.Helper()
	a.run(t, name, a.program, args...)
	a.await(t, "the runs of "+name, func() bool {
		return len(a.query(t, "SELECT run_id FROM dag_run WHERE state IN ('queued', 'running')")) == 0
	})
	if failed := a.query(t, "SELECT run_id FROM dag_run WHERE state <> 'success' AND dag_id <> 'troubles'"); len(failed) > 0 {
		t.Fatalf("runs failed: %q", failed)
	}
}

// backfill runs the DAG orders again for each of these days.
func (a *airflow) backfill(t *testing.T, name, first, last string) {
	t.Helper()
	a.await(t, "the earlier backfill to be closed", func() bool {
		return len(a.query(t, "SELECT dag_id FROM backfill WHERE completed_at IS NULL")) == 0
	})
	a.command(t, name, "backfill", "create", "--dag-id", "orders", "--from-date", first, "--to-date", last,
		"--reprocess-behavior", "completed")
}

// wantStatuses checks every status that onceberg has reported to a task so far, by run. It also checks that the
// latest notification of each day of orders names the snapshot that committed it.
func (a *airflow) wantStatuses(t *testing.T, want map[string]string) {
	t.Helper()
	calls := a.calls(t)
	got := statusesOf(calls)
	delete(got, troubledDay)
	snapshots := map[string]string{}
	for _, r := range calls {
		if r.Status == "committed" && strings.HasPrefix(r.RunID, "2026-01") {
			snapshots[r.RunID] = r.SnapshotID
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("statuses (-want +got):\n%s", diff)
	}
	notified := map[string]string{}
	for _, r := range parseResults(t, a.query(t, "SELECT value::text FROM xcom WHERE task_id = 'notify' AND key = 'return_value'")) {
		notified[r.RunID] = r.SnapshotID
	}
	if diff := cmp.Diff(snapshots, notified); diff != "" {
		t.Fatalf("snapshots (-committed +notified):\n%s", diff)
	}
}

const (
	fannedOutDay = "2026-02-01"
	troubledDay  = "2026-03-01"
)

// addTroubles gives Airflow the DAG in testdata beside the example's, and the connection that it uses.
func (a *airflow) addTroubles(t *testing.T) {
	t.Helper()
	if err := os.CopyFS(a.path("dags"), os.DirFS(example(t, "airflow/dags"))); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(absolute(t, "testdata/troubles.py"), a.path("dags/troubles.py")); err != nil {
		t.Fatal(err)
	}
	connection, err := json.Marshal(map[string]any{"conn_type": "generic", "extra": a.bucket.Properties()})
	if err != nil {
		t.Fatal(err)
	}
	a.env = append(a.env, "AIRFLOW__CORE__DAGS_FOLDER="+a.path("dags"), "AIRFLOW_CONN_LAKE="+string(connection))
}

func (a *airflow) wantTroublesHandled(t *testing.T) {
	t.Helper()
	a.await(t, "the DAG troubles", func() bool {
		return len(a.query(t, "SELECT run_id FROM dag_run WHERE dag_id = 'troubles' AND end_date IS NOT NULL")) > 0
	})
	got := a.query(t, "SELECT concat_ws(' ', task_id, state, try_number) FROM task_instance WHERE dag_id = 'troubles' ORDER BY 1")
	if diff := cmp.Diff([]string{"conflicts failed 1", "stopped success 2"}, got); diff != "" {
		t.Errorf("tasks and their tries (-want +got):\n%s", diff)
	}
	if log := a.taskLogs(t, "conflicts"); !strings.Contains(log, "Conflict: run "+troubledDay) {
		t.Errorf("the log does not tell of the conflict:\n%s", log)
	}
	a.wantTable(t, "stopped", dailyHistory(1), troubledDay)
	const describe = `print(load().current_snapshot().summary["onceberg.attempt"])`
	if attempt := a.home("stopped").PyIceberg(t, describe); !strings.HasPrefix(attempt, "troubles/stopped/") || !strings.HasSuffix(attempt, "/try=2") {
		t.Errorf("the attempt is recorded as %s", attempt)
	}
}

func (a *airflow) taskLogs(t *testing.T, task string) (text string) {
	t.Helper()
	names, _ := fs.Glob(os.DirFS(a.dir), "airflow/logs/dag_id=*/*/task_id="+task+"/*.log")
	for _, name := range names {
		text += a.read(t, name)
	}
	return text
}

// The steps share one Airflow, which is slow to start, and each goes on from the one before.
func TestAirflowLandsEachDayOnce(t *testing.T) {
	a := startAirflow(t, `"run_id":"2026-01-03"`)

	t.Log("a task killed after its commit is retried and skips, and the fan-out lands one snapshot")
	want := map[string]string{
		"2026-01-03": "committed skipped",
		"2026-01-04": "committed",
		fannedOutDay: "staged staged staged committed",
	}
	a.wantStatuses(t, want)
	tries := a.query(t, "SELECT try_number::text FROM task_instance WHERE task_id = 'load' ORDER BY run_id")
	if diff := cmp.Diff([]string{"2", "1"}, tries); diff != "" {
		t.Errorf("tries of load (-want +got):\n%s", diff)
	}
	a.wantTable(t, "orders_in_parts", stagedHistory, fannedOutDay)

	t.Log("a conflict is not retried, and a task that is stopped commits nothing")
	a.wantTroublesHandled(t)

	t.Log("a backfill loads the missing days and skips the other")
	a.backfill(t, "backfill-1", "2026-01-01", "2026-01-03")
	want["2026-01-01"], want["2026-01-02"] = "committed", "committed"
	want["2026-01-03"] += " skipped"
	a.wantStatuses(t, want)

	t.Log("a cleared run skips")
	a.command(t, "clear", "tasks", "clear", "orders", "--start-date", "2026-01-04", "--end-date", "2026-01-04", "--yes")
	want["2026-01-04"] += " skipped"
	a.wantStatuses(t, want)

	t.Log("the same backfill again skips every day")
	a.backfill(t, "backfill-2", "2026-01-01", "2026-01-03")
	for _, day := range january(3) {
		want[day] += " skipped"
	}
	a.wantStatuses(t, want)
	a.wantTable(t, "orders", dailyHistory(4), january(4)...)
}
