package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/bench/gen"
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

func measureChanges(w workspace) error {
	err := w.deploy(lone, func(d *deployment) error { return d.timeChanges("a lone service", d.nodes[0]) })
	if err != nil {
		return err
	}
	return w.deploy(3, func(d *deployment) error {
		_, follower, err := d.leaderAndFollower()
		if err != nil {
			return err
		}
		return d.timeChanges("a follower", follower)
	})
}

func (d *deployment) timeChanges(through string, n *node) error {
	count := max(200*d.rounds/d.shrink, 10)
	if err := d.timeEach("POST /v1/dnd/add through "+through, count, func(i int) (time.Duration, error) {
		start := time.Now()
		err := n.optOut(i)
		return time.Since(start), err
	}); err != nil {
		return err
	}
	if err := d.timeEach("sluice dnd add through "+through, count, func(i int) (time.Duration, error) {
		s, err := d.run("dnd", "add", foreignNumber(count+i), "--config", d.configOf(n))
		return s.Took, err
	}); err != nil {
		return err
	}
	return d.timeSmallBatches(through, n)
}

// timeEach runs a step count times, one after another, and reports the percentiles.
func (d *deployment) timeEach(name string, count int, step func(i int) (time.Duration, error)) error {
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
		d.found.AddFigure(fmt.Sprintf("%s, p%d of %d", name, percent, count), times[count*percent/100].Seconds()*1000, "ms")
	}
	return nil
}

// timeSmallBatches posts slices of the job's batch, from one client and then from several.
func (d *deployment) timeSmallBatches(through string, n *node) error {
	const batches = 200
	size, start := d.Rows/1000, d.Job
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
		d.found.AddFigure(fmt.Sprintf("batches of %d rows through %s, %d at a time", size, through, clients), batches/time.Since(began).Seconds(), "a second")
	}
	return nil
}
