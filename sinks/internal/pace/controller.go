package pace

import (
	"cmp"
	"math"
	"time"
)

// DefaultSlowdown is how many times its usual p99 latency the live work may take during a load.
const DefaultSlowdown = 3

// LeastShare is the duty cycle that a load always gets, so that it ends.
const LeastShare = 0.05

const (
	shortChunk, longChunk = 3 * time.Millisecond, 50 * time.Millisecond
	longestRest           = 5 * time.Second

	// The database is ours alone if at most one probe has seen anybody for this long. One may be a monitor's query.
	aloneAfter = 2 * time.Second
	// The first probes decide whether a load starts at full speed.
	firstProbes = 12

	// A load that has worked for firstWork pauses for its baseline. A smaller one is not worth the wait.
	firstWork = 20 * time.Millisecond
	// These count probe intervals. A pause first lets the last chunk's queue drain.
	pauseSettles, pauseLasts, pauseEvery = 3, 13, 250

	// recentProbes is the memory of the moving means, about a second.
	recentProbes = 100
)

// A Controller paces the jobs of one sink. It is not safe for concurrent use.
type Controller struct {
	slowdown float64 // zero if nothing is probed
	ceiling  float64 // on the duty cycle
	level    float64 // scales chunks and duty cycle, from LeastShare to 1

	baseline       baseline
	probes         int
	hidden         bool
	lastProbe      time.Time
	sightings      [2]time.Time // the last two probes that saw anybody, oldest first
	sessions, took float64      // moving means, the second in nanoseconds

	overhead    time.Duration // the least that a transaction has taken to begin and commit
	slowCommits int           // in a row

	worked                       time.Duration
	workEnd, restEnd, longestEnd time.Time // of the last call, and of the shortest and the longest rest after it
	calmAt                       time.Time // the first calm probe since workEnd, or zero
	pauseStart, pauseEnd         time.Time
	busy, rested                 float64 // fading sums of time, for [Controller.Share]
}

// New returns a controller that aims to keep the live work's p99 latency within slowdown times its usual one.
// With a slowdown of zero it expects no probes, and obeys only [Controller.Limit].
func New(slowdown float64) *Controller { return &Controller{slowdown: slowdown, ceiling: 1, level: 1} }

// Limit sets a ceiling on the duty cycle.
func (c *Controller) Limit(share float64) { c.ceiling = min(max(share, LeastShare), 1) }

// Ceiling returns the last limit.
func (c *Controller) Ceiling() float64 { return c.ceiling }

// Alone reports whether nobody else uses the database, or nothing is probed.
func (c *Controller) Alone() bool {
	return c.slowdown == 0 || !c.hidden && c.probes >= firstProbes && c.lastProbe.Sub(c.sightings[0]) > aloneAfter
}

// ProbeInterval returns the time between two probes. A slow probe is sent less often, because it is a load too.
func (c *Controller) ProbeInterval() time.Duration {
	interval := min(max(10*time.Millisecond, 5*cmp.Or(c.baseline.took, time.Duration(c.took))), 250*time.Millisecond)
	if c.Alone() {
		return max(interval, 40*time.Millisecond)
	}
	return interval
}

// Observe takes a probe's result.
func (c *Controller) Observe(p Probe) {
	if c.probes > 0 && p.End.Sub(c.lastProbe) > time.Second { // a gap is no sign that nobody was there
		c.sightings = [2]time.Time{p.End, p.End}
	}
	c.probes, c.lastProbe, c.hidden = c.probes+1, p.End, p.Sessions == Hidden
	if p.Sessions > 0 {
		c.sightings = [2]time.Time{c.sightings[1], p.End}
	}
	if c.calmAt.IsZero() && p.Start.After(c.workEnd) && c.baseline.isCalm(p) {
		c.calmAt = p.End
	}
	if p.AtRest && p.Start.After(c.pauseStart) && p.Start.Before(c.pauseEnd) {
		c.baseline.add(p)
	}
	took, weight := p.took(), 1/float64(min(c.probes, recentProbes))
	if c.baseline.known() {
		took = min(took, 10*c.baseline.took) // one stall must not outweigh a second of probes
	}
	c.sessions += weight * (float64(p.Sessions) - c.sessions)
	c.took += weight * (float64(took) - c.took)
	if c.seenSlowdown() > c.slowdown && !c.Alone() {
		c.level = max(0.99*c.level, LeastShare)
	} else {
		c.level = min(c.level+0.002, 1)
	}
}

