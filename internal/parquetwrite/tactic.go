package parquetwrite

// method is a way to make a zstd frame of a page.
type method uint8

const (
	// matched searches for repeats, which costs several times as much as the others.
	matched method = iota
	// patterned leaves out the bytes that every value shares, if there are any, and stores the rest.
	patterned
	// entropyCoded is patterned with Huffman coding of the rest.
	entropyCoded
)

const (
	// A smaller page is cheap however it is compressed, and says little about the next.
	minTrialSize = 2 << 10
	// pagesPerTrial pages use a method before it is tried against the others again.
	pagesPerTrial = 32
)

// tactic picks for a chunk's pages the cheapest method that does nearly as well as matching.
type tactic struct {
	method method
	ratio  float32 // compressed to raw, in the last trial
	left   int     // pages until the next one
}

// due counts p, and reports whether it is the one to hold a trial on.
func (t *tactic) due(p *page) bool {
	t.left--
	return t.left < 0 && len(p.raw) >= minTrialSize
}

// trial chooses the method by p, and returns p's compressed bytes.
func (t *tactic) trial(w *worker, p *page) []byte {
	*t = tactic{method: matched, left: pagesPerTrial}
	body := w.compress(p)
	shared := findPattern(p.raw, p.shape)
	coded := len(w.rivalFrame(p, shared, true))
	best := min(len(body), coded)
	nearly := best + best/16
	if coded > nearly {
		return body
	}
	if coded < len(body) {
		w.body, w.rival = w.rival, w.body
	}
	t.method, t.ratio = entropyCoded, float32(coded)/float32(len(p.raw))
	if stored := len(w.rivalFrame(p, shared, false)); stored <= nearly {
		t.method, t.ratio = patterned, float32(stored)/float32(len(p.raw))
	}
	return w.body
}

func (w *worker) rivalFrame(p *page, shared pattern, huffman bool) []byte {
	w.rival = w.appendFrame(w.rival[:0], p.raw, shared, huffman)
	return w.rival
}
