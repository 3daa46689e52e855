package main

import (
	"bytes"
	"cmp"
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/internal/cli"
)

// hinted is an input that is rejected, or that has a warning, with a hint that names flags.
type hinted struct {
	// table is the input of an earlier run, which made the table with the flags in made.
	table, made string
	// input is read with flags.
	input, flags string
	// answers are the flags with what the user would put for a placeholder, as in "--skip-footer 1".
	answers string
}

var hintedInputs = map[string]hinted{
	"day or month":          {input: "d\n03/04/2026\n"},
	"short year":            {input: "d\n3/4/26 10:00\n5/4/2026 11:00\n"},
	"short year and a name": {input: "d\n9-Aug-15\n"},
	"new column, short":     {table: "a\n1\n", input: "a,d\n1,3/4/26\n"},
	"both orders":           {input: "d\n24/03/2026\n03/24/2026\n"},
	"other order":           {input: "d\n24/03/2026\n", flags: "--date-format mdy"},
	"unknown, new table":    {input: "a,b\n1,2\n", flags: "--type b=unknown --table-property format-version=3", answers: "--type b=long"},
	"unknown, old table":    {table: "a,b\n1,\n", made: "--type b=unknown --table-property format-version=3", input: "a,b\n1,2\n"},
	"pattern's order":       {input: "d\n03/24/2026\n", flags: "--date-format %d/%m/%y"},
	"not a date":            {table: "d\n2026-01-01\n", input: "d\n2026|03|24\n", answers: "--date-format %Y|%m|%d"},
	"not on the calendar":   {input: "d\n2026-02-28\n2026-02-30\n"},
	"date with no year":     {input: "who,Date\nAl,3-Oct\n", answers: "--date-format dmy"},
	"time in a date":        {table: "d\n2026-01-01\n", input: "d\n2026-01-02 10:00\n"},
	"offset":                {table: "t\n2026-01-01 10:00\n", input: "t\n2026-01-01 10:00+02\n"},
	"nanoseconds":           {input: "seen at\n2026-01-01 00:00:00.1234567\n"},
	"repeated time":         {table: "t\n2026-01-01 10:00Z\n", made: "--timezone Europe/Paris", input: "t\n2026-10-25 02:30\n"},
	"which mark":            {input: "a,n\nx,\"1,234\"\n"},
	"other mark":            {table: "n\n2.5\n", input: "n\n\"1,5\"\n", flags: "--decimal ."},
	"not a number":          {table: "n\n1\n", input: "n\nit's $5\n"},
	"failed formula":        {input: "n\n#DIV/0!\n2\n"},
	"past an int":           {table: "n\n1\n", made: "--type n=int", input: "n\n3000000000\n"},
	"past a float":          {table: "n\n1\n", made: "--type n=float", input: "n\n1.23456789012\n"},
	"decimal places":        {table: "n\n1\n", made: "--type n=decimal(5,2)", input: "n\n1.2345\n"},
	"nested places":         {table: `{"p":{"n":1}}`, made: "--type p=struct<n:decimal(5,2)>", input: `{"p":{"n":1.234}}`},
	"empty key":             {input: `{"id":1,"tags":{"":0,"b":2}}`},
	"keys in two cases":     {table: `{"id":1}`, input: `{"id":1,"tags":{"a":0,"A":2}}`},
	"keys that are data":    {input: `{"m":{` + manyKeys() + `}}`, answers: "--type m=map<string,long>"},
	"typed, past an int":    {table: "n\n1\n", made: "--type n=int", input: arrowColumn("n", "int64", "3000000000")},
	"typed nanoseconds":     {input: arrowColumn("it's at", "ns", `"2026-01-01T00:00:00.123456789Z"`)},
	"nanoseconds, v3":       {input: "seen at\n2026-01-01 00:00:00.1234567\n", flags: "--table-property format-version=3"},
	"nanoseconds, evolved":  {table: `{"a":1}`, made: "--table-property format-version=3", input: `{"a":1,"p":{"at":"2026-01-01 00:00:00.1234567"}}`, flags: "--evolve"},
	"delimiter":             {input: "a,b;c\nx,y;z\n"},
	"no header":             {input: "\n1,x\n2,y\n", answers: "--columns a,b --skip-lines 2"},
	"title or name":         {input: "\nT\na;b\nc;d\n"},
	"units":                 {input: "# Weights\na,n\n,kg\nx,1\ny,2\nz,3\n", answers: "--columns a,n"},
	"two of a name":         {input: "Title\n\na,a\n1,2\n", answers: "--columns a,b"},
	"totals":                {input: "a,n\nx,1\ny,2\nTotal,3\n"},
	"short row":             {input: "a,n\nx,1\n(1 row)\n", answers: "--skip-footer 1"},
	"long row":              {input: "a,b\nx,1,2\ny,3,4\n", answers: "--delimiter ; --skip-lines 1"},
	"quotes as text":        {input: "a\tb\n\"Al\" Ng\t1\n"},
	"Cyrillic":              {input: "a\n\xcc\xee\xf1\xea\xe2\xe0\n", answers: "--encoding windows-1251"},
	"binary":                {input: "a\x00b\n1\n", answers: "--format csv --encoding utf-8"},
	"new column":            {table: "a\n1\n", input: "a,b\n1,2\n"},
	"outside":               {input: "d\n2026-01-01\n2026-01-02\n", flags: "--date 2026-01-01"},
	"repeated key":          {input: "k,v\n1,2\n1,2\n", flags: "--key k", answers: "--latest-by v"},
	"null key":              {input: "k,v\n,2\n", flags: "--key k", answers: "--key v"},
	"tie":                   {input: "k,v,w\n1,2,3\n1,2,4\n", flags: "--key k --latest-by v", answers: "--latest-by w"},
	"title":                 {input: "Title\n\na,b\n1,2\n"},
	"code fence":            {input: "```csv\na,b\n1,2\n3,4\n"},
	"counts of days":        {input: "day\n46085\n", answers: "--date-format excel"},
	"row numbers":           {input: ",a\n0,5\n1,6\n"},
	"index, old table":      {table: "a\n1\n", input: ",a\n7,5\n9,6\n"},
	"blank rows":            {input: "a,b\n1,2\n,\n3,4\n"},
	"footnotes":             {input: "a,b\nx,y\n\nNotes,\n"},
	"Windows-1252":          {input: "a\nZo\xeb\n"},
	"one odd cell":          {input: "n\n1\n2\nsome\n", answers: "--null some"},
	"counts of time":        {input: "paid_at\n1767225600\n", answers: "--date-format epoch-s"},
	"leading zero":          {table: "n\n1\n", input: "n\n02\n", answers: "--type n=long"},
	"number as text":        {table: "s\nx\n", input: `{"s":1}`, answers: "--type s=string"},
}

