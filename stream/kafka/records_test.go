package kafka_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream"
	"sluice/stream/kafka"
)

func TestChunksInterleavedShuffledAndRepeated(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		var records []*kgo.Record
		for i := range 3 {
			chunks := b.chunks(0, fmt.Sprintf("batch=b%d", i), list(100*i, 100*i+150), 200)
			records = slices.Concat(records, chunks, chunks[2:5], b.chunks(2, fmt.Sprintf("batch=b%d", i), list(100*i, 100*i+150), 170)[:3])
		}
		random := rand.New(rand.NewPCG(1, 2))
		random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
		b.produce(records...)
		s, ok := b.serve(), 0
		for range 3 {
			ok += b.receipt(`"status":"done","replayed":false,"rows":150,`).OK
		}
		if ok != 350 || !strings.HasSuffix(s.rows("b2"), ",+8613800000349,,true\n") {
			b.Errorf("%d rows are ok", ok)
		}
		// A repeated chunk gets no receipt. A repeated file gets its first receipt again.
		b.produce(b.chunks(0, "batch=b0", list(0, 150), 200)[1])
		b.abandon(s, "b0")
		b.produce(b.chunks(1, "batch=b0", list(0, 150), 999)...)
		b.receipt(`"batch":"b0"`, `"replayed":true`)
	})
}

func TestFilesThatAreRefused(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		b.engine.Limits.Bytes = 5000
		s := b.serve()
		damaged, disagreeing := b.chunks(0, "batch=damaged", list(0, 50), 400), b.chunks(0, "batch=two sender=a", list(0, 50), 400)
		damaged[1].Value[5], disagreeing[1] = '9', b.chunks(0, "batch=two sender=b", list(0, 50), 400)[1]
		for want, records := range map[string][]*kgo.Record{
			"its SHA-256 is":                      damaged,
			`give the sender as \"a\" and as \"b`: disagreeing,
			"raise limits.bytes":                  b.chunks(0, "batch=large", list(0, 500), 2000),
			`there is no profile \"npz\"`:         b.chunks(0, "profile=npz", list(0, 5), 400),
			"has no name header":                  {b.record(0, "kind=chunk", list(0, 5))},
			"cannot be used":                      {b.record(0, "kind=chunk name=../../a.csv batch=../b", list(0, 5))},
		} {
			b.produce(records...)
			b.receipt(`"status":"refused"`, want)
			b.rejection("source_offset=", "reason=")
		}
		b.produce(b.chunks(0, "batch=abandoned", list(0, 50), 400)[0])
		b.abandon(s, "abandoned")
		b.receipt(`"status":"refused"`, "400 of its 606 bytes came")
		b.rejection("source_offset=", "reason=")
		b.produce(b.record(0, "kind=chunk name=a.csv", list(0, 50)))
		b.receipt(`"status":"done"`, `"ok":50`)
		if len(must(s.Receipts())) != 1 {
			b.Error("a refused batch was recorded")
		}
	})
}

func TestWhatCannotBeUsedIsRejectedAndBlocksNothing(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		b.serve()
		for offset, bad := range [][3]string{
			{"kind=banana", "x", `its kind is "banana"`},
			{"", "not JSON", "not one JSON object"},
			{"", `{"phone": 1} {}`, "not one JSON object"},
			{"", `{"phone": 1, "n": 1.5}`, "cannot be held exactly as integer"},
			{"profile=npz", row(1), `there is no profile "npz"`},
			{"batch=a batch=b", row(1), "the header batch twice"},
			{"kind=chunk offset=x size=9", "x", `the header offset is "x"`},
			{"kind=chunk offset=9 size=9 sha256=" + strings.Repeat("a", 64), "x", "ends at byte 10"},
			{"kind=notice", "/etc/passwd", "a notice must be JSON"},
			{"kind=end rows=1", "", "needs the header batch"},
		} {
			b.send(bad[0], bad[1])
			b.rejection(bad[1], bad[2], fmt.Sprintf("source_partition=0; source_offset=%d;", offset))
		}
		b.send("", strings.Repeat("x", 999_900))
		b.rejection("source_offset=10;")
		squeezer := must(b.settings.Cluster().Connect(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(90<<20), kgo.ProducerBatchCompression(kgo.ZstdCompression())))
		defer squeezer.Close()
		check(squeezer.ProduceSync(b.Context(), b.record(0, "", strings.Repeat("x", 65<<20))).FirstErr())
		b.rejection("unpack to more than", "source_offset=11;")
		b.produce(b.record(0, "Kind=Chunk NAME=a.csv traceparent=00", list(0, 5)))
		b.receipt(`"ok":5`)
	})
}

