package modeltest

import (
	"context"
	"slices"
	"time"
)

// A fault is something that goes wrong. inject reports whether it could.
type fault struct {
	name   string
	weight int
	inject func(*episode) bool
}

var faults = []fault{
	{"kill", 6, (*episode).killSoon},
	{"cancel", 4, (*episode).cancelSoon},
	{"pause", 3, (*episode).pause},
	{"outage", 3, (*episode).outage},
	{"cut connection", 2, (*episode).cutSoon},
	{"full disk", 2, (*episode).fillSoon},
	{"restore", 3, (*episode).restore},
}

func (e *episode) injectFault() {
	if f := weighted(e, faults, func(f fault) int { return f.weight * e.emphasis[f.name] }); f.inject(e) {
		e.counts.add("fault", f.name)
	}
}

// interrupt has a fault strike during the next call, at an access to the disk. It fails if another fault is due.
func (e *episode) interrupt(name string, fault func(accesses int, cancel func()) (after func() (killed bool))) bool {
	if e.fault != nil {
		return false
	}
	accesses := e.random.IntN(oneOf(e, e.reach...))
	e.fault = func(cancel func()) func() bool {
		e.logf("    FAULT: %s at access %d", name, accesses)
		return fault(accesses, cancel)
	}
	return true
}

// killSoon kills the engine during the next call. If the call ends first, the work that it started gets a moment more.
func (e *episode) killSoon() bool {
	moment := time.Duration(e.random.IntN(30)) * time.Millisecond
	return e.interrupt("kill", func(accesses int, cancel func()) func() bool {
		e.disk.after(accesses, func() {
			e.die()
			cancel()
		})
		return func() bool {
			killed := e.dead.Load()
			if killed {
				e.counts.add("seen", "a kill before the answer")
			} else {
				time.Sleep(moment)
			}
			e.disk.fire()
			e.bury()
			e.start()
			return killed
		}
	})
}

// die makes the engine as good as dead: its goroutines run on, but can change neither the disk nor a target.
func (e *episode) die() {
	e.dead.Store(true)
	for _, s := range e.sinks {
		s.gate.block()
	}
	e.disk.memory.SetIgnoreSyncs(true)
}

// bury ends a dead engine, and drops what it had not synced.
func (e *episode) bury() {
	e.stop()
	e.disk.memory.ResetToSyncedState()
	e.disk.memory.SetIgnoreSyncs(false)
	e.dead.Store(false)
	for _, s := range e.sinks {
		s.gate.unblock()
	}
}

func (e *episode) cancelSoon() bool {
	early := e.chance(40)
	return e.interrupt("cancel", func(accesses int, cancel func()) func() bool {
		if early {
			cancel()
		}
		e.disk.after(accesses, cancel)
		return e.fireAtLatest
	})
}

func (e *episode) fillSoon() bool {
	return !e.disk.full.Load() && e.interrupt("full disk", func(accesses int, _ func()) func() bool {
		e.disk.after(accesses, func() { e.disk.full.Store(true) })
		return e.fireAtLatest
	})
}

func (e *episode) fireAtLatest() (killed bool) {
	e.disk.fire()
	return false
}

func (e *episode) pause() bool {
	name, period := oneOf(e, e.sinks...).name, oneOf(e, 0, time.Minute)
	e.logf("FAULT: sink pause %s, for %v", name, period)
	return e.call(func(context.Context) error {
		_, err := e.engine.PauseSink(name, period)
		return err
	}) == acknowledged
}

func (e *episode) outage() bool {
	s := oneOf(e, e.sinks...)
	if slices.Contains(e.down, s) {
		return false
	}
	e.logf("FAULT: %s is out", s.name)
	s.gate.block()
	e.down = append(e.down, s)
	return true
}

func (e *episode) cutSoon() bool {
	p, message := oneOf(e, e.proxies...), 1+e.random.IntN(60)
	e.logf("FAULT: the connections to %s will be cut at message %d", p.server, message)
	p.cutAt(message)
	return true
}

func (e *episode) liftSomeFaults() {
	if e.chance(60) {
		e.freeDisk()
	}
	if e.chance(35) {
		e.endOutages()
	}
	if e.chance(25) && !e.disk.full.Load() {
		e.endPauses()
	}
}

func (e *episode) liftAllFaults() {
	if e.fault != nil {
		e.call(func(context.Context) error { return nil })
	}
	for _, p := range e.proxies {
		p.cutAt(0)
	}
	e.freeDisk()
	e.endOutages()
	e.endPauses()
}

func (e *episode) freeDisk() {
	if e.disk.full.Swap(false) {
		e.logf("the disk has room")
	}
}

func (e *episode) endOutages() {
	for _, s := range e.down {
		e.logf("%s is back", s.name)
		s.gate.unblock()
	}
	e.down = nil
}

// endPauses lets the timed pauses run out, and resumes the other sinks.
func (e *episode) endPauses() {
	e.clock.Add(int64(2 * time.Minute))
	for _, s := range must(e.engine.Sinks()) {
		if s.Paused {
			e.logf("sink resume %s", s.Name)
			must(e.engine.ResumeSink(s.Name))
		}
	}
}
