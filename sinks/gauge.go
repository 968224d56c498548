package sinks

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"sluice/sinks/internal/target"
)

// A gauge is one way to measure a database's health.
type gauge interface {
	query() string
	interval() time.Duration
	// evaluate returns the next share, or the reason why nothing may be written.
	evaluate(a answer, share float64) (next float64, stop string, err error)
}

// An answer is the outcome of one probe.
type answer struct {
	rows [][]string
	took time.Duration
	// atRest means that no job used the database meanwhile.
	atRest bool
}

// newGauge returns the gauge for these settings, or nil if health is not watched.
func newGauge(h Health, traits target.Traits) gauge {
	switch {
	case h.Query != "":
		return queryGauge(h)
	case h.Off || traits.Probe == "":
		return nil
	}
	return &latencyGauge{probe: traits.Probe}
}

// tryGauge probes once, and returns the reason why a load would have to wait now, if any.
func tryGauge(ctx context.Context, conn target.Conn, g gauge) (stop string, err error) {
	rows, err := conn.Query(ctx, g.query())
	if err == nil {
		_, stop, err = g.evaluate(answer{rows: rows}, 1)
	}
	return stop, err
}

// A queryGauge runs the operator's own health query.
type queryGauge Health

func (g queryGauge) query() string         { return strings.TrimRight(g.Query, "; \n") }
func (queryGauge) interval() time.Duration { return 500 * time.Millisecond }

func (g queryGauge) evaluate(a answer, share float64) (float64, string, error) {
	if len(a.rows) != 1 || len(a.rows[0]) != 1 {
		return 0, "", target.Errorf(target.Fatal, "health.query must return one row with one number")
	}
	switch value, err := strconv.ParseFloat(a.rows[0][0], 64); {
	case err != nil:
		return 0, "", target.Errorf(target.Fatal, "health.query must return a number, and never a null")
	case value <= *g.Max:
		return share + 0.05, "", nil
	}
	return share / 2, fmt.Sprintf("the database is busy: health.query is above %v", *g.Max), nil
}