func TestRowsAndTheirEnd(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		s := b.serve()
		b.send("batch=a", `{"phone": 13800000001, "big": 12345678901234567890.10}`)
		b.send("batch=b kind=row", row(1), row(2))
		b.send("batch=a sender=gd", "{\n\"N\": \"7\", \"Phone\": \"13800000003\", \"more\": {\"a\": [1]}}", "broken")
		b.send("batch=a kind=end rows=3", "")
		b.rejection("broken")
		b.receipt(`"batch":"a","profile":"nps","sender":"gd"`, `"rows":2,"ok":2`, `"rejected":1`)
		if got := s.rows("a"); !strings.HasPrefix(got, "phone,big,N,more,audit_phone,audit_tags,audit_ok\n13800000001,12345678901234567890.10,,,+8613800000001,,true\n13800000003,,7,\"{\"\"a\"\": [1]}\",") {
			b.Error(got)
		}
		b.send("batch=a", row(4))
		b.rejection("it is late")

		b.send("batch=b kind=end rows=3", "")
		b.receipt(`"batch":"b"`, `"refused"`, "2 rows came, and its end record says 3")
		b.send("batch=b", row(1), row(2))
		b.send("batch=b kind=end rows=2", "")
		b.receipt(`"batch":"b"`, `"rows":2,"ok":1`)

		b.send("batch=c", row(5))
		b.abandon(s, "c")
		b.receipt(`"batch":"c"`, `"refused"`, "no end record")
	})
}

func TestOneUploadDoesNotAffectTheNext(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		b.engine.Limits.Columns, b.settings.MaxWait = 2, 100*time.Millisecond
		tried := b.chunks(0, "batch=file dry_run=true", list(0, 50), 400)
		b.produce(slices.Concat(tried, tried[1:], b.chunks(0, "batch=file", list(0, 50), 400))...)
		for _, headers := range []string{"batch=rows dry_run=true", "batch=rows"} {
			b.send(headers, row(100))
			b.send(headers+" kind=end rows=1", "")
		}
		b.send("batch=retried transfer=1", row(101))
		b.send("batch=retried transfer=2", row(101))
		b.send("batch=retried transfer=2 kind=end rows=1", "")
		b.send("", `{"phone": 13800000102, "a": 1}`, `{"phone": 13800000103, "b": 1}`)
		s, ok := b.serve(), 0
		b.until("recorded", func() bool { return len(must(s.Receipts())) == 5 })
		for _, r := range must(s.Receipts()) {
			ok += r.OK
		}
		if ok != 54 {
			b.Errorf("%d rows are ok", ok)
		}
	})
}

func TestRowsWithoutABatchGoIntoAutomaticBatches(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		b.settings.MaxRows, b.settings.MaxWait = 3, 100*time.Millisecond
		yesterday := b.record(0, "", row(0))
		yesterday.Timestamp = time.Now().AddDate(0, 0, -1)
		b.produce(yesterday)
		b.send("", row(1), row(2), row(3))
		b.serve()
		first, second := b.receipt(), b.receipt()
		if first.Rows < second.Rows {
			first, second = second, first
		}
		if topic := b.settings.Topics[0]; first.Batch != topic+"-0-0" || first.OK != 3 || first.Date != yesterday.Timestamp.Format(time.DateOnly) || second.Batch != topic+"-0-3" || second.OK != 1 {
			b.Errorf("%+v\n%+v", first, second)
		}
		// No sender could send a refused automatic batch again, so each of its rows is rejected.
		b.send("", `{"name": "Wang"}`)
		b.receipt(`"refused"`)
		b.rejection(`{"name": "Wang"}`, "no phone column")
	})
}

