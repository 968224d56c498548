// Package stream takes a batch from its source to its receipt, and carries out every
// other operation on the state. Each front door calls the same [Engine].
package stream

import (
	"runtime"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/state"
)

// An Engine works on one state folder. It is safe for concurrent use.
type Engine struct {
	store    *state.Store
	settings Settings
	zone     *time.Location
	now      func() time.Time
	// turn is held from the first look-up that a change depends on until its
	// commit, which makes the verdicts those of a serial order.
	commitLock *sync.Mutex
	dispatcher *dispatcher
	slots      chan struct{} // each is a batch in memory
	observe    func(Receipt, time.Duration)
	actor      string // for the change log
}

// NewEngine returns the one engine of a store. now is the clock. [Engine.Close] must come before the store's.
func NewEngine(store *state.Store, settings Settings, now func() time.Time) (*Engine, error) {
	e := &Engine{store: store, now: now, commitLock: new(sync.Mutex), actor: "sluice", dispatcher: newDispatcher(), observe: func(Receipt, time.Duration) {}}
	e.slots = make(chan struct{}, runtime.GOMAXPROCS(0)+1)
	return e.With(settings)
}

// With returns the same engine under other settings.
func (e *Engine) With(settings Settings) (*Engine, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	other := *e
	other.settings = settings
	var err error
	other.zone, err = settings.location()
	return &other, err
}

func (e *Engine) localTime() time.Time { return e.now().In(e.zone) }

func (e *Engine) today() arrow.Date32 { return cell.DayOf(e.localTime()) }

// Close stops all deliveries, which stay open in the state. It leaves the store open.
func (e *Engine) Close() {
	e.commitLock.Lock()
	e.dispatcher.stop()
	e.commitLock.Unlock()
	e.dispatcher.running.Wait()
}
