package kafka

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/sinks/internal/target"
)

// A conn collects a transaction's records, and sends them only once its work has succeeded.
type conn struct {
	target.NoSQL
	options    []kgo.Opt
	client     *kgo.Client
	disconnect func()
	// batchBytes is the largest record batch that the topic accepts.
	batchBytes atomic.Int32

	topic      string
	partitions int
	key        []byte // in the ledger
	pending    []*kgo.Record
	open       bool // whether a transaction is open
}

// If a loader dies, its open transaction blocks the topics' readers for this long.
const transactionTimeout = 20 * time.Second

const usualBatchBytes = 1_000_012

// Connect implements [target.Dialect]. The load's name is the transactional id, so a new connection fences the old.
func (d Dialect) Connect(ctx context.Context, url string, session target.Session) (target.Conn, error) {
	c := &conn{}
	c.batchBytes.Store(usualBatchBytes)
	settings, err := broker.ParseURL(url)
	if err == nil {
		c.options, err = settings.Options()
	}
	if d.Dial != nil {
		c.options = append(c.options, kgo.Dialer(d.Dial))
	}
	options := append(slices.Clip(c.options), broker.FirstPartition(LedgerTopic), kgo.ProducerBatchMaxBytesFn(func(string) int32 { return c.batchBytes.Load() }))
	if session.Load != "" {
		options = append(options, kgo.TransactionalID(session.Load), kgo.TransactionTimeout(transactionTimeout))
	}
	if err == nil {
		c.client, err = kgo.NewClient(options...)
	}
	if err != nil {
		return nil, target.Errorf(target.Fatal, "%w", err)
	}
	c.disconnect = sync.OnceFunc(c.client.Close)
	if err := c.client.Ping(ctx); err != nil {
		c.disconnect()
		if errors.Is(err, kerr.SaslAuthenticationFailed) {
			return nil, target.LoginError(err)
		}
		return nil, err
	}
	return c, nil
}

func (c *conn) Open(ctx context.Context, topic string, create bool) error {
	find := broker.Ensure
	if !create {
		find = broker.Describe
	}
	detail, err := find(ctx, c.client, topic)
	if err == nil && !create {
		_, err = find(ctx, c.client, LedgerTopic)
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return target.Errorf(target.Fatal, "a topic %w: %w", target.ErrAbsent, err)
	} else if err != nil {
		return err
	}
	c.topic, c.partitions = topic, len(detail.Partitions)
	// If the user may not read the topic's settings, the default size stays.
	text, _ := broker.Config(ctx, c.client, topic, "max.message.bytes")
	if most, err := strconv.ParseInt(text, 10, 32); err == nil {
		c.batchBytes.Store(int32(min(max(most, 512), 8<<20)))
	}
	return broker.EnsureLog(ctx, c.client, LedgerTopic)
}

// Claim commits a tombstone, and reads the ledger up to it. The topic's end offset is not enough: a
// transaction that the fencing has just ended may not have its marker yet.
func (c *conn) Claim(ctx context.Context, key string) (position []byte, err error) {
	c.key = []byte(key)
	barrier := &kgo.Record{Topic: LedgerTopic, Key: []byte("claim")}
	if err := c.Transact(ctx, func() error { c.pending = append(c.pending, barrier); return nil }); err != nil {
		return nil, err
	}
	err = broker.ReadLog(ctx, c.options, barrier, func(r *kgo.Record) {
		if string(r.Key) == key {
			position = r.Value
		}
	})
	return position, err
}

// Positions relies on the form of a ledger key: the load's id, a space, and the topic.
func (c *conn) Positions(ctx context.Context, topic string) (map[string]target.Position, error) {
	positions := map[string]target.Position{}
	if _, err := broker.Describe(ctx, c.client, LedgerTopic); errors.Is(err, kerr.UnknownTopicOrPartition) {
		return positions, nil
	} else if err != nil {
		return nil, err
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

func (c *conn) Record(position []byte) {
	c.pending = append(c.pending, &kgo.Record{Topic: LedgerTopic, Key: c.key, Value: position})
}

func (c *conn) Transact(ctx context.Context, work func() error) error {
	defer func() { c.pending = nil }()
	if err := work(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.disconnect)() // otherwise a record in flight would outlast ctx
	if err := c.client.BeginTransaction(); err != nil {
		return err
	}
	c.open = true
	if err := c.client.ProduceSync(ctx, c.pending...).FirstErr(); err != nil {
		return err
	}
	c.open = false
	return c.client.EndTransaction(ctx, kgo.TryCommit)
}

func (c *conn) Close() {
	defer c.disconnect()
	if c.open {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		context.AfterFunc(ctx, c.disconnect)
		_ = c.client.EndTransaction(ctx, kgo.TryAbort) // if this fails, the next attempt or the timeout aborts it
	}
}
