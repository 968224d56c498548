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

// A rowSorter remembers the last record, as the next is mostly of the same batch.
type rowSorter struct {
	known   bool
	headers []kgo.RecordHeader
	last    envelope
	lastErr error

	parcel    *parcel // of that record, or nil
	topic     string
	partition int32
}

func (s *rowSorter) envelope(headers []kgo.RecordHeader) (*envelope, error) {
	if !s.known || !slices.EqualFunc(headers, s.headers, func(a, b kgo.RecordHeader) bool { return a.Key == b.Key && bytes.Equal(a.Value, b.Value) }) {
		s.last, s.lastErr = readEnvelope(headers)
		s.known, s.headers, s.parcel = true, headers, nil
	}
	return &s.last, s.lastErr
}

func (s *sorter) newChecker(l labels) *jsonl.Checker {
	settings := s.engine.Settings()
	_, p, _ := settings.Profile(l.Profile)                     // a later record may name it
	types, _ := jsonl.ParseTypes(p.From(l.Sender).Input.Types) // the engine has checked them
	return jsonl.NewChecker(types, settings.Limits)
}

func (s *sorter) takeRow(r *kgo.Record, e *envelope) (err error) {
	last := &s.rows
	if last.parcel == nil || last.parcel.Turn != 0 || last.partition != r.Partition || last.topic != r.Topic {
		find := s.batchFor
		if e.Batch == "" {
			find = s.cutFor
		}
		if last.parcel, err = find(r, e); err != nil {
			return err
		}
		last.topic, last.partition = r.Topic, r.Partition
	}
	p, limits := last.parcel, s.engine.Settings().Limits
	if p.Fault != "" {
		p.Rejected++
		return fmt.Errorf("batch %s has been refused: %s", p.Batch, p.Fault)
	} else if p.checker == nil {
		p.checker = s.newChecker(p.labels)
	}
	switch err := p.checker.Check(r.Value); {
	case err == nil:
	case p.Kind == kindCut && p.Rows == 0: // no cut is empty
		delete(s.open, p.Key)
		s.changed[p], last.parcel = false, nil
		return err
	case p.Kind == kindCut && errors.Is(err, jsonl.ErrTooManyKeys):
		s.close(p, nil)
		return s.takeRow(r, e)
	default:
		p.Rejected++
		return err
	}
	p.append(r.Value)
	if p.Kind == kindRow {
		s.refuseEarly(p, limits.CheckSize(int64(p.Rows), p.Size))
	} else if int64(p.Rows) >= min(int64(s.settings.MaxRows), limits.Rows) || p.Size > limits.Bytes/2 {
		s.close(p, nil)
	}
	if len(p.unwritten) >= 1<<20 {
		err = s.flush(p)
	}
	return err
}

// append makes a row one line. In valid JSON, a line break can only be white space.
func (p *parcel) append(row []byte) {
	if bytes.IndexByte(row, '\n') >= 0 {
		row = bytes.ReplaceAll(row, []byte("\n"), []byte(" "))
	}
	p.unwritten = append(append(p.unwritten, row...), '\n')
	p.Rows, p.Size = p.Rows+1, p.Size+int64(len(row))+1
}

func (s *sorter) flush(p *parcel) error {
	rows := p.unwritten
	p.unwritten = rows[:0]
	if len(rows) == 0 {
		return nil
	}
	return s.write(p, rows, p.Size-int64(len(rows)))
}

// batchFor refuses a late record: one of a batch that has ended and was not refused.
func (s *sorter) batchFor(r *kgo.Record, e *envelope) (*parcel, error) {
	key := kindRow + "\x00" + e.Batch + "\x00" + e.sending()
	if s.open[key] == nil && !e.replaces() {
		ended := s.isQueued(e.Batch) || slices.ContainsFunc(s.closed, func(p *parcel) bool { return p.mayRecord(e.Batch) })
		if _, err := s.engine.Receipt(e.Batch); ended || err == nil {
			return nil, fmt.Errorf("it is late, as batch %s has ended: send it in another batch, or send all again with replace", e.Batch)
		}
	}
	return s.parcelFor(r, kindRow, key, e.labels)
}

// cutFor names a cut for its first record, so that the name is the same however often that is read.
func (s *sorter) cutFor(r *kgo.Record, e *envelope) (*parcel, error) {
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
	key := fmt.Sprintf("%s %s %d %q", kindCut, r.Topic, r.Partition, []string{profile, e.Sender, e.Date, e.DryRun})
	return s.parcelFor(r, kindCut, key, labels{Batch: topic + rest, Profile: profile, Sender: e.Sender, Date: e.Date, DryRun: e.DryRun})
}

func (s *sorter) takeEnd(r *kgo.Record, e *envelope) error {
	if e.Batch == "" {
		return errors.New("an end record needs the header batch")
	}
	sent, countErr := readCount("rows", e.rows)
	p, err := s.batchFor(r, e)
	if err != nil {
		return err
	}
	if came := int64(p.Rows + p.Rejected); countErr == nil && came != sent {
		countErr = fmt.Errorf("%d rows came, and its end record says %d: send the batch again, with one key on all its records", came, sent)
	}
	if countErr != nil { // even after an early refusal, as the batch may have been sent again meanwhile
		p.Fault = ""
	}
	s.close(p, countErr)
	return nil
}
