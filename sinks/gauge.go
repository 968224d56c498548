package sinks

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"sluice/sinks/internal/target"
)

// A gauge is one way to ask a database how it is.
type gauge interface {
	read(ctx context.Context, conn target.Conn) (reading, error)
	interval() time.Duration
}

// A reading multiplies the share, and then adds to it.
type reading struct {
	factor, rise float64
	stop         string // why nothing may be written, if so
}

func (r reading) adjust(share float64) float64 { return share*r.factor + r.rise }

// newGauge returns nil if there is nothing to watch.
func newGauge(h Health, traits target.Traits) gauge {
	switch {
	case h.Query != "":
		return queryGauge(h)
	case h.Off || traits.Embedded:
		return nil
	}
	return &latencyGauge{probe: traits.Probe}
}

// A queryGauge is the operator's own.
type queryGauge Health

func (queryGauge) interval() time.Duration { return 500 * time.Millisecond }

func (g queryGauge) read(ctx context.Context, conn target.Conn) (reading, error) {
	rows, err := conn.Query(ctx, strings.TrimRight(g.Query, "; \n"))
	if err != nil {
		return reading{}, err
	}
	if len(rows) != 1 || len(rows[0]) != 1 {
		return reading{}, target.Errorf(target.Fatal, "health.query must return one row with one number")
	}
	switch value, err := strconv.ParseFloat(rows[0][0], 64); {
	case err != nil:
		return reading{}, target.Errorf(target.Fatal, "health.query must return a number, and never a null")
	case value <= *g.Max:
		return reading{factor: 1, rise: 0.05}, nil
	}
	return reading{factor: 0.5, stop: fmt.Sprintf("the database is busy: health.query is above %v", *g.Max)}, nil
}

type latencyGauge struct {
	probe string
}

func (*latencyGauge) interval() time.Duration { return 5 * time.Millisecond }

var trace, _ = os.Create(os.Getenv("TRACE"))

func (g *latencyGauge) read(ctx context.Context, conn target.Conn) (reading, error) {
	start := time.Now()
	if q := os.Getenv("PROBE"); q != "" {
		g.probe = q
	}
	_, err := conn.Query(ctx, g.probe)
	fmt.Fprintln(trace, time.Since(start).Microseconds())
	share, _ := strconv.ParseFloat(os.Getenv("SHARE"), 64)
	if share == 0 {
		share = 1
	}
	return reading{rise: share}, err
}
