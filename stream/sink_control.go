package stream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/fault"
)

// A SinkStatus is one database, and what is open for it.
type SinkStatus struct {
	Name string `json:"name"`
	URL  string `json:"url"` // without its password
	// RowsPerSecond is the cap in force, or zero. RateSet means that [Engine.SetRate] chose it.
	RowsPerSecond int       `json:"rows_per_second"`
	RateSet       bool      `json:"rate_set"`
	Paused        bool      `json:"paused"`
	PausedUntil   time.Time `json:"paused_until,omitzero"`
	// Health is the share of its full speed that the database can bear now, up to 1.
	Health     float64         `json:"health"`
	Deliveries []BatchDelivery `json:"deliveries"`
}

// A BatchDelivery is a delivery outside its receipt.
type BatchDelivery struct {
	Batch string `json:"batch"`
	Delivery
}

func (e *Engine) controls() (map[string]sinks.Controls, error) {
	records, err := e.store.Sinks()
	controls := map[string]sinks.Controls{}
	for name, record := range records {
		var c sinks.Controls
		err = cmp.Or(err, json.Unmarshal(record, &c))
		controls[name] = c
	}
	return controls, err
}

// Sinks returns those that are configured, have open deliveries, or are under an operator's orders.
func (e *Engine) Sinks() ([]SinkStatus, error) {
	controls, controlsErr := e.controls()
	records, err := e.records()
	if err := cmp.Or(err, controlsErr); err != nil {
		return nil, err
	}
	open := map[string][]BatchDelivery{}
	for _, name := range e.settings.sinkNames() {
		open[name] = nil
	}
	for name, c := range controls {
		if c.PausedAt(e.now()) || c.RowsPerSecond != nil {
			open[name] = nil
		}
	}
	for _, r := range records {
		for _, d := range r.Deliveries {
			if d.open() {
				open[d.Target.Sink] = append(open[d.Target.Sink], BatchDelivery{r.Receipt.Batch, e.describe(r, d)})
			}
		}
	}
	all := []SinkStatus{}
	for _, name := range slices.Sorted(maps.Keys(open)) {
		status := e.sinkStatus(name, controls[name])
		status.Deliveries = append(status.Deliveries, open[name]...)
		all = append(all, status)
	}
	return all, nil
}

func (e *Engine) sinkStatus(name string, c sinks.Controls) SinkStatus {
	r, _ := e.settings.findSink(name) // it may have left the configuration
	status := SinkStatus{Name: name, URL: r.address.String(), RateSet: c.RowsPerSecond != nil, Health: 1, Deliveries: []BatchDelivery{}}
	if sink := e.dispatcher.sink(name); sink != nil {
		r.settings, status.Health = sink.Settings(), sink.Share()
	}
	status.RowsPerSecond, status.Paused = r.settings.Rate(c, e.localTime()), c.PausedAt(e.now())
	if status.Paused {
		status.PausedUntil = c.Until
	}
	return status
}

// PauseSink stops a sink's loads after their current chunks: for a time or, if
// that is zero, until [Engine.ResumeSink]. A pause survives a restart.
func (e *Engine) PauseSink(name string, period time.Duration) (SinkStatus, error) {
	if period < 0 {
		return SinkStatus{}, fault.Usagef("--for is negative: give a time such as 30m")
	}
	detail := "until it is resumed"
	if period > 0 {
		detail = "for " + period.String()
	}
	return e.control(name, "pause", detail, func(c *sinks.Controls) {
		c.Paused, c.Until = true, (time.Time{})
		if period > 0 {
			c.Until = e.localTime().Add(period)
		}
	})
}

// ResumeSink ends a pause. The opt-outs that it has held up go on, even if no load does.
func (e *Engine) ResumeSink(name string) (SinkStatus, error) {
	status, err := e.control(name, "resume", "", func(c *sinks.Controls) { c.Paused, c.Until = false, time.Time{} })
	if err != nil {
		return status, err
	}
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	records, err := e.records()
	for _, r := range records {
		for _, d := range r.Deliveries {
			if d.amending() && d.Target.Sink == status.Name {
				e.dispatchAmendments(r)
				status.Deliveries = append(status.Deliveries, BatchDelivery{r.Receipt.Batch, e.describe(r, d)})
			}
		}
	}
	return status, err
}

// SetRate puts a cap, or zero for none, in place of the configured one and its schedule. nil takes it back.
func (e *Engine) SetRate(name string, rowsPerSecond *int) (SinkStatus, error) {
	if rowsPerSecond != nil && *rowsPerSecond < 0 {
		return SinkStatus{}, fault.Usagef("the rate is negative: give rows a second, or 0 for no cap")
	}
	detail := "as configured"
	if rowsPerSecond != nil && *rowsPerSecond == 0 {
		detail = "no cap"
	} else if rowsPerSecond != nil {
		detail = fmt.Sprintf("%d rows a second", *rowsPerSecond)
	}
	return e.control(name, "rate", detail, func(c *sinks.Controls) { c.RowsPerSecond = rowsPerSecond })
}

// SinkHistory returns the last seconds in which a sink was at work in this process.
func (e *Engine) SinkHistory(name string) []sinks.Sample {
	if sink := e.dispatcher.lastSink(name); sink != nil {
		return sink.History()
	}
	return []sinks.Sample{}
}

func (e *Engine) control(name, action, detail string, change func(*sinks.Controls)) (SinkStatus, error) {
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	controls, err := e.controls()
	if err != nil {
		return SinkStatus{}, err
	}
	// A sink that is at work or under orders can be named without its configuration.
	if _, known := controls[name]; !known && e.dispatcher.sink(name) == nil {
		r, err := e.settings.findSink(name)
		if err != nil {
			return SinkStatus{}, err
		}
		name = r.Sink
	}
	c, x := controls[name], e.newEdit()
	change(&c)
	x.log(action, name, detail)
	record, err := json.Marshal(c)
	x.Sink = (&state.Sink{Name: name, Record: record})
	if err == nil {
		err = x.commit(nil)
	}
	if err != nil {
		return SinkStatus{}, err
	}
	if sink := e.dispatcher.sink(name); sink != nil {
		sink.Control(c)
	}
	return e.sinkStatus(name, c), nil
}
