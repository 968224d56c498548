package pace

import (
	"math/rand/v2"
	"slices"
	"time"
)

// This file simulates a database: cores that all running work shares, a log with group commit, and a pool of
// connections with a queue in front of it. Live transactions arrive at random, whatever the database does.

const tick = 50 * time.Microsecond

var epoch = time.Unix(1e9, 0)

// A server is the description of a machine and its workload.
type server struct {
	cores, pool int
	roundTrip   time.Duration
	liveCPU     time.Duration // a live transaction's mean
	rowCPU      time.Duration
	// helpers is the further work that a running chunk causes, in cores: the client, and the server's background writers.
	helpers       float64
	flush, rowLog time.Duration // a write of the log, and what each loaded row adds to it
	peak          float64       // live transactions a second
	// drift is how far the cores' speed strays from its mean, from one second to the next.
	drift  float64
	hidden bool
}

var (
	// smallServer is fitted to PostgreSQL, pgbench and sluice on two cores.
	smallServer = server{
		cores: 2, pool: 8, roundTrip: 100 * time.Microsecond, liveCPU: 1100 * time.Microsecond, rowCPU: 5 * time.Microsecond, helpers: 0.6,
		flush: 400 * time.Microsecond, rowLog: 500 * time.Nanosecond, peak: 1750, drift: 0.25,
	}
	// slowLog is like an Oracle with a synchronous standby: it has cores to spare, and commits wait for the log.
	slowLog = server{
		cores: 16, pool: 64, roundTrip: 500 * time.Microsecond, liveCPU: 2 * time.Millisecond, rowCPU: 6 * time.Microsecond,
		flush: 6 * time.Millisecond, rowLog: 25 * time.Microsecond, peak: 4500,
	}
)

// A task computes, and then waits for the log if it commits.
type task struct {
	cpu     float64 // nanoseconds left
	chunk   bool
	log     time.Duration
	commits bool
	done    func()
}

type simulation struct {
	server
	random *rand.Rand
	now    time.Duration
	timers map[time.Duration][]func()
	speeds []float64 // of the cores, in each second

	running, toFlush, flushing []*task
	flushEnd                   time.Duration

	arrivals  func(now time.Duration) float64 // as a share of the peak
	nextLive  float64
	waiting   []time.Duration // for a connection
	sessions  int
	latencies []latency

	loading bool
	calls   int
	loaded  []int // in each second
}

type latency struct{ due, took time.Duration }

func newSimulation(s server, seed uint64, arrivals func(time.Duration) float64) *simulation {
	return &simulation{server: s, random: rand.New(rand.NewPCG(seed, 20)), timers: map[time.Duration][]func(){}, arrivals: arrivals}
}

func (s *simulation) time() time.Time { return epoch.Add(s.now) }

func (s *simulation) after(wait time.Duration, do func()) {
	at := s.now + max(wait/tick, 1)*tick
	s.timers[at] = append(s.timers[at], do)
}

func (s *simulation) run(period time.Duration) {
	s.loaded = make([]int, period/time.Second)
	for range s.loaded { // drawn first, so that runs with one seed share them
		s.speeds = append(s.speeds, 1+s.drift*(2*s.random.Float64()-1))
	}
	for ; s.now < period; s.now += tick {
		for _, do := range s.timers[s.now] {
			do()
		}
		delete(s.timers, s.now)
		s.arrive()
		s.compute()
		s.writeLog()
	}
	for _, due := range s.waiting { // a backlog counts, although it is not done
		s.latencies = append(s.latencies, latency{due, period - due})
	}
}

func (s *simulation) arrive() {
	for s.nextLive -= s.arrivals(s.now) * s.peak * tick.Seconds(); s.nextLive < 0; s.nextLive += s.random.ExpFloat64() {
		s.waiting = append(s.waiting, s.now)
	}
	for ; len(s.waiting) > 0 && s.sessions < s.pool; s.waiting = s.waiting[1:] {
		due := s.waiting[0]
		s.sessions++
		cpu := float64(s.liveCPU) * (0.6 + 0.4*s.random.ExpFloat64())
		s.running = append(s.running, &task{cpu: cpu, commits: true, done: func() {
			s.sessions--
			s.latencies = append(s.latencies, latency{due, s.now - due})
		}})
	}
}

