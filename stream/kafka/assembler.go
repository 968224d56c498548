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

// A assembler puts records into parcels. What it does counts only after [sorter.commit], so after an error it is thrown away.
type assembler struct {
	settings Settings
	engine   engine
	progress *progress
	open     map[string]*spooledBatch
	auditor  *auditor
	cache    recordCache

	// Since the last commit:
	progressChanged bool
	changed         map[*spooledBatch]bool // false for one that is gone
	written         map[uint64]bool
	closed          []*spooledBatch
	rejected        []*kgo.Record
	writeErr        error // the first failure to write a spool file; it prevents the commit
}

const maxOpenBatches = 1000

// addRecord adds a record to its batch, or rejects it.
func (s *assembler) addRecord(r *kgo.Record) {
	e, err := s.cache.envelope(r.Headers)
	if err == nil {
		switch e.kind {
		case kindRow:
			err = s.addRow(r, e)
		case kindEnd:
			err = s.addEnd(r, e)
		case kindChunk:
			err = s.addChunk(r, *e)
		case kindNotice:
			err = s.addNotice(r, *e)
		default:
			err = fmt.Errorf("its kind is %q: it must be %s, %s, %s or %s", e.kind, kindChunk, kindNotice, kindRow, kindEnd)
		}
	}
	if err != nil {
		s.rejected = append(s.rejected, s.settings.rejection(r, err.Error()))
	}
}

// findOrOpen finds or opens one, and notes that the record is part of it.
func (s *assembler) findOrOpen(r *kgo.Record, kind, key string, l labels) (*spooledBatch, error) {
	b := s.open[key]
	if b == nil && len(s.open) >= maxOpenBatches {
		return nil, fmt.Errorf("%d batches are unfinished already: send it again once some have ended", maxOpenBatches)
	} else if b == nil {
		b = &spooledBatch{Number: s.progress.next(), Kind: kind, Key: key, labels: l}
		s.open[key] = b
		if r.Timestamp.Unix() > 0 {
			b.Time = r.Timestamp
		}
	}
	if !slices.ContainsFunc(b.FirstRecords, func(first location) bool { return first.Partition == r.Partition && first.Topic == r.Topic }) {
		b.FirstRecords = append(b.FirstRecords, location{r.Topic, r.Partition, r.Offset})
	}
	s.changed[b] = true
	if kind == kindAuto {
		return b, nil
	}
	b.age = 0
	s.refuseEarly(b, b.merge(l))
	return b, nil
}

// refuseEarly, given a reason, answers at once, and leaves the parcel open for the records that will still come.
func (s *assembler) refuseEarly(b *spooledBatch, reason error) {
	if reason == nil || b.Refusal != "" {
		return
	}
	answer := *b
	answer.FirstRecords, answer.Received, answer.unwritten, answer.Size = slices.Clone(b.FirstRecords), nil, nil, 0
	b.Number, b.Refusal, b.unwritten = s.progress.next(), reason.Error(), nil
	answer.Refusal = b.Refusal
	s.queue(&answer)
}

// close ends an open parcel. With a fault, it is refused.
func (s *assembler) close(b *spooledBatch, refusal error) {
	delete(s.open, b.Key)
	if b.Refusal != "" {
		s.changed[b] = false
		return
	}
	if refusal != nil {
		b.Refusal = refusal.Error()
	}
	s.queue(b)
}

func (s *assembler) queue(b *spooledBatch) {
	b.Order = s.progress.next()
	s.changed[b] = true
	s.closed = append(s.closed, b)
}

func (s *assembler) write(b *spooledBatch, data []byte, offset int64) {
	file, err := s.engine.Store().OpenParcel(b.Number)
	if err == nil {
		_, err = file.WriteAt(data, offset)
		err = errors.Join(err, file.Close())
	}
	s.written[b.Number] = true
	s.writeErr = cmp.Or(s.writeErr, err)
}

// openBatches returns them in the order of their numbers.
func (s *assembler) openBatches() []*spooledBatch {
	return slices.SortedFunc(maps.Values(s.open), func(a, b *spooledBatch) int { return cmp.Compare(a.Number, b.Number) })
}

// age lets time pass, and closes what has waited long enough.
func (s *assembler) age(elapsed time.Duration) {
	for _, b := range s.openBatches() {
		b.age += elapsed
		switch {
		case b.Kind == kindAuto && b.age >= s.settings.MaxWait:
			s.close(b, nil)
		case b.Kind == kindAuto || b.age < s.settings.AbandonAfter:
		case b.Kind == kindRow:
			s.close(b, fmt.Errorf("%d rows came, and then no end record for %v: send the batch again", b.Rows+b.Rejected, s.settings.AbandonAfter))
		default:
			if s.isRecorded(b) {
				slog.Info("chunks of a batch that is recorded came again, and are dropped", "batch", b.displayName())
				b.Refusal = "a repeat"
			}
			s.close(b, fmt.Errorf("%d of its %d bytes came, and then nothing for %v: send the file again", b.Received.bytes(), b.Size, s.settings.AbandonAfter))
		}
	}
}

// isRecorded tells the stray repeat of a chunk from an abandoned file.
func (s *assembler) isRecorded(b *spooledBatch) bool {
	receipts, _ := s.engine.Receipts()
	return slices.ContainsFunc(receipts, func(r stream.Receipt) bool {
		return r.SHA256 == b.SHA256 && r.Batch == cmp.Or(b.Batch, r.Batch) && r.Profile == cmp.Or(b.Profile, r.Profile) &&
			(b.Batch != "" || r.Date == s.engine.Day(b.Time) || r.Committed.After(b.Time.Add(-s.settings.AbandonAfter)))
	})
}

// commit makes the bytes durable, and then the parcels and the offsets in one write. It returns the parcels that are whole.
func (s *assembler) commit() (closed []*spooledBatch, err error) {
	if !s.progressChanged && len(s.changed) == 0 {
		return nil, nil
	}
	checkpoints, store := map[string]any{progressKey: s.progress}, s.engine.Store()
	for b, stays := range s.changed {
		checkpoints[b.checkpointKey()] = nil
		if stays {
			s.flush(b)
			checkpoints[b.checkpointKey()] = b
		}
	}
	err = s.writeErr
	if err == nil && len(s.written) > 0 {
		err = store.SyncParcels(slices.Collect(maps.Keys(s.written)))
	}
	if err == nil {
		err = s.engine.Remember(checkpoints)
	}
	if err != nil {
		return nil, err
	}
	for b, stays := range s.changed {
		if !stays {
			_ = store.RemoveParcel(b.Number) // or else the next start does
		}
	}
	closed, s.closed, s.progressChanged = s.closed, nil, false
	clear(s.changed)
	clear(s.written)
	return closed, nil
}
