package source

import (
	"context"
	"slices"
	"sync"

	"sluice/stream"
)

// An order keeps an input from overtaking an earlier one that it depends on. It has the inputs that have no checkpoint yet.
type order struct {
	mu     sync.Mutex
	places []*place // oldest first
}

// A place is an input's position in an [order].
type place struct {
	stream.BatchOptions
	// Each channel is closed once: when the input first has to wait, when its audit has ended, and when it leaves the order.
	waiting, audited, left chan struct{}
}

// A behindError says that an input must let an earlier one go first.
type behindError struct{ earlier *place }

func (e behindError) Error() string {
	if e.earlier.Batch == "" {
		return "for an earlier batch of its sender"
	}
	return "for the earlier batch " + e.earlier.Batch
}

func (o *order) join(options stream.BatchOptions) *place {
	p := &place{options, make(chan struct{}), make(chan struct{}), make(chan struct{})}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.places = append(o.places, p)
	return p
}

func (o *order) leave(p *place) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.places = slices.DeleteFunc(o.places, func(other *place) bool { return other == p })
	close(p.left)
}

// clears returns the channel that is closed when later may commit, or nil if later does not depend on p.
//
// A version of the same batch needs p's checkpoint. Without it, p would be submitted again after a crash, and would
// replace the newer version. A sender's other batches need only p's audit, since their order decides who gets a number.
func (p *place) clears(later *place) <-chan struct{} {
	switch {
	case p.Batch != "" && p.Batch == later.Batch:
		return p.left
	case p.Profile == later.Profile && p.Sender == later.Sender:
		return p.audited
	}
	return nil
}

// blockers returns the earlier inputs that p still depends on, oldest first.
func (o *order) blockers(p *place) (blockers []*place) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, earlier := range o.places[:slices.Index(o.places, p)] {
		if cleared := earlier.clears(p); cleared != nil && !isClosed(cleared) {
			blockers = append(blockers, earlier)
		}
	}
	return blockers
}

// checkNoneWaits fails with a [behindError] if p depends on an input that waits. It does not block.
func (o *order) checkNoneWaits(p *place) error {
	for _, earlier := range slices.Backward(o.blockers(p)) {
		if isClosed(earlier.waiting) {
			return behindError{earlier}
		}
	}
	return nil
}

// awaitTurn returns when p may commit. If an input that p depends on has to wait, it fails with a [behindError],
// so that p gives up its memory and holds up nobody else.
func (o *order) awaitTurn(ctx context.Context, p *place) error {
	for _, earlier := range o.blockers(p) {
		select {
		case <-earlier.clears(p):
		case <-earlier.left:
		case <-earlier.waiting:
			return behindError{earlier}
		case <-ctx.Done():
		}
	}
	return ctx.Err() // at a shutdown, the earlier inputs leave without a checkpoint
}

// await returns when the earlier input no longer holds p back, or ctx has ended.
func (e behindError) await(ctx context.Context, p *place) error {
	select {
	case <-e.earlier.clears(p):
	case <-e.earlier.left:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
