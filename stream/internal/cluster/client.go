package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/stream/internal/fault"
)

// connect returns a client that is closed when ctx ends, because a record in flight ignores its own context.
// disconnect closes it earlier, and may be called more than once.
func (n *Node) connect(ctx context.Context, more ...kgo.Opt) (_ *kgo.Client, disconnect func(), _ error) {
	ctx, cancel := context.WithCancel(ctx)
	options := append(slices.Clip(n.kafka), kgo.WithContext(ctx), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.FetchMaxWait(time.Second), kgo.DialTimeout(3*time.Second), kgo.MetadataMaxAge(n.settings.SessionTimeout),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return 10 * time.Millisecond << min(tries, 5) }))
	client, err := kgo.NewClient(append(options, more...)...)
	if err != nil {
		cancel()
		return nil, nil, fault.Usagef("kafka: %v", err)
	}
	disconnect = sync.OnceFunc(func() {
		cancel()
		client.Close()
	})
	context.AfterFunc(ctx, disconnect)
	return client, disconnect, nil
}

// leaveTimeout is how long a node tries to tell a group that it leaves. After that, its session has to run out.
const leaveTimeout = time.Second

// joinGroup makes the node a member of a consumer group until leave is called. It never commits an offset.
// No rebalance happens while visit runs.
func (s *session) joinGroup(group, topic string, visit func(*kgo.Record), more ...kgo.Opt) (leave func(), _ error) {
	client, disconnect, err := s.connect(context.Background(), append(more,
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(), kgo.FetchIsolationLevel(kgo.ReadUncommitted()),
		kgo.SessionTimeout(s.settings.SessionTimeout), kgo.RebalanceTimeout(s.settings.SessionTimeout), kgo.HeartbeatInterval(s.settings.heartbeatInterval()))...)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	polling.Go(func() {
		for ctx.Err() == nil {
			fetches := client.PollFetches(ctx)
			fetches.EachRecord(visit)
			client.AllowRebalance()
			if err := fetches.Err(); errors.Is(err, kerr.InvalidSessionTimeout) {
				s.fail(fault.Usagef("the brokers refuse a session_timeout of %v: keep it within their group.min.session.timeout.ms and group.max.session.timeout.ms", s.settings.SessionTimeout))
			} else if broker.Lasting(err) {
				s.fail(err)
			}
		}
	})
	return sync.OnceFunc(func() {
		stop()
		polling.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		_ = client.LeaveGroupContext(ctx)
		disconnect()
	}), nil
}
