package kafka_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/rules"
	"sluice/sinks/broker"
	"sluice/state"
	"sluice/stream"
	"sluice/stream/kafka"
)

const timeout = time.Minute

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// A fixture has topics that only one test uses, and a client.
type fixture struct {
	*testing.T
	settings kafka.Settings
	engine   stream.Settings
	client   *kgo.Client
	cluster  broker.Settings          // those of client
	unread   map[string][]*kgo.Record // by topic
}

// onEachBroker runs a test on kfake, and on a real broker if there is one. Both run at once, as they mostly wait.
func onEachBroker(t *testing.T, test func(*fixture)) {
	t.Parallel()
	var both sync.WaitGroup
	defer both.Wait()
	run := func(name string, test func(*testing.T)) { both.Go(func() { t.Run(name, test) }) }
	run("kfake", func(t *testing.T) {
		cluster := must(kfake.NewCluster(kfake.NumBrokers(2)))
		t.Cleanup(cluster.Close)
		test(newFixture(t, broker.Settings{Brokers: cluster.ListenAddrs()}))
	})
	run("real Kafka", func(t *testing.T) {
		brokers := os.Getenv("SLUICE_TEST_KAFKA_BROKERS")
		if brokers == "" {
			t.Skip("set SLUICE_TEST_KAFKA_BROKERS to a cluster for tests, as in localhost:9092")
		}
		test(newFixture(t, broker.Settings{Brokers: strings.Split(brokers, ",")}))
	})
}

func newFixture(t *testing.T, cluster broker.Settings) *fixture {
	b, own := &fixture{T: t, settings: kafka.DefaultSettings(), engine: stream.DefaultSettings(), unread: map[string][]*kgo.Record{}}, "t"+rand.Text()[:8]
	b.cluster = cluster
	s := &b.settings
	s.Brokers, s.TLS, s.SASL = cluster.Brokers, cluster.TLS, cluster.SASL
	s.Topics, s.Receipts, s.Rejected, s.Owners, s.Group = []string{own}, own+".receipts", own+".rejected", own+".owners", own
	profile := stream.Profile{Profile: rules.Profile{Phone: rules.Phone{Country: "CN"}, Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}}
	profile.Input.Types = map[string]string{"n": "integer"}
	b.engine.Profiles = map[string]stream.Profile{"nps": profile}
	b.client = must(cluster.Connect(kgo.ConsumeTopics(s.Receipts, s.Rejected), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.FetchMaxWait(100*time.Millisecond)))
	t.Cleanup(b.client.Close)
	must(b.admin().CreateTopics(t.Context(), 3, -1, nil, own))
	must(b.admin().CreateTopics(t.Context(), 1, -1, nil, s.Receipts, s.Rejected))
	return b
}

func (b *fixture) admin() *kadm.Client { return kadm.NewClient(b.client) }

// A service is an engine and a consumer on a state folder.
type service struct {
	*stream.Engine
	*kafka.Consumer
	ended chan error
	stop  func()
	age   func(time.Duration) // see [kafka.Consumer.Accelerate]
}

func (b *fixture) start(folder string, takeOver bool) *service {
	store := must(state.Open(folder, state.Options{}))
	s := &service{Engine: must(stream.NewEngine(store, b.engine, time.Now)), ended: make(chan error, 1)}
	s.Consumer = must(kafka.NewConsumer(b.settings, func() *stream.Engine { return s.Engine }, takeOver))
	s.age = s.Accelerate()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.ended <- s.Consumer.Run(ctx, ctx) })
	s.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		s.Close()
		check(store.Close())
	})
	b.Cleanup(s.stop)
	return s
}

func (b *fixture) serve() *service { return b.start(b.TempDir(), false) }

// record takes headers as "name=value name=value".
func (b *fixture) record(partition int32, headers, value string) *kgo.Record {
	r := &kgo.Record{Topic: b.settings.Topics[0], Partition: partition, Value: []byte(value)}
	for pair := range strings.FieldsSeq(headers) {
		key, value, _ := strings.Cut(pair, "=")
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
	}
	return r
}

func (b *fixture) produce(records ...*kgo.Record) {
	for _, r := range records {
		again := *r
		check(b.client.ProduceSync(b.Context(), &again).FirstErr())
	}
}

