package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	batchBytes  atomic.Int32
	settingsErr error

	topic      string
	partitions int
	byKey      kgo.TopicPartitioner
	entry      ledgerEntry
	pending    []*kgo.Record
	open       bool // whether a transaction is open
}

// If a loader dies, its open transaction blocks the topics' readers for this long.
const transactionTimeout = 20 * time.Second

// Connect implements [target.Dialect]. The load's name is the transactional id, so a new connection fences the old.
func (d Dialect) Connect(ctx context.Context, url string, session target.Session) (target.Conn, error) {
	c := &conn{}
	c.batchBytes.Store(broker.DefaultBatchBytes)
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
	c.topic, c.partitions, c.byKey = topic, len(detail.Partitions), kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	most, sizeErr := broker.BatchBytes(ctx, c.client, topic)
	c.batchBytes.Store(most)
	ledgerErr := broker.EnsureLog(ctx, c.client, LedgerTopic)
	for _, err := range []error{sizeErr, ledgerErr} {
		if err != nil && !broker.Lasting(err) {
			return err
		}
	}
	c.settingsErr = cmp.Or(sizeErr, ledgerErr)
	if ledgerErr != nil {
		if _, err := broker.Describe(ctx, c.client, LedgerTopic); err != nil { // there is no ledger to go on with
			return ledgerErr
		}
	}
	return nil
}

func (c *conn) CheckSettings() error { return c.settingsErr }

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
	if err := c.client.ProduceSync(ctx, c.pending...).FirstErr(); broker.TooLarge(err) {
		return c.explainTooLarge(ctx, err)
	} else if err != nil {
		return err
	}
	c.open = false
	return c.client.EndTransaction(ctx, kgo.TryCommit)
}

// explainTooLarge asks for a new connection if the topic's limit has been lowered, because a client keeps its first batch size.
func (c *conn) explainTooLarge(ctx context.Context, cause error) error {
	switch most, err := broker.BatchBytes(ctx, c.client, c.topic); {
	case err != nil:
		return err
	case most < c.batchBytes.Load():
		return target.Errorf(target.Transient, "topic %s now takes only %d bytes at once", c.topic, most)
	}
	return fmt.Errorf("%w: raise max.message.bytes of the topics %s and %s", cause, c.topic, LedgerTopic)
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
