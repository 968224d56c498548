package delivery

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"sluice/bench/internal/process"
	"sluice/bench/internal/result"
)

var pgbenchClients = []string{"--client=8", "--jobs=2"}

// A scenario is live traffic, as a share of pgbench's peak, that starts before the load or during it.
type scenario struct {
	name  string
	share float64
	late  bool
}

var busy, light, sudden = scenario{"at 60%", 0.6, false}, scenario{"at 10%", 0.1, false}, scenario{"at 60% from half-way", 0.6, true}

func (l *Lab) preparePgbench() {
	must(process.Run(l.Folder, "pgbench", "--initialize", "--quiet", "--scale=20", l.URL))
	l.peak()
	l.peak()
}

// peak is measured again for each trial, because a shared machine's speed can halve within a minute.
// It returns the median of the last three, because one may have met a stall.
func (l *Lab) peak() float64 {
	output := withoutSteal(&l.steal, func() []byte {
		return must(process.Run(l.Folder, "pgbench", append([]string{"--time=2", l.URL}, pgbenchClients...)...)).Output
	})
	l.peaks = append(l.peaks, must(strconv.ParseFloat(string(regexp.MustCompile(`tps = ([\d.]+)`).FindSubmatch(output)[1]), 64)))
	return result.Median(l.peaks[max(len(l.peaks)-3, 0):])
}

func (l *Lab) trial(s scenario, load func() process.Sample) trial {
	const warmUp, drain = time.Second, 2 * time.Second
	pgbench := exec.Command("pgbench", append([]string{"--no-vacuum", "--time=3600", fmt.Sprintf("--rate=%.0f", s.share*l.peak()), "--log", l.URL}, pgbenchClients...)...)
	pgbench.Dir = l.Folder
	started := make(chan error, 1)
	var late time.Duration
	if s.late {
		late = l.halfLoad
		time.AfterFunc(late, func() { started <- pgbench.Start() })
	} else {
		started <- pgbench.Start()
		time.Sleep(warmUp)
	}
	stop := sync.OnceFunc(func() {
		check(<-started)
		time.Sleep(drain) // for those that are still queued, and for the log's buffer
		_, _ = pgbench.Process.Kill(), pgbench.Wait()
	})
	defer stop()
	from := time.Now()
	load()
	to := time.Now()
	stop()
	return trial{l.takeLatencies(from.Add(late), to), to.Sub(from), l.number("SELECT count(*) FROM " + table)}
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
