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

// An assembler puts records into batches. Nothing is durable until [assembler.commit], so discard it after an error.
type assembler struct {
	settings Settings
	engine   engine
	progress *progress
	open     map[string]*spooledBatch
	auditor  *auditor
	cache    recordCache

	// Since the last commit:
	progressChanged bool
	changed         map[*spooledBatch]bool // false if the batch is to be deleted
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

// findOrOpen returns the open batch for a key, or a new one, and counts the record as part of it.
func (s *assembler) findOrOpen(r *kgo.Record, kind, key string, l labels) (*spooledBatch, error) {
	b := s.open[key]
	if b == nil && len(s.open) >= maxOpenBatches {
		return nil, fmt.Errorf("%d batches are already unfinished: send this record again when some have ended", maxOpenBatches)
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

// refuseEarly queues a refusal now, if reason is not nil. The batch stays open to absorb its remaining records.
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

// close queues an open batch for its audit, or for its refusal. If it was refused early, it is only deleted.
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

// openBatches returns the open batches, oldest first.
func (s *assembler) openBatches() []*spooledBatch {
	return slices.SortedFunc(maps.Values(s.open), func(x, y *spooledBatch) int { return cmp.Compare(x.Number, y.Number) })
}

// age adds to the age of each open batch, and closes those that have waited long enough.
// Unless the consumer has caught up, the rest of a named batch may be among the unread records.
func (s *assembler) age(elapsed time.Duration, caughtUp bool) {
	for _, b := range s.openBatches() {
		if b.Kind != kindAuto && !caughtUp {
			continue
		}
		b.age += elapsed
		switch {
		case b.Kind == kindAuto && b.age >= s.settings.MaxWait:
			s.close(b, nil)
		case b.Kind == kindAuto || b.age < s.settings.AbandonAfter:
		case b.Kind == kindRow:
			s.close(b, fmt.Errorf("%d rows came, and then no end record for %v: send the batch again", b.Rows+b.Rejected, s.settings.AbandonAfter))
		default:
			if s.isRecorded(b) {
				slog.Info("repeated chunks of a recorded batch are dropped", "batch", b.displayName())
				b.Refusal = "a repeat"
			}
			s.close(b, fmt.Errorf("%d of its %d bytes came, and then nothing for %v: send the file again", b.Received.bytes(), b.Size, s.settings.AbandonAfter))
		}
	}
}

// isRecorded reports whether an incomplete file is already recorded. If so, its chunks are repeats, and it was not abandoned.
func (s *assembler) isRecorded(b *spooledBatch) bool {
	isSameFile := func(r stream.Receipt) bool { return r.SHA256 == b.SHA256 && r.Profile == cmp.Or(b.Profile, r.Profile) }
	if b.Batch != "" {
		r, err := s.engine.Receipt(b.Batch)
		return err == nil && (isSameFile(r) || r.HeldReplacement != nil && isSameFile(*r.HeldReplacement))
	}
	// Without an id, the same file is a repeat only if it is for the same day, or came shortly before.
	recently := b.Time.Add(-s.settings.AbandonAfter)
	return slices.ContainsFunc(s.receiptsSince(recently.AddDate(0, 0, -1)), func(r stream.Receipt) bool {
		return isSameFile(r) && (r.Date == s.engine.Day(b.Time) || r.Committed.After(recently))
	})
}

// receiptsSince returns the receipts of the batches that were committed after a time, and some older ones.
func (s *assembler) receiptsSince(since time.Time) []stream.Receipt {
	for last := 64; ; last *= 8 {
		receipts, _ := s.engine.LastReceipts(last)
		if len(receipts) < last || receipts[0].Committed.Before(since) {
			return receipts
		}
	}
}

// commit syncs the spool files, and then checkpoints the batches and the offsets in one write. It returns the newly closed batches.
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
			_ = store.RemoveParcel(b.Number) // if this fails, the next start removes it
		}
	}
	closed, s.closed, s.progressChanged = s.closed, nil, false
	clear(s.changed)
	clear(s.written)
	return closed, nil
}
