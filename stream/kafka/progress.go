package kafka

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/state"
	"sluice/stream/internal/source"
)

// progress is the checkpoint of how far the topics have been read. A restart needs no offset from the brokers.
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
func (s *session) startOffsets(ctx context.Context, topic string, owners ownersLog) (map[int32]kgo.Offset, error) {
	detail, admin := s.topics[topic], kadm.NewClient(s.client)
	starts, err := checkResponse(admin.ListStartOffsets(ctx, topic))
	if err != nil {
		return nil, err
	}
	ends, err := checkResponse(admin.ListEndOffsets(ctx, topic))
	if err != nil {
		return nil, err
	}
	past, err := s.readHistory(ctx, detail, owners)
	if err != nil {
		return nil, err
	}
	if err := s.checkClaimKept(topic, owners, past); err != nil {
		return nil, err
	}
	offsets := map[int32]kgo.Offset{}
	for partition := range detail.Partitions {
		start, found := starts.Lookup(topic, partition)
		end, _ := ends.Lookup(topic, partition)
		if !found {
			return nil, fmt.Errorf("partition %d of %s has no leader yet", partition, topic)
		}
		at, err := s.startPosition(location{topic, partition, start.Offset}, end.Offset, detail.ID.String(), past.audited(partition))
		if err != nil {
			return nil, err
		}
		if s.consumer.takeOver && past.hadOwner && past.isForgotten() && at.Offset < end.Offset {
			return nil, fmt.Errorf("nothing says how far %s has been audited, because the offsets of the group %s are gone: %w", topic, s.settings.Group, errNoOffsets)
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

func (s *session) startPosition(start location, end int64, topicID string, audited auditedOffset) (*position, error) {
	at := s.progress.at(start.Topic, start.Partition)
	switch {
	case at == nil:
		at = &position{location: start, TopicID: topicID}
		if audited.at > end { // the offset belongs to an earlier topic with this name
			audited.at = 0
		}
		at.Offset = max(start.Offset, audited.at)
		s.progress.Positions = append(s.progress.Positions, at)
	case at.TopicID != topicID:
		s.reportLoss(at.location, "the topic has been created again, and is read from its start")
		at.TopicID, at.Offset, at.Generation = topicID, start.Offset, at.Generation+1
	case at.Offset > end:
		s.reportLoss(at.location, fmt.Sprintf("the partition has been truncated to offset %d, and is read from there", end))
		at.Offset, at.Generation = end, at.Generation+1
	case audited.at <= at.Offset || audited.at > end:
	case s.consumer.takeOver:
		at.Offset = audited.at
	case audited.bySluice:
		return nil, fmt.Errorf("%s has been audited further than this state folder knows, so the folder may be an old copy: %w", at.Topic, errNotOwner)
	}
	if at.Offset < start.Offset {
		s.reportLoss(at.location, fmt.Sprintf("%d records were deleted before they were read: have them sent again, and raise the topic's retention", start.Offset-at.Offset))
		at.Offset = start.Offset
	}
	at.end = end
	return at, nil
}
