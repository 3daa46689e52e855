package faulttest

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/onceberg/onceberg/internal/testing/testcatalog"
	"github.com/onceberg/onceberg/internal/testing/testenv"
	"github.com/onceberg/onceberg/internal/testing/testsite"
)

func TestProcessesKilledAtRandomMomentsLeaveEachRunOnce(t *testing.T) {
	t.Parallel()
	counts := newTally(t)
	t.Cleanup(func() {
		if c := counts.counts; c["kills"] >= 100 && (c["before the commit"] == 0 || c["after the commit"] == 0) {
			t.Error("every kill fell on one side of the commit")
		}
	})
	for table := range sized(1, 20) {
		t.Run(fmt.Sprint("table-", table), func(t *testing.T) {
			t.Parallel()
			sh, random := newS3Shell(t), randomFor(t)
			var shape []string
			for key, value := range testsite.Formats[table%3].Properties() {
				shape = append(shape, "--table-property", key+"="+value)
			}
			var rows, earlier []row
			for kills, snapshots := 0, 1; kills < sized(6, 10); snapshots++ {
				day, name := 1+random.IntN(2), fmt.Sprint("v", snapshots)
				fresh := fmt.Sprintf("%d/eu/%s-a/%[2]s %[1]d/us/%[2]s-b/%[2]s", day, name)
				args, after := append(sh.writeArgs(day, fresh, "--run-id", name), shape...), where(rows, func(r row) bool { return r.day != day })
				switch snapshots % 4 {
				case 2:
					args, after = append(args, "--mode", "append"), slices.Clone(rows)
				case 0:
					args, after, fresh = []string{"rollback", fmt.Sprint("v", snapshots-1)}, earlier, ""
				}
				after = append(after, parseRows(fresh)...)
				if fell := sh.killAndRetry(random, args, spell(after), snapshots); fell != "" {
					counts.add("kills", fell)
					kills++
				}
				rows, earlier = after, rows
			}
		})
	}
}

// killAndRetry says on which side of the commit the kill fell, or nothing if the process had ended.
// The moment is counted from one of its requests, so that a slow machine does not put every kill in the start-up.
func (sh shell) killAndRetry(random *rand.Rand, args []string, after string, snapshots int) (fell string) {
	start, p := sh.inspect(), sh.command(args...)
	request, delay := 1+random.Int64N(11), time.Duration(random.Int64N(int64(4*time.Millisecond)))
	var seen atomic.Int64
	sh.proxy.SetHook(func(*http.Request) testcatalog.Fault {
		if seen.Add(1) == request {
			time.AfterFunc(delay, func() { p.signal(syscall.SIGKILL) })
		}
		return testcatalog.Fault{}
	})
	code := p.begin(sh.T).exit()
	sh.proxy.SetHook(nil)
	now := sh.inspect()
	landed := now.rows == after && now.snapshots == snapshots
	if !landed && (now != start || code != killed) || code > 0 {
		sh.Fatalf("%q, killed %v after request %d, exit %d: the table went from %+v to %+v\n%s", args, delay, request, code, start, now, &p.stderr)
	}
	// A commit that was on its way may land even after that look at the table.
	retry := sh.start(args...).wantExit(sh.T, 0).statuses()
	if landed && retry[skipped] != 1 || sh.hintIsStale() {
		sh.Fatalf("%q: landed: %t, the retry said %v, stale hint: %t", args, landed, retry, sh.hintIsStale())
	}
	switch sh.expect(snapshots, after); {
	case code != killed:
		return ""
	case retry[skipped] == 1:
		return "after the commit"
	default:
		return "before the commit"
	}
}

func TestAKillAfterTheStoreAcceptsTheCommitLeavesASkipThatRepairsTheHint(t *testing.T) {
	t.Parallel()
	sh := newS3Shell(t)
	sh.run(committed, sh.writeArgs(1, day1)...)
	sh.killOnCommit(sh.writeArgs(2, day2)...)
	if sh.expect(2, join(day1, day2)); !sh.hintIsStale() {
		t.Fatal("the kill came after the hint")
	}
	sh.run(skipped, sh.writeArgs(2, day2)...)
	if sh.expect(2, join(day1, day2)); sh.hintIsStale() {
		t.Error("the retry left the hint stale")
	}
}

func TestAKillBetweenTheCommitAndItsEffectGivesOneOfEach(t *testing.T) {
	t.Parallel()
	sh := newS3Shell(t)
	args := sh.writeArgs(1, day1, "--then", `mail=echo "$ONCEBERG_EFFECT_KEY" >> sent`)
	sh.killOnCommit(args...)
	for run, want := range []int{0, 1, 1} {
		if run > 0 {
			sh.run(skipped, args...)
		}
		if sh.expect(1, day1); len(sh.lines("sent")) != want {
			t.Fatalf("after run %d the effect has run %d times, want %d", run+1, len(sh.lines("sent")), want)
		}
	}
}

