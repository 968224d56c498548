package kafka

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/source"
)

// An input is a closed batch as a [source.Input].
type input struct {
	*auditor
	*spooledBatch                 // read-only, because the polling goroutine reads it too
	receipt       *stream.Receipt // nil until the checkpoint
	waitReason    atomic.Value    // a string
}

func (in *input) Options() stream.BatchOptions {
	options := in.options()
	if in.Kind == kindNotice {
		options.Date = cmp.Or(in.Date, stream.PathDate(in.Notice.Path))
	}
	return options
}

func (in *input) SetWaiting(reason string) { in.waitReason.Store(reason) }

func (in *input) Open(context.Context) (source.Submission, error) {
	s := source.Submission{Arrival: stream.Arrival{
		Name: in.Batch + ".jsonl", SHA256: in.SHA256, Time: in.Time,
		Records: in.Kind == kindRow || in.Kind == kindAuto, Rejected: in.Rejected,
		Token: fmt.Sprint(in.FirstRecords[0], in.Time.UnixMilli()),
	}}
	switch in.Kind {
	case kindNotice:
		s.Arrival.Name, s.Arrival.Rows, s.Arrival.SHA256 = in.Notice.Path, in.Notice.Rows, in.Notice.SHA256
		root, rest, err := in.settings.locate(in.Notice.Path)
		if err != nil {
			return s, fault.Code("bad_records").Refusef("%s", cmp.Or(in.Refusal, err.Error()))
		}
		s.Arrival.Root, s.Arrival.Name = root, rest
	case kindChunk:
		s.Arrival.Name = path.Base(strings.ReplaceAll(cmp.Or(in.Name, in.Batch, "file"), `\`, "/"))
		// This token has no offset: a producer's retry can write a one-record file twice, with one timestamp.
		s.Arrival.Token = fmt.Sprint(in.SHA256, in.transferKey(), in.Time.UnixMilli())
	}
	if in.Refusal != "" {
		return s, fault.Code("bad_records").Refusef("%s", in.Refusal)
	} else if in.Kind == kindNotice {
		return s, nil
	}
	file, err := in.engine().Store().OpenParcel(in.Number)
	if err != nil {
		return s, err
	}
	if err := in.checkSpooled(file); err != nil {
		return s, errors.Join(err, file.Close())
	}
	s.Arrival.Parts = []stream.Part{{Name: s.Arrival.Name, SectionReader: io.NewSectionReader(file, 0, in.Size)}}
	s.Close = func() { _ = file.Close() }
	return s, nil
}

func (in *input) Checkpoint(_ context.Context, receipt stream.Receipt) error {
	if receipt.Recorded() {
		receipt.Report = nil // it is stored with the batch
	}
	audited := *in.spooledBatch
	audited.Receipt = &receipt
	if err := in.engine().Remember(map[string]any{in.checkpointKey(): audited}); err != nil {
		return err
	}
	in.receipt = &receipt
	if receipt.Recorded() { // free the disk now, because a delivery may take hours
		_ = in.engine().Store().RemoveParcel(in.Number)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.unaudited = slices.DeleteFunc(in.unaudited, func(other *input) bool { return other == in })
	return nil
}

func (in *input) Receipt() (stream.Receipt, error) { return *in.receipt, nil }

func (in *input) Answer(ctx context.Context, r stream.Receipt) error {
	record := func() *kgo.Record {
		value, _ := json.Marshal(r) // cannot fail: it has only plain values
		return &kgo.Record{Topic: in.settings.Receipts, Key: []byte(cmp.Or(r.Batch, r.File)), Value: value, Headers: labels{Transfer: in.Transfer}.headers()}
	}
	tooLarge, err := in.producer.send(ctx, record())
	if len(tooLarge) == 0 {
		return err
	}
	if r.Report != nil { // a report with only its total is better than no receipt
		r.Report.Groups = []stream.Group{}
	}
	return in.producer.sendAll(ctx, record())
}

func (in *input) Reject(ctx context.Context, r stream.Receipt) error {
	if err := in.rejectRecords(ctx, r.Error); err != nil {
		return err
	}
	return in.Answer(ctx, r)
}

func (in *input) Release() error {
	if err := in.engine().Remember(map[string]any{in.checkpointKey(): nil}); err != nil {
		return err
	}
	_ = in.engine().Store().RemoveParcel(in.Number) // if this fails, the next start removes it
	return nil
}

// rejectRecords writes one rejection that points to the batch's first record.
// For an automatic batch it writes each row instead, because no sender knows those rows as a batch.
func (in *input) rejectRecords(ctx context.Context, reason string) error {
	first, l := in.FirstRecords[0], in.labels
	rejection := func(value []byte) *kgo.Record {
		return in.settings.rejection(&kgo.Record{Topic: first.Topic, Partition: first.Partition, Offset: first.Offset, Key: []byte(in.Batch), Value: value, Headers: l.headers()}, reason)
	}
	if in.Kind != kindAuto {
		return in.sendRejections(ctx, []*kgo.Record{rejection(nil)})
	}
	l.Batch = ""
	file, err := in.engine().Store().OpenParcel(in.Number)
	if err != nil {
		return err
	}
	defer file.Close()
	var records []*kgo.Record
	for rows, size := bufio.NewReader(io.NewSectionReader(file, 0, in.Size)), 0; ; {
		row, err := rows.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return in.sendRejections(ctx, records)
		} else if err != nil {
			return err
		}
		records = append(records, rejection(row[:len(row)-1]))
		size += len(row) + 512
		if size > 8<<20 {
			if err := in.sendRejections(ctx, records); err != nil {
				return err
			}
			records, size = nil, 0
		}
	}
}

// rejection returns a copy of a record for the rejected topic, with headers that give the reason and its location.
func (s Settings) rejection(r *kgo.Record, reason string) *kgo.Record {
	return &kgo.Record{Topic: s.Rejected, Key: r.Key, Value: r.Value, Headers: append(slices.Clip(r.Headers),
		header("reason", reason), header("source_topic", r.Topic), header("source_partition", r.Partition), header("source_offset", r.Offset))}
}

const rejectionHeaders = 4

// sendRejections produces rejections. If one is too large for the topic, it sends only its reason and location.
func (a *auditor) sendRejections(ctx context.Context, records []*kgo.Record) error {
	if len(records) == 0 {
		return nil
	}
	tooLarge, err := a.producer.send(ctx, records...)
	if err != nil {
		return err
	}
	for i, r := range tooLarge {
		tooLarge[i] = &kgo.Record{Topic: r.Topic, Headers: r.Headers[len(r.Headers)-rejectionHeaders:]}
	}
	if err := a.producer.sendAll(ctx, tooLarge...); err != nil {
		return err
	}
	a.rejected.Add(int64(len(records)))
	slog.Warn("records were rejected", "count", len(records), "topic", a.settings.Rejected)
	return nil
}
