package deliver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/settings"
)

// A SinkStatus is a sink's pace, and its open deliveries.
type SinkStatus struct {
	Name string `json:"name"`
	URL  string `json:"url"` // without its password
	// RowsPerSecond is the rate limit in force, or zero for none. RateSet means that an operator set it.
	RowsPerSecond int       `json:"rows_per_second"`
	RateSet       bool      `json:"rate_set"`
	Paused        bool      `json:"paused"`
	PausedUntil   time.Time `json:"paused_until,omitzero"`
	// Health is the share of full speed that the database can bear now, up to 1.
	Health float64 `json:"health"`
	// Reading is what the health probe sees, while it runs.
	Reading    *sinks.Reading  `json:"reading,omitempty"`
	Deliveries []BatchDelivery `json:"deliveries"`
	// Refused has the latest deliveries of which it has refused rows, newest first. See [Dispatcher.WithRefusedRows].
	Refused []BatchDelivery `json:"refused,omitempty"`
	// Diffs are those that are being applied.
	Diffs []DiffProgress `json:"diffs,omitempty"`
}

// A BatchDelivery is a delivery with the id of its batch.
type BatchDelivery struct {
	Batch string `json:"batch"`
	batch.Delivery
}

// Controls returns the pauses and rates that operators have set, by sink.
func (p *Dispatcher) Controls() (map[string]sinks.Controls, error) {
	records, err := p.repo.Store.Sinks()
	if err != nil {
		return nil, err
	}
	controls := map[string]sinks.Controls{}
	for name, record := range records {
		var c sinks.Controls
		if err := json.Unmarshal(record, &c); err != nil {
			return nil, err
		}
		controls[name] = c
	}
	return controls, nil
}

// Sinks returns every sink that is configured, has an open delivery or a diff, is paused, or has a rate that an operator set.
func (p *Dispatcher) Sinks() ([]SinkStatus, error) {
	controls, controlsErr := p.Controls()
	refusing, refusingErr := p.WithRefusedRows()
	records, err := p.repo.AllOpen()
	if err := cmp.Or(err, controlsErr, refusingErr); err != nil {
		return nil, err
	}
	open := map[string][]BatchDelivery{}
	for name := range p.config.Sinks {
		open[name] = nil
	}
	for name := range p.tasks.diffs() {
		open[name] = nil
	}
	for name, c := range controls {
		if c.PausedAt(p.config.Now()) || c.RowsPerSecond != nil {
			open[name] = nil
		}
	}
	for _, r := range records {
		for _, d := range r.Deliveries {
			if d.Open() {
				open[d.Target.Sink] = append(open[d.Target.Sink], BatchDelivery{r.ID(), p.describe(r, d)})
			}
		}
	}
	refused := map[string][]BatchDelivery{}
	for _, r := range refusing {
		for _, d := range r.Deliveries {
			if d.HasRefusedRows() {
				refused[d.Target.Sink] = append(refused[d.Target.Sink], BatchDelivery{r.ID(), p.describe(r, d)})
			}
		}
	}
	all := []SinkStatus{}
	for _, name := range slices.Sorted(maps.Keys(open)) {
		status := p.sinkStatus(name, controls[name])
		status.Deliveries, status.Refused = append(status.Deliveries, open[name]...), refused[name]
		all = append(all, status)
	}
	return all, nil
}

func (p *Dispatcher) sinkStatus(name string, c sinks.Controls) SinkStatus {
	r, _ := settings.FindSink(p.config.Settings, name) // it may have left the configuration
	now := p.config.Now()
	status := SinkStatus{Name: name, URL: r.Address.String(), RateSet: c.RowsPerSecond != nil, Paused: c.PausedAt(now), Health: 1, Deliveries: []BatchDelivery{}}
	if sink := p.tasks.activeSink(name); sink != nil {
		r.SinkSettings, status.Health, status.Reading = sink.Settings(), sink.Share(), sink.Reading()
	}
	if loaders := p.tasks.loaders; loaders != nil {
		share, reading := loaders.health(name)
		status.Health, status.Reading = min(status.Health, share), cmp.Or(reading, status.Reading)
	}
	status.RowsPerSecond, status.Diffs = r.SinkSettings.Rate(c, now), p.tasks.diffs()[name]
	if status.Paused {
		status.PausedUntil = c.Until
	}
	return status
}

