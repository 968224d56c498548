package modeltest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const partitions = 2

func (e *episode) addKafka() {
	// A real broker lets a killed loader's transaction block all readers for 20 s, which is too long for a default run.
	broker, topic := os.Getenv("SLUICE_TEST_KAFKA_BROKERS"), "model-"+rand.Text()
	if broker == "" || os.Getenv("SLUICE_TEST_MODEL_FAULTS") == "" {
		broker = e.startKfake()
	}
	admin := must(kgo.NewClient(kgo.SeedBrokers(broker)))
	must(kadm.NewClient(admin).CreateTopic(context.Background(), partitions, -1, nil, topic))
	reader := &topicReader{topic: topic, admin: kadm.NewClient(admin), dropped: map[string]bool{}}
	reader.consumer = must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics(topic), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(500*time.Millisecond)))
	e.atEnd(func() {
		reader.consumer.Close()
		_, _ = reader.admin.DeleteTopic(context.Background(), topic)
		admin.Close()
	})
	gate := e.addProxy(broker, true)
	e.sinks = append(e.sinks, &sink{"kafka", "kafka://" + gate.address(), gate})
	e.targets = append(e.targets, &target{sink: "kafka", table: topic, topic: reader})
}

// startKfake starts a broker that gives up on an open transaction after a second.
func (e *episode) startKfake() (address string) {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1)))
	e.atEnd(cluster.Close)
	cluster.ControlKey(kmsg.InitProducerID.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		request.(*kmsg.InitProducerIDRequest).TransactionTimeoutMillis = 1000
		return nil, nil, false
	})
	return cluster.ListenAddrs()[0]
}

// A topicReader is a dialler that reads committed records, and applies them as docs/kafka.md says.
type topicReader struct {
	topic    string
	admin    *kadm.Client
	consumer *kgo.Client
	next     [partitions]int64
	rows     []topicRow
	dropped  map[string]bool // by load, or by load and row
}

type topicRow struct {
	row
	position string
}

// callable reads to the topic's end. If a transaction is open, only a patient call waits long for it.
func (r *topicReader) callable(patient bool) (rows []row, read bool) {
	ends, wait := r.offsets(r.admin.ListEndOffsets), time.Minute
	if !patient && ends != r.next && ends != r.offsets(r.admin.ListCommittedOffsets) {
		wait = shortWait
	}
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	for partition, end := range ends {
		for r.next[partition] < end {
			if ctx.Err() != nil {
				return nil, false
			}
			r.consumer.PollFetches(ctx).EachRecord(r.apply)
		}
	}
	for _, row := range r.rows {
		if !r.dropped[row.load] && !r.dropped[row.load+" "+row.position] {
			rows = append(rows, row.row)
		}
	}
	return rows, true
}

func (r *topicReader) offsets(list func(context.Context, ...string) (kadm.ListedOffsets, error)) (offsets [partitions]int64) {
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		listed, err := list(context.Background(), r.topic)
		if err = cmp.Or(err, listed.Error()); err != nil && time.Since(start) < time.Minute {
			continue // a real broker takes a moment over a new topic
		}
		check(err)
		listed.Each(func(o kadm.ListedOffset) { offsets[o.Partition] = o.Offset })
		return offsets
	}
}

func (r *topicReader) apply(record *kgo.Record) {
	r.next[record.Partition] = record.Offset + 1
	header := map[string]string{}
	for _, h := range record.Headers {
		header[h.Key] = string(h.Value)
	}
	switch header["kind"] {
	case "undo":
		r.dropped[header["load"]] = true
	case "withdraw":
		r.dropped[header["load"]+" "+header["row"]] = true
	case "row":
		var value struct {
			Name string `json:"name"`
			OK   bool   `json:"audit_ok"`
		}
		check(json.Unmarshal(record.Value, &value))
		if p, named := personNamed(value.Name); named && value.OK {
			r.rows = append(r.rows, topicRow{row{header["load"], p}, header["row"]})
		}
	}
}
