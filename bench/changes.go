package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"sluice/bench/gen"
)

// measureChanges times small changes, whose cost is mostly their commit.
func measureChanges(w workspace) error {
	err := w.deploy(lone, func(d *deployment) error {
		if err := d.timeOptOuts("a lone service", d.nodes[0]); err != nil {
			return err
		}
		return d.timeSmallBatches("a lone service", d.nodes[0])
	})
	if err != nil {
		return err
	}
	if err := w.timeTransactions(); err != nil {
		return err
	}
	return w.deploy(3, func(d *deployment) error {
		leader, follower, err := d.leaderAndFollower()
		if err != nil {
			return err
		}
		if err := d.timeOptOuts("a follower", follower); err != nil {
			return err
		}
		return d.timeSmallBatches("the leader", leader)
	})
}

func (w workspace) changeCount() int { return max(200*w.rounds/w.shrink, 10) }

// timeTransactions shows what the brokers cost without sluice: transactions of one record, each right after the last.
func (w workspace) timeTransactions() error {
	ctx, topic := context.Background(), "bench"+rand.Text()[:8]
	client, err := kgo.NewClient(kgo.SeedBrokers(w.kafka), kgo.DefaultProduceTopic(topic), kgo.TransactionalID(topic),
		kgo.ProducerLinger(0), kgo.ConcurrentTransactionsBackoff(2*time.Millisecond), kgo.MetadataMinAge(200*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	if _, err := admin.CreateTopic(ctx, 1, -1, nil, topic); err != nil {
		return err
	}
	defer admin.DeleteTopics(ctx, topic) //nolint:errcheck // retention removes what is left
	transact := func(int) (time.Duration, error) {
		start := time.Now()
		if err := client.BeginTransaction(); err != nil {
			return 0, err
		}
		if err := client.ProduceSync(ctx, &kgo.Record{}).FirstErr(); err != nil {
			return 0, err
		}
		err := client.EndTransaction(ctx, kgo.TryCommit)
		return time.Since(start), err
	}
	if _, err := transact(0); err != nil { // connecting is not timed
		return err
	}
	return w.timeEach("a bare Kafka transaction", transact)
}

func (d *deployment) timeOptOuts(through string, n *node) error {
	if err := d.timeEach("POST /v1/dnd/add through "+through, func(i int) (time.Duration, error) {
		start := time.Now()
		err := n.optOut(i)
		return time.Since(start), err
	}); err != nil {
		return err
	}
	return d.timeEach("sluice dnd add through "+through, func(i int) (time.Duration, error) {
		s, err := d.run("dnd", "add", foreignNumber(d.changeCount()+i), "--config", d.configOf(n))
		return s.Took, err
	})
}

// timeEach runs a step many times, one after another, and reports the percentiles.
func (w workspace) timeEach(name string, step func(i int) (time.Duration, error)) error {
	count := w.changeCount()
	var times []time.Duration
	for i := range count {
		took, err := step(i)
		if err != nil {
			return err
		}
		times = append(times, took)
	}
	slices.Sort(times)
	for _, percent := range []int{50, 99} {
		w.found.AddFigure(fmt.Sprintf("%s, p%d of %d", name, percent, count), times[count*percent/100].Seconds()*1000, "ms")
	}
	return nil
}

// timeSmallBatches posts slices of the job's batch, from one client and then from several.
func (d *deployment) timeSmallBatches(through string, n *node) error {
	size, batches, start := d.Rows/1000, max(200/d.shrink, 10), d.Job
	start.Rows = 2 * batches * size
	var files [][]byte
	for rows := range slices.Chunk(slices.Collect(start.Batch()), size) {
		var file bytes.Buffer
		if err := gen.WriteRows(&file, slices.Values(rows)); err != nil {
			return err
		}
		files = append(files, file.Bytes())
	}
	for i, clients := range []int{1, 4} {
		var posts errgroup.Group
		posts.SetLimit(clients)
		began := time.Now()
		for _, file := range files[i*batches:][:batches] {
			posts.Go(func() error { return n.call("POST", "/v1/batches?name=small.parquet", file, nil) })
		}
		if err := posts.Wait(); err != nil {
			return err
		}
		d.found.AddFigure(fmt.Sprintf("batches of %d rows through %s, %d at a time", size, through, clients), float64(batches)/time.Since(began).Seconds(), "a second")
	}
	return nil
}
