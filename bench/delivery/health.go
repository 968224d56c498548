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
	var peaks []float64
	for range 3 {
		output := must(process.Run(l.folder, "pgbench", append([]string{"--time=5", l.url}, pgbenchClients...)...)).Output
		peaks = append(peaks, must(strconv.ParseFloat(string(regexp.MustCompile(`tps = ([\d.]+)`).FindSubmatch(output)[1]), 64)))
	}
	peak := median(peaks)
	fmt.Printf("health: pgbench peaks at %.0f transactions a second %.0f\n", peak, peaks)
	idle := contender{"no load", func() func() process.Sample {
		l.configure("")
		return func() process.Sample { time.Sleep(10 * time.Second); return process.Sample{} }
	}}
	contenders := append(l.contenders(), idle)
	for _, s := range []scene{{"60% of peak", 0.6, false}, {"10% of peak", 0.1, false}, {"60%, arriving half-way", 0.6, true}} {
		p99, rate := make([][]float64, len(contenders)), make([][]float64, len(contenders))
		for range l.rounds {
			for i, c := range contenders {
				latency, took := l.play(s, peak, c.prepare())
				p99[i], rate[i] = append(p99[i], latency), append(rate[i], float64(l.rows)/took.Seconds())
			}
		}
		fmt.Printf("  %s: with no load, p99 %.1f ms %.1f\n", s.name, median(p99[2]), p99[2])
		for i, c := range contenders[:2] {
			fmt.Printf("    %-10s p99 %7.1f ms (%.3f of psql's) at %6.0f rows/s (%.2f of psql's)  %.1f %.0f\n",
				c.name, median(p99[i]), median(p99[i])/median(p99[0]), median(rate[i]), median(rate[i])/median(rate[0]), p99[i], rate[i])
		}
	}
}

// play returns the p99, in milliseconds, of the transactions that were due during a load.
func (l *lab) play(s scene, peak float64, load func() process.Sample) (p99 float64, took time.Duration) {
	const warmUp = 3 * time.Second
	pgbench := exec.Command("pgbench", append([]string{"--no-vacuum", "--time=3600", fmt.Sprintf("--rate=%.0f", s.share*peak), "--log", l.url}, pgbenchClients...)...)
	pgbench.Dir = l.folder
	started := make(chan error, 1)
	if s.late {
		half := l.sql("SELECT pg_current_wal_insert_lsn() + " + fmt.Sprint(l.rows*walBytesPerRow/2))
		go func() { started <- errors.Join(l.awaitWAL(half), pgbench.Start()) }()
	} else {
		started <- pgbench.Start()
		time.Sleep(warmUp)
	}
	from := time.Now()
	load()
	to := time.Now()
	check(<-started)
	time.Sleep(warmUp) // for those that are still queued, and for the log's buffer
	check(pgbench.Process.Kill())
	_ = pgbench.Wait()
	latencies := l.takeLatencies(from, to)
	if len(latencies) == 0 {
		check(errors.New("pgbench logged nothing during the load: use more rows"))
	}
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100], to.Sub(from)
}

// About what a row of the batch and its index entry add to the log, which shows the progress of an open \copy too.
const walBytesPerRow = 250

func (l *lab) awaitWAL(position string) error {
	return exec.Command("psql", "--no-psqlrc", l.url, "--command",
		"DO $$ BEGIN FOR i IN 1..3000 LOOP EXIT WHEN pg_current_wal_insert_lsn() >= '"+position+"'; PERFORM pg_sleep(0.02); END LOOP; END $$").Run()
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