// arrowColumn returns an Arrow stream of one cell, which is given as JSON.
func arrowColumn(name, fixtureType, value string) string {
	schema := arrow.NewSchema([]arrow.Field{{Name: name, Type: fixtureTypes[fixtureType], Nullable: true}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"`+name+`":`+value+`}]`))
	var content bytes.Buffer
	if err == nil {
		err = writeStream(&content, batch)
	}
	if err != nil {
		panic(err)
	}
	return content.String()
}

func manyKeys() string {
	keys := make([]string, 10_001)
	for i := range keys {
		keys[i] = `"` + strconv.Itoa(i) + `":1`
	}
	return strings.Join(keys, ",")
}

// unreached starts the hints that no input here gives, with the reason.
var unreached = map[string]string{
	"Raise --memory":                                  "needs a zstd window of many megabytes",
	"Look for a quote that is never":                  "needs 4 MiB with no header",
	"Check the number given with":                     "needs a footer of 1 MiB, and offers no new flag",
	"Export the files alike":                          "needs two typed files",
	"The table derives that column":                   "offers no new flag",
	"If some days have no file":                       "a script follows it, in a backfill",
	"Add --date, or --start":                          "is about the command, not its input",
	" If the column is to hold fract":                 "names another verb, and a script follows it",
	" If it has changes to rows of":                   "a script follows it, in a merge",
	" To leave the stored values":                     "a script follows it, in a merge",
	"the table has %d rows of %s":                     "is no hint",
	"Merge that key once with all":                    "a script follows it, in a merge",
	"Fix the export, or choose another --sequence-by": "offers no new flag",
	"Fix the export, or add %s":                       "a script follows it, with typed files",
}

// try writes the input into a table of its own, and returns the exit code and all that was printed.
// More flags take the place of one that was given before.
func (h hinted) try(t *testing.T, more ...string) (int, string) {
	folder := t.TempDir()
	write := func(id, input string, flags []string) (int, string) {
		path := filepath.Join(folder, id)
		output, err := os.Create(path + ".out")
		if err = cmp.Or(err, os.WriteFile(path, []byte(input), 0o600)); err != nil {
			t.Fatal(err)
		}
		defer output.Close()
		args := slices.Concat([]string{"write", filepath.Join(folder, "table"), path, "--mode", "append", "--run-id", id}, flags)
		code := cli.Run(t.Context(), cli.Process{Args: args, Stdout: output, Stderr: output, LimitMemory: func(int64) {}})
		return code, strings.ReplaceAll(readFile(t, output.Name()), folder, "")
	}
	if h.table != "" {
		if code, stderr := write("first", h.table, strings.Fields(h.made)); code != 0 {
			t.Fatalf("the table was not made: %s", stderr)
		}
	}
	flags := strings.Fields(h.flags)
	if len(more) > 0 && slices.Contains(flags, more[0]) {
		given := slices.Index(flags, more[0])
		flags = slices.Delete(flags, given, given+2)
	}
	return write("second", h.input, slices.Concat(flags, []string{"--dry-run"}, more))
}

var (
	flagAndValue = regexp.MustCompile(`^--([a-z-]+)(?: ((?:'[^']*'|\\')+|\S*[^\s.,]))?`)
	otherVerb    = regexp.MustCompile("`onceberg [^`]*`")
	placeholder  = regexp.MustCompile(`^(N|COL|COL=TYPE|FORMAT|TEXT|A,B,C)$`)
)

