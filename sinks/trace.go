package sinks

import (
	"sync"
	"time"
)

// A Sample describes one second in which a sink was working.
type Sample struct {
	Time time.Time `json:"time"`
	Rows int       `json:"rows"` // loaded or removed
	// Refused counts the rows that the target did not take.
	Refused int `json:"refused,omitempty"`
	// The mean times of the health probe and of a commit. Each is zero if there was none.
	ProbeMillis  float64 `json:"probe_ms"`
	CommitMillis float64 `json:"commit_ms"`
}

const maxSamples = 15 * 60

// A trace keeps the statistics of a sink's latest seconds of work, for display.
type trace struct {
	mu      sync.Mutex
	seconds []secondStats
}

type secondStats struct {
	second          int64
	rows, refused   int
	probes, commits mean
}

type mean struct {
	sum   time.Duration
	count int
}

func (m *mean) add(took time.Duration) { m.sum, m.count = m.sum+took, m.count+1 }

func (m mean) millis() float64 { return float64(m.sum.Microseconds()/int64(max(m.count, 1))) / 1000 }

func (t *trace) add(change func(*secondStats)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now().Unix(); len(t.seconds) == 0 || t.seconds[len(t.seconds)-1].second < now {
		t.seconds = append(t.seconds[max(len(t.seconds)-maxSamples, 0):], secondStats{second: now})
	}
	change(&t.seconds[len(t.seconds)-1])
}

// History returns up to 15 minutes of samples, oldest first. The current, incomplete second is left out.
func (s *Sink) History() []Sample {
	s.trace.mu.Lock()
	defer s.trace.mu.Unlock()
	samples, now := []Sample{}, time.Now().Unix()
	for _, m := range s.trace.seconds {
		if m.second != now {
			samples = append(samples, Sample{time.Unix(m.second, 0), m.rows, m.refused, m.probes.millis(), m.commits.millis()})
		}
	}
	return samples
}

// Succeed takes over the history of old, which must have no more jobs. Call it before any other use of s.
func (s *Sink) Succeed(old *Sink) { s.trace, s.health.trace = old.trace, old.trace }
