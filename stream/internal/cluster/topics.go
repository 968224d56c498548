package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
)

// taskPartitions is the most loaders that can work at once.
const taskPartitions = 16

// An admin creates, checks and trims the cluster's topics. Each call is limited to the session timeout.
type admin struct {
	settings Settings
	client   *kgo.Client
	seeds    int // how many brokers the configuration names
}

func (a admin) limit(ctx context.Context) (context.Context, func()) {
	return context.WithTimeout(ctx, a.settings.SessionTimeout)
}

func (a admin) describe(ctx context.Context, topic string) (kadm.TopicDetail, error) {
	ctx, cancel := a.limit(ctx)
	defer cancel()
	return broker.Describe(ctx, a.client, topic)
}

// ensure creates a topic unless it exists. sluice trims a topic whose retention is "-1" itself.
func (a admin) ensure(ctx context.Context, topic string, partitions int32, retention string) (kadm.TopicDetail, error) {
	ctx, cancel := a.limit(ctx)
	defer cancel()
	found, err := a.describe(ctx, topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		if err := a.create(ctx, topic, partitions, retention); err != nil {
			return found, fmt.Errorf("topic %s is absent, and cannot be created: %w", topic, err)
		}
	}
	for errors.Is(err, kerr.UnknownTopicOrPartition) && deliver.Sleep(ctx, 50*time.Millisecond) == nil { // until the brokers know it
		found, err = a.describe(ctx, topic)
	}
	if err == nil && len(found.Partitions) != int(partitions) {
		err = fault.Usagef("topic %s has %d partitions, and needs %d: delete it before the cluster is founded, or choose another cluster.name", topic, len(found.Partitions), partitions)
	}
	return found, err
}

func (a admin) create(ctx context.Context, topic string, partitions int32, retention string) error {
	const wanted = 3
	brokers, err := kadm.NewClient(a.client).ListBrokers(ctx)
	if err != nil {
		return err
	}
	replicas := min(len(brokers), wanted)
	if replicas < min(a.seeds, wanted) {
		return fmt.Errorf("only %d of the brokers in kafka.brokers are up, so it would get too few replicas", len(brokers))
	}
	_, err = kadm.NewClient(a.client).CreateTopic(ctx, partitions, int16(replicas), map[string]*string{
		"cleanup.policy": new("delete"), "retention.ms": &retention, "retention.bytes": new("-1"), "segment.ms": new("3600000"),
		"min.insync.replicas": new(strconv.Itoa(min(replicas, 2))), "unclean.leader.election.enable": new("false"), "max.message.bytes": new("1048588"),
	}, topic)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	} else if err == nil {
		slog.Info("created a topic", "topic", topic, "replicas", replicas)
	}
	return err
}

func (a admin) ensureChangelog(ctx context.Context) (kadm.TopicDetail, error) {
	return a.ensure(ctx, a.settings.changelogTopic(), 1, "-1")
}

// otherTopics has the ids of the topics that hold nothing which a new leader needs.
type otherTopics struct{ control, tasks kadm.TopicID }

func (a admin) ensureOthers(ctx context.Context) (otherTopics, error) {
	control, err := a.ensure(ctx, a.settings.controlTopic(), 1, "3600000")
	if err != nil {
		return otherTopics{}, err
	}
	tasks, err := a.ensure(ctx, a.settings.tasksTopic(), taskPartitions, "-1")
	return otherTopics{control.ID, tasks.ID}, err
}

// checkRetention fails if Kafka could drop a record of the changelog.
func (a admin) checkRetention(ctx context.Context) error {
	ctx, cancel := a.limit(ctx)
	defer cancel()
	topic := a.settings.changelogTopic()
	described, err := kadm.NewClient(a.client).DescribeTopicConfigs(ctx, topic)
	if err != nil {
		return err
	}
	configs, err := described.On(topic, func(c *kadm.ResourceConfig) error { return c.Err })
	needed := map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "unclean.leader.election.enable": "false"}
	for _, c := range configs.Configs {
		if value, matters := needed[c.Key]; matters && c.MaybeValue() != value {
			return fault.Usagef("topic %s has %s=%s, so Kafka could drop changes that no snapshot covers: set it to %s. sluice trims the topic itself", topic, c.Key, c.MaybeValue(), value)
		}
	}
	return err
}

// lostLog is the next step when the changelog cannot be trusted.
const lostLog = "This node stops, so that it never serves an incomplete DND list. See \"What each failure looks like\" in docs/cluster.md"

// checkIdentity fails if the changelog is not the topic on which the cluster was founded.
func (a admin) checkIdentity(ctx context.Context, id identity) error {
	topic := a.settings.changelogTopic()
	found, err := a.describe(ctx, topic)
	// A broker that has only just heard of a topic, or has only just started, may not know it.
	for tries := 0; errors.Is(err, kerr.UnknownTopicOrPartition) && tries < 6 && deliver.Sleep(ctx, a.settings.heartbeatInterval()) == nil; tries++ {
		found, err = a.describe(ctx, topic)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return fault.Usagef("the changelog %s has been deleted, or kafka.brokers names other brokers. %s", topic, lostLog)
	case err == nil && found.ID.String() != id.Topic:
		return fault.Usagef("the changelog %s has been deleted and created again. %s", topic, lostLog)
	}
	return err
}

type listOffsets func(*kadm.Client, context.Context, ...string) (kadm.ListedOffsets, error)

func (a admin) offsets(ctx context.Context, list listOffsets, topic string) (map[int32]kadm.ListedOffset, error) {
	ctx, cancel := a.limit(ctx)
	defer cancel()
	listed, err := list(kadm.NewClient(a.client), ctx, topic)
	if err == nil {
		err = listed.Error()
	}
	if err == nil && len(listed[topic]) == 0 {
		err = kerr.UnknownTopicOrPartition
	}
	if err != nil {
		return nil, fmt.Errorf("topic %s: %w", topic, err)
	}
	return listed[topic], nil
}

// logOffset returns the changelog's start, its end, or the end of what is committed.
func (a admin) logOffset(ctx context.Context, list listOffsets) (int64, error) {
	offsets, err := a.offsets(ctx, list, a.settings.changelogTopic())
	return offsets[0].Offset, err
}

// trim drops a partition's records before an offset.
func (a admin) trim(ctx context.Context, topic string, partition int32, before int64) error {
	ctx, cancel := a.limit(ctx)
	defer cancel()
	trimmed, err := kadm.NewClient(a.client).DeleteRecords(ctx, kadm.Offsets{topic: {partition: {Topic: topic, Partition: partition, At: before}}})
	if err == nil {
		err = trimmed.Error()
	}
	if err != nil {
		return fmt.Errorf("topic %s cannot be trimmed: %w", topic, err)
	}
	return nil
}
