package cli

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"sluice/stream"
)

// A progress bar is shown if standard error is a terminal.
type progress struct {
	mu  sync.Mutex
	bar *progressbar.ProgressBar // nil if there is none
}

func newProgress(total int64, options ...progressbar.Option) *progress {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return &progress{}
	}
	return &progress{bar: progressbar.NewOptions64(total, append(options, progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetWidth(30), progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionSetRenderBlankState(true))...)}
}

// newFileBar counts the bytes of some files or folders.
func newFileBar(doing string, inputs []stream.Arrival) *progress {
	total := int64(1) // the bar is not full while the last batch commits
	for _, input := range inputs {
		if stream.IsRemote(input.Name) { // only its download would tell
			total = -1
			break
		}
		if parts, done, err := input.Open(); err == nil {
			for _, part := range parts {
				total += part.Size()
			}
			_ = done()
		}
	}
	return newProgress(total, progressbar.OptionSetDescription(doing), progressbar.OptionShowBytes(true))
}

// newRowBar counts rows, without knowing how many there are.
func newRowBar(doing string) *progress {
	return newProgress(-1, progressbar.OptionSetDescription(doing), progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("rows"))
}

const deliverySteps = 1000

func newDeliveryBar() *progress {
	return newProgress(deliverySteps+1, progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
}

func (p *progress) showDelivery(done, rows int, text string) {
	if p.bar != nil {
		p.bar.Describe(text)
		_ = p.bar.Set(deliverySteps * done / max(rows, 1))
	}
}

func (p *progress) add(bytes int) {
	if p.bar != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = p.bar.Add(bytes)
	}
}

// hideFor clears the bar while print runs.
func (p *progress) hideFor(print func()) {
	if p.bar != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = p.bar.Clear()
	}
	print()
}

func (p *progress) close() { p.hideFor(func() {}) }