func TestANoticeStaysUnderItsRoots(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		root, outside := b.TempDir(), filepath.Join(b.TempDir(), "secret.csv")
		b.settings.FileRoots = []string{root}
		check(os.WriteFile(outside, []byte(list(0, 9)), 0o666))
		check(os.WriteFile(filepath.Join(root, "a.csv"), []byte(list(0, 4)), 0o666))
		check(os.Symlink(outside, filepath.Join(root, "link.csv")))
		b.serve()
		for _, c := range [][2]string{
			{fmt.Sprintf(`{"path": %q}`, outside), "not under kafka.file_roots"},
			{fmt.Sprintf(`{"path": %q}`, "../"+filepath.Base(filepath.Dir(outside))+"/secret.csv"), "not under kafka.file_roots"},
			{`{"path": "link.csv"}`, "cannot be opened"},
			{`{"path": "a.csv", "rows": 5}`, "it has 4 rows, and its sender gave 5"},
			{fmt.Sprintf(`{"path": %q, "rows": 4}`, filepath.Join(root, "a.csv")), `"status":"done"`},
		} {
			b.send("kind=notice", c[0])
			b.receipt(c[1])
		}
	})
}

func TestPushReplacesOnceAndFindsItsOwnReceipt(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		b.serve()
		path := filepath.Join(b.TempDir(), "a.csv")
		check(os.WriteFile(path, []byte(list(0, 100_000)), 0o666))
		push := func(o stream.BatchOptions) *stream.Receipt {
			return must(kafka.Push(b.Context(), b.settings, path, kafka.PushOptions{BatchOptions: o, Wait: true}))
		}
		if r := push(stream.BatchOptions{DryRun: true}); r.Status != stream.StatusDryRun || r.OK != 100_000 {
			b.Errorf("%+v", r)
		}
		if r := push(stream.BatchOptions{Batch: "b"}); r.Status != stream.StatusDone || r.OK != 100_000 {
			b.Errorf("%+v", r)
		}
		_, _ = b.receipt(), b.receipt()
		// A producer's retry has the same timestamp. A second replacement has a different one.
		replacement := b.record(0, "kind=chunk name=a.csv batch=b replace=true contacts=keep", list(100_000, 100_003))
		start := time.Now()
		for i, want := range []string{`"replayed":false,"rows":3,"ok":3`, `"replayed":true,"rows":3,"ok":3`, `"replayed":false,"rows":3,"ok":0`} {
			replacement.Timestamp = start.Add(time.Duration(i/2) * time.Second)
			b.produce(replacement)
			b.receipt(want)
		}
	})
}

func TestAHeldBatchGetsAReceiptNowAndAnotherAfterTheDecision(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		for name, profile := range b.engine.Profiles {
			profile.HoldAbove = new(0.1)
			b.engine.Profiles[name] = profile
		}
		folder := b.TempDir()
		s := b.start(folder, false)
		b.send("kind=chunk name=a.csv batch=june", list(0, 3)+"1\n")
		b.receipt(`"batch":"june"`, `"status":"held"`)
		b.send("kind=chunk name=a.csv batch=next", list(0, 1))
		b.receipt(`"batch":"next"`, `"status":"done"`)
		b.until("committed", func() bool { return b.committed() == 2 })
		s.stop()
		s = b.start(folder, false)
		b.receipt(`"batch":"june"`, `"status":"held"`)
		must(s.Approve(b.Context(), "june", stream.ApproveOptions{}))
		b.receipt(`"batch":"june"`, `"status":"done"`, `"ok":2`, `"approved":true`)
	})
}
