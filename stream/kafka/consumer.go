package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/state"
	"sluice/stream"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/source"
)

// engine is the part of [stream.Engine] that this package uses.
type engine interface {
	Settings() stream.Settings
	Store() *state.Store
	Remember(checkpoints map[string]any) error
	Day(time.Time) string
	Receipt(batch string) (stream.Receipt, error)
	LastReceipts(last int) ([]stream.Receipt, error)
}

// A Consumer reads batches from topics.
type Consumer struct {
	settings    Settings
	engine      func() engine
	options     []kgo.Opt
	process     string
	takeOver    bool
	hasClaimed  bool // in this run
	auditor     *auditor
	tried       chan struct{}
	claimed     chan struct{}
	markClaimed func()

	// Tests replace these.
	checkInterval time.Duration
	since         func(time.Time) time.Duration

	mu     sync.Mutex
	status Status
}

// A Status describes the condition of a [Consumer].
type Status struct {
	Connected bool   `json:"connected"`
	Error     string `json:"error,omitempty"` // why it is not connected
	// Warning is a fault that does not stop the reading.
	Warning string `json:"warning,omitempty"`
	// Paused means that the spool is full.
	Paused     bool  `json:"paused"`
	SpoolBytes int64 `json:"spool_bytes"`
	Lag        int64 `json:"lag"`      // records, as of the last fetch
	Rejected   int64 `json:"rejected"` // since the start

	Pending []stream.Pending `json:"-"`
}

// NewConsumer does not connect yet. current returns the engine with the current settings.
// With takeOver, it claims the topics even if they belong to another state folder.
func NewConsumer(settings Settings, current func() *stream.Engine, takeOver bool) (c *Consumer, err error) {
	member, _ := current().Store().Membership() // a cluster's leaders count as one process, because the changelog fences them
	c = &Consumer{
		settings: settings, engine: func() engine { return current() }, process: cmp.Or(member.Cluster, rand.Text()), takeOver: takeOver,
		tried: make(chan struct{}), claimed: make(chan struct{}), checkInterval: time.Second, since: time.Since,
	}
	c.markClaimed = sync.OnceFunc(func() { close(c.claimed) })
	if c.options, err = settings.Cluster().Options(); err != nil {
		return nil, fault.Usagef("kafka: %v", err)
	}
	known, err := loadProgress(current().Store())
	if err != nil {
		return nil, err
	} else if !slices.ContainsFunc(settings.Topics, func(topic string) bool { return known.at(topic, 0) == nil }) {
		c.markClaimed()
	}
	c.auditor, err = newAuditor(settings, c.engine, source.NewRunner(current), c.options)
	return c, err
}

// Claimed is closed when the topics are known to belong to this state folder. Until then, no source may audit.
func (c *Consumer) Claimed() <-chan struct{} { return c.claimed }

// Tried is closed when the first attempt to connect has succeeded, or has failed in a way that will be retried.
func (c *Consumer) Tried() <-chan struct{} { return c.tried }

// Status may be called at any time, from any goroutine.
func (c *Consumer) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := c.status
	status.Rejected = c.auditor.rejected.Load()
	return status
}

func (c *Consumer) setStatus(status Status) (before Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before, c.status = c.status, status
	return before
}

// Run reads records until intake ends, and continues their audits and receipts until work ends.
// It returns a [stream.Usage] error if the topics may belong to another state folder, or if the first
// attempt finds a wrong login or a missing permission. It retries after any other failure.
func (c *Consumer) Run(intake, work context.Context) error {
	work, stop := context.WithCancel(work)
	var auditing sync.WaitGroup
	defer c.auditor.producer.close()
	defer auditing.Wait()
	defer stop()
	tried := sync.OnceFunc(func() { close(c.tried) })
	onConnected := sync.OnceFunc(func() {
		c.markClaimed()
		c.takeOver, c.hasClaimed = false, true
		auditing.Go(func() { c.auditor.run(intake, work) })
		tried()
	})
	for first := true; intake.Err() == nil; first = false {
		err := c.consume(intake, onConnected)
		switch {
		case intake.Err() != nil:
		case errors.Is(err, errNotOwner), errors.Is(err, errLostClaim), errors.Is(err, errNoOffsets):
			return err
		case first && broker.Lasting(err) && !c.Status().Connected:
			return fault.Usagef("kafka: %v %s", err, checkLogin)
		default:
			message := fault.Message(err)
			if before := c.setStatus(Status{Error: message, Pending: c.auditor.pending()}); before.Error != message {
				slog.Warn("kafka is not being read, and will be tried again", "error", message)
			}
			tried()
			_ = stream.Sleep(intake, 500*time.Millisecond)
		}
	}
	<-work.Done()
	return nil
}

func (c *Consumer) consume(ctx context.Context, onConnected func()) error {
	s, err := c.newSession()
	if err != nil {
		return err
	}
	defer s.disconnect()
	if err := s.withTimeout(ctx, s.begin); err != nil {
		return err
	}
	if err := s.save(ctx); err != nil {
		return err
	}
	if err := s.withTimeout(ctx, s.recordOffsets); err != nil {
		return err
	}
	slog.Info("consuming", "topics", c.settings.Topics)
	c.setStatus(s.status())
	onConnected()
	// Only time spent polling adds to a batch's age, so neither a pause nor an outage abandons a file.
	for checked, elapsed := time.Now(), time.Duration(0); ctx.Err() == nil && err == nil; {
		status, start := s.status(), time.Now()
		before := c.setStatus(status)
		if status.Warning != "" && status.Warning != before.Warning {
			slog.Warn("kafka is being read, but has a fault", "error", status.Warning)
		}
		if status.Paused && !before.Paused {
			slog.Info("the spool is full, so kafka is not read until audits free some space", "bytes", status.SpoolBytes)
		}
		s.engine = c.engine()
		if status.Paused {
			_ = stream.Sleep(ctx, 10*time.Millisecond)
		} else {
			err = s.step(ctx, elapsed)
			elapsed = c.since(start)
		}
		if err == nil && time.Since(checked) > c.checkInterval {
			err, checked = s.withTimeout(ctx, s.check), time.Now()
		}
	}
	return err
}
