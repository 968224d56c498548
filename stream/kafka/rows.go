package kafka

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream/internal/jsonl"
	"sluice/stream/internal/naming"
)

// A recordCache remembers the last record, because the next one usually has the same headers and batch.
type recordCache struct {
	known   bool
	headers []kgo.RecordHeader
	last    envelope
	lastErr error

	batch     *spooledBatch // of that record, or nil
	topic     string
	partition int32
}

func (s *recordCache) envelope(headers []kgo.RecordHeader) (*envelope, error) {
	if !s.known || !slices.EqualFunc(headers, s.headers, func(a, b kgo.RecordHeader) bool { return a.Key == b.Key && bytes.Equal(a.Value, b.Value) }) {
		s.last, s.lastErr = readEnvelope(headers)
		s.known, s.headers, s.batch = true, headers, nil
	}
	return &s.last, s.lastErr
}

func (s *assembler) newChecker(l labels) *jsonl.Checker {
	settings := s.engine.Settings()
	_, p, _ := settings.Profile(l.Profile)                     // an error is ignored: a later record may name the profile
	types, _ := jsonl.ParseTypes(p.From(l.Sender).Input.Types) // the engine has checked them
	return jsonl.NewChecker(types, settings.Limits)
}

func (s *assembler) addRow(r *kgo.Record, e *envelope) (err error) {
	last := &s.cache
	if last.batch == nil || !last.batch.isOpen() || last.partition != r.Partition || last.topic != r.Topic {
		find := s.namedBatchFor
		if e.Batch == "" {
			find = s.autoBatchFor
		}
		if last.batch, err = find(r, e); err != nil {
			return err
		}
		last.topic, last.partition = r.Topic, r.Partition
	}
	b, limits := last.batch, s.engine.Settings().Limits
	if b.Refusal != "" {
		b.Rejected++
		return fmt.Errorf("batch %s has been refused: %s", b.Batch, b.Refusal)
	} else if b.checker == nil {
		b.checker = s.newChecker(b.labels)
	}
	switch err := b.checker.Check(r.Value); {
	case err == nil:
	case b.Kind == kindAuto && b.Rows == 0: // an automatic batch must not be empty
		delete(s.open, b.Key)
		s.changed[b], last.batch = false, nil
		return err
	case b.Kind == kindAuto && errors.Is(err, jsonl.ErrTooManyKeys):
		s.close(b, nil)
		return s.addRow(r, e)
	default:
		b.Rejected++
		return err
	}
	b.append(r.Value)
	if b.Kind == kindRow {
		s.refuseEarly(b, limits.CheckSize(int64(b.Rows), b.Size))
	} else if int64(b.Rows) >= min(int64(s.settings.MaxRows), limits.Rows) || b.Size > limits.Bytes/2 {
		s.close(b, nil)
	}
	if len(b.unwritten) >= 1<<20 {
		s.flush(b)
	}
	return nil
}

// append adds a row as one line. In valid JSON, a line break can only be white space.
func (b *spooledBatch) append(row []byte) {
	if bytes.IndexByte(row, '\n') >= 0 {
		row = bytes.ReplaceAll(row, []byte("\n"), []byte(" "))
	}
	b.unwritten = append(append(b.unwritten, row...), '\n')
	b.Rows, b.Size = b.Rows+1, b.Size+int64(len(row))+1
}

func (s *assembler) flush(b *spooledBatch) {
	if len(b.unwritten) > 0 {
		offset := b.Size - int64(len(b.unwritten))
		b.addToChecksum(b.unwritten, offset)
		s.write(b, b.unwritten, offset)
		b.unwritten = b.unwritten[:0]
	}
}

// namedBatchFor returns the batch that a record names. If that batch has ended and was not refused, the record is late.
func (s *assembler) namedBatchFor(r *kgo.Record, e *envelope) (*spooledBatch, error) {
	key := kindRow + "\x00" + e.Batch + "\x00" + e.transferKey()
	if s.open[key] == nil && !e.replaces() {
		ended := s.auditor.isQueued(e.Batch) || slices.ContainsFunc(s.closed, func(b *spooledBatch) bool { return b.mayRecord(e.Batch) })
		if _, err := s.engine.Receipt(e.Batch); ended || err == nil {
			return nil, fmt.Errorf("it is late, because batch %s has ended: send it in another batch, or send the whole batch again with replace", e.Batch)
		}
	}
	return s.findOrOpen(r, kindRow, key, e.labels)
}

// autoBatchFor names a new batch after its first record's location, so that a second read gives the same name.
func (s *assembler) autoBatchFor(r *kgo.Record, e *envelope) (*spooledBatch, error) {
	profile, p, err := s.engine.Settings().Profile(e.Profile)
	switch {
	case err != nil:
		return nil, errors.New(strings.Replace(err.Error(), "--profile", "the header profile", 1))
	case e.replaces():
		return nil, errors.New("replace needs the header batch")
	case p.Sample != nil:
		return nil, fmt.Errorf("the profile %s draws a sample, which needs a whole list: give the rows the header batch, and an end record", profile)
	}
	at := s.progress.at(r.Topic, r.Partition)
	topic, rest := r.Topic, fmt.Sprintf("-%d-%d", r.Partition, r.Offset)
	if at.Generation > 0 {
		rest += fmt.Sprint(".", at.Generation)
	}
	if len(topic+rest) > naming.MaxBatchID {
		topic = fmt.Sprintf("%.*s.%.3x", naming.MaxBatchID-len(rest)-7, topic, sha256.Sum256([]byte(topic)))
	}
	key := fmt.Sprintf("%s %s %d %q", kindAuto, r.Topic, r.Partition, []string{profile, e.Sender, e.Date, e.DryRun})
	return s.findOrOpen(r, kindAuto, key, labels{Batch: topic + rest, Profile: profile, Sender: e.Sender, Date: e.Date, DryRun: e.DryRun})
}

func (s *assembler) addEnd(r *kgo.Record, e *envelope) error {
	if e.Batch == "" {
		return errors.New("an end record needs the header batch")
	}
	sent, countErr := readCount("rows", e.rows)
	b, err := s.namedBatchFor(r, e)
	if err != nil {
		return err
	}
	if came := int64(b.Rows + b.Rejected); countErr == nil && came != sent {
		countErr = fmt.Errorf("%d rows came, and its end record says %d: send the batch again, with one key on all its records", came, sent)
	}
	if countErr != nil { // refuse even after an early refusal, because the batch may have been sent again since
		b.Refusal = ""
	}
	s.close(b, countErr)
	return nil
}
