package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"sluice/sinks/broker"
)

// probeTimeout limits a request without which the reading can go on.
const probeTimeout = 2 * time.Second

// check looks for faults that a poll does not report, and publishes the offsets. It fails if the brokers are unreachable or a topic has changed.
func (s *session) check(ctx context.Context) error {
	outage := ""
	for _, topic := range s.settings.allTopics() {
		now, err := broker.Describe(ctx, s.client, topic)
		if err != nil {
			return err
		}
		if was := s.topics[topic]; now.ID != was.ID || len(now.Partitions) > len(was.Partitions) {
			return fmt.Errorf("the topic %s has changed", topic)
		}
		if slices.Contains(s.settings.Topics, topic) && outage == "" {
			if err := s.findEnds(ctx, now); err != nil {
				outage = fmt.Sprintf("a part of the topic %s cannot be read: %v", topic, err)
			}
		}
	}
	s.outage = outage
	if err := s.recordOffsets(ctx); err != nil {
		return err
	}
	s.groupFault = s.commitGroup(ctx)
	return nil
}

// findEnds asks each partition's leader. To a poll, a partition without one looks like a partition without records.
func (s *session) findEnds(ctx context.Context, topic kadm.TopicDetail) error {
	for _, p := range topic.Partitions.Sorted() {
		if p.Leader < 0 { // the request would only wait for its timeout
			return fmt.Errorf("partition %d has no leader", p.Partition)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	ends, err := checkResponse(kadm.NewClient(s.client).ListCommittedOffsets(ctx, topic.Topic))
	if err != nil {
		return err
	}
	for partition := range s.topics[topic.Topic].Partitions {
		end, found := ends.Lookup(topic.Topic, partition)
		if !found {
			return fmt.Errorf("partition %d is not listed", partition)
		}
		s.progress.at(topic.Topic, partition).end = end.Offset
	}
	return nil
}

// isCaughtUp reports whether every record that has been sent has been read, as far as the brokers have said.
func (s *session) isCaughtUp() bool {
	return s.outage == "" && !slices.ContainsFunc(s.reading, func(at *position) bool { return at.Offset < at.end })
}
