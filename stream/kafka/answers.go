package kafka

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream"
	"sluice/stream/internal/wayin"
)

// answer sends an audited parcel's receipt, and then forgets the parcel. After a crash, it may be sent twice.
func (a *auditor) answer(ctx context.Context, b spooledBatch) {
	send := func(r stream.Receipt) error {
		r.Replayed = b.Receipt.Replayed
		err := a.sendReceipt(ctx, r, b.Transfer)
		if r.Report != nil && isTooLarge(err) { // the total is better than no receipt
			r.Report.Groups = []stream.Group{}
			err = a.sendReceipt(ctx, r, b.Transfer)
		}
		return err
	}
	_ = wayin.Insist(ctx, "a receipt cannot be sent", func() (err error) {
		engine := a.engine()
		switch r := *b.Receipt; {
		case r.Recorded():
			_ = engine.Store().RemoveParcel(b.Number) // a delivery may take hours
			err = engine.Follow(ctx, r, send)
		case r.Status == stream.StatusDryRun:
			err = send(r)
		default:
			if err = a.rejectBatch(ctx, b); err == nil {
				err = send(r)
			}
		}
		if err == nil {
			err = engine.Remember(map[string]any{b.checkpointKey(): nil})
		}
		if err == nil {
			_ = engine.Store().RemoveParcel(b.Number) // or else the next start does
		}
		return err
	})
}

func (a *auditor) sendReceipt(ctx context.Context, r stream.Receipt, transfer string) error {
	value, _ := json.Marshal(r) // it has only plain values
	record := &kgo.Record{Topic: a.settings.Receipts, Key: []byte(cmp.Or(r.Batch, r.File)), Value: value, Headers: labels{Transfer: transfer}.headers()}
	return a.client.ProduceSync(ctx, record).FirstErr()
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// rejectBatch points to a refused batch's first record. A cut's rows go one by one, as no sender knows them as a batch.
func (a *auditor) rejectBatch(ctx context.Context, b spooledBatch) error {
	first := b.FirstRecords[0]
	reject := func(value []byte) *kgo.Record {
		l := b.labels
		if b.Kind == kindAuto {
			l.Batch = ""
		}
		record := &kgo.Record{Topic: first.Topic, Partition: first.Partition, Offset: first.Offset, Key: []byte(b.Batch), Value: value, Headers: l.headers()}
		return a.settings.rejection(record, b.Receipt.Error)
	}
	if b.Kind != kindAuto {
		return a.reject(ctx, a.client, []*kgo.Record{reject(nil)})
	}
	file, err := a.engine().Store().OpenParcel(b.Number)
	if err != nil {
		return err
	}
	defer file.Close()
	var records []*kgo.Record
	for rows, size := bufio.NewReader(io.NewSectionReader(file, 0, b.Size)), 0; ; {
		row, err := rows.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return a.reject(ctx, a.client, records)
		} else if err != nil {
			return err
		}
		records, size = append(records, reject(row[:len(row)-1])), size+len(row)+512
		if size > 8<<20 {
			if err := a.reject(ctx, a.client, records); err != nil {
				return err
			}
			records, size = nil, 0
		}
	}
}

// rejection is a record as it came, with why and from where.
func (s Settings) rejection(r *kgo.Record, reason string) *kgo.Record {
	return &kgo.Record{Topic: s.Rejected, Key: r.Key, Value: r.Value, Headers: append(slices.Clip(r.Headers),
		header("reason", reason), header("source_topic", r.Topic), header("source_partition", r.Partition), header("source_offset", r.Offset))}
}

const rejectionHeaders = 4

// reject sends only the reason and the place of a record that the topic will not take whole.
func (a *auditor) reject(ctx context.Context, client *kgo.Client, records []*kgo.Record) error {
	if len(records) == 0 {
		return nil
	}
	var shortened []*kgo.Record
	for _, result := range client.ProduceSync(ctx, records...) {
		if r := result.Record; isTooLarge(result.Err) {
			shortened = append(shortened, &kgo.Record{Topic: r.Topic, Headers: r.Headers[len(r.Headers)-rejectionHeaders:]})
		} else if result.Err != nil {
			return result.Err
		}
	}
	if err := client.ProduceSync(ctx, shortened...).FirstErr(); err != nil {
		return err
	}
	a.rejected.Add(int64(len(records)))
	slog.Warn("records were rejected", "count", len(records), "topic", a.settings.Rejected)
	return nil
}
