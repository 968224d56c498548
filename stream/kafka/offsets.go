package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream/internal/fault"
)

// An offsetsRecord tells another state folder, or an old copy of this one, how far a topic has been audited.
//
// It is kept in the owners topic. The group gets the same offsets, to show the lag, but Kafka
// forgets those after a week, and any consumer that joins the group can change or block them.
type offsetsRecord struct {
	TopicID string `json:"topic_id"`
	// Offsets has, for each partition, the first offset of the oldest batch that is not yet audited.
	Offsets []int64 `json:"offsets"`
}

// offsetsKey, followed by a topic, is the key of its record. No claim has such a key, since no topic has a slash.
const offsetsKey = "offsets/"

var errNoOffsets = fault.Usagef("auditing it all again could call people twice, so this service audits nothing." +
	" Set the group's offsets with kafka-consumer-groups.sh --reset-offsets, and start with --take-over again")

// auditedOffsets returns the offsets for a topic's record.
func (s *session) auditedOffsets(topic string) []int64 {
	offsets := make([]int64, len(s.topics[topic].Partitions))
	for partition := range offsets {
		offsets[partition] = s.progress.at(topic, int32(partition)).Offset
	}
	holdBack := func(b *spooledBatch) {
		for _, first := range b.FirstRecords {
			if first.Topic == topic && int(first.Partition) < len(offsets) {
				offsets[first.Partition] = min(offsets[first.Partition], first.Offset)
			}
		}
	}
	for _, in := range s.auditor.awaitingAudit() {
		holdBack(in.spooledBatch)
	}
	for _, b := range s.open {
		holdBack(b)
	}
	return offsets
}

// recordOffsets must follow a checkpoint. Offsets that are ahead of it would make this state folder look like an old copy.
func (s *session) recordOffsets(ctx context.Context) error {
	for _, topic := range s.settings.Topics {
		offsets := s.auditedOffsets(topic)
		if slices.Equal(offsets, s.recorded[topic]) {
			continue
		}
		value, _ := json.Marshal(offsetsRecord{s.topics[topic].ID.String(), offsets}) // cannot fail: it has only plain values
		if err := s.client.ProduceSync(ctx, &kgo.Record{Topic: s.settings.Owners, Key: []byte(offsetsKey + topic), Value: value}).FirstErr(); err != nil {
			return fmt.Errorf("topic %s: %w", s.settings.Owners, err)
		}
		s.recorded[topic] = offsets
	}
	return nil
}

// commitGroup gives the recorded offsets to the group. If that fails, it returns a warning.
func (s *session) commitGroup(ctx context.Context) string {
	var offsets kadm.Offsets
	for topic, recorded := range s.recorded {
		for partition, at := range recorded {
			offsets.Add(kadm.Offset{Topic: topic, Partition: int32(partition), At: at, LeaderEpoch: -1, Metadata: s.progress.State})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch err := kadm.NewClient(s.client).CommitAllOffsets(ctx, s.settings.Group, offsets); {
	case err == nil:
		return ""
	case errors.Is(err, kerr.UnknownMemberID): // a group with members takes commits only from them
		return fmt.Sprintf("another consumer has joined the group %s, so the group's lag is not this service's: give that consumer a group of its own", s.settings.Group)
	default:
		return fmt.Sprintf("the lag of the group %s is out of date: %v", s.settings.Group, err)
	}
}

// A history is what is known of a topic's earlier readers.
type history struct {
	hadOwner bool
	// recorded is nil if the owners topic has no record, and empty if that is of an earlier topic with this name.
	recorded []int64
	group    map[int32]kadm.OffsetResponse
}

// An auditedOffset is negative if it is unknown.
type auditedOffset struct {
	at       int64
	bySluice bool // and not by an administrator or another consumer
}

// stateID matches the metadata of sluice's commits. Other clients leave that empty, or put their member id there.
var stateID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z2-7]{26}$`) })

func (s *session) readHistory(ctx context.Context, topic kadm.TopicDetail, owners ownersLog) (history, error) {
	group, err := checkResponse(kadm.NewClient(s.client).FetchOffsetsForTopics(ctx, s.settings.Group, topic.Topic))
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return history{}, fmt.Errorf("group %s: %w", s.settings.Group, err)
	}
	h, id := history{group: group[topic.Topic]}, topic.ID.String()
	if record, found := owners.offsets[topic.Topic]; record.TopicID == id {
		h.recorded = record.Offsets
	} else if found {
		h.recorded = []int64{}
	}
	own := s.progress.at(topic.Topic, 0)
	h.hadOwner = owners.trimmed || h.recorded != nil || own != nil && own.TopicID == id
	for _, c := range owners.claims {
		h.hadOwner = h.hadOwner || c.Topic == topic.Topic
	}
	for _, committed := range h.group {
		h.hadOwner = h.hadOwner || stateID().MatchString(committed.Metadata)
	}
	return h, nil
}

// audited still heeds sluice's commits to the group, because the first release wrote no record.
func (h history) audited(partition int32) auditedOffset {
	offset := auditedOffset{at: -1}
	if committed, found := h.group[partition]; found {
		offset = auditedOffset{committed.At, stateID().MatchString(committed.Metadata)}
	}
	if len(h.recorded) == 0 {
		return offset
	}
	var recorded int64 // zero for a partition that was added later
	if int(partition) < len(h.recorded) {
		recorded = h.recorded[partition]
	}
	if offset.bySluice {
		recorded = max(recorded, offset.at)
	}
	return auditedOffset{recorded, true}
}

func (h history) isForgotten() bool {
	for _, committed := range h.group {
		if committed.At >= 0 {
			return false
		}
	}
	return h.recorded == nil
}
