package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
)

// A session is one attempt to consume. It starts from the checkpoints, and any error ends it.
// It does not join the consumer group, so a restart need not wait for a dead member to time out.
type session struct {
	*assembler
	consumer   *Consumer
	client     *kgo.Client
	disconnect func() // closes the client once, because concurrent calls of Close are unsafe
	reading    []*position
	topics     map[string]kadm.TopicDetail // all that it uses, as they were at its start
	recorded   map[string][]int64          // the offsets that it last wrote to the owners topic

	// Why the last check could not see the end of every partition, and why it could not commit the group's offsets.
	outage, groupFault string
}

const (
	pollWait       = 100 * time.Millisecond
	requestTimeout = 15 * time.Second

	maxDecompressedBytes = 64 << 20 // for the records that a producer compressed together
)

func (c *Consumer) newSession() (*session, error) {
	s := &session{consumer: c, topics: map[string]kadm.TopicDetail{}, recorded: map[string][]int64{}, assembler: &assembler{
		settings: c.settings, engine: c.engine(), auditor: c.auditor,
		open: map[string]*spooledBatch{}, changed: map[*spooledBatch]bool{}, written: map[uint64]bool{}, progressChanged: true,
	}}
	batches, err := loadBatches(s.engine.Store())
	if err != nil {
		return nil, err
	}
	for _, b := range batches {
		if b.isOpen() {
			s.open[b.Key] = b
		}
	}
	if s.progress, err = loadProgress(s.engine.Store()); err != nil {
		return nil, err
	}
	if _, err := s.commit(); err != nil { // save the state's id before any broker sees it
		return nil, err
	}
	s.client, err = kgo.NewClient(append(slices.Clip(c.options), broker.FirstPartition(c.settings.Owners),
		kgo.FetchMaxBytes(16<<20), kgo.FetchMaxPartitionBytes(8<<20), kgo.MaxConcurrentFetches(2), kgo.MaxDecompressBatchBytes(maxDecompressedBytes),
		kgo.FetchMaxWait(500*time.Millisecond), kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.KeepControlRecords(),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{}))...)
	s.disconnect = sync.OnceFunc(s.client.Close)
	return s, err
}

func (s *session) withTimeout(ctx context.Context, call func(context.Context) error) error {
	return withTimeout(ctx, s.disconnect, call)
}

// withTimeout disconnects if ctx ends or the time runs out, because a record in flight ignores ctx.
func withTimeout(ctx context.Context, disconnect func(), call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, disconnect)()
	err := call(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the brokers did not answer in %v", requestTimeout)
	}
	return err
}

func (s *session) begin(ctx context.Context) error {
	if err := s.client.Ping(ctx); err != nil {
		return err
	}
	// Claim last, so that a service that fails these checks does not displace another.
	offsets := map[string]map[int32]kgo.Offset{}
	owners, err := s.checkClaims(ctx)
	for _, topic := range append([]string{s.settings.Receipts, s.settings.Rejected}, s.settings.Topics...) {
		if err == nil {
			s.topics[topic], err = broker.Ensure(ctx, s.client, topic)
		}
	}
	for _, topic := range s.settings.Topics {
		if err == nil {
			offsets[topic], err = s.startOffsets(ctx, topic, owners)
		}
	}
	if err != nil {
		return err
	}
	watchFrom, err := s.claim(ctx, owners.claims)
	if err != nil {
		return err
	}
	offsets[s.settings.Owners] = map[int32]kgo.Offset{0: kgo.NewOffset().At(watchFrom)}
	s.progressChanged = true
	s.client.AddConsumePartitions(offsets)
	return nil
}

func (s *session) reportLoss(at location, what string) {
	slog.Error("records may be lost", "topic", at.Topic, "partition", at.Partition, "offset", at.Offset, "reason", what)
	s.rejected = append(s.rejected, s.settings.rejection(&kgo.Record{Topic: at.Topic, Partition: at.Partition, Offset: at.Offset}, what))
}

