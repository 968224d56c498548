package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// CheckTopic returns an error for a name that Kafka would refuse.
func CheckTopic(name string) error {
	if len(name) > 249 || !regexp.MustCompile(`^[a-zA-Z0-9._-]+$`).MatchString(name) || name == "." || name == ".." {
		return fmt.Errorf("the topic %q cannot be used: choose up to 249 ASCII letters, digits and ._-", name)
	}
	return nil
}

// Describe returns a topic's partitions. If the topic is absent, it returns [kerr.UnknownTopicOrPartition].
func Describe(ctx context.Context, client *kgo.Client, topic string) (kadm.TopicDetail, error) {
	all, err := kadm.NewClient(client).Metadata(ctx, topic)
	if err == nil {
		err = all.Topics[topic].Err
	}
	if err != nil {
		return kadm.TopicDetail{}, fmt.Errorf("topic %s: %w", topic, err)
	}
	return all.Topics[topic], nil
}

// Ensure creates a topic with the cluster's defaults, unless it exists.
func Ensure(ctx context.Context, client *kgo.Client, topic string) (kadm.TopicDetail, error) {
	return ensure(ctx, client, topic, -1, nil)
}

// EnsureLog is [Ensure] for a compacted topic with one partition, which keeps each key's last record forever.
func EnsureLog(ctx context.Context, client *kgo.Client, topic string) error {
	_, err := ensure(ctx, client, topic, 1, map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("3600000")})
	if err != nil {
		return err
	}
	// If the cluster creates topics on first use, another client may have created this one without compaction.
	policy, err := Config(ctx, client, topic, "cleanup.policy")
	if err == nil && policy != "compact" {
		return fmt.Errorf("topic %s would eventually lose its records (%w): set its cleanup.policy to compact", topic, errNotCompacted)
	}
	return err
}

var errNotCompacted = errors.New("it is not compacted")

// Trimmed reports whether retention or an administrator has deleted records from the start of a log.
// Compaction leaves the start offset at zero.
func Trimmed(ctx context.Context, client *kgo.Client, topic string) (bool, error) {
	start, err := firstPartitionOffset(ctx, kadm.NewClient(client).ListStartOffsets, topic)
	return start > 0, err
}

func ensure(ctx context.Context, client *kgo.Client, topic string, partitions int32, configs map[string]*string) (kadm.TopicDetail, error) {
	for created := false; ; created = true {
		found, err := Describe(ctx, client, topic)
		if !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return found, err
		} else if created {
			time.Sleep(50 * time.Millisecond) // until the brokers know the new topic
		} else if _, err := kadm.NewClient(client).CreateTopic(ctx, partitions, -1, configs, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return found, fmt.Errorf("topic %s is absent, and cannot be created: %w", topic, err)
		}
	}
}

// Config returns one of a topic's settings.
func Config(ctx context.Context, client *kgo.Client, topic, key string) (string, error) {
	for tries := 0; ; tries++ {
		described, err := kadm.NewClient(client).DescribeTopicConfigs(ctx, topic)
		var found kadm.ResourceConfig
		if err == nil {
			found, err = described.On(topic, func(c *kadm.ResourceConfig) error { return c.Err })
		}
		switch {
		case errors.Is(err, kerr.UnknownTopicOrPartition) && tries < 40:
			time.Sleep(50 * time.Millisecond) // the broker that answers may not know a new topic yet
			continue
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			return "", fmt.Errorf("the setting %s cannot be read (%w): give the user DescribeConfigs on %s", key, err, topic)
		case err != nil:
			return "", fmt.Errorf("topic %s: %w", topic, err)
		}
		if at := slices.IndexFunc(found.Configs, func(c kadm.Config) bool { return c.Key == key }); at >= 0 {
			return found.Configs[at].MaybeValue(), nil
		}
		return "", nil
	}
}

// ReadLog visits the committed records of a topic's first partition that come before last, which must exist.
func ReadLog(ctx context.Context, options []kgo.Opt, last *kgo.Record, visit func(*kgo.Record)) error {
	client, err := kgo.NewClient(append(slices.Clip(options), kgo.FetchMaxWait(100*time.Millisecond),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{last.Topic: {0: kgo.NewOffset().AtStart()}}))...)
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if record.Offset >= last.Offset {
				return nil
			}
			visit(record)
		}
	}
}

// ReadWholeLog visits the committed records of a topic's first partition, up to its present end. It writes
// nothing. It waits for the transactions that are open, because committed records may follow theirs.
func ReadWholeLog(ctx context.Context, options []kgo.Opt, topic string, visit func(*kgo.Record)) error {
	// The last record is usually a transaction's marker, so the client must keep those.
	client, err := kgo.NewClient(append(slices.Clip(options), kgo.FetchMaxWait(100*time.Millisecond), kgo.KeepControlRecords(),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().AtStart()}}))...)
	if err != nil {
		return err
	}
	defer client.Close()
	start, err := firstPartitionOffset(ctx, kadm.NewClient(client).ListStartOffsets, topic)
	if err != nil {
		return err
	}
	end, err := firstPartitionOffset(ctx, kadm.NewClient(client).ListEndOffsets, topic)
	if err != nil {
		return err
	}
	for next := start; next < end; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			next = record.Offset + 1
			if !record.Attrs.IsControl() {
				visit(record)
			}
		}
	}
	return nil
}

func firstPartitionOffset(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error), topic string) (int64, error) {
	offsets, err := list(ctx, topic)
	if err != nil {
		return 0, err
	}
	first, found := offsets.Lookup(topic, 0)
	if !found {
		return 0, fmt.Errorf("topic %s: %w", topic, kerr.UnknownTopicOrPartition)
	}
	return first.Offset, first.Err
}

// FirstPartition sends all records of topic to its first partition. Other records are partitioned by key, as in Java's client.
func FirstPartition(topic string) kgo.Opt { return kgo.RecordPartitioner(partitioner{topic}) }

type partitioner struct{ log string }

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	if topic == p.log {
		return kgo.ManualPartitioner().ForTopic(topic)
	}
	return keyed{kgo.StickyKeyPartitioner(nil).ForTopic(topic)}
}

// ToPartition sends a record to the given partition. The client must use [FirstPartition].
func ToPartition(record *kgo.Record, partition int32) {
	record.Partition, record.Context = partition, addressed
}

var addressed = context.WithValue(context.Background(), keyed{}, true)

type keyed struct{ kgo.TopicPartitioner }

func (k keyed) RequiresConsistency(r *kgo.Record) bool {
	return isAddressed(r) || k.TopicPartitioner.RequiresConsistency(r)
}

func (k keyed) Partition(r *kgo.Record, partitions int) int {
	if isAddressed(r) {
		return int(r.Partition)
	}
	return k.TopicPartitioner.Partition(r, partitions)
}

func (k keyed) OnNewBatch() { k.TopicPartitioner.(kgo.TopicPartitionerOnNewBatch).OnNewBatch() }

func isAddressed(r *kgo.Record) bool { return r.Context != nil && r.Context.Value(keyed{}) != nil }

// Lasting reports whether an error is permanent until a person fixes it, like a wrong login. Any other error may be retried.
func Lasting(err error) bool {
	for _, lasting := range []error{
		errNotCompacted, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState, kerr.TopicAuthorizationFailed,
		kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.InvalidTopicException,
		kerr.PolicyViolation, kerr.InvalidRecord, kerr.UnsupportedVersion,
	} {
		if errors.Is(err, lasting) {
			return true
		}
	}
	return TooLarge(err) || errors.As(err, new(*kadm.AuthError)) || errors.As(err, new(*tls.CertificateVerificationError))
}