func (s *simulation) compute() {
	// A live transaction sleeps at each round trip and loses its turn, so a chunk's threads get more than their share.
	const advantage = 2.5
	cores, others, chunkSpeed := float64(s.cores), float64(len(s.running)), 0.0
	if slices.ContainsFunc(s.running, func(t *task) bool { return t.chunk }) {
		others--
		chunkSpeed = min(cores*advantage/(advantage*(1+s.helpers)+others), 1)
	}
	speed := min((cores-chunkSpeed*(1+s.helpers))/max(others, 1), 1)
	work := float64(tick) * s.speeds[s.now/time.Second]
	s.running = slices.DeleteFunc(s.running, func(t *task) bool {
		if t.chunk {
			t.cpu -= chunkSpeed * work
		} else {
			t.cpu -= speed * work
		}
		if t.cpu <= 0 && t.commits {
			s.toFlush = append(s.toFlush, t)
		} else if t.cpu <= 0 {
			s.after(0, t.done)
		}
		return t.cpu <= 0
	})
}

func (s *simulation) writeLog() {
	if s.now < s.flushEnd {
		return
	}
	for _, t := range s.flushing {
		t.done()
	}
	s.flushing, s.toFlush = s.toFlush, s.flushing[:0]
	if len(s.flushing) > 0 {
		s.flushEnd = s.now + scale(s.flush, 0.8+0.2*s.random.ExpFloat64())
	}
	for _, t := range s.flushing {
		s.flushEnd += t.log
	}
}

// chunk loads rows in one transaction, and calls done with the times that [Controller.Committed] takes.
func (s *simulation) chunk(rows int, done func(commit, overhead time.Duration)) {
	const statements = 4
	s.loading, s.calls = true, s.calls+1
	commit := func() {
		start := s.now
		s.toFlush = append(s.toFlush, &task{log: time.Duration(rows) * s.rowLog, done: func() {
			s.after(s.roundTrip, func() {
				s.loading = false
				s.loaded[s.now/time.Second] += rows
				done(s.now-start, s.now-start+s.roundTrip)
			})
		}})
	}
	s.after(statements*s.roundTrip, func() {
		s.running = append(s.running, &task{cpu: float64(s.liveCPU + time.Duration(rows)*s.rowCPU), chunk: true, done: commit})
	})
}

// loadAt loads as a sink with a rate limit and without a health check does.
func (s *simulation) loadAt(rowsPerSecond int) {
	const period = time.Second / 20
	start := s.now
	s.chunk(rowsPerSecond/20, func(_, _ time.Duration) { s.after(start+period-s.now, func() { s.loadAt(rowsPerSecond) }) })
}

// loadWith loads as a sink does whose health is c.
func (s *simulation) loadWith(c *Controller) {
	var size Size
	var next func()
	next = func() {
		if c.Ready().After(s.time()) {
			s.after(4*tick, next)
			return
		}
		start, rows := s.time(), size.Rows()
		s.chunk(rows, func(commit, overhead time.Duration) {
			c.Worked(start, s.time(), 1)
			c.Committed(commit, overhead)
			size.Adapt(rows, s.time().Sub(start), c.Chunk(1))
			next()
		})
	}
	s.chunk(0, func(commit, overhead time.Duration) { // the claim in the ledger
		c.Committed(commit, overhead)
		next()
	})
	if c.slowdown > 0 {
		s.probe(c)
	}
}

func (s *simulation) probe(c *Controller) {
	p, calls := Probe{Start: s.time(), Sessions: s.sessions, AtRest: !s.loading}, s.calls
	cpu := 400 * time.Microsecond
	if s.hidden {
		p.Sessions, cpu = Hidden, 50*time.Microsecond
	}
	s.running = append(s.running, &task{cpu: float64(cpu), done: func() {
		s.after(s.roundTrip, func() {
			p.End, p.AtRest = s.time(), p.AtRest && s.calls == calls
			c.Observe(p)
			s.after(c.ProbeInterval(), func() { s.probe(c) })
		})
	}})
}

// p99 is of the live transactions that were due in these seconds.
func (s *simulation) p99(from, to int) time.Duration {
	var took []time.Duration
	for _, l := range s.latencies {
		if second := int(l.due / time.Second); second >= from && second < to {
			took = append(took, l.took)
		}
	}
	slices.Sort(took)
	return took[len(took)*99/100]
}

func (s *simulation) rate(from, to int) float64 {
	rows := 0
	for _, loaded := range s.loaded[from:to] {
		rows += loaded
	}
	return float64(rows) / float64(to-from)
}
