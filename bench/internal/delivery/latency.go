package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sluice/bench/internal/process"
	"sluice/bench/internal/result"
)

var busy = scenario{"at 60% of its peak", 0.6, false}

// noLoad waits about as long as a paced load, so that it sees as many of the machine's own stalls.
func (l *Lab) noLoad() contender {
	return contender{"no load", func() func() process.Sample {
		l.configure("")
		return func() process.Sample {
			time.Sleep(max(time.Duration(l.Rows)*20*time.Microsecond, time.Second))
			return process.Sample{}
		}
	}}
}

// Health compares a load at the default health setting with psql's, under light, heavy and sudden traffic.
func Health(l *Lab) {
	l.preparePgbench()
	l.halfLoad = l.contenders()[0].prepare()().Took / 2
	for _, s := range []scenario{busy, {"at 10%", 0.1, false}, {"at 60%, from half-way", 0.6, true}} {
		l.compare(s, s.name+", ", l.Rows, l.contenders())
	}
}

// Latency shows what lanes and health each do for live traffic.
func Latency(l *Lab) {
	l.preparePgbench()
	var files []string
	for i := range 4 {
		files = append(files, l.writeBatch(fmt.Sprint(i, ".parquet"), uint64(2+i), l.Rows/2))
	}
	with := func(name, settings string) contender {
		return contender{name, func() func() process.Sample { return l.queued(settings, files) }}
	}
	l.Found.Traces = l.compare(busy, "", 2*l.Rows, []contender{
		with("unpaced, all at once", ", health: false"),
		with("serial", ", health: false, serial_above: 1"),
		with("serial and health-paced", ", serial_above: 1"),
	})
}

// compare runs a scenario without a load, and then with each contender's load. For each, it reports the round with the median p99.
func (l *Lab) compare(s scenario, prefix string, rows int, loads []contender) (traces []result.Trace) {
	loads = append([]contender{l.noLoad()}, loads...)
	trials := make([][]trial, len(loads))
	for range l.Rounds {
		for i, c := range loads {
			trials[i] = append(trials[i], l.trial(s, c.prepare()))
			if i > 0 {
				l.checkCount(rows)
			}
		}
	}
	for i, c := range loads {
		slices.SortFunc(trials[i], func(a, b trial) int { return cmp.Compare(a.p99(), b.p99()) })
		middle, trace := trials[i][l.Rounds/2], result.Trace{Load: c.name}
		l.Found.AddFigure(prefix+c.name+": p99", middle.p99(), fmt.Sprintf("ms (%.0f to %.0f)", trials[i][0].p99(), trials[i][l.Rounds-1].p99()))
		if i > 0 {
			l.Found.AddFigure(prefix+c.name+": rate", float64(rows)/middle.took.Seconds(), "rows/s")
		}
		for _, latencies := range middle.bySecond {
			if len(latencies) > 0 {
				trace.P99 = append(trace.P99, p99(latencies))
			}
		}
		traces = append(traces, trace)
	}
	return traces
}