// ways returns each run of flags in a hint, as arguments. A placeholder, or a value that it leaves out, is answered.
func (h hinted) ways(t *testing.T, hint string) (ways [][]string) {
	flags := verbs(cli.Commands())["onceberg write"].Flags()
	answers := strings.Fields(h.answers)
	hint = otherVerb.ReplaceAllString(hint, "")
	for {
		start := strings.Index(hint, " --")
		if start < 0 {
			return ways
		}
		if start > 0 || len(ways) == 0 {
			ways = append(ways, nil)
		}
		match := flagAndValue.FindStringSubmatch(hint[start+1:])
		name, value := "--"+match[1], match[2]
		flag := flags.Lookup(match[1])
		if flag == nil {
			t.Fatalf("there is no flag %s", name)
		}
		used := name
		words := []string{name}
		answer := slices.Index(answers, name)
		switch prose := slices.Contains([]string{"", "a", "or"}, value); {
		case flag.NoOptDefVal != "":
		case !prose && !placeholder.MatchString(value):
			used = match[0]
			words = append(words, strings.NewReplacer(`\'`, "'", "'", "").Replace(value))
		case answer < 0:
			t.Fatalf("the hint gives no value for %s, and the test has no answer", name)
		default:
			used = match[0]
			words = append(words, answers[answer+1])
		}
		ways[len(ways)-1] = append(ways[len(ways)-1], words...)
		hint = hint[start+1+len(used):]
	}
}

// complaint returns the first warning or error, and the hint that goes with it.
func complaint(stderr string) (problem, hint string) {
	_, rest, isWarning := strings.Cut(stderr, "warning: ")
	if isWarning {
		problem, _, _ = strings.Cut(rest, "\n")
		return problem, problem
	}
	problem, hint, _ = strings.Cut(stderr, "\n")
	return problem, hint
}

// Each way that a hint offers must be accepted, and must get past the cause unless the hint makes it depend on an "if".
// One of them must commit.
func TestEveryHintThatNamesAFlagWorks(t *testing.T) {
	var printed strings.Builder
	for name, h := range hintedInputs {
		t.Run(name, func(t *testing.T) {
			code, stderr := h.try(t)
			if code != 0 && code != 4 {
				t.Fatalf("exit %d: %s", code, stderr)
			}
			printed.WriteString(stderr)
			problem, hint := complaint(stderr)
			worked := false
			for sentence := range strings.SplitSeq(hint, ". ") {
				for _, way := range h.ways(t, " "+sentence) {
					code, again := h.try(t, way...)
					stuck := strings.Contains(again, problem)
					if code != 0 && code != 4 || stuck && !strings.HasPrefix(sentence, "If ") {
						t.Errorf("%q exits %d: %s", way, code, again)
					}
					worked = worked || code == 0 && !stuck
				}
			}
			if !worked {
				t.Errorf("no flag leads to a commit: %s", stderr)
			}
		})
	}
	for _, hint := range hintsInSource(t) {
		exempt := false
		for start := range unreached {
			exempt = exempt || strings.HasPrefix(hint, start)
		}
		pattern := regexp.MustCompile(`%[sdq]`).ReplaceAllString(regexp.QuoteMeta(hint), ".*")
		if !exempt && !regexp.MustCompile(pattern).MatchString(printed.String()) {
			t.Errorf("no input gives the hint %q", hint)
		}
	}
}

// hintsInSource returns the strings that name a flag after some words, in the code that reads and checks text.
func hintsInSource(t *testing.T) (hints []string) {
	namesFlag := regexp.MustCompile(`[a-z,.] --[a-z]`)
	elsewhere := []string{"validate.go", "columnar.go", "storedmeta.go", "check.go"} // Usage errors, typed formats, and totals.
	visit := func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "pgread" { // Its hints need a server, and testdata/postgres follows them.
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || slices.Contains(elsewhere, filepath.Base(path)) {
			return err
		}
		source, err := os.ReadFile(path)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
			if text, _ := strconv.Unquote(literal); kind == token.STRING && namesFlag.MatchString(text) {
				hints = append(hints, text)
			}
		}
		return err
	}
	err := cmp.Or(filepath.WalkDir(projectRoot+"/internal/input", visit), filepath.WalkDir(projectRoot+"/internal/ingest", visit))
	if err != nil || len(hints) == 0 {
		t.Fatalf("found no hints: %v", err)
	}
	return hints
}
