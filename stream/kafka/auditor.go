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
	fresh     []*parcel // not yet submitted
	unaudited []*parcel // their fields do not change while they are here
}

func newAuditor(settings Settings, engine func() *stream.Engine) (*auditor, error) {
	a := &auditor{settings: settings, engine: engine, wake: make(chan struct{}, 1)}
	parcels, err := loadParcels(engine().Store())
	if err != nil {
		return nil, err
	}
	var numbers []uint64
	for _, p := range parcels {
		numbers = append(numbers, p.Number)
	}
	a.add(slices.DeleteFunc(parcels, func(p *parcel) bool { return p.Turn == 0 }))
	return a, engine().Store().KeepParcels(numbers)
}

func (a *auditor) add(parcels []*parcel) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range parcels {
		p.unwritten, p.checker, a.fresh = nil, nil, append(a.fresh, p)
		if p.Receipt == nil {
			a.unaudited = append(a.unaudited, p)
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
	return slices.ContainsFunc(a.unaudited, func(p *parcel) bool { return p.mayRecord(batch) })
}

func (a *auditor) firsts() (all []place) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.unaudited {
		all = append(all, p.Firsts...)
	}
	return all
}

func (a *auditor) pending() (all []stream.Pending) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.unaudited {
		all = append(all, stream.Pending{Via: "kafka", Name: p.title(), Bytes: p.spooled(), Waiting: "for its audit"})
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
	noted := map[string]chan struct{}{}
	for {
		select {
		case <-intake.Done():
			return
		case <-work.Done():
			return
		case <-a.wake:
		}
		a.mu.Lock()
		parcels := a.fresh
		a.fresh = nil
		a.mu.Unlock()
		for _, p := range parcels {
			if p.Receipt != nil {
				all.Go(func() { a.answer(work, *p) })
				continue
			}
			// After a crash, a version that is not yet noted as audited would replace the next one.
			if earlier := noted[p.Batch]; earlier != nil && p.replaces() {
				<-earlier
			}
			if intake.Err() != nil {
				return
			}
			done := make(chan struct{})
			forgetClosed(noted)
			if p.replaces() || p.Batch != "" {
				noted[p.Batch] = done
			}
			ticket, release := a.submit(work, p, last)
			last = ticket
			all.Go(func() {
				audited, err := a.note(work, p, ticket, release)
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
func (a *auditor) submit(ctx context.Context, p *parcel, after *stream.Ticket) (*stream.Ticket, func()) {
	engine, options, release := a.engine(), p.options(), func() {}
	arrival := stream.Arrival{Name: p.Batch + ".jsonl", SHA256: p.SHA256, Records: p.Kind == kindRow || p.Kind == kindCut, Rejected: p.Rejected, Time: p.Time, Patient: true, Token: fmt.Sprint(p.Firsts[0], p.Time.UnixMilli())}
	var err error
	switch p.Kind {
	case kindNotice:
		arrival.Name, arrival.Rows, arrival.SHA256 = p.Notice.Path, p.Notice.Rows, p.Notice.SHA256
		if root, rest, outside := a.settings.locate(p.Notice.Path); outside == nil {
			arrival.Root, arrival.Name, options.Date = root, rest, cmp.Or(options.Date, stream.PathDate(p.Notice.Path))
		} else {
			err = &stream.Error{Kind: stream.Refused, Message: outside.Error()}
		}
	case kindChunk:
		// A producer's retry can bring a file of one record twice, with one timestamp.
		arrival.Name, arrival.Token = path.Base(strings.ReplaceAll(cmp.Or(p.Name, p.Batch, "file"), `\`, "/")), fmt.Sprint(p.SHA256, p.sending(), p.Time.UnixMilli())
	}
	if p.Fault != "" {
		err = &stream.Error{Kind: stream.Refused, Message: p.Fault}
	} else if p.Kind != kindNotice {
		file, openErr := engine.Store().OpenParcel(p.Number)
		if err = openErr; err == nil {
			arrival.Parts, release = []stream.Part{{Name: arrival.Name, SectionReader: io.NewSectionReader(file, 0, p.Size)}}, func() { _ = file.Close() }
		}
	}
	if err != nil {
		return engine.Refuse(arrival, options, err, after), release
	}
	return engine.Submit(ctx, arrival, stream.RunOptions{BatchOptions: options}, after), release
}

// note waits for the audit, and records its receipt. It fails only if ctx ends.
func (a *auditor) note(ctx context.Context, p *parcel, ticket *stream.Ticket, release func()) (parcel, error) {
	receipt, refusal := ticket.Wait()
	release()
	if refusal != nil && ctx.Err() != nil {
		return parcel{}, ctx.Err()
	}
	if receipt.Recorded() {
		receipt.Report = nil // the batch has it
	}
	audited := *p
	audited.Receipt = &receipt
	if err := wayin.Insist(ctx, "a receipt cannot be recorded", func() error { return a.engine().Remember(map[string]any{p.note(): audited}) }); err != nil {
		return parcel{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unaudited = slices.DeleteFunc(a.unaudited, func(other *parcel) bool { return other == p })
	return audited, nil
}
