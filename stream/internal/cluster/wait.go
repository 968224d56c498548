package cluster

import (
	"context"
	"sync"
	"time"
)

// A signal wakes those who wait for a condition. The zero value is ready for use.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

func (s *signal) notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

func (s *signal) subscribe() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// recheckInterval is for conditions that time alone makes true, such as a node's silence.
const recheckInterval = 250 * time.Millisecond

// await returns nil once holds is true, or ctx's error.
func (s *signal) await(ctx context.Context, holds func() bool) error {
	for {
		next := s.subscribe()
		if holds() {
			return nil
		}
		select {
		case <-next:
		case <-time.After(recheckInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaitFor is await with a time limit, and reports whether holds became true.
func (s *signal) awaitFor(ctx context.Context, atMost time.Duration, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, atMost)
	defer cancel()
	return s.await(ctx, holds) == nil
}

// A queue passes values to one goroutine, and never makes the sender wait.
type queue[Value any] struct {
	mu     sync.Mutex
	values []Value
	added  signal
}

func (q *queue[Value]) add(value Value) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.values = append(q.values, value)
	q.added.notify()
}

// take waits for values, and returns all of them. It returns none if ctx ends first.
func (q *queue[Value]) take(ctx context.Context) (values []Value) {
	_ = q.added.await(ctx, func() bool {
		q.mu.Lock()
		defer q.mu.Unlock()
		values, q.values = q.values, nil
		return len(values) > 0
	})
	return values
}
