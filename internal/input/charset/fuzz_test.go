package charset

import (
	"bufio"
	"bytes"
	"io"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func FuzzReaderGivesValidUTF8HoweverItIsRead(f *testing.F) {
	for _, seed := range []string{"plain", "Zoë 😀", "Zo\xeb \x80", "é\xe9", "\xff\xfea\x00\x3d\xd8", "a\x00,\x00b\x00", "\xef\xbb\xbf\xff", "é\xf0\x9f"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		read := func(r io.Reader) ([]byte, error) {
			return io.ReadAll(NewReader(bufio.NewReaderSize(r, 512), "", func() {}))
		}
		got, err := read(bytes.NewReader(text))
		if !utf8.Valid(got) {
			t.Fatalf("got %q", got)
		}
		if slow, slowErr := read(iotest.OneByteReader(bytes.NewReader(text))); (err == nil) != (slowErr == nil) || err == nil && !bytes.Equal(slow, got) {
			t.Fatalf("a byte at a time gave %q, %v, and all at once %q, %v", slow, slowErr, got, err)
		}
		if name, _ := Detect(text[:min(len(text), 512)]); name == "" && utf8.Valid(text) && (err != nil || !bytes.Equal(got, text)) {
			t.Fatalf("UTF-8 became %q, %v", got, err)
		}
	})
}
