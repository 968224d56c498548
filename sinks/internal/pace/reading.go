package pace

import (
	"math"
	"time"
)

// What a [Reading] knows about the database's other users.
const (
	OthersNone    = "none"
	OthersActive  = "active"
	OthersUnknown = "unknown" // sluice's user may not count their sessions
)

// A Reading is what the controller sees of a database. A figure "at rest" is from the load's pauses.
type Reading struct {
	Others string `json:"others"`
	// The mean number of the others' active sessions.
	Sessions       float64 `json:"sessions"`
	SessionsAtRest float64 `json:"sessions_at_rest"`
	// The probe's latency.
	ProbeMillis       float64 `json:"probe_ms"`
	ProbeMillisAtRest float64 `json:"probe_ms_at_rest"`
	// Slowdown estimates how many times its usual p99 latency the others' work takes. Bound is the most that is allowed.
	Slowdown    float64 `json:"slowdown"`
	Bound       float64 `json:"bound"`
	ChunkMillis float64 `json:"chunk_ms"`
}

// Reading returns nil until the probes say something.
func (c *Controller) Reading(jobs int) *Reading {
	if c.slowdown == 0 || !c.Alone() && !c.baseline.known() {
		return nil
	}
	round := func(value float64) float64 { return math.Round(max(value, 0)*100) / 100 }
	millis := func(d time.Duration) float64 { return round(d.Seconds() * 1000) }
	r := &Reading{
		Others: OthersActive, Sessions: round(c.sessions), SessionsAtRest: round(c.baseline.sessions),
		ProbeMillis: millis(time.Duration(c.took)), ProbeMillisAtRest: millis(c.baseline.took),
		Slowdown: round(c.seenSlowdown()), Bound: c.slowdown, ChunkMillis: millis(c.Chunk(jobs)),
	}
	if c.hidden {
		r.Others = OthersUnknown
	} else if c.Alone() {
		r.Others, r.Slowdown = OthersNone, 1
	}
	return r
}
