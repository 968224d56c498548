package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
)

// A producer sends receipts and rejections. It is safe for concurrent use.
//
// It takes a new client after each failure, because a client never accepts a topic that has been created again.
// Purging the topic would not do: that restarts the sequence numbers, and a broker may then drop a record as a repeat.
type producer struct {
	options []kgo.Opt
	// alone is locked by a caller whose records must share their batch with no others.
	alone sync.RWMutex

	mu      sync.Mutex
	client  *kgo.Client // nil until it is needed
	failure error       // of the last attempt
}

// send returns the records that are too large for their topic. It needs no right to read the topic's limit.
func (p *producer) send(ctx context.Context, records ...*kgo.Record) (tooLarge []*kgo.Record, err error) {
	p.alone.RLock()
	tooLarge, err = p.attempt(ctx, records)
	p.alone.RUnlock()
	if err != nil || len(tooLarge) == 0 {
		return nil, err
	}
	p.alone.Lock()
	defer p.alone.Unlock()
	return p.bisect(ctx, tooLarge)
}

// sendAll is send for records that cannot be made smaller.
func (p *producer) sendAll(ctx context.Context, records ...*kgo.Record) error {
	tooLarge, err := p.send(ctx, records...)
	if len(tooLarge) > 0 {
		err = fmt.Errorf("a record of %d bytes is too large for the topic %s: raise its max.message.bytes", broker.RecordBytes(tooLarge[0]), tooLarge[0].Topic)
		p.setFailure(err)
	}
	return err
}

// bisect sends ever smaller groups, because a broker refuses a batch as a whole.
func (p *producer) bisect(ctx context.Context, records []*kgo.Record) (tooLarge []*kgo.Record, _ error) {
	refused, err := p.attempt(ctx, records)
	if err != nil || len(refused) == 0 || len(records) == 1 {
		return refused, err
	}
	for half := range slices.Chunk(refused, (len(refused)+1)/2) {
		left, err := p.bisect(ctx, half)
		if err != nil {
			return nil, err
		}
		tooLarge = append(tooLarge, left...)
	}
	return tooLarge, nil
}

func (p *producer) attempt(ctx context.Context, records []*kgo.Record) (tooLarge []*kgo.Record, _ error) {
	if len(records) == 0 {
		return nil, nil
	}
	client, err := p.connect()
	if err != nil {
		return nil, err
	}
	err = withTimeout(ctx, func() { p.discard(client) }, func(ctx context.Context) error {
		for _, r := range records {
			r.Context = ctx // and not that of an earlier attempt
		}
		for _, result := range client.ProduceSync(ctx, records...) {
			if broker.TooLarge(result.Err) {
				tooLarge = append(tooLarge, result.Record)
			} else if result.Err != nil {
				return fmt.Errorf("topic %s: %w", result.Record.Topic, result.Err)
			}
		}
		return nil
	})
	if err != nil {
		p.discard(client)
	}
	if !errors.Is(err, kgo.ErrClientClosed) { // which only follows from another attempt's failure
		p.setFailure(err)
	}
	return tooLarge, err
}

func (p *producer) connect() (_ *kgo.Client, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.client == nil {
		p.client, err = kgo.NewClient(p.options...)
	}
	return p.client, err
}

// discard closes a client, unless it has been replaced already.
func (p *producer) discard(client *kgo.Client) {
	p.mu.Lock()
	isCurrent := p.client == client
	if isCurrent {
		p.client = nil
	}
	p.mu.Unlock()
	if isCurrent {
		client.Close()
	}
}

// close must follow the last send.
func (p *producer) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.client != nil {
		p.client.Close()
		p.client = nil
	}
}

func (p *producer) setFailure(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failure = err
}

func (p *producer) warning() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure == nil {
		return ""
	}
	return "answers cannot be sent: " + p.failure.Error()
}
