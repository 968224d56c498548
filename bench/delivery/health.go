package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"sluice/bench/internal/process"
)

var pgbenchClients = []string{"--client=8", "--jobs=2"}

// A scene is live traffic, as a share of pgbench's peak, that starts before the load or during it.
type scene struct {
	name  string
	share float64
	late  bool
}

func measureHealth(l *lab) {
	must(process.Run(l.folder, "pgbench", "--initialize", "--quiet", "--scale=20", l.url))
	fmt.Printf("health: pgbench peaks at %.0f transactions a second\n", l.peak())
	l.halfLoad = l.contenders()[0].prepare()().Took / 2
	for _, s := range []scene{{"60% of peak", 0.6, false}, {"10% of peak", 0.1, false}, {"60%, arriving half-way", 0.6, true}} {
		l.configure("")
		// About as long as a paced load, so that it meets as many of the machine's own stalls.
		alone, _ := l.play(s, func() process.Sample { time.Sleep(15 * time.Second); return process.Sample{} })
		fmt.Printf("  %s: with no load, p99 %.1f ms\n", s.name, alone)
		p99, rate := make([][]float64, 2), make([][]float64, 2)
		for range l.rounds {
			for i, c := range l.contenders() {
				latency, took := l.play(s, c.prepare())
				p99[i], rate[i] = append(p99[i], latency), append(rate[i], float64(l.rows)/took.Seconds())
			}
		}
		for i, c := range l.contenders() {
			fmt.Printf("    %-10s p99 %7.1f ms (%.3f of psql's) at %6.0f rows/s (%.2f of psql's)  %.1f %.0f\n",
				c.name, median(p99[i]), median(p99[i])/median(p99[0]), median(rate[i]), median(rate[i])/median(rate[0]), p99[i], rate[i])
		}
	}
}

// peak is measured anew for each play, as a shared machine's speed can halve within a minute.
func (l *lab) peak() float64 {
	output := must(process.Run(l.folder, "pgbench", append([]string{"--time=3", l.url}, pgbenchClients...)...)).Output
	return must(strconv.ParseFloat(string(regexp.MustCompile(`tps = ([\d.]+)`).FindSubmatch(output)[1]), 64))
}

// play returns the p99, in milliseconds, of the transactions that were due during a load.
func (l *lab) play(s scene, load func() process.Sample) (p99 float64, took time.Duration) {
	const warmUp = 3 * time.Second
	pgbench := exec.Command("pgbench", append([]string{"--no-vacuum", "--time=3600", fmt.Sprintf("--rate=%.0f", s.share*l.peak()), "--log", l.url}, pgbenchClients...)...)
	pgbench.Dir = l.folder
	started := make(chan error, 1)
	if s.late {
		time.AfterFunc(l.halfLoad, func() { started <- pgbench.Start() })
	} else {
		started <- pgbench.Start()
		time.Sleep(warmUp)
	}
	stop := sync.OnceFunc(func() {
		check(<-started)
		time.Sleep(warmUp) // for those that are still queued, and for the log's buffer
		_, _ = pgbench.Process.Kill(), pgbench.Wait()
	})
	defer stop()
	from := time.Now()
	load()
	to := time.Now()
	stop()
	latencies := l.takeLatencies(from, to)
	if len(latencies) == 0 {
		check(errors.New("pgbench logged nothing during the load: use more rows"))
	}
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100], to.Sub(from)
}

// takeLatencies reads and removes pgbench's logs. With a rate, a latency counts from when the transaction was due.
func (l *lab) takeLatencies(from, to time.Time) (milliseconds []float64) {
	for _, name := range must(filepath.Glob(l.path("pgbench_log.*"))) {
		for line := range strings.Lines(string(must(os.ReadFile(name)))) {
			var client, number, micros, script, second, fraction int64
			if _, err := fmt.Sscan(line, &client, &number, &micros, &script, &second, &fraction); err != nil || !strings.HasSuffix(line, "\n") {
				continue
			}
			if due := time.UnixMicro(second*1e6 + fraction - micros); due.After(from) && due.Before(to) {
				milliseconds = append(milliseconds, float64(micros)/1000)
			}
		}
		check(os.Remove(name))
	}
	return milliseconds
}