// step polls once and checkpoints the result. elapsed is the time that the last step took.
func (s *session) step(ctx context.Context, elapsed time.Duration) error {
	poll, cancel := context.WithTimeout(ctx, pollWait)
	fetches := s.client.PollFetches(poll)
	cancel()
	var oversized []*kgo.ErrDecompressTooLarge
	for _, failure := range fetches.Errors() {
		if batch, is := errors.AsType[*kgo.ErrDecompressTooLarge](failure.Err); is && failure.Topic != s.settings.Owners {
			oversized = append(oversized, batch)
		} else if !errors.Is(failure.Err, poll.Err()) && !errors.Is(failure.Err, context.DeadlineExceeded) {
			return fmt.Errorf("topic %s: %w", failure.Topic, failure.Err)
		}
	}
	var partitions []kgo.FetchTopicPartition
	var err error
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if p.Topic == s.settings.Owners {
			p.EachRecord(func(r *kgo.Record) { err = cmp.Or(err, s.checkTakeOver(r)) })
		} else if len(p.Records) > 0 {
			partitions = append(partitions, p)
		}
	})
	if err != nil {
		return err
	}
	// If records have waited in several partitions, start with the partition that has the oldest.
	slices.SortStableFunc(partitions, func(a, b kgo.FetchTopicPartition) int { return a.Records[0].Timestamp.Compare(b.Records[0].Timestamp) })
	s.cache = recordCache{}
	behind := false
	for _, p := range partitions {
		at := s.progress.at(p.Topic, p.Partition)
		for _, r := range p.Records {
			if s.writeErr == nil && !r.Attrs.IsControl() {
				s.addRecord(r)
			}
		}
		at.Offset, at.end, s.progressChanged = p.Records[len(p.Records)-1].Offset+1, p.LastStableOffset, true
		behind = behind || at.Offset < at.end
	}
	for _, batch := range oversized {
		s.skip(batch)
	}
	if s.writeErr != nil {
		return s.writeErr
	} else if !behind {
		s.age(elapsed, s.isCaughtUp())
	}
	return s.save(ctx)
}

func (s *session) skip(batch *kgo.ErrDecompressTooLarge) {
	s.reportLoss(location{batch.Topic, batch.Partition, batch.Offset},
		fmt.Sprintf("%d records unpack to more than %d bytes: send them again, in chunks", batch.NextOffset-batch.Offset, maxDecompressedBytes))
	s.progress.at(batch.Topic, batch.Partition).Offset, s.progressChanged = batch.NextOffset, true
	s.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{batch.Topic: {batch.Partition: {Epoch: batch.Epoch, Offset: batch.NextOffset}}})
}

func (s *session) save(ctx context.Context) error {
	if len(s.rejected) > 0 {
		if err := s.auditor.sendRejections(ctx, s.rejected); err != nil {
			return err
		}
		s.rejected = nil
	}
	closed, err := s.commit()
	s.auditor.add(closed)
	return err
}

// status sets Paused only if audits will free space. If all batches are still open, only more records can do that.
func (s *session) status() Status {
	queued, status := s.auditor.pending(), Status{Connected: true, Warning: cmp.Or(s.outage, s.auditor.producer.warning(), s.groupFault)}
	for _, b := range s.openBatches() {
		waiting := map[string]string{kindChunk: fmt.Sprintf("for the rest of its %d bytes", b.Size), kindRow: "for its end record", kindAuto: "for more rows"}[b.Kind]
		if b.Refusal == "" {
			status.Pending = append(status.Pending, b.waiting(waiting))
		}
	}
	status.Pending = append(queued, status.Pending...)
	for _, b := range status.Pending {
		status.SpoolBytes += b.Bytes
	}
	for _, at := range s.reading {
		status.Lag += max(at.end-at.Offset, 0)
	}
	status.Paused = len(queued) > 0 && (status.SpoolBytes >= s.settings.SpoolBytes || len(queued) >= maxOpenBatches)
	return status
}
