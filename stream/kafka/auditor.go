package kafka

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream"
	"sluice/stream/internal/wayin"
)

// An auditor takes whole parcels to the engine, in their turns, and sees their receipts out.
type auditor struct {
	settings Settings
	engine   func() *stream.Engine
	client   *kgo.Client
	rejected atomic.Int64
	wake     chan struct{}

	mu        sync.Mutex
	fresh     []*spooledBatch // not yet submitted
	unaudited []*spooledBatch // their fields do not change while they are here
}

func newAuditor(settings Settings, engine func() *stream.Engine) (*auditor, error) {
	a := &auditor{settings: settings, engine: engine, wake: make(chan struct{}, 1)}
	batches, err := loadBatches(engine().Store())
	if err != nil {
		return nil, err
	}
	var numbers []uint64
	for _, b := range batches {
		numbers = append(numbers, b.Number)
	}
	a.add(slices.DeleteFunc(batches, func(b *spooledBatch) bool { return b.Order == 0 }))
	return a, engine().Store().KeepParcels(numbers)
}

func (a *auditor) add(batches []*spooledBatch) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, b := range batches {
		b.unwritten, b.checker, a.fresh = nil, nil, append(a.fresh, b)
		if b.Receipt == nil {
			a.unaudited = append(a.unaudited, b)
		}
	}
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

func (a *auditor) isQueued(batch string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.unaudited, func(b *spooledBatch) bool { return b.mayRecord(batch) })
}

func (a *auditor) firsts() (all []location) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, b := range a.unaudited {
		all = append(all, b.FirstRecords...)
	}
	return all
}

func (a *auditor) pending() (all []stream.Pending) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, b := range a.unaudited {
		all = append(all, stream.Pending{Via: "kafka", Name: b.displayName(), Bytes: b.spooledBytes(), Waiting: "for its audit"})
	}
	return all
}

func (a *auditor) run(intake, work context.Context, options []kgo.Opt) {
	// The session has made a client of these options.
	a.client, _ = kgo.NewClient(append(slices.Clip(options), kgo.RecordDeliveryTimeout(requestTimeout))...)
	var all sync.WaitGroup
	defer all.Wait()
	context.AfterFunc(work, a.client.Close)
	var last *stream.Ticket
	checkpointed := map[string]chan struct{}{}
	for {
		select {
		case <-intake.Done():
			return
		case <-work.Done():
			return
		case <-a.wake:
		}
		a.mu.Lock()
		batches := a.fresh
		a.fresh = nil
		a.mu.Unlock()
		for _, b := range batches {
			if b.Receipt != nil {
				all.Go(func() { a.answer(work, *b) })
				continue
			}
			// After a crash, a version that is not yet noted as audited would replace the next one.
			if earlier := checkpointed[b.Batch]; earlier != nil && b.replaces() {
				<-earlier
			}
			if intake.Err() != nil {
				return
			}
			done := make(chan struct{})
			forgetClosed(checkpointed)
			if b.replaces() || b.Batch != "" {
				checkpointed[b.Batch] = done
			}
			ticket, release := a.submit(work, b, last)
			last = ticket
			all.Go(func() {
				audited, err := a.checkpoint(work, b, ticket, release)
				close(done)
				if err == nil {
					a.answer(work, audited)
				}
			})
		}
	}
}

func forgetClosed(signals map[string]chan struct{}) {
	for key, signal := range signals {
		select {
		case <-signal:
			delete(signals, key)
		default:
		}
	}
}

// submit returns what closes the parcel's file, too.
func (a *auditor) submit(ctx context.Context, b *spooledBatch, after *stream.Ticket) (*stream.Ticket, func()) {
	engine, options, release := a.engine(), b.options(), func() {}
	arrival := stream.Arrival{Name: b.Batch + ".jsonl", SHA256: b.SHA256, Records: b.Kind == kindRow || b.Kind == kindAuto, Rejected: b.Rejected, Time: b.Time, Patient: true, Token: fmt.Sprint(b.FirstRecords[0], b.Time.UnixMilli())}
	var err error
	switch b.Kind {
	case kindNotice:
		arrival.Name, arrival.Rows, arrival.SHA256 = b.Notice.Path, b.Notice.Rows, b.Notice.SHA256
		if root, rest, outside := a.settings.locate(b.Notice.Path); outside == nil {
			arrival.Root, arrival.Name, options.Date = root, rest, cmp.Or(options.Date, stream.PathDate(b.Notice.Path))
		} else {
			err = &stream.Error{Kind: stream.Refused, Message: outside.Error()}
		}
	case kindChunk:
		// A producer's retry can bring a file of one record twice, with one timestamp.
		arrival.Name, arrival.Token = path.Base(strings.ReplaceAll(cmp.Or(b.Name, b.Batch, "file"), `\`, "/")), fmt.Sprint(b.SHA256, b.transferKey(), b.Time.UnixMilli())
	}
	if b.Refusal != "" {
		err = &stream.Error{Kind: stream.Refused, Message: b.Refusal}
	} else if b.Kind != kindNotice {
		file, openErr := engine.Store().OpenParcel(b.Number)
		if err = openErr; err == nil {
			arrival.Parts, release = []stream.Part{{Name: arrival.Name, SectionReader: io.NewSectionReader(file, 0, b.Size)}}, func() { _ = file.Close() }
		}
	}
	if err != nil {
		return engine.Refuse(arrival, options, err, after), release
	}
	return engine.Submit(ctx, arrival, stream.RunOptions{BatchOptions: options}, after), release
}

// checkpoint waits for the audit, and records its receipt. It fails only if ctx ends.
func (a *auditor) checkpoint(ctx context.Context, b *spooledBatch, ticket *stream.Ticket, release func()) (spooledBatch, error) {
	receipt, refusal := ticket.Wait()
	release()
	if refusal != nil && ctx.Err() != nil {
		return spooledBatch{}, ctx.Err()
	}
	if receipt.Recorded() {
		receipt.Report = nil // the batch has it
	}
	audited := *b
	audited.Receipt = &receipt
	if err := wayin.Insist(ctx, "a receipt cannot be recorded", func() error { return a.engine().Remember(map[string]any{b.checkpointKey(): audited}) }); err != nil {
		return spooledBatch{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unaudited = slices.DeleteFunc(a.unaudited, func(other *spooledBatch) bool { return other == b })
	return audited, nil
}
