package modeltest

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/onceberg/onceberg/cmd/onceberg/faststart" // No scan here has a filter.
	"github.com/onceberg/onceberg/internal/testing/testenv"
	"github.com/onceberg/onceberg/internal/testing/testsite"
)

// share is how many histories plain go test runs.
const share = 400

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history; the others count up from it")
	count     = flag.Int("count", share, "how many histories to run")
	duration  = flag.Duration("for", 0, "run histories for this long, however many that is")
	length    = flag.Int("length", 10, "the fewest commands in a history")
	format    = flag.String("format", "", "one of v2, v3-copy-on-write, v3-merge-on-read and upgraded; by default they take turns")
	failures  = flag.Int("failures", 1, "stop after this many kinds of failure")
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	// The heap is small, and every manifest makes a megabyte of garbage.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(256 << 20)
	os.Exit(m.Run())
}

func TestRandomHistoriesMatchTheModel(t *testing.T) {
	c := &campaign{began: time.Now(), counts: counts{}, kinds: map[string]bool{}}
	t.Run("on", func(t *testing.T) {
		for core := range runtime.GOMAXPROCS(0) {
			t.Run(fmt.Sprint("core-", core), func(t *testing.T) {
				t.Parallel()
				for seed, more := c.next(); more; seed, more = c.next() {
					c.try(t, seed)
				}
			})
		}
	})
	t.Logf("counted:\n%v", c.counts)
	if c.counts["histories"] < share || *format != "" || t.Failed() {
		return
	}
	for _, name := range mustReach() {
		if c.counts[name] == 0 {
			t.Errorf("no history reached %q", name)
		}
	}
}

// campaign hands out seeds, and gathers what came of them.
type campaign struct {
	began time.Time

	mutex  sync.Mutex
	issued int
	counts counts
	kinds  map[string]bool
}

func (c *campaign) next() (seed uint64, more bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	more = c.issued < *count
	if *duration > 0 {
		more = time.Since(c.began) < *duration
	}
	c.issued++
	return *firstSeed + uint64(c.issued-1), more && len(c.kinds) < *failures
}

func (c *campaign) try(t *testing.T, seed uint64) {
	h := historyOf(seed, *length, testsite.Format(*format))
	r := h.run(t)
	if !c.record(h, r) {
		return
	}
	h, r = shrink(t, h, r)
	t.Errorf("seed %d, %s catalog, %[7]s: %[3]v\n\nThe commands, shrunk:\n%v\n\nWhat happened:\n%s\n\nRepeat it with scripts/histories --seed %[1]d --count 1 --length %[6]d --format %[7]s",
		seed, h.kind, r.problem, h, strings.Join(r.log, "\n"), *length, h.format)
}

// record counts a history, and reports whether it failed in a new way.
func (c *campaign) record(h history, r result) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.counts["histories"]++
	for name, n := range r.counts {
		c.counts[name] += n
	}
	if r.problem == nil {
		return false
	}
	kind := h.commands[r.reached-1].kind() + ", " + r.kind()
	c.counts["failed: "+kind]++
	known := c.kinds[kind]
	c.kinds[kind] = true
	return !known
}

// counts says how often each thing happened.
type counts map[string]int

func (c counts) String() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		lines = append(lines, fmt.Sprintf("%9d %s", c[name], name))
	}
	return strings.Join(lines, "\n")
}
