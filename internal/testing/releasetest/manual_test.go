package releasetest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/onceberg/onceberg/internal/testing/testenv"
)

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	// A command goes on after a backslash, and through a here-document.
	prompt  = regexp.MustCompile(`(?m)^\$ (.*<<'?EOF'?.*\n(?s:.*?)^EOF|(?:.*\\\n)*.*)\n`)
	numbers = regexp.MustCompile(`\b[0-9a-f]{12,}\b|\d+`)
	link    = regexp.MustCompile(`\]\(([^):#]+)[^):]*\)`)
)

// bucketNamed returns an in-process S3 that has this bucket.
func bucketNamed(t *testing.T, name string) testenv.S3 {
	store := testenv.NewFakeS3(t)
	store.Bucket = name
	must(store.Client().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String(name)}))
	return store
}

func TestTheManualsCommandsWorkAsShown(t *testing.T) {
	for _, page := range []string{"README.md", "docs/recipes.md", "docs/changes.md", "docs/format-v3.md"} {
		t.Run(page, func(t *testing.T) { followPage(t, page) })
	}
}

// followPage runs a page's commands in one shell, and returns its folder. They must succeed and print the lines shown,
// in which numbers may differ, and … stands for any text.
func followPage(t *testing.T, page string) string {
	const marker = "--- next command ---\n"
	script := "set -e\nexec 2>&1\n"
	var shown []string
	for _, block := range consoleBlock.FindAllStringSubmatch(string(must(os.ReadFile(filepath.Join(projectRoot, page)))), -1) {
		for _, command := range prompt.FindAllStringSubmatch(block[1], -1) {
			script += fmt.Sprintf("printf %%s '%s'\n%s\n", marker, command[1])
		}
		shown = append(shown, prompt.Split(block[1], -1)[1:]...)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", script)
	shell.Dir = t.TempDir()
	shell.Env = append(os.Environ(), bucketNamed(t, "lake").Env()...)
	if err := os.Symlink(must(filepath.Abs(filepath.Join(projectRoot, "testdata"))), filepath.Join(shell.Dir, "testdata")); err != nil {
		t.Fatal(err)
	}
	output, err := shell.Output()
	if err != nil || len(shown) == 0 {
		t.Fatalf("%d commands: %v\n%s", len(shown), err, output)
	}
	for i, printed := range strings.Split(string(output), marker)[1:] {
		for line := range strings.Lines(shown[i]) {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(numbers.ReplaceAllString(line, "0")), "…", ".*")
			if !regexp.MustCompile(pattern).MatchString(numbers.ReplaceAllString(printed, "0")) {
				t.Errorf("command %d is shown to print\n%sand printed\n%s", i+1, line, printed)
			}
		}
	}
	return shell.Dir
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	readme := filepath.Join(projectRoot, "README.md")
	for _, page := range append(must(filepath.Glob(filepath.Join(projectRoot, "docs", "*.md"))), readme) {
		for _, target := range link.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), target[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		if page != readme && !strings.Contains(string(must(os.ReadFile(readme))), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
}
