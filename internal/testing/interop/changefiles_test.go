package interop

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var changeFiles = flag.Int("change-files", 12, "how many random change files Spark and onceberg merge")

// changeFile is rows of op, id, day, region and amount, whose amount is their place in the sequence. It repeats keys,
// and has changes that are older than the table's rows.
func changeFile(random *rand.Rand, least int) (rows []string) {
	seen := map[[2]int]bool{}
	for range 10 + random.IntN(30) {
		id, sequence := random.IntN(25), least+random.IntN(40)
		if seen[[2]int{id, sequence}] {
			continue
		}
		seen[[2]int{id, sequence}] = true
		row := fmt.Sprintf("U,%d,2026-10-0%d,%s,%d", id, 1+random.IntN(4), []string{"eu", "us", ""}[random.IntN(3)], sequence)
		if random.IntN(4) == 0 {
			row = fmt.Sprintf("D,%d,,,%d", id, sequence)
		}
		rows = append(rows, row)
	}
	return rows
}

// mergeInSpark merges a change file as its manual would have it. set is what a change does to a row that it matches.
func mergeInSpark(sp spark, rows []string, region, set string) {
	var values []string
	for _, row := range rows {
		values = append(values, "('"+strings.ReplaceAll(row, ",", "', '")+"')")
	}
	sp.run(fmt.Sprintf(`MERGE INTO $table t USING (
		SELECT * FROM (
			SELECT op, bigint(a) AS id, CAST(nullif(b, '') AS date) AS day, %s AS region, bigint(d) AS amount,
				row_number() OVER (PARTITION BY a ORDER BY bigint(d) DESC) AS age
			FROM VALUES %s AS v(op, a, b, c, d)
		) WHERE age = 1) s ON t.id = s.id
		WHEN MATCHED AND s.amount >= t.amount AND s.op = 'D' THEN DELETE
		WHEN MATCHED AND s.amount >= t.amount THEN UPDATE SET %s
		WHEN NOT MATCHED AND s.op != 'D' THEN INSERT (id, day, region, amount) VALUES (s.id, s.day, s.region, s.amount)`,
		region, strings.Join(values, ", "), set))
}

func TestChangeFilesLeaveWhatSparksMergeDoes(t *testing.T) {
	t.Parallel()
	ours, theirs := newSite(t, "java"), newSite(t, "java")
	ours.withSpark().create("date", "PARTITIONED BY (day)")
	reference := theirs.withSpark()
	reference.create("date", "PARTITIONED BY (day)")

	random := rand.New(rand.NewPCG(*sparkSeed, 1))
	counts := map[string]float64{}
	for n := range *changeFiles {
		rows := changeFile(random, 5*n)
		flags := []string{"--mode", "merge", "--key", "id", "--delete-when", "op=D", "--sequence-by", "amount", "--run-id", fmt.Sprint("file-", n), "--json"}
		ours.columns = "op," + orderColumns
		if n%3 == 2 {
			mergeInSpark(reference, rows, "CAST(NULL AS string)", "day = s.day, amount = s.amount")
			for i, row := range rows {
				rows[i] = strings.Join(slices.Delete(strings.Split(row, ","), 3, 4), ",")
			}
			ours.columns = "op,id,day,amount"
			flags = append(flags, "--missing", "keep")
		} else {
			mergeInSpark(reference, rows, "nullif(c, '')", "day = s.day, region = s.region, amount = s.amount")
		}
		said := ours.run("write", append(flags, ours.file(rows...))...)
		for _, name := range []string{"deleted_rows", "late_rows", "duplicate_rows", "replaced_rows"} {
			counts[name] += said.field(name)[0].(float64)
		}
		if random.IntN(4) == 0 {
			ours.run("maintain compact")
		}
		ours.wantRows(reference.rows())
	}
	t.Log(counts)
	for name, count := range counts {
		if count == 0 {
			t.Errorf("no file had %s", name)
		}
	}
	ours.run("verify", "--key", "id")
}
