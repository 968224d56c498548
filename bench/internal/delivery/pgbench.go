package delivery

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

// A scenario is live traffic, as a share of pgbench's peak, that starts before the load or during it.
type scenario struct {
	name  string
	share float64
	late  bool
}

func (l *Lab) preparePgbench() {
	must(process.Run(l.Folder, "pgbench", "--initialize", "--quiet", "--scale=20", l.URL))
	l.Found.AddFigure("pgbench's peak", l.peak(), "transactions/s")
}

// A trial is the latencies, in milliseconds, of the transactions that were due in each second of a load.
type trial struct {
	bySecond [][]float64
	took     time.Duration
}

func p99(latencies []float64) float64 {
	return slices.Sorted(slices.Values(latencies))[len(latencies)*99/100]
}

func (p trial) p99() float64 { return p99(slices.Concat(p.bySecond...)) }

// peak is measured again for each trial, because a shared machine's speed can halve within a minute.
func (l *Lab) peak() float64 {
	output := must(process.Run(l.Folder, "pgbench", append([]string{"--time=3", l.URL}, pgbenchClients...)...)).Output
	return must(strconv.ParseFloat(string(regexp.MustCompile(`tps = ([\d.]+)`).FindSubmatch(output)[1]), 64))
}

func (l *Lab) trial(s scenario, load func() process.Sample) trial {
	const warmUp = 3 * time.Second
	pgbench := exec.Command("pgbench", append([]string{"--no-vacuum", "--time=3600", fmt.Sprintf("--rate=%.0f", s.share*l.peak()), "--log", l.URL}, pgbenchClients...)...)
	pgbench.Dir = l.Folder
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
	return trial{latencies, to.Sub(from)}
}

// takeLatencies reads and removes pgbench's logs. With a rate, a latency counts from when the transaction was due.
func (l *Lab) takeLatencies(from, to time.Time) (bySecond [][]float64) {
	for _, name := range must(filepath.Glob(l.path("pgbench_log.*"))) {
		for line := range strings.Lines(string(must(os.ReadFile(name)))) {
			var client, number, micros, script, second, fraction int64
			if _, err := fmt.Sscan(line, &client, &number, &micros, &script, &second, &fraction); err != nil || !strings.HasSuffix(line, "\n") {
				continue
			}
			if due := time.UnixMicro(second*1e6 + fraction - micros); due.After(from) && due.Before(to) {
				at := int(due.Sub(from).Seconds())
				bySecond = append(bySecond, make([][]float64, max(at+1-len(bySecond), 0))...)
				bySecond[at] = append(bySecond[at], float64(micros)/1000)
			}
		}
		check(os.Remove(name))
	}
	return bySecond
}
