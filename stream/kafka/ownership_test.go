package kafka_test

import (
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
)

// auditOne has a new state folder audit one file, and stops it.
func (b *fixture) auditOne() (folder string) {
	folder = b.TempDir()
	s := b.start(folder, false)
	b.send("kind=chunk name=a.csv batch=first", list(0, 5))
	b.receipt(`"batch":"first"`)
	b.until("committed", func() bool { return b.committed() == 1 })
	b.until("answered", func() bool { return len(must(s.Store().Notes("kafka/parcel"))) == 0 })
	s.stop()
	return folder
}

// expireOffsets does what Kafka does to a group that has been idle for a week.
func (b *fixture) expireOffsets() {
	must(b.admin().DeleteGroup(b.Context(), b.settings.Group))
}

// trimOwners does what retention does to a topic that is not compacted.
func (b *fixture) trimOwners() {
	b.configure(b.settings.Owners, "cleanup.policy", "delete")
	ends := must(b.admin().ListEndOffsets(b.Context(), b.settings.Owners)).Offsets()
	b.until("trimmed", func() bool { return must(b.admin().DeleteRecords(b.Context(), ends)).Error() == nil })
	b.configure(b.settings.Owners, "cleanup.policy", "compact")
}

func (b *fixture) setOffset(at int64, metadata string) {
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: b.settings.Topics[0], At: at, LeaderEpoch: -1, Metadata: metadata})
	check(b.admin().CommitAllOffsets(b.Context(), b.settings.Group, offsets))
}

func (b *fixture) wantRefused(folder string, takeOver bool, why string) {
	b.Helper()
	s := b.start(folder, takeOver)
	b.wantNotOwner(s, why)
	s.stop()
}

func (b *fixture) wantOnlyTheNext() {
	b.Helper()
	b.send("kind=chunk name=a.csv batch=next", list(10, 12))
	b.receipt(`"batch":"next"`)
}

func TestALostClaimLetsNoStateFolderStart(t *testing.T) {
	for name, lose := range map[string]func(*fixture){
		"trimmed": func(b *fixture) { b.trimOwners(); b.expireOffsets() },
		"deleted": func(b *fixture) { b.delete(b.settings.Owners) },
	} {
		t.Run(name, func(t *testing.T) {
			onEachBroker(t, func(b *fixture) {
				first := b.auditOne()
				lose(b)
				b.wantRefused(b.TempDir(), false, "has lost the record")
				b.wantRefused(first, false, "has lost the record")
				b.setOffset(0, "")
				b.start(first, true)
				b.wantOnlyTheNext()
				b.wantRefused(b.TempDir(), false, "belongs to another state folder")
			})
		})
	}
}

func TestTheOffsetsOutlastTheGroup(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		original, copied := b.TempDir(), b.TempDir()
		s := b.start(original, false)
		b.until("connected", func() bool { return s.Status().Connected })
		s.stop()
		check(os.CopyFS(copied, os.DirFS(original)))
		s = b.start(original, false)
		b.send("kind=chunk name=a.csv batch=first", list(0, 5))
		b.receipt(`"batch":"first"`)
		b.until("committed", func() bool { return b.committed() == 1 })
		s.stop()
		b.expireOffsets()

		b.wantRefused(copied, false, "an old copy")
		b.start(b.TempDir(), true)
		b.wantOnlyTheNext()
	})
}

func TestATakeOverDoesNotGuessWhereToContinue(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		// The first release left only a claim, and the group's offsets.
		const state = "CFAPCSGJSVXY4RG6RSAL3SL7ZP"
		topic, folder := b.settings.Topics[0], b.TempDir()
		check(broker.EnsureLog(b.Context(), b.client, b.settings.Owners))
		b.produce(&kgo.Record{Topic: b.settings.Owners, Key: []byte(topic + " " + state), Value: []byte(`{"topic":"` + topic + `","state":"` + state + `","host":"old","process":"p"}`)})
		b.send("kind=chunk name=a.csv batch=first", list(0, 5))
		b.wantRefused(folder, true, "--reset-offsets")
		b.setOffset(1, "")
		b.start(folder, true)
		b.wantOnlyTheNext()
	})
}

func TestAnotherConsumerInTheGroupChangesNothing(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		folder := b.auditOne()
		b.send("kind=chunk name=a.csv batch=second", list(5, 6))
		other := must(b.settings.Cluster().Connect(kgo.ConsumerGroup(b.settings.Group), kgo.ConsumeTopics(b.settings.Topics...), kgo.DisableAutoCommit()))
		defer other.Close()
		check(other.CommitRecords(b.Context(), other.PollFetches(b.Context()).Records()...))

		s := b.start(folder, false)
		b.until("warned", func() bool { return len(s.ended) > 0 || s.Status().Warning != "" })
		if status := s.Status(); !status.Connected {
			b.Fatalf("it is not reading: %+v", status)
		}
		b.receipt(`"batch":"second"`)
		b.wantOnlyTheNext()
		other.Close()
		b.until("committed", func() bool { return b.committed() == 3 && s.Status().Warning == "" })
		s.stop()

		// A take-over does not skip what only the other consumer has read.
		b.send("kind=chunk name=a.csv batch=unread", list(6, 7))
		b.setOffset(4, "another consumer")
		b.start(b.TempDir(), true)
		b.receipt(`"batch":"unread"`)
	})
}
