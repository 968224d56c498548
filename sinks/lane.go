package sinks

import (
	"slices"
	"sync"
)

// The reasons in [Progress.Waiting] of a job that waits for its lane. QueuedBehind is followed by a batch's id.
const (
	QueuedBehind    = "queued behind batch "
	QueuedForWorker = "queued, as all workers are busy"
)

// A lane runs up to width jobs at once, in the order in which they joined. Thousands may queue while a database is down, so none polls.
type lane struct {
	width int
	mu    sync.Mutex
	queue []*Job
}

func (l *lane) join(j *Job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = append(l.queue, j)
	if len(l.queue) <= l.width {
		close(j.admitted)
	}
}

func (l *lane) leave(j *Job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.Index(l.queue, j)
	l.queue = slices.Delete(l.queue, at, at+1)
	if at < l.width && len(l.queue) >= l.width {
		close(l.queue[l.width-1].admitted)
	}
}

// waitReason returns why a job must wait, or "" once it may run.
func (l *lane) waitReason(j *Job) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch at := slices.Index(l.queue, j); {
	case at < l.width:
		return ""
	case l.width == 1:
		return QueuedBehind + l.queue[at-1].load.Batch
	}
	return QueuedForWorker
}
