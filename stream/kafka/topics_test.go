package kafka_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sluice/sinks"
	"sluice/sinks/broker"
	"sluice/stream"
	"sluice/stream/kafka"
)

func (b *fixture) topicID(topic string) kadm.TopicID {
	detail, _ := broker.Describe(b.Context(), b.client, topic)
	return detail.ID
}

func (b *fixture) delete(topic string) {
	old := b.topicID(topic)
	must(b.admin().DeleteTopic(b.Context(), topic))
	b.until("deleted "+topic, func() bool { return b.topicID(topic) != old })
}

// awaitAgain waits until sluice has created a deleted topic, and makes the fixture read the new one.
func (b *fixture) awaitAgain(topic string) {
	b.until("created "+topic, func() bool { return b.topicID(topic) != kadm.TopicID{} })
	b.client.PurgeTopicsFromClient(topic)
	b.client.AddConsumeTopics(topic)
	b.unread[topic] = nil
}

func (b *fixture) configure(topic, key, value string) {
	must(b.admin().AlterTopicConfigs(b.Context(), []kadm.AlterConfig{{Name: key, Value: &value}}, topic))
	b.until("configured", func() bool {
		now, _ := broker.Config(b.Context(), b.client, topic, key)
		return now == value
	})
}

func TestAnswersGoToATopicThatIsCreatedAgain(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		s := b.serve()
		for round := range 2 {
			batch := fmt.Sprint("batch", round)
			b.send("kind=chunk name=a.csv profile=absent batch="+batch, list(0, 1))
			b.rejection(batch)
			b.receipt(batch)
			b.send("kind=unknown", batch)
			b.rejection(batch, "its kind is")
			b.until("answered", func() bool { return len(must(s.Store().Notes("kafka/parcel"))) == 0 })
			for _, topic := range []string{b.settings.Receipts, b.settings.Rejected} {
				if round == 0 {
					b.delete(topic)
					_, _ = b.admin().CreateTopic(b.Context(), 1, -1, nil, topic) // the service may be quicker
					b.awaitAgain(topic)
				}
			}
		}
	})
}

func TestARunningServiceRestoresItsDeletedTopics(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		s := b.serve()
		b.until("connected", func() bool { return s.Status().Connected })
		for _, topic := range []string{b.settings.Receipts, b.settings.Owners} {
			b.delete(topic)
			b.awaitAgain(topic)
		}
		for claimed := false; !claimed; {
			claimed = strings.HasPrefix(string(b.next(b.settings.Owners).Key), b.settings.Topics[0]+" ")
		}
		b.wantOnlyTheNext()
		b.wantRefused(b.TempDir(), false, "belongs to another state folder")
	})
}

func TestALoadWhoseLedgerEntryIsLostFailsAfterARestart(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		b.addSink()
		folder, fast := b.TempDir(), b.engine.Sinks["out"]
		slow := fast
		slow.RowsPerSecond = 10
		b.engine.Sinks["out"] = slow
		s := b.start(folder, false)
		b.send("kind=chunk name=a.csv batch=a", list(0, 2000))
		b.until("begun", func() bool {
			r, err := s.Receipt("a")
			return err == nil && r.Deliveries[0].Loaded > 0
		})
		s.stop()
		for load := range must(sinks.Loads(b.Context(), fast, b.sinkLoad())) {
			b.produce(&kgo.Record{Topic: ledger, Key: []byte(load + " " + b.sinkTopic())})
		}

		b.engine.Sinks["out"] = fast
		s = b.start(folder, false)
		check(s.DeliverAll())
		b.receipt(`"status":"failed"`, "has lost its record")
		must(s.Deliver("a", stream.DeliverOptions{Again: true}))
		b.until("delivered", func() bool { return must(s.Receipt("a")).Status == stream.StatusDone })
	})
}

func TestRejectionsFitASmallTopic(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		b.configure(b.settings.Rejected, "max.message.bytes", "1000")
		var values []string
		for range 60 {
			values = append(values, rand.Text()+rand.Text()) // which compression does not help
		}
		b.send("kind=unknown", values...)
		b.serve()
		for _, value := range values {
			b.rejection(value)
		}
	})
}

func TestPushFitsASmallTopic(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		b.configure(b.settings.Topics[0], "max.message.bytes", "10000")
		b.serve()
		path := filepath.Join(b.TempDir(), "a.csv")
		check(os.WriteFile(path, []byte(list(0, 10_000)), 0o666))
		r, err := kafka.Push(b.Context(), b.settings, path, kafka.PushOptions{Wait: true})
		if err != nil || r.Status != stream.StatusDone || r.OK != 10_000 {
			b.Errorf("it gave %+v, %v", r, err)
		}
	})
}

func TestNoBatchIsAbandonedWhileAPartitionHasNoLeader(t *testing.T) {
	// fail takes away the leader of the first partition.
	test := func(b *fixture, fail func() (repair func())) {
		s := b.serve()
		b.send("batch=rows", row(1))
		b.until("spooled", func() bool { return len(s.Status().Pending) == 1 })
		repair := fail()
		b.until("noticed", func() bool { return strings.Contains(s.Status().Warning, b.settings.Topics[0]) })
		s.age(2 * b.settings.AbandonAfter)

		// The other partitions are still read, and an automatic batch is still closed.
		b.produce(b.record(1, "", row(2)))
		b.until("closed", func() bool {
			s.age(b.settings.MaxWait)
			return len(must(s.Receipts())) > 0
		})
		b.receipt(`"status":"done"`, `"rows":1,"ok":1`)
		repair()
		b.until("recovered", func() bool { return s.Status().Warning == "" })
		b.send("batch=rows kind=end rows=1", "")
		b.receipt(`"batch":"rows"`, `"rows":1,"ok":1`)
	}
	t.Parallel()
	t.Run("kfake", func(t *testing.T) {
		cluster := must(kfake.NewCluster(kfake.NumBrokers(1)))
		t.Cleanup(cluster.Close)
		b := newFixture(t, broker.Settings{Brokers: cluster.ListenAddrs()})
		test(b, func() func() {
			fault := kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata, kmsg.Fetch, kmsg.ListOffsets}, Topic: b.settings.Topics[0], Partitions: []int32{0}, Err: kerr.LeaderNotAvailable, Count: -1}
			return cluster.Fault(fault).Remove
		})
	})
	if home := os.Getenv("SLUICE_TEST_KAFKA_CLUSTER"); home != "" {
		t.Run("three real brokers", func(t *testing.T) {
			script := func(verb string, ids ...string) string {
				args := append([]string{"../../.ci/kafka/broker.sh", verb, os.Getenv("SLUICE_TEST_KAFKA_JARS"), home}, ids...)
				return strings.TrimSpace(string(must(exec.Command("bash", args...).Output())))
			}
			script("start")
			b := newFixture(t, broker.Settings{Brokers: strings.Split(script("addresses"), ",")})
			b.settings.Topics[0] += ".unreplicated"
			b.until("created", func() bool { // with one partition on each broker
				_, err := b.admin().CreateTopic(b.Context(), 3, 1, nil, b.settings.Topics[0])
				return errors.Is(err, kerr.TopicAlreadyExists)
			})
			test(b, func() func() {
				id := fmt.Sprint(must(broker.Describe(b.Context(), b.client, b.settings.Topics[0])).Partitions[0].Leader)
				script("stop", id)
				return func() { script("start", id) }
			})
		})
	}
}