func TestAKilledAuditRunsAgainBeforeAnythingIsPublished(t *testing.T) {
	t.Parallel()
	sh := newS3Shell(t)
	sh.run(committed, sh.writeArgs(1, day1)...)
	args := sh.writeArgs(2, day2, "--audit", `echo "$ONCEBERG_BRANCH" >> audits; [ "$(wc -l < audits)" -gt 1 ] || kill -9 $PPID`)
	sh.start(args...).wantExit(t, killed)
	sh.expect(2, day1)
	sh.run(committed, args...)
	sh.run(skipped, args...)
	if sh.expect(2, join(day1, day2)); len(sh.lines("audits")) != 2 {
		t.Errorf("the audits were %v, want two", sh.lines("audits"))
	}
}

func TestAKilledBackfillOfJanuaryEndsWithEachDayOnce(t *testing.T) {
	t.Parallel()
	const produce = `echo $1 >> produced; cat $1.csv`
	for name, input := range map[string][]string{"files": {"{date}.csv"}, "command": {"--", "sh", "-c", produce, "sh", "{date}"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newS3Shell(t)
			var all []string
			for day := 1; day <= 31; day++ {
				all = append(all, fmt.Sprintf("%d/eu/k%[1]d/north %[1]d/us/k%[1]d/south", day))
				sh.csv(dateOf(day)+".csv", all[day-1])
			}
			args := append([]string{"backfill", "--start", dateOf(1), "--through", dateOf(31)}, input...)
			sh.killMidBackfill(args, map[string]int64{"files": 1, "command": 2}[name])
			landed := sh.inspect()
			if landed.snapshots < 1 || landed.snapshots > 30 {
				t.Fatalf("%d days landed before the kill", landed.snapshots)
			}
			var have, missing []string
			for day := 1; day <= 31; day++ {
				if strings.Contains(landed.history, dateOf(day)) {
					have = append(have, all[day-1])
				} else {
					missing = append(missing, dateOf(day))
				}
			}
			sh.expect(len(have), join(have...))

			// The killed pass's commands may outlive it, so the later passes keep a list of their own.
			for i := range args {
				args[i] = strings.Replace(args[i], ">> produced", ">> again", 1)
			}
			if got := sh.start(args...).wantExit(t, 0).statuses(); got[committed] != len(missing) || got[skipped] != len(have) {
				t.Errorf("with %d days landed, the second pass said %v", len(have), got)
			}
			sh.proxy.SetHook(func(request *http.Request) testcatalog.Fault {
				if request.Method != http.MethodGet && request.Method != http.MethodHead {
					t.Errorf("the last pass sent %s %s", request.Method, request.URL.Path)
				}
				return testcatalog.Fault{}
			})
			if got := sh.start(args...).wantExit(t, 0).statuses(); got[skipped] != 31 {
				t.Errorf("the last pass said %v", got)
			}
			if got := slices.Sorted(slices.Values(sh.lines("again"))); name == "command" && !slices.Equal(got, missing) {
				t.Errorf("the later passes ran the command for %v, want %v", got, missing)
			}
			sh.expect(31, join(all...))
		})
	}
}

// killMidBackfill holds up the 20th's upload, and kills the process once the store has accepted its nth commit.
func (sh shell) killMidBackfill(args []string, n int64) {
	p, dead := sh.command(args...), make(chan struct{})
	var commits atomic.Int64
	sh.proxy.SetHook(func(request *http.Request) testcatalog.Fault {
		if strings.Contains(request.URL.Path, "date="+dateOf(20)) {
			<-dead
		}
		if !testcatalog.IsCommit(request) || commits.Add(1) != n {
			return testcatalog.Fault{}
		}
		return testcatalog.Fault{After: true, Drop: true, Accepted: func(int) { p.signal(syscall.SIGKILL) }}
	})
	defer close(dead)
	p.begin(sh.T).wantExit(sh.T, killed)
	sh.proxy.SetHook(nil)
}

func TestASignalLeavesNoUploadOpenAndNoChange(t *testing.T) {
	t.Parallel()
	// Random text does not compress, so this makes a file of several parts.
	random, text := randomFor(t), []byte("date,region,key,value\n")
	for len(text) < 16<<20 {
		text = fmt.Appendf(text, "%s,eu,k%x,v%x%x%x%x\n", dateOf(2), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
	}
	large := filepath.Join(t.TempDir(), "large.csv")
	check(t, os.WriteFile(large, text, 0o600))
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		bucket := testenv.NewS3(t)
		sh := newProxiedShell(t, testcatalog.Home{Name: bucket.URL("orders"), Properties: bucket.Properties(), Env: bucket.Env()})
		sh.run(committed, sh.writeArgs(1, day1)...)
		p, ended := sh.command("write", "--date", dateOf(2), large), make(chan struct{})
		var key atomic.Pointer[string]
		sh.proxy.SetHook(func(request *http.Request) testcatalog.Fault {
			if !request.URL.Query().Has("partNumber") {
				return testcatalog.Fault{}
			}
			if key.CompareAndSwap(nil, new(strings.TrimPrefix(request.URL.Path, "/"+bucket.Bucket+"/"))) {
				p.signal(signal)
			}
			<-ended
			return testcatalog.Fault{Drop: true}
		})
		p.begin(t).exit()
		close(ended)
		if p.wantExit(t, 75); key.Load() == nil {
			t.Fatal("no part was uploaded")
		}
		open, err := bucket.Client().ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &bucket.Bucket, Prefix: key.Load()})
		if check(t, err); len(open.Uploads) > 0 {
			t.Errorf("%v left an upload open", signal)
		}
		sh.expect(1, day1)
	}
}