func (b *fixture) send(headers string, values ...string) {
	for _, value := range values {
		b.produce(b.record(0, headers, value))
	}
}

func (b *fixture) chunks(partition int32, headers, content string, size int) (records []*kgo.Record) {
	for chunk := range slices.Chunk([]byte(content), size) {
		headers := fmt.Sprintf("kind=chunk name=a.csv offset=%d size=%d sha256=%x %s", len(records)*size, len(content), sha256.Sum256([]byte(content)), headers)
		records = append(records, b.record(partition, headers, string(chunk)))
	}
	return records
}

// list returns a CSV file of the numbers with an index in [from, to).
func list(from, to int) string {
	text := []byte("phone\n")
	for i := from; i < to; i++ {
		text = fmt.Appendf(text, "138%08d\n", i)
	}
	return string(text)
}

func row(i int) string { return fmt.Sprintf(`{"phone": "138%08d"}`, i) }

func (b *fixture) next(topic string) *kgo.Record {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.Context(), timeout)
	defer cancel()
	for len(b.unread[topic]) == 0 {
		b.client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { b.unread[r.Topic] = append(b.unread[r.Topic], r) })
		if ctx.Err() != nil {
			b.Fatalf("nothing came to %s", topic)
		}
	}
	defer func() { b.unread[topic] = b.unread[topic][1:] }()
	return b.unread[topic][0]
}

// receipt waits for the next receipt. Its JSON must contain each wanted text.
func (b *fixture) receipt(want ...string) (r stream.Receipt) {
	b.Helper()
	record := b.next(b.settings.Receipts)
	check(json.Unmarshal(record.Value, &r))
	for _, text := range want {
		if !bytes.Contains(record.Value, []byte(text)) || r.Batch != "" && string(record.Key) != r.Batch {
			b.Fatalf("the receipt %s is %s, want %s", record.Key, record.Value, text)
		}
	}
	return r
}

// rejection waits for the next rejected record. Its value and headers must contain each wanted text.
func (b *fixture) rejection(want ...string) {
	b.Helper()
	record := b.next(b.settings.Rejected)
	got := string(record.Value)
	for _, h := range record.Headers {
		got += fmt.Sprintf(" %s=%s;", h.Key, h.Value)
	}
	for _, text := range want {
		if !strings.Contains(got, text) {
			b.Fatalf("the rejection is %.2000s, want %s", got, text)
		}
	}
}

func (b *fixture) until(what string, reached func() bool) {
	b.Helper()
	for start := time.Now(); !reached(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > timeout {
			b.Fatalf("never %s", what)
		}
	}
}

// abandon waits until the batch is pending, and then lets time pass until no batch is.
func (b *fixture) abandon(s *service, batch string) {
	b.Helper()
	b.until("spooled", func() bool {
		return slices.ContainsFunc(s.Status().Pending, func(p stream.Pending) bool { return p.Name == batch })
	})
	b.until("abandoned", func() bool {
		s.age(b.settings.AbandonAfter)
		return len(s.Status().Pending) == 0
	})
}

func (b *fixture) committed() int64 {
	offsets, _ := b.admin().FetchOffsets(b.Context(), b.settings.Group)
	offset, _ := offsets.Lookup(b.settings.Topics[0], 0)
	return offset.At
}

func (s *service) rows(batch string) string {
	var text strings.Builder
	check(s.Export(context.Background(), batch, "a.csv", "", stream.Writing{}, &text))
	return text.String()
}

// holdAudits fills the engine with batches whose reads block until release is called.
func (b *fixture) holdAudits(s *service) (release func()) {
	slow := make(slowFile)
	for range runtime.GOMAXPROCS(0) + 1 {
		s.Submit(b.Context(), stream.Arrival{Parts: []stream.Part{{Name: "a.csv", SectionReader: io.NewSectionReader(slow, 0, 1)}}}, stream.RunOptions{}, nil)
	}
	return func() { close(slow) }
}

type slowFile chan struct{}

func (f slowFile) ReadAt([]byte, int64) (int, error) {
	<-f
	return 0, io.EOF
}