// seenSlowdown estimates how many times its usual p99 latency the live work takes now.
func (c *Controller) seenSlowdown() float64 {
	// Under a load, the p99 rises this many times as much as the mean. That was measured with pgbench.
	const tail = 3
	// A count near zero says too little for a ratio.
	const fewSessions = 0.5
	mean := 1.0
	switch {
	case c.baseline.known() && c.hidden:
		mean = c.took / float64(max(c.baseline.took, 1))
	case c.baseline.known():
		mean = (c.sessions + fewSessions) / (c.baseline.sessions + fewSessions)
	}
	return 1 + tail*max(mean-1, 0)
}

// Committed takes a transaction that has written: the time of its commit, and that of its beginning and its commit together.
// Live commits wait for the log as long as ours do, and a probe's latency does not show that.
func (c *Controller) Committed(commit, overhead time.Duration) {
	const jitter = 5 * time.Millisecond
	if c.overhead == 0 || overhead < c.overhead {
		c.overhead = overhead
	}
	c.slowCommits++
	if c.Alone() || commit < scale(c.overhead, c.slowdown)+jitter {
		c.slowCommits = 0
	}
	if c.slowCommits > 1 {
		c.level = max(0.85*c.level, LeastShare)
	}
}

// Worked takes a call to the database by one of so many jobs. All of them rest after it.
func (c *Controller) Worked(start, end time.Time, jobs int) {
	busy := end.Sub(start)
	c.busy = 0.95*c.busy + busy.Seconds()
	c.rested = 0.95*c.rested + max(earliest(start, c.Ready()).Sub(c.workEnd), 0).Seconds()

	// At a small share, all jobs together put as much load on the database as a single job.
	share := c.mostShare()
	connections := share * (1 + share*float64(jobs-1))
	if share == 1 {
		c.restEnd = end
	} else {
		c.restEnd = latest(c.restEnd, start).Add(min(scale(busy, 1/connections), busy+longestRest))
	}
	// A job's next small call must not cut an earlier rest short.
	left := max(c.Ready().Sub(end), 0)
	c.longestEnd = end.Add(min(max(left, scale(busy, 1/LeastShare-1)), longestRest))
	c.worked, c.workEnd, c.calmAt = c.worked+busy, end, time.Time{}

	suspected := c.hidden || !c.sightings[1].IsZero()
	if interval := c.ProbeInterval(); suspected && !c.Alone() && c.worked >= firstWork && end.Sub(c.pauseEnd) > pauseEvery*interval {
		c.pauseStart, c.pauseEnd = end.Add(pauseSettles*interval), end.Add(pauseLasts*interval)
	}
}

// mostShare is the duty cycle if the database is calm after each chunk. A queue's delay is inversely proportional
// to its idle time, so a load may take 1 - 1/slowdown of that. Without the sessions it takes half as much.
func (c *Controller) mostShare() float64 {
	if c.Alone() {
		return c.ceiling
	}
	share := min(4*c.level, 1) * (1 - 1/c.slowdown) // shorter chunks cost the load less than longer rests, so they come first
	if c.hidden {
		share /= 2
	}
	return min(max(share, LeastShare), c.ceiling)
}

// Ready returns when the next chunk may start. A later probe can bring that forward.
func (c *Controller) Ready() time.Time {
	switch {
	case c.Alone() && c.ceiling == 1:
		return time.Time{}
	case c.Alone():
		return c.restEnd
	case c.calmAt.IsZero():
		return latest(latest(c.restEnd, c.pauseEnd), c.longestEnd)
	}
	return latest(latest(c.restEnd, c.pauseEnd), earliest(c.calmAt, c.longestEnd))
}

// Chunk returns how long a chunk of one of so many jobs should take.
func (c *Controller) Chunk(jobs int) time.Duration {
	// A distant database and a slow log get longer chunks, or the load would be nearly all overhead.
	longest := func(overheads time.Duration) time.Duration {
		return scale(max(longChunk, min(overheads*c.overhead, time.Second)), math.Sqrt(c.ceiling))
	}
	if c.Alone() {
		return longest(16)
	}
	// A live transaction is taken to be a few times our overhead, and half as much again for each that runs beside it.
	// Sessions that are always active do not count, or a backlog would lengthen the chunks that feed it.
	live := scale(cmp.Or(c.overhead, c.baseline.took), 3*(1+c.baseline.passing/2))
	return max(scale(min(scale(live, c.slowdown-1), longest(8)), c.level/float64(max(jobs, 1))), shortChunk)
}

// Share returns the fraction of the time for which the jobs have lately been allowed to work.
func (c *Controller) Share() float64 {
	if c.Alone() || c.busy == 0 {
		return c.mostShare()
	}
	return min(max(c.busy/(c.busy+c.rested), LeastShare), c.mostShare())
}

func scale(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
