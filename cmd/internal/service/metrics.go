package service

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

type metrics struct {
	service                   *Service
	handler                   http.Handler
	batches, rows, ok, tagged *prometheus.CounterVec
	seconds                   prometheus.Histogram
}

func newMetrics(s *Service) *metrics {
	registry := prometheus.NewRegistry()
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &metrics{
		service: s, handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		batches: counter("sluice_batches_total", "Batches received, by result.", "profile", "result"),
		rows:    counter("sluice_rows_total", "Rows of recorded batches.", "profile"),
		ok:      counter("sluice_rows_ok_total", "Rows of recorded batches that are ok.", "profile"),
		tagged:  counter("sluice_rows_tagged_total", "Rows of recorded batches that have a tag.", "profile", "tag"),
		seconds: promauto.With(registry).NewHistogram(prometheus.HistogramOpts{
			Name: "sluice_audit_seconds", Help: "Time from the first read of a batch to its commit.", Buckets: prometheus.ExponentialBuckets(0.01, 3, 9),
		}),
	}
	registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) observe(r stream.Receipt, took time.Duration) {
	if _, known := m.service.Settings().Profiles[r.Profile]; !known {
		r.Profile = "" // a sender's typo must not create a time series
	}
	switch {
	case r.Replayed:
		m.batches.WithLabelValues(r.Profile, "replayed").Inc()
	case !r.Recorded(), r.Status == stream.StatusHeld:
		m.batches.WithLabelValues(r.Profile, r.Status).Inc()
	default:
		m.batches.WithLabelValues(r.Profile, "recorded").Inc()
		m.rows.WithLabelValues(r.Profile).Add(float64(r.Rows))
		m.ok.WithLabelValues(r.Profile).Add(float64(r.OK))
		m.seconds.Observe(took.Seconds())
		for tag, rows := range r.Tags {
			m.tagged.WithLabelValues(r.Profile, tag).Add(float64(rows))
		}
	}
}

// Describe sends no descriptors, because the set of sinks can change.
func (*metrics) Describe(chan<- *prometheus.Desc) {}

// Collect gives the gauges, which are read from the state at each scrape. In a cluster, only the leader has those of the work.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	g := gauges(out)
	g.set("sluice_ready", "1 if /readyz reports that the service is ready.", m.service.Ready(), nil)
	if node := m.service.node; node != nil {
		g.ofCluster(node.Status())
	}
	m.service.withWork(func(w *work) {
		status := w.fullStatus()
		g.ofWork(status, w.engine())
		g.ofSenders(status, w.engine())
	})
}

type gauges chan<- prometheus.Metric

func (out gauges) set(name, help string, value any, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, number(value))
}

func (out gauges) count(name, help string, value any) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.CounterValue, number(value))
}

func (out gauges) ofCluster(c stream.ClusterStatus) {
	out.set("sluice_cluster_leader", "1 while this node leads.", c.Leader == c.Node, nil)
	out.set("sluice_cluster_has_leader", "1 while this node knows a leader.", c.Leader != "", nil)
	out.count("sluice_cluster_leader_changes_total", "Changes of the leader that this node has seen.", c.LeaderChanges)
	if !c.Snapshot.IsZero() {
		out.set("sluice_cluster_snapshot_age_seconds", "The age of the newest snapshot.", time.Since(c.Snapshot).Seconds(), nil)
	}
	live := 0
	for _, n := range c.Nodes {
		if n.Live {
			live++
		}
		if n.Node != c.Node {
			continue
		}
		out.set("sluice_cluster_lag_changes", "Changes that another node has, and this one lacks.", int64(n.Lag), nil)
		for _, role := range n.Roles {
			out.set("sluice_cluster_role", "1 for each role that this node may take.", 1, prometheus.Labels{"role": role})
		}
	}
	out.set("sluice_cluster_live_nodes", "Nodes whose heartbeats arrive.", live, nil)
}

func (out gauges) ofWork(status api.Status, engine *stream.Engine) {
	gauge := out.set
	gauge("sluice_dnd_entries", "Numbers on the DND list.", engine.Store().DNDEntries(), nil)
	gauge("sluice_pending", "Files and batches that have arrived and are not yet audited.", len(status.Pending), nil)
	gauge("sluice_pending_rows", "Rows whose withdrawal, erasure or removal a target has not confirmed.", status.PendingRows, nil)
	gauge("sluice_pending_oldest_seconds", "The age of the oldest change that a target has not confirmed.", status.PendingSeconds, nil)
	if k := status.Kafka; k != nil {
		gauge("sluice_kafka_lag_records", "Records not yet read, as of the last fetch.", k.Lag, nil)
		gauge("sluice_kafka_spool_bytes", "Bytes that are read and not yet audited.", k.SpoolBytes, nil)
		gauge("sluice_kafka_paused", "1 while the spool is full.", k.Paused, nil)
		out.count("sluice_kafka_rejected_total", "Records sent to the rejected topic.", k.Rejected)
	}
	sinks, err := engine.Sinks()
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	for _, s := range sinks {
		var left, rate, failed int
		for _, d := range s.Deliveries {
			left, rate = left+d.Rows-d.Loaded-d.Refused-d.Skipped, rate+d.RowsPerSecond
			if d.Error != "" {
				failed++
			}
		}
		sink := prometheus.Labels{"sink": s.Name}
		gauge("sluice_sink_open_deliveries", "Loads and removals that are not done.", len(s.Deliveries), sink)
		gauge("sluice_sink_failed_deliveries", "Deliveries that have failed, and need an operator.", failed, sink)
		gauge("sluice_sink_rows_left", "Rows still to be loaded.", left, sink)
		gauge("sluice_sink_rows_per_second", "The current load rate.", rate, sink)
		gauge("sluice_sink_health", "The fraction of full speed that the database's health allows.", s.Health, sink)
		if s.Reading != nil {
			gauge("sluice_sink_slowdown", "The estimated p99 latency of the database's other users, as a multiple of their usual one.", s.Reading.Slowdown, sink)
		}
		gauge("sluice_sink_paused", "1 during a pause.", s.Paused, sink)
	}
}

func (out gauges) ofSenders(status api.Status, engine *stream.Engine) {
	out.set("sluice_held_batches", "Batches that wait for a decision.", len(status.Held), nil)
	out.set("sluice_unsent_notifications", "Notifications that a webhook has not accepted yet.", status.UnsentNotifications, nil)
	for _, l := range status.Expected {
		out.set("sluice_sender_late", "1 while an expected list is overdue.", l.Late, prometheus.Labels{"profile": l.Profile, "sender": l.Sender})
		for _, state := range []string{stream.StateIn, stream.StatusHeld, stream.StatusRefused, stream.StateAwaited, stream.StateLate} {
			labels := prometheus.Labels{"profile": l.Profile, "sender": l.Sender, "state": state}
			out.set("sluice_sender_state", "1 for the state of an expected sender in the present period.", l.State == state, labels)
		}
	}
	arrivals, err := engine.LastArrivals()
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	for _, a := range arrivals {
		labels := prometheus.Labels{"profile": a.Profile, "sender": a.Sender}
		out.set("sluice_sender_last_arrival_timestamp_seconds", "When a sender's last list was recorded.", a.Time.Unix(), labels)
	}
}

func number(value any) float64 {
	switch v := value.(type) {
	case bool:
		return map[bool]float64{true: 1}[v]
	case int:
		return float64(v)
	case int64:
		return float64(v)
	}
	return value.(float64)
}
