package kafka_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream"
)

func TestARestartContinuesFromTheSpool(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		folder, chunks := b.TempDir(), b.chunks(0, "batch=file", list(0, 100), 500)
		s := b.start(folder, false)
		b.send("kind=chunk name=a.csv batch=first", list(200, 201))
		b.receipt(`"batch":"first"`)
		b.produce(chunks[0], b.record(0, "batch=rows", row(300)), chunks[2])
		b.until("spooled", func() bool { return s.Status().SpoolBytes > 700 })
		// The group stays at the oldest batch that is unfinished.
		b.until("committed", func() bool { return b.committed() == 1 })
		s.stop()
		var read kadm.Offsets
		read.AddOffset(b.settings.Topics[0], 0, 4, -1)
		must(b.admin().DeleteRecords(b.Context(), read))

		b.produce(chunks[1])
		s = b.start(folder, false)
		b.receipt(`"batch":"file"`, `"rows":100,"ok":100`)
		b.send("batch=rows kind=end rows=1", "")
		b.receipt(`"batch":"rows"`, `"rows":1,"ok":1`)
		b.until("committed", func() bool { return b.committed() == 6 })
		b.until("cleaned up", func() bool {
			return len(must(s.Store().Notes("kafka/parcel"))) == 0 && len(must(os.ReadDir(folder+"/parcels"))) == 0
		})
	})
}

func TestLostRecordsAndNewPartitionsAreNoticed(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		folder := b.TempDir()
		s := b.start(folder, false)
		b.until("connected", func() bool { return s.Status().Connected })
		s.stop()
		b.send("batch=gone", row(1), row(2))
		var unread kadm.Offsets
		unread.AddOffset(b.settings.Topics[0], 0, 2, -1)
		must(b.admin().DeleteRecords(b.Context(), unread))
		b.start(folder, false)
		b.rejection("2 records were deleted before they were read")

		must(b.admin().CreatePartitions(b.Context(), 1, b.settings.Topics[0]))
		b.until("produced", func() bool {
			b.client.ForceMetadataRefresh()
			return b.client.ProduceSync(b.Context(), b.record(3, "kind=chunk name=a.csv", list(0, 3))).FirstErr() == nil
		})
		b.receipt(`"ok":3`)
	})
}

func TestAbortedRecordsAreNotAudited(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		s := b.serve()
		producer := must(b.settings.Cluster().Connect(kgo.TransactionalID(b.settings.Group), kgo.RecordPartitioner(kgo.ManualPartitioner())))
		defer producer.Close()
		for rows, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
			check(producer.BeginTransaction())
			check(producer.ProduceSync(b.Context(), b.record(0, "kind=chunk name=a.csv", list(0, rows+1))).FirstErr())
			check(producer.EndTransaction(b.Context(), end))
		}
		b.receipt(`"rows":2,"ok":2`)
		if len(must(s.Receipts())) != 1 {
			b.Error("the aborted file was audited")
		}
	})
}

func TestAFullSpoolPausesAndLosesNothing(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		b.settings.SpoolBytes = 100
		s := b.serve()
		release := b.holdAudits(s)
		b.produce(b.chunks(0, "batch=a", list(0, 100), 200)...)
		b.until("paused", func() bool { return s.Status().Paused })
		b.produce(b.chunks(0, "batch=b", list(100, 200), 200)...)
		time.Sleep(300 * time.Millisecond)
		if status := s.Status(); len(status.Pending) != 1 {
			b.Errorf("it has read on: %+v", status)
		}
		release()
		b.receipt(`"batch":"a"`, `"ok":100`)
		b.receipt(`"batch":"b"`, `"ok":100`)
	})
}

func (b *fixture) wantNotOwner(s *service, why string) {
	b.Helper()
	select {
	case err := <-s.ended:
		if err == nil || stream.Classify(err).Kind != stream.Usage || !strings.Contains(err.Error(), why) {
			b.Fatalf("it ended with %v, want %s", err, why)
		}
	case <-time.After(timeout):
		b.Fatal("it runs")
	}
}

func TestATopicHasOneStateFolder(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		first, second := b.TempDir(), b.TempDir()
		s := b.start(first, false)
		b.until("connected", func() bool { return s.Status().Connected })
		s.stop()
		b.send("kind=chunk name=a.csv", list(0, 5))

		// A second state folder is refused, even with another group and with the first service stopped.
		group := b.settings.Group
		b.settings.Group += "2"
		other := b.start(second, false)
		b.wantNotOwner(other, "belongs to another state folder")
		if len(must(other.Receipts())) > 0 {
			b.Error("it has audited")
		}
		other.stop()
		b.settings.Group = group
		s = b.start(first, false)
		b.receipt(`"ok":5`)
		b.until("committed", func() bool { return b.committed() == 1 })

		b.start(second, true)
		b.wantNotOwner(s, "has taken over")
		b.send("kind=chunk name=a.csv", list(0, 7))
		b.receipt(`"rows":7`) // and not the first again
		s.stop()
		b.wantNotOwner(b.start(first, false), "belongs to another state folder")
	})
}

func TestAnOldCopyOfTheStateIsRefused(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		original, copied := b.TempDir(), b.TempDir()
		s := b.start(original, false)
		b.until("connected", func() bool { return s.Status().Connected })
		s.stop()
		check(os.CopyFS(copied, os.DirFS(original)))
		s = b.start(original, false)
		b.send("kind=chunk name=a.csv", list(0, 5))
		b.until("committed", func() bool { return b.committed() == 1 })
		b.wantNotOwner(b.start(copied, false), "an old copy")
		b.send("kind=chunk name=a.csv", list(0, 7))
		_, _ = b.receipt(`"rows":5`), b.receipt(`"rows":7,"ok":2`)
	})
}
