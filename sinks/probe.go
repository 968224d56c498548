package sinks

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"sluice/sinks/internal/pace"
	"sluice/sinks/internal/target"
)

// A prober asks a database about its health: by sluice's own probe, by the operator's query, or by both.
type prober struct {
	Health
	dialect  target.Dialect
	slowdown float64 // zero without the probe
	// hidden, if set, says why the probe may not count the other users' sessions.
	hidden error
}

const (
	queryInterval   = 500 * time.Millisecond
	firstQueryShare = 0.4
)

// newProber returns nil if health is not watched.
func newProber(h Health, d target.Dialect) *prober {
	p := &prober{Health: h, dialect: d}
	if d.Traits().Probe != "" && !h.Off && (h.Query == "" || h.Slowdown > 0) {
		p.slowdown = cmp.Or(h.Slowdown, pace.DefaultSlowdown)
	}
	if p.slowdown == 0 && h.Query == "" {
		return nil
	}
	return p
}

// askQuery runs the operator's query, and returns the reason why nothing may be written, if there is one.
func (h Health) askQuery(ctx context.Context, conn target.Conn) (stop string, _ error) {
	rows, err := conn.Query(ctx, strings.TrimRight(h.Query, "; \n"))
	if err != nil {
		return "", err
	}
	if len(rows) != 1 || len(rows[0]) != 1 {
		return "", target.Errorf(target.Fatal, "health.query must return one row with one number")
	}
	switch value, err := strconv.ParseFloat(rows[0][0], 64); {
	case err != nil:
		return "", target.Errorf(target.Fatal, "health.query must return a number, and never a null")
	case value <= *h.Max:
		return "", nil
	}
	return fmt.Sprintf("the database is busy: health.query is above %v", *h.Max), nil
}

// askProbe counts the other users' active sessions. If the database refuses that, it times a trivial query from then on.
func (p *prober) askProbe(ctx context.Context, conn target.Conn) (pace.Probe, error) {
	result := pace.Probe{Start: time.Now(), Sessions: pace.Hidden}
	if p.hidden != nil {
		_, err := conn.Query(ctx, p.dialect.Traits().Probe)
		result.End = time.Now()
		return result, err
	}
	sessions, err := count(ctx, conn.Query, p.dialect.Traits().Sessions)
	if err != nil && ctx.Err() == nil && classify(p.dialect, err) != target.Transient {
		p.hidden = err
		return p.askProbe(ctx, conn)
	}
	result.End, result.Sessions = time.Now(), int(sessions)
	return result, err
}

// check asks once, as a load would.
func (p *prober) check(ctx context.Context, c *checker) {
	var stop string
	var err error
	if p.Query != "" {
		stop, err = p.askQuery(ctx, c.conn)
	}
	if err == nil && p.slowdown > 0 {
		_, err = p.askProbe(ctx, c.conn)
	}
	switch {
	case err != nil:
		c.add("health", target.Failed, "%v", redactedError{err})
	case stop != "":
		c.add("health", target.Warning, "%s", stop)
	case p.hidden != nil:
		c.add("health", target.Warning, "the user cannot count the active sessions (%s), so loads are slow even while the database is idle: have a DBA grant %s",
			oneLine(p.hidden), p.dialect.Traits().SessionsGrant)
	default:
		c.add("health", target.Passed, "the probe answers")
	}
}

// probe watches the database until ctx ends, or an error is permanent.
func (h *health) probe(ctx context.Context, a Address, p *prober) {
	waits := newBackoff(firstBackoff, lastBackoff)
	for ctx.Err() == nil {
		conn, err := a.connect(ctx, h.settings.Timeout, target.Session{LookOnly: true})
		for queried := (time.Time{}); err == nil; {
			var interval time.Duration
			if interval, err = h.ask(ctx, conn, p, &queried); err == nil {
				waits.Reset()
				err = sleep(ctx, interval)
			}
		}
		if conn != nil {
			conn.Close()
		}
		fatal := classify(a.dialect, err) != target.Transient
		h.record(ctx, func() {
			h.problem = "the health probe failed: " + (redactedError{err}).Error()
			if fatal {
				h.fatal = target.Errorf(target.Fatal, "the health probe failed: %w", err)
			}
		})
		if fatal {
			return
		}
		_ = sleep(ctx, waits.NextBackOff())
	}
}

// ask runs the operator's query if that is due, and else the probe. It returns the time until the next call.
func (h *health) ask(ctx context.Context, conn target.Conn, p *prober, queried *time.Time) (interval time.Duration, _ error) {
	byQuery := p.Query != "" && (p.slowdown == 0 || time.Since(*queried) >= queryInterval)
	calls, idle, start := h.calls.Load(), h.inFlight.Load() == 0, time.Now()
	var stop string
	var probe pace.Probe
	err := withTimeout(ctx, h.settings.Timeout, func(ctx context.Context) (err error) {
		if byQuery {
			stop, err = p.askQuery(ctx, conn)
		} else {
			probe, err = p.askProbe(ctx, conn)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	probe.AtRest = idle && h.calls.Load() == calls
	h.trace.add(func(m *secondStats) { m.probes.add(time.Since(start)) })
	h.record(ctx, func() {
		h.answered = time.Now()
		switch {
		case !byQuery:
			h.pace.Observe(probe)
		case stop != "":
			h.pace.Limit(h.pace.Ceiling() / 2)
		default:
			h.pace.Limit(h.pace.Ceiling() + 0.05)
		}
		if byQuery || p.Query == "" {
			h.problem, *queried = stop, h.answered
		}
		interval = h.pace.ProbeInterval()
	})
	if p.slowdown == 0 {
		return queryInterval, nil
	}
	return interval, nil
}
