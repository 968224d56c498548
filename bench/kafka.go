package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/bench/internal/process"
)

// measureKafka compares a push with the sum of its parts (one run, and the transfer through the broker), and JSON rows with DuckDB.
func measureKafka(w workspace) error {
	err := writeFile(w.path("batch.jsonl"), func(out io.Writer) error {
		buffer := bufio.NewWriter(out)
		for row := range w.Batch() {
			_, _ = buffer.Write(append(row.JSON(), '\n'))
		}
		return buffer.Flush() // it has kept the first error
	})
	contenders := []contender{w.audit("batch.parquet"), {"produce and consume", w.roundTrip, true}, {name: "pushed", run: w.push}, {name: "rows", run: w.rows}}
	for _, name := range w.installed("duckdb") {
		contenders = append(contenders, w.peer(name, "json"))
	}
	if err == nil {
		err = w.race(contenders)
	}
	if t := w.found.Timings; err == nil {
		w.found.AddFigure("a push, of the sum of its parts", t[2].Median/(t[0].Median+t[1].Median), "times")
	}
	return err
}

// withTopic creates a new topic and the service's configuration, and calls try with a client that reads the topic plus readSuffix.
func (w workspace) withTopic(readSuffix string, try func(client *kgo.Client) error) error {
	ctx, topic := context.Background(), "bench"+rand.Text()[:8]
	client, err := kgo.NewClient(kgo.SeedBrokers(w.kafka), kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MaxBufferedBytes(32<<20), kgo.FetchMaxBytes(16<<20), kgo.FetchMaxPartitionBytes(8<<20), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	if _, err := admin.CreateTopics(ctx, 1, -1, nil, topic, topic+".receipts", topic+".rejected"); err != nil {
		return err
	}
	defer admin.DeleteTopics(ctx, topic, topic+".receipts", topic+".rejected") //nolint:errcheck // retention removes what is left
	client.AddConsumeTopics(topic + readSuffix)
	err = w.configureService(fmt.Sprintf("kafka: {brokers: '%s', topics: %s, receipts: %[2]s.receipts, rejected: %[2]s.rejected, owners: bench.owners}\n", w.kafka, topic))
	if err != nil {
		return err
	}
	return try(client)
}

func (w workspace) ask(args ...string) (process.Sample, error) {
	return w.run(append(args, "--config", "service.yaml")...)
}

func (w workspace) push() (s process.Sample, err error) {
	err = w.withTopic(".receipts", func(*kgo.Client) error {
		return w.whileServing("consuming", func(string) (err error) {
			if s, err = w.ask("push", "batch.parquet", "--batch", "b", "--wait"); err == nil {
				_, err = w.ask("batch", "export", "b", "pushed.parquet")
			}
			return err
		})
	})
	return s, err
}

// roundTrip produces the file's bytes, and consumes them concurrently. Connecting is not timed, and the bytes are discarded.
func (w workspace) roundTrip() (s process.Sample, err error) {
	content, err := os.ReadFile(w.path("batch.parquet"))
	if err != nil {
		return s, err
	}
	err = w.withTopic("", func(client *kgo.Client) error {
		ctx := context.Background()
		if err := errors.Join(client.ProduceSync(ctx, &kgo.Record{}).FirstErr(), client.PollFetches(ctx).Err()); err != nil {
			return err
		}
		start := time.Now()
		go func() {
			for chunk := range slices.Chunk(content, 512<<10) {
				client.Produce(ctx, &kgo.Record{Value: chunk}, nil)
			}
		}()
		for left := len(content); left > 0; s.Took = time.Since(start) {
			fetches := client.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return err
			}
			fetches.EachRecord(func(r *kgo.Record) { left -= len(r.Value) })
		}
		return nil
	})
	return s, err
}

// rows times the service from its start to the receipt of rows that were waiting for it.
func (w workspace) rows() (s process.Sample, err error) {
	content, err := os.ReadFile(w.path("batch.jsonl"))
	if err != nil {
		return s, err
	}
	err = w.withTopic(".receipts", func(client *kgo.Client) error {
		ctx, headers := context.Background(), []kgo.RecordHeader{{Key: "batch", Value: []byte("b")}}
		for line := range bytes.Lines(content) {
			client.Produce(ctx, &kgo.Record{Key: []byte("b"), Value: line[:len(line)-1], Headers: headers}, nil)
		}
		end := []kgo.RecordHeader{headers[0], {Key: "kind", Value: []byte("end")}, {Key: "rows", Value: fmt.Append(nil, w.Rows)}}
		if err := client.ProduceSync(ctx, &kgo.Record{Key: []byte("b"), Headers: end}).FirstErr(); err != nil {
			return err
		}
		start := time.Now()
		return w.whileServing("consuming", func(string) error {
			err := client.PollFetches(ctx).Err()
			s.Took = time.Since(start)
			_, exportErr := w.ask("batch", "export", "b", "rows.parquet")
			return errors.Join(err, exportErr)
		})
	})
	return s, err
}

// measureServiceMemory pushes batches of other people, each a tenth of the job's.
func measureServiceMemory(w workspace) error {
	const quarter = 50
	small, peak := w.Job, 0.0
	small.Rows /= 10
	return w.withTopic(".receipts", func(*kgo.Client) error {
		return w.whileServing("consuming", func(address string) error {
			for batch := 1; batch <= 4*quarter; batch++ {
				small.Contacts += small.Rows
				if err := writeFile(w.path("small.parquet"), small.WriteParquet); err != nil {
					return err
				}
				_, pushErr := w.ask("push", "small.parquet", "--wait")
				resident, err := residentMB(address)
				if err := errors.Join(pushErr, err); err != nil {
					return err
				}
				peak = max(peak, resident)
				if batch%quarter == 0 {
					w.found.AddFigure(fmt.Sprintf("the most in batches %d to %d", batch-quarter+1, batch), peak, "MB")
					peak = 0
				}
			}
			return nil
		})
	})
}