// PauseSink stops a sink's loads after their current chunks. If period is zero, the pause lasts until [Dispatcher.ResumeSink].
func (p *Dispatcher) PauseSink(name string, period time.Duration) (SinkStatus, error) {
	if period < 0 {
		return SinkStatus{}, fault.Usagef("--for is negative: give a time such as 30m")
	}
	detail := "until it is resumed"
	if period > 0 {
		detail = "for " + period.String()
	}
	return p.control(name, "pause", detail, func(c *sinks.Controls) {
		c.Paused, c.Until = true, time.Time{}
		if period > 0 {
			c.Until = p.config.Now().Add(period)
		}
	})
}

// ResumeSink ends a pause. It also starts the amendments that the pause held up, even if no load is running.
func (p *Dispatcher) ResumeSink(name string) (SinkStatus, error) {
	status, err := p.control(name, "resume", "", func(c *sinks.Controls) { c.Paused, c.Until = false, time.Time{} })
	if err != nil {
		return status, err
	}
	if err := p.startSearches(always); err != nil {
		return status, err
	}
	tx := p.repo.Begin()
	defer tx.End()
	records, err := p.repo.AllOpen()
	for _, r := range records {
		for _, d := range r.Deliveries {
			if d.Amending() && d.Target.Sink == status.Name {
				p.retryPending(tx, r)
				status.Deliveries = append(status.Deliveries, BatchDelivery{r.ID(), p.describe(r, d)})
			}
		}
	}
	return status, err
}

// SetRate overrides a sink's configured rate and schedule. Zero means no limit, and nil ends the override.
func (p *Dispatcher) SetRate(name string, rowsPerSecond *int) (SinkStatus, error) {
	var detail string
	switch {
	case rowsPerSecond == nil:
		detail = "as configured"
	case *rowsPerSecond < 0:
		return SinkStatus{}, fault.Code("negative_rate").Usagef("the rate is negative: give rows a second, or 0 for no cap")
	case *rowsPerSecond == 0:
		detail = "no cap"
	default:
		detail = fmt.Sprintf("%d rows a second", *rowsPerSecond)
	}
	return p.control(name, "rate", detail, func(c *sinks.Controls) { c.RowsPerSecond = rowsPerSecond })
}

// control commits a change of a sink's controls, and passes it on to the running tasks.
func (p *Dispatcher) control(name, action, detail string, change func(*sinks.Controls)) (SinkStatus, error) {
	tx := p.repo.Begin()
	defer tx.End()
	controls, err := p.Controls()
	if err != nil {
		return SinkStatus{}, err
	}
	// A sink that has controls or tasks can be named even if it has left the configuration.
	if _, known := controls[name]; !known && !p.tasks.hasTasks(name) {
		r, err := settings.FindSink(p.config.Settings, name)
		if err != nil {
			return SinkStatus{}, err
		}
		name = r.Sink
	}
	c := controls[name]
	change(&c)
	tx.LogChange(action, name, detail)
	tx.Sink = &state.Sink{Name: name}
	if tx.Sink.Record, err = json.Marshal(c); err == nil {
		err = tx.Commit()
	}
	if err != nil {
		return SinkStatus{}, err
	}
	if sink := p.tasks.activeSink(name); sink != nil {
		sink.Control(c)
	}
	return p.sinkStatus(name, c), nil
}

// SinkHistory returns a sample for each of the last seconds in which a sink was working for this process.
func (p *Dispatcher) SinkHistory(name string) []sinks.Sample {
	if loaders := p.tasks.loaders; loaders != nil {
		return loaders.history(name)
	}
	if sink := p.tasks.lastSink(name); sink != nil {
		return sink.History()
	}
	return []sinks.Sample{}
}

// Repace gives the sinks the rates and schedules of the dispatcher's configuration, also for the tasks that follow running ones.
func (p *Dispatcher) Repace() { p.tasks.repace(p.config.Sinks) }
