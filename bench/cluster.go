package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/bench/internal/process"
)

// measureCluster has a leader with followers and one without, because here the followers take their cores from the leader.
func measureCluster(w workspace) error {
	if err := w.race([]contender{w.served("lone service", lone), w.served("leader of three", 3), w.served("leader alone", 1)}); err != nil {
		return err
	}
	return w.deploy(1, func(d *deployment) error {
		logBefore, storeBefore, err := d.sizes()
		if err != nil {
			return err
		}
		if _, err := w.run("run", "batch.parquet", "--config", d.configOf(d.nodes[0])); err != nil {
			return err
		}
		log, store, err := d.sizes()
		w.found.AddFigure("the batch in one replica of the changelog", float64(log-logBefore)/1e6, "MB")
		w.found.AddFigure("the batch in the store", float64(store-storeBefore)/1e6, "MB")
		return err
	})
}

// sizes returns the bytes of the changelog's largest replica, and those of the store.
func (d *deployment) sizes() (log, store int64, _ error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(d.kafka))
	if err != nil {
		return 0, 0, err
	}
	defer client.Close()
	folders, err := kadm.NewClient(client).DescribeAllLogDirs(context.Background(), kadm.TopicsSet{d.cluster + ".changelog": {0: {}}})
	if err != nil {
		return 0, 0, err
	}
	for _, ofBroker := range folders {
		log = max(log, ofBroker.Size())
	}
	store, err = folderBytes(d.path("nodes", "store"))
	return log, store, err
}

// served returns a contender that posts the batch to a new deployment. Only the post is timed, and a dry run comes first.
func (w workspace) served(name string, size int) contender {
	return contender{name: name, run: func() (s process.Sample, err error) {
		content, err := os.ReadFile(w.path("batch.parquet"))
		if err := errors.Join(err, os.RemoveAll(w.path(name+".parquet"))); err != nil {
			return s, err
		}
		err = w.deploy(size, func(d *deployment) (err error) {
			leader, path := d.nodes[0], "/v1/batches?name=batch.parquet&batch=b"
			if size > 1 {
				if leader, _, err = d.leaderAndFollower(); err != nil {
					return err
				}
			}
			if err := leader.call("POST", path+"&dry_run=true", content, nil); err != nil {
				return err
			}
			start := time.Now()
			if err := leader.call("POST", path, content, nil); err != nil {
				return err
			}
			s.Took = time.Since(start)
			_, err = w.run("batch", "export", "b", name+".parquet", "--config", d.configOf(leader))
			return err
		})
		return s, err
	}}
}

// baselineContenders gives the other build a state of its own, as it may not know this one's format.
func baselineContenders(w workspace) ([]contender, error) {
	theirs := *w.harness
	theirs.sluice = w.baseline
	other := workspace{&theirs, w.job, w.path("baseline"), w.found}
	moved := func(name string, c contender) contender {
		return contender{name: name, run: func() (process.Sample, error) {
			s, err := c.run()
			if err != nil {
				return s, err
			}
			return s, os.Rename(other.path(c.name+".parquet"), w.path(name+".parquet"))
		}}
	}
	return []contender{
		moved("baseline", other.audit("batch.parquet")), w.audit("batch.parquet"),
		moved("served baseline", other.served("served", lone)), w.served("served sluice", lone),
	}, other.prepare()
}
