package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/bench/internal/process"
)

// measure prints the service's figures.
func (l lab) measure(rounds int) error {
	err := writeFile(l.path("batch.jsonl"), func(out io.Writer) error {
		buffer := bufio.NewWriter(out)
		for row := range l.Batch() {
			_, _ = buffer.Write(append(row.JSON(), '\n'))
		}
		return buffer.Flush() // it has kept the first error
	})
	if err != nil {
		return err
	}
	run, duckdb := sluiceContender(l.sluice), contender{name: "duckdb", run: func(w workplace) (process.Sample, error) { return l.peers.run("duckdb", w, "json") }}
	s, err := measure(l.workplace, []contender{run, {name: "pushed", run: l.push}, {name: "rows", run: l.rows}, duckdb, {run: l.carry, otherWork: true}}, rounds)
	if err != nil {
		return err
	}
	show := func(i int) string {
		return fmt.Sprintf("%.2f s (%.2f to %.2f)", median(s[i]), s[i][0].Took.Seconds(), s[i][rounds-1].Took.Seconds())
	}
	fmt.Printf("push to receipt %s; produce and consume %s; run %s; ratio to their sum %.2f\n", show(1), show(4), show(0), median(s[1])/(median(s[4])+median(s[0])))
	fmt.Printf("waiting JSON rows %s; duckdb %s; ratio %.2f\n", show(2), show(3), median(s[2])/median(s[3]))
	return l.withTopic(".receipts", func(*kgo.Client, string) error { return l.whileServing(l.measureMemory) })
}

func (l lab) command(args ...string) (process.Sample, error) {
	return process.Run(l.folder, l.sluice, append(args, "--config", "service.yaml")...)
}

func (l lab) push(workplace) (s process.Sample, err error) {
	err = l.withTopic(".receipts", func(*kgo.Client, string) error {
		return l.whileServing(func(string) (err error) {
			if s, err = l.command("push", "batch.parquet", "--batch", "b", "--wait"); err == nil {
				_, err = l.command("batch", "export", "b", "pushed.parquet")
			}
			return err
		})
	})
	return s, err
}

// carry produces the file's bytes, and consumes them meanwhile. It has connected before, and keeps nothing.
func (l lab) carry(workplace) (s process.Sample, err error) {
	content, err := os.ReadFile(l.path("batch.parquet"))
	if err != nil {
		return s, err
	}
	err = l.withTopic("", func(client *kgo.Client, _ string) error {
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
func (l lab) rows(workplace) (s process.Sample, err error) {
	content, err := os.ReadFile(l.path("batch.jsonl"))
	if err != nil {
		return s, err
	}
	err = l.withTopic(".receipts", func(client *kgo.Client, _ string) error {
		ctx, headers := context.Background(), []kgo.RecordHeader{{Key: "batch", Value: []byte("b")}}
		for line := range bytes.Lines(content) {
			client.Produce(ctx, &kgo.Record{Key: []byte("b"), Value: line[:len(line)-1], Headers: headers}, nil)
		}
		end := []kgo.RecordHeader{headers[0], {Key: "kind", Value: []byte("end")}, {Key: "rows", Value: fmt.Append(nil, l.Rows)}}
		if err := client.ProduceSync(ctx, &kgo.Record{Key: []byte("b"), Headers: end}).FirstErr(); err != nil {
			return err
		}
		start := time.Now()
		return l.whileServing(func(string) error {
			err := client.PollFetches(ctx).Err()
			s.Took = time.Since(start)
			_, exportErr := l.command("batch", "export", "b", "rows.parquet")
			return errors.Join(err, exportErr)
		})
	})
	return s, err
}

// measureMemory pushes 200 batches of other people, each a tenth of the job's.
func (l lab) measureMemory(address string) error {
	job, peaks := l.Job, make([]int, 4)
	job.Rows /= 10
	for batch := range 200 {
		job.Contacts += job.Rows
		if err := writeFile(l.path("small.parquet"), job.WriteParquet); err != nil {
			return err
		}
		_, pushErr := l.command("push", "small.parquet", "--wait")
		resident, err := residentBytes(address)
		if err := errors.Join(pushErr, err); err != nil {
			return err
		}
		peaks[batch/50] = max(peaks[batch/50], int(resident/1e6))
	}
	fmt.Printf("memory over 200 batches of %d rows: the most of each 50 is %d MB\n", job.Rows, peaks)
	return nil
}
