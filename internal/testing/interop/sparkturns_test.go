package interop

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/testing/testsite"
)

// fullGame is enough turns for every move to take effect, and shortGame for each to be made.
const fullGame, shortGame = 200, 45

var (
	sparkTurns = flag.Int("turns", 0, "how many random turns Spark and onceberg take on each format; by default 200 on v2 and 45 on the others")
	sparkSeed  = flag.Uint64("seed", 1, "chooses those turns")
)

// turns has Spark and onceberg work on one table, beside a model of it.
type turns struct {
	turnModel
	site  *site
	spark spark
	// partitions are the fields of the table's spec.
	partitions []string
	// waiting is the run that is staged, if any.
	waiting *waitingRun
	// named holds the size of each file that a manifest names, by the manifest's location.
	named   map[string]map[string]int64
	format  testsite.Format
	lineage lineage
}

// A move takes one turn, and says how it ended.
type move struct {
	name   string
	weight int
	take   func(*turns) string
}

func TestRandomTurnsWithSpark(t *testing.T) {
	t.Parallel()
	for _, format := range testsite.Formats {
		length := shortGame
		if format == testsite.V2 {
			length = fullGame
		}
		t.Run(string(format), func(t *testing.T) { playWithSpark(t, format, cmp.Or(*sparkTurns, length)) })
	}
}

func playWithSpark(t *testing.T, format testsite.Format, length int) {
	s := newSite(t, "java")
	g := &turns{site: s, format: format, spark: s.withSpark(), partitions: []string{"day"}, named: map[string]map[string]int64{}}
	g.random = rand.New(rand.NewPCG(*sparkSeed, uint64(slices.Index(testsite.Formats, format))))
	g.dayChanged = map[string]int{}
	g.spark.create("date", "PARTITIONED BY (day) TBLPROPERTIES ('format-version' = '"+cmp.Or(format.Properties()["format-version"], "2")+"')")
	g.sparkInserts()

	// Like cards from a deck, so that even a short game has every move.
	moves := slices.Concat(sparksMoves, ourMoves)
	var deck []move
	ends := map[string]int{}
	for g.turn = 1; g.turn <= length; g.turn++ {
		if format == testsite.Upgraded && g.turn == length/2 {
			g.upgrade()
		}
		if len(deck) == 0 {
			deck = g.shuffled(moves)
		}
		next := deck[0]
		deck = deck[1:]
		t.Logf("turn %d: %s", g.turn, next.name)
		ends[next.name+": "+next.take(g)]++
		s.wantRows(spellOrders(g.orders))
		g.wantFilteredRows()
		g.wantNamedFiles()
		g.wantRowIDs()
	}
	for _, end := range slices.Sorted(maps.Keys(ends)) {
		t.Logf("%3d %s", ends[end], end)
	}
	for _, m := range moves {
		leftAlone := format != testsite.V2 && m.name == "Spark rewrites position deletes" // It rewrites no vector.
		if length >= fullGame && !leftAlone && ends[m.name+": "+done] == 0 {
			t.Errorf("%q never had any effect", m.name)
		}
	}
}

func (g *turns) shuffled(moves []move) []move {
	var deck []move
	for _, m := range moves {
		deck = append(deck, slices.Repeat([]move{m}, m.weight)...)
	}
	g.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

// wantFilteredRows fails if Spark prunes a file or a manifest that it needs.
func (g *turns) wantFilteredRows() {
	g.site.t.Helper()
	for _, sought := range g.some(1) {
		filter := fmt.Sprintf("id = %d AND day = '%s' AND region <=> nullif('%s', '')", sought.id, sought.day, sought.region)
		found := g.spark.run("SELECT * FROM $table WHERE " + filter).lines()
		if !slices.Contains(found, spellOrders([]order{sought})[0]) {
			g.site.t.Fatalf("%s finds %q", filter, found)
		}
	}
}

// wantNamedFiles is wantEveryFile for a long history. It lists the folder, and reads each manifest only once.
func (g *turns) wantNamedFiles() {
	t := g.site.t
	t.Helper()
	state := g.site.state()
	sizes := map[string]int64{}
	for object, err := range state.Store.List(t.Context(), state.Metadata.Location()+"/") {
		check(t, err)
		sizes[object.Location] = object.Size
	}
	read := func(location string) *bytes.Reader {
		return bytes.NewReader(must(state.Store.Get(t.Context(), location))(t))
	}
	for _, snapshot := range state.Metadata.Snapshots() {
		list := snapshot.ManifestList
		if g.named[list] == nil {
			g.named[list] = map[string]int64{}
			for _, manifest := range must(iceberg.ReadManifestList(read(list)))(t) {
				path := manifest.FilePath()
				if g.named[path] == nil {
					g.named[path] = map[string]int64{path: manifest.Length()}
					for _, entry := range must(iceberg.ReadManifest(manifest, read(path), true))(t) {
						g.named[path][entry.DataFile().FilePath()] = entry.DataFile().FileSizeBytes()
					}
				}
				maps.Copy(g.named[list], g.named[path])
			}
		}
		if sizes[list] == 0 {
			t.Fatalf("%s is gone", list)
		}
		for location, want := range g.named[list] {
			if sizes[location] != want {
				t.Fatalf("snapshot %d names %s, which has %d bytes and not %d", snapshot.SnapshotID, location, sizes[location], want)
			}
		}
	}
}

// either runs a verb that may succeed or exit with the other code, and reports whether it succeeded.
func (s *site) either(other int, verb string, args ...string) bool {
	s.t.Helper()
	p, code := s.try(verb, args...)
	if code != exitDone && code != other {
		s.t.Fatalf("onceberg %s %q exited %d:\n%s%s", verb, args, code, p.stdout, p.stderr)
	}
	s.t.Log(p.stdout + p.stderr)
	return code == exitDone
}
