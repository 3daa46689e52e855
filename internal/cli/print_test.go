package cli

import (
	"os/exec"
	"testing"
)

func TestPrintableEscapesOnlyWhatATerminalWouldObey(t *testing.T) {
	for text, want := range map[string]string{
		`plain "東京" \n é`:  `plain "東京" \n é`,
		"a\x1b[2J\r\n":     `a\x1b[2J\r\n`,
		"\u009b1m \u202eb": `\u009b1m \u202eb`,
		"bad \xff byte":    `bad \xff byte`,
	} {
		if got := printable(text); got != want {
			t.Errorf("printable(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestAShellReadsAWordBackUnchanged(t *testing.T) {
	for _, text := range []string{"2026-10-05+calc=v2", "", "a b", "it's", "$(echo x)", "*", "~", "{a,b}"} {
		got, err := exec.CommandContext(t.Context(), "sh", "-c", "printf '<%s>' "+shellWord(text)).Output()
		if err != nil || string(got) != "<"+text+">" {
			t.Errorf("%q came back as %s, %v", text, got, err)
		}
	}
}
