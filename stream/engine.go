package stream

import (
	"context"
	"sync"
	"time"

	"sluice/state"
	"sluice/stream/internal/audit"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/lists"
	"sluice/stream/internal/notify"
	"sluice/stream/internal/query"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/upkeep"
)

// An Engine works on one state folder. It is safe for concurrent use.
type Engine struct {
	repo       *repo.Repo
	config     *settings.Config
	dispatcher *deliver.Dispatcher
	audit      *audit.Service
	lists      *lists.Service
	upkeep     *upkeep.Service
	query      *query.Service
	notify     *notify.Service
}

// NewEngine returns the engine of a store, which must have only one. now is the clock. Close the engine before the store.
func NewEngine(store *state.Store, s Settings, now func() time.Time) (*Engine, error) {
	config, err := settings.NewConfig(s, now)
	if err != nil {
		return nil, err
	}
	r := repo.New(store, config.Now)
	return newEngine(r, config, deliver.New(r, config), nil), nil
}

func newEngine(r *repo.Repo, config *settings.Config, d *deliver.Dispatcher, replicas upkeep.Replicas) *Engine {
	shared := &Engine{
		dispatcher: d, audit: audit.New(r, config, d),
		upkeep: &upkeep.Service{Erasing: new(sync.RWMutex), Replicas: replicas}, notify: &notify.Service{State: new(notify.State)},
	}
	return shared.with(r, config)
}

// with returns an engine that shares e's lock, tasks and memory limit.
func (e *Engine) with(r *repo.Repo, config *settings.Config) *Engine {
	d := e.dispatcher.With(r.For(""), config) // its tasks go on to the batches of any sender
	return &Engine{
		repo: r, config: config, dispatcher: d, audit: e.audit.With(r, config, d),
		lists:  &lists.Service{Repo: r, Config: config, Dispatcher: d},
		upkeep: &upkeep.Service{Repo: r, Config: config, Dispatcher: d, Erasing: e.upkeep.Erasing, Replicas: e.upkeep.Replicas},
		query:  &query.Service{Repo: r, Config: config, Dispatcher: d},
		notify: &notify.Service{Repo: r, Config: config, Dispatcher: d, State: e.notify.State},
	}
}

// With returns the same engine under other settings.
func (e *Engine) With(s Settings) (*Engine, error) {
	s.Clustered = e.config.Clustered
	config, err := settings.NewConfig(s, e.config.Clock)
	if err != nil {
		return nil, err
	}
	return e.with(e.repo.WithClock(config.Now), config), nil
}

// As returns the same engine, whose changes are logged under a name.
func (e *Engine) As(who string) *Engine { return e.with(e.repo.As(who), e.config) }

// Close stops all deliveries, which stay open in the state. It leaves the store open.
func (e *Engine) Close() {
	e.dispatcher.Close()
	e.repo.DropUploads()
}

// Drain waits until no batch is being audited and no delivery is making progress, or until ctx ends.
func (e *Engine) Drain(ctx context.Context) {
	// The engine must be idle twice in a row, which leaves time for the last receipts to go out.
	for idle := 0; idle < 2 && Sleep(ctx, 100*time.Millisecond) == nil; {
		idle++
		if e.audit.Busy() || e.dispatcher.Moving() {
			idle = 0
		}
	}
}

// Observe sets a callback that gets each audit's receipt and duration. Call it before any other use of the engine.
func (e *Engine) Observe(observe func(Receipt, time.Duration)) { e.audit.Observe = observe }

// Settings returns the settings in force. The caller must not change them.
func (e *Engine) Settings() Settings { return e.config.Settings }

// Store returns the state, for a source to read its checkpoints and keep its partial batches.
func (e *Engine) Store() *state.Store { return e.repo.Store }

// Remember commits a source's checkpoints as JSON, all or none. A nil value removes its checkpoint.
func (e *Engine) Remember(notes map[string]any) error { return e.repo.SaveNotes(notes) }

// Now returns the time on the engine's clock.
func (e *Engine) Now() time.Time { return e.config.Clock() }

// Day returns the date of t in the engine's time zone, or today's if t is zero.
func (e *Engine) Day(t time.Time) string { return settings.FormatDay(e.config.DayOf(t)) }

// ReadDate reads a date as people type it, and returns it as YYYY-MM-DD.
func (e *Engine) ReadDate(text string) (date string, ok bool) {
	day, ok := e.config.ParseDay(text)
	return settings.FormatDay(day), ok
}

// Sleep waits for d. If ctx ends first, it returns early with ctx's error.
func Sleep(ctx context.Context, d time.Duration) error { return deliver.Sleep(ctx, d) }

// A Pending is something that a source has seen, but that is not a batch yet.
type Pending struct {
	Via     string `json:"via"` // inbox, kafka or staging
	Name    string `json:"name"`
	Bytes   int64  `json:"bytes"`
	Waiting string `json:"waiting"` // for what
	// Code and Values are those of [Error], if the input was refused.
	Code   string  `json:"code,omitempty"`
	Values *Values `json:"values,omitempty"`
}
