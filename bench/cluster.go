package main

import (
	"errors"
	"os"
	"time"

	"sluice/bench/internal/process"
)

// clusterContenders has a leader with followers and one without, because here the followers take their cores from the leader.
func clusterContenders(w workspace) ([]contender, error) {
	return []contender{w.served("lone service", lone), w.served("leader of three", 3), w.served("leader alone", 1)}, nil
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
