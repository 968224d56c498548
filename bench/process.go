package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"time"
)

// A sample is one run of one contender.
type sample struct {
	took      time.Duration
	peakBytes int64 // zero where the system does not say
	output    []byte
}

func execute(folder, program string, args ...string) (sample, error) {
	// On Linux a child's peak memory starts from its parent's, so that is brought down first.
	runtime.GC() // pools take two collections to empty
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)

	var messages bytes.Buffer
	command := exec.Command(program, args...)
	command.Dir, command.Stderr = folder, &messages
	start := time.Now()
	output, err := command.Output()
	if err != nil {
		return sample{}, fmt.Errorf("%s: %w\n%s", command, err, &messages)
	}
	return sample{time.Since(start), peakBytes(command.ProcessState), output}, nil
}
