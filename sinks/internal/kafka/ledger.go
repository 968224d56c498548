package kafka

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/sinks/internal/target"
)

// A ledgerEntry is what a conn knows of its load's record in the ledger.
type ledgerEntry struct {
	key    []byte
	exists bool
	// partitions is how many the topic had when the load began. The load uses only those, so that a row's partition
	// can be found again after more are added. It is zero if that is unknown.
	partitions int
}

const partitionsHeader = "partitions"

// Claim commits a tombstone, and reads the ledger up to it. The topic's end offset is not enough: a
// transaction that the fencing has just ended may not have its marker yet.
func (c *conn) Claim(ctx context.Context, key string) ([]byte, error) {
	barrier := &kgo.Record{Topic: LedgerTopic, Key: []byte("claim")}
	if err := c.Transact(ctx, func() error { c.pending = append(c.pending, barrier); return nil }); err != nil {
		return nil, err
	}
	last := &kgo.Record{}
	err := broker.ReadLog(ctx, c.options, barrier, func(r *kgo.Record) {
		if string(r.Key) == key {
			last = r
		}
	})
	c.entry = ledgerEntry{key: []byte(key), exists: last.Value != nil}
	for _, h := range last.Headers {
		// A topic that has fewer partitions now has been created again.
		if count, _ := strconv.Atoi(string(h.Value)); h.Key == partitionsHeader && count <= c.partitions {
			c.entry.partitions = count
		}
	}
	return last.Value, err
}

func (c *conn) Record(position []byte) {
	if !c.entry.exists {
		c.entry.exists, c.entry.partitions = true, c.partitions
	}
	header := kgo.RecordHeader{Key: partitionsHeader, Value: []byte(strconv.Itoa(c.entry.partitions))}
	c.pending = append(c.pending, &kgo.Record{Topic: LedgerTopic, Key: c.entry.key, Value: position, Headers: []kgo.RecordHeader{header}})
}

// Positions relies on the form of a ledger key: the load's id, a space, and the topic.
func (c *conn) Positions(ctx context.Context, topic string) (map[string]target.Position, error) {
	positions := map[string]target.Position{}
	if _, err := broker.Describe(ctx, c.client, LedgerTopic); errors.Is(err, kerr.UnknownTopicOrPartition) {
		return positions, nil
	} else if err != nil {
		return nil, err
	}
	if trimmed, err := broker.Trimmed(ctx, c.client, LedgerTopic); err != nil {
		return nil, err
	} else if trimmed {
		return nil, target.Errorf(target.Fatal, "topic %s has lost its oldest records, so it does not list every load: when no load is unfinished, create it again with cleanup.policy=compact", LedgerTopic)
	}
	err := broker.ReadWholeLog(ctx, c.options, LedgerTopic, func(r *kgo.Record) {
		switch load, its, _ := strings.Cut(string(r.Key), " "); {
		case its != topic:
		case r.Value == nil:
			delete(positions, load)
		default:
			positions[load] = target.Position{Content: slices.Clone(r.Value), Changed: r.Timestamp}
		}
	})
	return positions, err
}
