package delivery

import (
	"cmp"
	"fmt"
	"slices"

	"sluice/bench/internal/process"
	"sluice/bench/internal/result"
)

// Latency shows what lanes and health each do for live traffic.
func Latency(l *Lab) {
	l.preparePgbench()
	var files []string
	for i := range 4 {
		files = append(files, l.writeBatch(fmt.Sprint(i, ".parquet"), uint64(2+i), l.Rows/2))
	}
	with := func(name, settings string) trialCase {
		return trialCase{busy, contender{name, func() func() process.Sample { return l.queued(settings, files) }}}
	}
	cases := []trialCase{
		{busy, l.noLoad()},
		with("unpaced, all at once", ", health: false"),
		with("serial", ", health: false, serial_above: 1"),
		with("serial and health-paced", ", serial_above: 1"),
	}
	for i, trials := range l.runCases(cases) {
		if i > 0 && slices.ContainsFunc(trials, func(t trial) bool { return int(t.rows) != len(files)*(l.Rows/2) }) {
			check(fmt.Errorf("%s: the table did not get each of the %d rows once", cases[i].name, len(files)*(l.Rows/2)))
		}
		slices.SortFunc(trials, func(a, b trial) int { return cmp.Compare(a.p99(), b.p99()) })
		middle, trace := trials[len(trials)/2], result.Trace{Load: cases[i].name}
		for _, latencies := range middle.bySecond {
			if len(latencies) > 0 {
				trace.P99 = append(trace.P99, p99(latencies))
			}
		}
		l.Found.Traces = append(l.Found.Traces, trace)
	}
}
