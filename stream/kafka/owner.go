package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/stream/internal/fault"
)

// A claim assigns a topic to a state folder.
//
// Two state folders on one topic would each miss the other's contacts, even if they never ran at
// the same time. A consumer group cannot prevent that, because it forgets its members. So claims
// are kept in a compacted topic, keyed by topic and state, and the oldest claim wins.
type claim struct {
	Topic string `json:"topic"`
	State string `json:"state"`
	Host  string `json:"host"`
	// Process distinguishes a copy of the state folder from the original.
	Process string `json:"process"`
	// Since is the offset of the state's first claim. In that first claim it is nil.
	Since *int64 `json:"since,omitempty"`
}

func (c claim) key() []byte { return []byte(c.Topic + " " + c.State) }

var errNotOwner = fault.Usagef("this service would miss the other one's contacts and call people twice, so it audits nothing." +
	" Use the other state folder or other topics. If that folder is lost, import its DND list and contacts here, and start once with --take-over")

var errLostClaim = fault.Usagef("two state folders would call people twice, so this service audits nothing." +
	" If this folder is the one with the topic's contacts, start once with --take-over")

// An ownersLog is the content of the owners topic.
type ownersLog struct {
	claims  map[string]claim         // by key
	offsets map[string]offsetsRecord // by topic
	trimmed bool                     // whether it has lost records
}

func (s *session) readOwners(ctx context.Context) (ownersLog, error) {
	log := ownersLog{claims: map[string]claim{}, offsets: map[string]offsetsRecord{}}
	barrier := &kgo.Record{Topic: s.settings.Owners, Key: []byte("barrier")}
	if err := s.client.ProduceSync(ctx, barrier).FirstErr(); err != nil {
		return log, fmt.Errorf("topic %s: %w", barrier.Topic, err)
	}
	err := broker.ReadLog(ctx, s.consumer.options, barrier, func(r *kgo.Record) {
		var c claim
		var offsets offsetsRecord
		switch topic, isOffsets := strings.CutPrefix(string(r.Key), offsetsKey); {
		case isOffsets && json.Unmarshal(r.Value, &offsets) == nil:
			log.offsets[topic] = offsets
		case isOffsets:
			delete(log.offsets, topic)
		case json.Unmarshal(r.Value, &c) == nil:
			c.Since = cmp.Or(c.Since, log.claims[string(r.Key)].Since, &r.Offset)
			log.claims[string(r.Key)] = c
		default:
			delete(log.claims, string(r.Key))
		}
	})
	return log, err
}

// olderClaims returns the claims on our topics that are older than ours.
func (s *session) olderClaims(claims map[string]claim) (older []claim) {
	for _, topic := range s.settings.Topics {
		own := claims[string(claim{Topic: topic, State: s.progress.State}.key())]
		for _, c := range claims {
			if c.Topic == topic && c.State != s.progress.State && (own.Since == nil || *c.Since < *own.Since) {
				older = append(older, c)
			}
		}
	}
	return older
}

// checkOwner fails if another state folder has an older claim on one of our topics.
func (s *session) checkOwner(claims map[string]claim) error {
	if older := s.olderClaims(claims); len(older) > 0 {
		return fmt.Errorf("the topic %s belongs to another state folder, last seen on the host %s: %w", older[0].Topic, older[0].Host, errNotOwner)
	}
	return nil
}

func (s *session) checkClaims(ctx context.Context) (log ownersLog, err error) {
	if err := broker.EnsureLog(ctx, s.client, s.settings.Owners); err != nil {
		return log, err
	}
	if s.topics[s.settings.Owners], err = broker.Describe(ctx, s.client, s.settings.Owners); err != nil {
		return log, err
	}
	if log, err = s.readOwners(ctx); err != nil {
		return log, err
	}
	log.trimmed, err = broker.Trimmed(ctx, s.client, s.settings.Owners)
	if err == nil && !s.consumer.takeOver {
		err = s.checkOwner(log.claims)
	}
	return log, err
}

// checkClaimKept follows checkOwner. It fails if a topic has had an owner, and nobody's claim is left.
// A service that has been running all along is that owner, and claims the topic again.
func (s *session) checkClaimKept(topic string, log ownersLog, past history) error {
	_, claimed := log.claims[string(claim{Topic: topic, State: s.progress.State}.key())]
	if claimed || !past.hadOwner || s.consumer.takeOver || s.consumer.hasClaimed {
		return nil
	}
	return fmt.Errorf("the topic %s has lost the record of which state folder owns %s: %w", s.settings.Owners, topic, errLostClaim)
}

// claim makes the topics ours, and returns the offset from which to watch for a take-over.
func (s *session) claim(ctx context.Context, claims map[string]claim) (int64, error) {
	var records []*kgo.Record
	for _, older := range s.olderClaims(claims) {
		records = append(records, &kgo.Record{Topic: s.settings.Owners, Key: older.key()})
	}
	host, _ := os.Hostname()
	for _, topic := range s.settings.Topics {
		own := claim{Topic: topic, State: s.progress.State, Host: host, Process: s.consumer.process}
		own.Since = claims[string(own.key())].Since
		value, _ := json.Marshal(own) // cannot fail: it has only plain values
		records = append(records, &kgo.Record{Topic: s.settings.Owners, Key: own.key(), Value: value})
	}
	if err := s.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return 0, err
	}
	log, err := s.readOwners(ctx) // another service may have claimed at the same time
	return records[len(records)-1].Offset + 1, cmp.Or(err, s.checkOwner(log.claims))
}

// checkTakeOver fails if a record of the owners topic shows that another process took over one of our topics.
func (s *session) checkTakeOver(r *kgo.Record) error {
	var other claim
	_ = json.Unmarshal(r.Value, &other) // a tombstone leaves it empty
	for _, topic := range s.settings.Topics {
		if string(r.Key) == string(claim{Topic: topic, State: s.progress.State}.key()) && other.Process != s.consumer.process {
			return fmt.Errorf("another service has taken over the topic %s: %w", topic, errNotOwner)
		}
	}
	return nil
}
