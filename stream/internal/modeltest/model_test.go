package modeltest

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	// Episodes mostly wait for the engine's retries, so several run at once.
	mostAtOnce = 24
	// A run goes on past its faults until every kind of step and check has occurred, for at most this many episodes.
	extraEpisodes = 200
)

func TestNobodyIsCalledByMistake(t *testing.T) {
	required := []string{"seen: a kill before the answer", "seen: a purge of stored rows", "seen: a purge of contacts"}
	for _, o := range operations {
		required = append(required, "operation: "+o.name)
	}
	for _, f := range faults {
		required = append(required, "fault: "+f.name)
	}
	for _, name := range checks {
		required = append(required, "check: "+name)
	}
	runEpisodes(t, (*episode).mixEverything, 100, required)
}

// runEpisodes goes on until it has had its faults, and has counted each of the required keys.
func runEpisodes(t *testing.T, play func(*episode), defaultFaults int, required []string) {
	t.Parallel()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	debug.SetGCPercent(400) // the heap is tiny, and each small batch takes large buffers
	faults, firstSeed := setting(t, "SLUICE_TEST_MODEL_FAULTS", defaultFaults), setting(t, "SLUICE_TEST_MODEL_SEED", 1)
	start, folder, total := time.Now(), fastFolder(t), &counts{of: map[string]int{}}
	repeat := os.Getenv("SLUICE_TEST_MODEL_REPEAT") != "" // one episode cannot have every kind of step
	var started, extra atomic.Int64
	wanted := func() bool {
		return total.sum("fault") < faults || !repeat && len(total.missing(required)) > 0 && extra.Add(1) <= extraEpisodes
	}
	var workers sync.WaitGroup
	for range min(1+faults/15, mostAtOnce) {
		workers.Go(func() {
			for !t.Failed() && wanted() {
				seed := firstSeed + int(started.Add(1)) - 1
				if repeat {
					seed = firstSeed
				}
				if steps, err := runEpisode(seed, folder, total, play); err != nil {
					t.Errorf("SLUICE_TEST_MODEL_SEED=%d fails, %d faults into the run: %v\n%s", seed, total.sum("fault"), err, strings.Join(steps, "\n"))
				}
			}
		})
	}
	workers.Wait()
	t.Logf("%d episodes, %d faults, %d operations and %d checks in %v\n%v",
		started.Load(), total.sum("fault"), total.sum("operation"), total.sum("check"), time.Since(start).Round(time.Second), total)
	if missing := total.missing(required); len(missing) > 0 && !repeat && !t.Failed() {
		t.Errorf("these never occurred: %q", missing)
	}
}

func setting(t *testing.T, name string, fallback int) int {
	if os.Getenv(name) == "" {
		return fallback
	}
	value, err := strconv.Atoi(os.Getenv(name))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value
}

// fastFolder returns a temporary folder, in memory if the system has such a place.
func fastFolder(t *testing.T) string {
	folder, err := os.MkdirTemp("/dev/shm", "sluice-model")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return folder
}

// counts says how often each thing has occurred in a run. A key is a group and a name, as in "fault: kill".
type counts struct {
	mu sync.Mutex
	of map[string]int
}

func (c *counts) add(group, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.of[group+": "+name]++
}

func (c *counts) sum(group string) (sum int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, n := range c.of {
		if strings.HasPrefix(key, group+": ") {
			sum += n
		}
	}
	return sum
}

// missing returns the keys that have not been counted yet.
func (c *counts) missing(keys []string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return c.of[key] > 0 })
}

func (c *counts) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(c.of)) {
		fmt.Fprintf(&text, "%8d  %s\n", c.of[key], key)
	}
	return text.String()
}
