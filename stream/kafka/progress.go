package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/state"
	"sluice/stream/internal/source"
)

// progress is the checkpoint of how far the topics have been read. The group's
// offsets are used only to monitor the lag, and by a service that takes over.
type progress struct {
	// State is the id of this state folder.
	State     string      `json:"state"`
	Counter   uint64      `json:"counter"`
	Positions []*position `json:"positions"`
}

// A position is the location of the next record to read in a partition.
type position struct {
	location
	TopicID string `json:"topic_id"`
	// Generation counts how often the offsets have restarted, for example because the topic was created again.
	Generation int `json:"generation,omitempty"`
	end        int64
}

func loadProgress(store *state.Store) (*progress, error) {
	saved, err := source.Checkpoints[progress](store, progressKey)
	if len(saved) == 0 {
		return &progress{State: rand.Text()}, err
	}
	return saved[0], nil
}

func (p *progress) next() uint64 {
	p.Counter++
	return p.Counter
}

// at returns nil for a partition that has never been read.
func (p *progress) at(topic string, partition int32) *position {
	for _, at := range p.Positions {
		if at.Partition == partition && at.Topic == topic {
			return at
		}
	}
	return nil
}

// startOffsets returns where to read each partition of a topic, and reports any lost records.
func (s *session) startOffsets(ctx context.Context, topic string) (map[int32]kgo.Offset, error) {
	detail, err := broker.Ensure(ctx, s.client, topic)
	if err != nil {
		return nil, err
	}
	admin := kadm.NewClient(s.client)
	starts, err := checkResponse(admin.ListStartOffsets(ctx, topic))
	if err != nil {
		return nil, err
	}
	ends, err := checkResponse(admin.ListEndOffsets(ctx, topic))
	if err != nil {
		return nil, err
	}
	group, err := checkResponse(admin.FetchOffsetsForTopics(ctx, s.settings.Group, topic))
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("group %s: %w", s.settings.Group, err)
	}
	offsets := map[int32]kgo.Offset{}
	for partition := range detail.Partitions {
		start, found := starts.Lookup(topic, partition)
		end, _ := ends.Lookup(topic, partition)
		committed, _ := group.Lookup(topic, partition)
		if !found {
			return nil, fmt.Errorf("partition %d of %s has no leader yet", partition, topic)
		}
		at, err := s.startPosition(location{topic, partition, start.Offset}, end.Offset, detail.ID.String(), committed.Offset)
		if err != nil {
			return nil, err
		}
		offsets[partition] = kgo.NewOffset().At(at.Offset)
		s.reading = append(s.reading, at)
	}
	return offsets, nil
}

func checkResponse[Answer interface{ Error() error }](answer Answer, err error) (Answer, error) {
	if err == nil {
		err = answer.Error()
	}
	return answer, err
}

func (s *session) startPosition(start location, end int64, topicID string, committed kadm.Offset) (*position, error) {
	at := s.progress.at(start.Topic, start.Partition)
	switch {
	case at == nil:
		at = &position{location: start, TopicID: topicID}
		if committed.At > end { // the offset belongs to an earlier topic with this name
			committed.At = 0
		}
		at.Offset = max(start.Offset, committed.At)
		s.progress.Positions = append(s.progress.Positions, at)
	case at.TopicID != topicID:
		s.reportLoss(at.location, "the topic has been created again, and is read from its start")
		at.TopicID, at.Offset, at.Generation = topicID, start.Offset, at.Generation+1
	case at.Offset > end:
		s.reportLoss(at.location, fmt.Sprintf("the partition has been truncated to offset %d, and is read from there", end))
		at.Offset, at.Generation = end, at.Generation+1
	case committed.At > at.Offset && committed.At <= end && committed.Metadata != "":
		if !s.consumer.takeOver {
			return nil, fmt.Errorf("%s has been audited further than this state folder knows, so the folder may be an old copy: %w", at.Topic, errNotOwner)
		}
		at.Offset = committed.At
	}
	if at.Offset < start.Offset {
		s.reportLoss(at.location, fmt.Sprintf("%d records were deleted before they were read: have them sent again, and raise the topic's retention", start.Offset-at.Offset))
		at.Offset = start.Offset
	}
	at.end = end
	return at, nil
}

// commitGroup commits, for each partition, the first offset of the oldest batch that is not yet audited.
func (s *session) commitGroup(ctx context.Context) error {
	var offsets kadm.Offsets
	var unaudited []location
	for _, in := range s.auditor.awaitingAudit() {
		unaudited = append(unaudited, in.FirstRecords...)
	}
	for _, b := range s.open {
		unaudited = append(unaudited, b.FirstRecords...)
	}
	for _, at := range s.reading {
		low := at.Offset
		for _, first := range unaudited {
			if first.Topic == at.Topic && first.Partition == at.Partition {
				low = min(low, first.Offset)
			}
		}
		offsets.Add(kadm.Offset{Topic: at.Topic, Partition: at.Partition, At: low, LeaderEpoch: -1, Metadata: s.progress.State})
	}
	return kadm.NewClient(s.client).CommitAllOffsets(ctx, s.settings.Group, offsets)
}
