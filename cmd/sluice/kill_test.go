package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// A workplace is a folder in which sluice runs as a process.
type workplace struct {
	*testing.T
	folder string
	env    map[string]string // for its processes, as a parallel test cannot use Setenv
}

func newWorkplace(t *testing.T) workplace { return workplace{t, t.TempDir(), map[string]string{}} }

func (w workplace) path(name string) string { return filepath.Join(w.folder, name) }

func (w workplace) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(w.Context(), "sluice", args...)
	command.Dir, command.Env = w.folder, append(os.Environ(), "SLUICE_STATE=state", "TZ=UTC", "GORACE=atexit_sleep_ms=0")
	for name, value := range w.env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

func (w workplace) sluice(args ...string) string {
	w.Helper()
	var problems bytes.Buffer
	command := w.command(args...)
	command.Stderr = &problems
	output, err := command.Output()
	if err != nil {
		w.Fatalf("sluice %q: %v\n%s", args, err, &problems)
	}
	return string(output)
}

func writeBatch(t *testing.T, rows int) string {
	var file bytes.Buffer
	path := filepath.Join(t.TempDir(), "batch.parquet")
	check(smallJob(rows).WriteParquet(&file))
	check(os.WriteFile(path, file.Bytes(), 0o666))
	return path
}

func TestARerunAfterKill9EqualsACleanRun(t *testing.T) {
	t.Parallel()
	run := []string{"run", writeBatch(t, 30_000), "--country", "CN", "--out", "tagged.parquet"}
	outcome := func(w workplace) []string {
		w.sluice(run...)
		// A second batch of the same people shows that each has one contact.
		return []string{
			string(must(os.ReadFile(w.path("tagged.parquet")))), w.sluice("batch", "list", "--json"),
			w.sluice("run", run[1], "--country", "CN", "--batch", "again", "--dry-run", "--json"),
		}
	}
	clean, start := newWorkplace(t), time.Now()
	clean.sluice(run...)
	step, want := time.Since(start)/20, outcome(clean)

	// Each kill comes later than the last, until one comes too late.
	for delay := time.Duration(0); ; delay += step {
		w := newWorkplace(t)
		doomed := w.command(run...)
		check(doomed.Start())
		time.Sleep(delay)
		_ = doomed.Process.Kill()
		finished := doomed.Wait() == nil
		if output, err := os.ReadFile(w.path("tagged.parquet")); err == nil && (string(output) != want[0] || w.sluice("batch", "list", "--json") != want[1]) {
			t.Fatalf("a kill after %v left an output that is not whole, or not recorded", delay)
		}
		if !slices.Equal(outcome(w), want) {
			t.Fatalf("after a kill at %v, a rerun differs from a clean run", delay)
		}
		if left := must(os.ReadDir(w.folder)); len(left) != 2 {
			t.Fatalf("a kill after %v left %v", delay, left)
		}
		if finished && delay > 0 {
			return
		}
	}
}
