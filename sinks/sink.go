package sinks

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// The lanes of a sink.
const (
	LaneSerial   = "serial"
	LaneParallel = "parallel"

	laneOfAmendments = "amendments"
	laneOfSearches   = "searches"
)

// Lane returns the lane for a load with this many rows.
func (s Settings) Lane(rows int) string {
	if rows > s.SerialAbove {
		return LaneSerial
	}
	return LaneParallel
}

// Controls are an operator's overrides of the configuration: a pause and a rate.
type Controls struct {
	Paused bool      `json:"paused,omitempty"`
	Until  time.Time `json:"until,omitzero"` // a pause's end, if it has one
	// RowsPerSecond overrides the settings and their schedule, if it is not nil.
	RowsPerSecond *int `json:"rows_per_second,omitempty"`
}

// PausedAt reports whether the sink is paused at the given time.
func (c Controls) PausedAt(now time.Time) bool {
	return c.Paused && (c.Until.IsZero() || now.Before(c.Until))
}

// Rate returns the cap in force at a local time, or zero for none.
func (s Settings) Rate(c Controls, now time.Time) int {
	if c.RowsPerSecond != nil {
		return *c.RowsPerSecond
	}
	return s.rateAt(now)
}

// A Sink paces all that is written to one database. It is safe for concurrent use.
type Sink struct {
	settings Settings
	now      func() time.Time
	lanes    map[string]*lane
	bucket   *rate.Limiter
	health   *health
	trace    *trace

	mu       sync.Mutex
	controls Controls
	pace     Settings // only its rate and its schedule are used
}

// New returns a sink that has not yet connected. now gives the local time, for the schedule and a pause's end.
func New(settings Settings, controls Controls, now func() time.Time) *Sink {
	t := &trace{}
	return &Sink{
		settings: settings, pace: settings, controls: controls, now: now, bucket: rate.NewLimiter(0, 0), health: newHealth(settings, t), trace: t,
		lanes: map[string]*lane{
			LaneSerial: {width: 1}, LaneParallel: {width: settings.Workers}, laneOfAmendments: {width: settings.Workers}, laneOfSearches: {width: settings.Workers},
		},
	}
}

// Settings returns the current settings.
func (s *Sink) Settings() Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	settings := s.settings
	settings.RowsPerSecond, settings.Schedule = s.pace.RowsPerSecond, s.pace.Schedule
	return settings
}

// Repace adopts the rate and the schedule of new settings. They apply from each job's next chunk.
func (s *Sink) Repace(settings Settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pace = settings
}

// Control sets the operator's overrides. They apply from each job's next chunk.
func (s *Sink) Control(c Controls) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.controls = c
}

// Share returns the fraction of full speed that the database's health now allows, up to 1.
func (s *Sink) Share() float64 { return s.health.share() }

// Reading returns what the health probe sees, or nil if it is not running or has not seen enough yet.
func (s *Sink) Reading() *Reading { return s.health.reading() }

func (s *Sink) pauseAndRate() (pause string, rowsPerSecond int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	switch c := s.controls; {
	case !c.PausedAt(now):
	case c.Until.IsZero():
		pause = "paused, until sluice sink resume"
	default:
		pause = "paused until " + c.Until.In(now.Location()).Format(time.DateTime)
	}
	return pause, s.pace.Rate(s.controls, now)
}

const (
	// Under a cap, each second's rows are split into this many chunks, which keeps the rate even. The bucket holds two chunks.
	chunksPerSecond = 20
	pollInterval    = 20 * time.Millisecond
)

// acquire waits until the job may write. It takes up to rows tokens from the bucket, and returns how
// many it took. Call it outside any transaction.
func (j *Job) acquire(ctx context.Context, rows int) (int, error) {
	for s := j.sink; ; {
		if err := j.await(ctx, j.waitReason); err != nil {
			return 0, err
		}
		admitted, wait := s.charge(rows)
		if err := sleep(ctx, wait); err != nil {
			return 0, err
		}
		if err := s.health.rest(ctx); err != nil {
			return 0, err
		}
		if reason, err := j.waitReason(); reason == "" {
			return admitted, err
		}
	}
}

func (s *Sink) charge(rows int) (admitted int, wait time.Duration) {
	_, rowsPerSecond := s.pauseAndRate()
	if rowsPerSecond == 0 {
		return rows, 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	chunk := max(rowsPerSecond/chunksPerSecond, 1)
	if limit := rate.Limit(rowsPerSecond); s.bucket.Limit() != limit {
		s.bucket = rate.NewLimiter(limit, 2*chunk)
		s.bucket.ReserveN(time.Now(), 2*chunk) // it starts empty
	}
	rows = min(rows, chunk)
	return rows, s.bucket.ReserveN(time.Now(), rows).Delay()
}

func (j *Job) pause() (string, error) {
	reason, _ := j.sink.pauseAndRate()
	return reason, nil
}

func (j *Job) waitReason() (string, error) {
	if reason, _ := j.pause(); reason != "" {
		return reason, nil
	}
	return j.sink.health.waitReason()
}

// await waits until waitReason returns "". Meanwhile it shows each reason in the job's progress.
func (j *Job) await(ctx context.Context, waitReason func() (string, error)) error {
	for shown := ""; ; {
		reason, err := waitReason()
		if reason != shown && reason != waitingForProbe {
			shown = reason
			j.update(func(p *Progress) { p.Waiting = reason })
		}
		if reason == "" || err != nil {
			return err
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}
