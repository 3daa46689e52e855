package record

import (
	"bytes"
	"io"
	"slices"
)

// maxFooter is the most that is held back in case it is the footer.
const maxFooter = 1 << 20

// footerDropper reads all but the last few lines that are not blank.
type footerDropper struct {
	r     io.Reader
	lines int
	held  []byte
	ready int // So many of the held bytes are above the footer, wherever the stream ends.
	err   error
}

func (f *footerDropper) Read(p []byte) (int, error) {
	for f.ready == 0 && f.err == nil {
		f.held = slices.Grow(f.held, 256<<10)
		var n int
		n, f.err = f.r.Read(f.held[len(f.held):cap(f.held)])
		f.held = f.held[:len(f.held)+n]
		f.ready = f.footerStart()
		ended := f.err == io.EOF //nolint:errorlint // A wrapped EOF is a broken connection, not the end.
		switch {
		case ended && len(f.held)-f.ready >= maxFooter:
			f.err = Reject(0, "Check the number given with --skip-footer.", "the footer is longer than %d MiB", maxFooter>>20)
		case f.err != nil && !ended:
			f.ready = len(f.held)
		default:
			f.ready = max(f.ready, len(f.held)-maxFooter)
		}
	}
	if f.ready == 0 {
		return 0, f.err
	}
	n := copy(p, f.held[:f.ready])
	f.held, f.ready = f.held[n:], f.ready-n
	return n, nil
}

// footerStart returns where the footer would start if the stream ended here.
func (f *footerDropper) footerStart() int {
	above := f.held
	for i := 0; i < f.lines && len(above) > 0; i++ {
		above = bytes.TrimRight(above, " \t\r\n")
		above = above[:bytes.LastIndexAny(above, "\r\n")+1]
	}
	return len(above)
}
