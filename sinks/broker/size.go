package broker

import (
	"context"
	"errors"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// DefaultBatchBytes is the size of a record batch that a topic with Kafka's defaults takes.
const DefaultBatchBytes = 1_000_012

// BatchBytes returns the largest record batch that a topic takes, as a value for [kgo.ProducerBatchMaxBytes].
func BatchBytes(ctx context.Context, client *kgo.Client, topic string) (int32, error) {
	text, err := Config(ctx, client, topic, "max.message.bytes")
	most, parseErr := strconv.ParseInt(text, 10, 32)
	if parseErr != nil {
		return DefaultBatchBytes, err
	}
	return int32(min(max(most, 512), 8<<20)), nil // the client takes no less
}

// RecordBytes is an upper bound on the size of a batch that has only this record.
func RecordBytes(r *kgo.Record) int {
	const batchHeader, recordHeader, lengths = 70, 30, 6
	size := batchHeader + recordHeader + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += lengths + len(h.Key) + len(h.Value)
	}
	return size
}

// TooLarge reports whether a record, or the batch that it was sent in, is too large for its topic.
func TooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}
