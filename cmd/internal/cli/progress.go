package cli

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A progress bar shows how much of the input has been read, if standard error is a terminal.
type progress struct {
	mu  sync.Mutex
	bar *progressbar.ProgressBar // nil if there is none
}

func newProgress(paths []string) *progress {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return &progress{}
	}
	total := int64(1) // the bar is not full while the last batch commits
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			total += info.Size()
		}
	}
	return &progress{bar: progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription("auditing"), progressbar.OptionShowBytes(true), progressbar.OptionSetWidth(30),
		progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionSetRenderBlankState(true))}
}

func (p *progress) add(bytes int) {
	if p.bar != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = p.bar.Add(bytes)
	}
}

// hideFor keeps the bar out of what print writes.
func (p *progress) hideFor(print func()) {
	if p.bar != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = p.bar.Clear()
	}
	print()
}

func (p *progress) close() { p.hideFor(func() {}) }
