package cli

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/onceberg/onceberg/internal/cli/parent"
)

const redrawEvery = 100 * time.Millisecond

// progress is the line at the foot of a terminal that shows how far a verb has got. Its zero value shows nothing.
// A line that cannot be drawn is no failure.
type progress struct {
	mu    sync.Mutex
	bar   *progressbar.ProgressBar
	units string
	// ready counts the units that wait for their commit, and those that are done.
	done, ready int64
	// timer redraws a bar. A running count has none, and is drawn as it grows.
	timer *time.Timer
	// pauses counts those who are using the terminal.
	pauses int
	// parent is told the count in place of the terminal, and last was at toldAt.
	parent *parent.Link
	total  int64
	toldAt time.Time
}

// startProgress shows a bar with an estimate, or a running count if total is negative.
// Off a terminal it tells only a parent.
func (a *app) startProgress(total int64, units string) {
	if a.Parent != nil {
		a.progress.startTelling(a.Parent, total, units)
	} else if isTerminal(a.Stderr) && os.Getenv("TERM") != "dumb" && !a.verbose {
		a.progress.start(a.Stderr, total, units)
	}
}

func (p *progress) start(terminal io.Writer, total int64, units string) {
	p.stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.units = units
	if total < 0 {
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(terminal),
			progressbar.OptionThrottle(redrawEvery), progressbar.OptionSetSpinnerChangeInterval(0))
		return
	}
	p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(terminal), progressbar.OptionSetDescription(units),
		progressbar.OptionSetWidth(20), progressbar.OptionShowCount(), progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish())
	p.timer = time.AfterFunc(redrawEvery, p.redraw)
}

func (p *progress) startTelling(link *parent.Link, total int64, units string) {
	p.stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parent = link
	p.total = total
	p.units = units
	p.tell()
}

func (p *progress) tell() {
	p.toldAt = time.Now()
	p.parent.Tell(parent.Event{Progress: &parent.Progress{Done: p.done, Total: p.total, Units: p.units}})
}

// addReady counts a unit that only waits for its commit. Runs land in bursts, and this is what moves in between.
func (p *progress) addReady() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ready++
}

func (p *progress) add(n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += n
	// Runs land in bursts, and each is told, or the count would stand at a burst's first.
	if p.parent != nil && (p.total >= 0 || time.Since(p.toldAt) >= redrawEvery) {
		p.tell()
	}
	if p.bar != nil && p.timer == nil && p.pauses == 0 {
		p.bar.Describe(number(p.done) + " " + p.units)
		_ = p.bar.Add64(n)
	}
}

// redraw keeps the bar's clock going through a long commit. With no news it leaves the line alone, since a source's
// command may be asking for a password.
func (p *progress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		return
	}
	p.timer.Reset(redrawEvery)
	shown := p.bar.State().CurrentNum
	if p.pauses > 0 || max(p.ready, p.done) == shown {
		return
	}
	description := p.units
	if p.ready > p.done {
		description += ", " + number(p.ready-p.done) + " to commit"
	}
	p.bar.Describe(description)
	_ = p.bar.Add64(p.done - shown)
}

// pause clears the line for other output, and keeps it clear until resume is called.
func (p *progress) pause() (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	p.pauses++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.pauses--
	}
}

func (p *progress) stop() {
	defer p.pause()()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
	}
	p.bar, p.timer, p.done, p.ready = nil, nil, 0, 0
}
