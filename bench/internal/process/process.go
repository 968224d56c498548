// Package process runs a program, and measures it.
package process

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"time"
)

// A Sample is one run of a program.
type Sample struct {
	Took      time.Duration
	PeakBytes int64 // zero where the system does not say
	Output    []byte
}

// Run waits for a program that works in a folder.
func Run(folder, program string, args ...string) (Sample, error) {
	resetPeak()
	var messages bytes.Buffer
	command := exec.Command(program, args...)
	command.Dir, command.Stderr = folder, &messages
	start := time.Now()
	output, err := command.Output()
	if err != nil {
		return Sample{}, fmt.Errorf("%s: %w\n%s", command.Path, err, &messages)
	}
	return Sample{time.Since(start), peakBytes(command.ProcessState), output}, nil
}

// resetPeak brings this process's peak memory down, because on Linux a child's starts from its parent's.
func resetPeak() {
	runtime.GC() // pools take two collections to empty
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}
