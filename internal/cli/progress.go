package cli

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress is the line at the foot of a terminal that shows how far a verb has got. Its zero value shows nothing.
type progress struct {
	mu  sync.Mutex
	bar *progressbar.ProgressBar
}

// startProgress shows a bar with an estimate, or a running count if total is negative. It does nothing off a terminal.
func (a *app) startProgress(total int64, units string) {
	if isTerminal(a.Stderr) && os.Getenv("TERM") != "dumb" && !a.verbose {
		a.progress.start(a.Stderr, total, units)
	}
}

func (p *progress) start(terminal *os.File, total int64, units string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	p.bar = progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(terminal),
		progressbar.OptionSetDescription(units),
		progressbar.OptionSetWidth(30),
		progressbar.OptionShowCount(),
		progressbar.OptionSetPredictTime(total >= 0),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionSetRenderBlankState(total >= 0),
		progressbar.OptionClearOnFinish(),
	)
}

func (p *progress) add(n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Add64(n) // A bar that cannot be drawn is no failure.
	}
}

// clear makes room for a message. The next add draws the line again.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

func (p *progress) stop() {
	p.clear()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bar = nil
}
