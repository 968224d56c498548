package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream"
)

// A sorter puts records into parcels. What it does counts only after [sorter.commit], so after an error it is thrown away.
type sorter struct {
	settings Settings
	engine   *stream.Engine
	progress *progress
	open     map[string]*parcel
	// isQueued reports whether a whole parcel of that batch awaits its audit.
	isQueued func(batch string) bool
	rows     rowSorter

	// Since the last commit:
	moved    bool
	changed  map[*parcel]bool // false for one that is gone
	written  map[uint64]bool
	closed   []*parcel
	rejected []*kgo.Record
}

const maxOpenParcels = 1000

// A diskFault is no fault of the record at hand.
type diskFault struct{ error }

func (f diskFault) Unwrap() error { return f.error }

// take fails only if the disk does.
func (s *sorter) take(r *kgo.Record) error {
	e, err := s.rows.envelope(r.Headers)
	if err == nil {
		switch e.kind {
		case kindRow:
			err = s.takeRow(r, e)
		case kindEnd:
			err = s.takeEnd(r, e)
		case kindChunk:
			err = s.takeChunk(r, *e)
		case kindNotice:
			err = s.takeNotice(r, *e)
		default:
			err = fmt.Errorf("its kind is %q: it must be %s, %s, %s or %s", e.kind, kindChunk, kindNotice, kindRow, kindEnd)
		}
	}
	if err == nil {
		return nil
	} else if fault, is := errors.AsType[diskFault](err); is {
		return fault.error
	}
	s.rejected = append(s.rejected, s.settings.rejection(r, err.Error()))
	return nil
}

// parcelFor finds or opens one, and notes that the record is part of it.
func (s *sorter) parcelFor(r *kgo.Record, kind, key string, l labels) (*parcel, error) {
	p := s.open[key]
	if p == nil && len(s.open) >= maxOpenParcels {
		return nil, fmt.Errorf("%d batches are unfinished already: send it again once some have ended", maxOpenParcels)
	} else if p == nil {
		p = &parcel{Number: s.progress.next(), Kind: kind, Key: key, labels: l}
		s.open[key] = p
		if r.Timestamp.Unix() > 0 {
			p.Time = r.Timestamp
		}
	}
	if !slices.ContainsFunc(p.Firsts, func(first place) bool { return first.Partition == r.Partition && first.Topic == r.Topic }) {
		p.Firsts = append(p.Firsts, place{r.Topic, r.Partition, r.Offset})
	}
	s.changed[p] = true
	if kind == kindCut {
		return p, nil
	}
	p.age = 0
	s.refuseEarly(p, p.merge(l))
	return p, nil
}

// refuseEarly, given a reason, answers at once, and leaves the parcel open for the records that will still come.
func (s *sorter) refuseEarly(p *parcel, reason error) {
	if reason == nil || p.Fault != "" {
		return
	}
	answer := *p
	answer.Firsts, answer.Have, answer.unwritten, answer.Size = slices.Clone(p.Firsts), nil, nil, 0
	p.Number, p.Fault, p.unwritten = s.progress.next(), reason.Error(), nil
	answer.Fault = p.Fault
	s.queue(&answer)
}

// close ends an open parcel. With a fault, it is refused.
func (s *sorter) close(p *parcel, fault error) {
	delete(s.open, p.Key)
	if p.Fault != "" {
		s.changed[p] = false
		return
	}
	if fault != nil {
		p.Fault = fault.Error()
	}
	s.queue(p)
}

func (s *sorter) queue(p *parcel) {
	p.Turn, s.changed[p], s.closed = s.progress.next(), true, append(s.closed, p)
}

func (s *sorter) write(p *parcel, data []byte, offset int64) error {
	file, err := s.engine.Store().OpenParcel(p.Number)
	if err == nil {
		_, err = file.WriteAt(data, offset)
		err = errors.Join(err, file.Close())
	}
	s.written[p.Number] = true
	if err != nil {
		return diskFault{err}
	}
	return nil
}

// openParcels returns them in the order of their numbers.
func (s *sorter) openParcels() []*parcel {
	return slices.SortedFunc(maps.Values(s.open), func(a, b *parcel) int { return cmp.Compare(a.Number, b.Number) })
}

// age lets time pass, and closes what has waited long enough.
func (s *sorter) age(passed time.Duration) {
	for _, p := range s.openParcels() {
		p.age += passed
		switch {
		case p.Kind == kindCut && p.age >= s.settings.MaxWait:
			s.close(p, nil)
		case p.Kind == kindCut || p.age < s.settings.AbandonAfter:
		case p.Kind == kindRow:
			s.close(p, fmt.Errorf("%d rows came, and then no end record for %v: send the batch again", p.Rows+p.Rejected, s.settings.AbandonAfter))
		default:
			if s.isRecorded(p) {
				slog.Info("chunks of a batch that is recorded came again, and are dropped", "batch", p.title())
				p.Fault = "a repeat"
			}
			s.close(p, fmt.Errorf("%d of its %d bytes came, and then nothing for %v: send the file again", p.Have.bytes(), p.Size, s.settings.AbandonAfter))
		}
	}
}

// isRecorded tells the stray repeat of a chunk from an abandoned file.
func (s *sorter) isRecorded(p *parcel) bool {
	receipts, _ := s.engine.Receipts()
	return slices.ContainsFunc(receipts, func(r stream.Receipt) bool {
		return r.SHA256 == p.SHA256 && r.Batch == cmp.Or(p.Batch, r.Batch) && r.Profile == cmp.Or(p.Profile, r.Profile) &&
			(p.Batch != "" || r.Date == s.engine.Day(p.Time) || r.Committed.After(p.Time.Add(-s.settings.AbandonAfter)))
	})
}

// commit makes the bytes durable, and then the parcels and the offsets in one write. It returns the parcels that are whole.
func (s *sorter) commit() (closed []*parcel, err error) {
	if !s.moved && len(s.changed) == 0 {
		return nil, nil
	}
	notes, store := map[string]any{progressNote: s.progress}, s.engine.Store()
	for p, stays := range s.changed {
		notes[p.note()] = nil
		if stays {
			notes[p.note()], err = p, cmp.Or(err, s.flush(p))
		}
	}
	if err == nil && len(s.written) > 0 {
		err = store.SyncParcels(slices.Collect(maps.Keys(s.written)))
	}
	if err == nil {
		err = s.engine.Remember(notes)
	}
	if err != nil {
		return nil, err
	}
	for p, stays := range s.changed {
		if !stays {
			_ = store.RemoveParcel(p.Number) // or else the next start does
		}
	}
	closed, s.closed, s.moved = s.closed, nil, false
	clear(s.changed)
	clear(s.written)
	return closed, nil
}
