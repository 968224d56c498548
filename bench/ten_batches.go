package main

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/bench/internal/process"
)

const batchesInStream, batchesAtOnce = 10, 3

// measureTenBatches first posts the batches one at a time, because only then are all verdicts sure to be the peer's.
// In any order, they release the same number of people.
func measureTenBatches(w workspace) error {
	var names []string
	for next := w.Job; next.Sequence < batchesInStream; {
		next.Sequence++
		names = append(names, fmt.Sprintf("batch-%d.parquet", next.Sequence))
		if err := writeFile(w.path(names[len(names)-1]), next.WriteParquet); err != nil {
			return err
		}
	}
	_, want, err := w.auditAll(names, 1)
	if err != nil {
		return err
	}
	contenders := []contender{{name: "sluice", otherWork: true, run: func() (process.Sample, error) {
		s, released, err := w.auditAll(names, batchesAtOnce)
		if err == nil && released != want {
			err = fmt.Errorf("the batches released %d people, and %d one at a time", released, want)
		}
		return s, err
	}}, w.uploadFloor(names)}
	if len(w.installed("polars")) == 0 {
		return w.race(contenders)
	}
	err = w.race(append(contenders, contender{name: "polars", otherWork: true, run: func() (process.Sample, error) {
		return w.script("ten_batches_with_polars.py", append([]string{w.day(), "parquet"}, names...)...)
	}}))
	for _, name := range names {
		if err == nil {
			err = compareVerdicts(w.Rows, verdictsIn(w.path("sluice-"+name)), verdictsIn(w.path("polars-"+name)))
		}
	}
	w.checked("sluice and polars agree on all rows of %d batches", len(names))
	return err
}

// auditAll times the posts to a new service, after a dry run. If they go one at a time, it exports each batch as sluice-NAME.
func (w workspace) auditAll(names []string, atOnce int) (s process.Sample, released int64, _ error) {
	err := w.deploy(lone, func(d *deployment) (err error) {
		service := d.nodes[0]
		if _, err := service.post(w.path("batch.parquet"), "dry_run=true"); err != nil {
			return err
		}
		s.Took, released, err = w.postAll(service, names, atOnce)
		for _, name := range names {
			if err == nil && atOnce == 1 {
				err = os.RemoveAll(w.path("sluice-" + name))
				_, exportErr := w.run("batch", "export", name, "sluice-"+name, "--config", d.configOf(service))
				err = errors.Join(err, exportErr)
			}
		}
		s.PeakBytes = service.Kill()
		return err
	})
	return s, released, err
}

func (w workspace) postAll(service *node, names []string, atOnce int) (took time.Duration, released int64, _ error) {
	var posts errgroup.Group
	posts.SetLimit(atOnce)
	start := time.Now()
	for _, name := range names {
		posts.Go(func() error {
			contacts, err := service.post(w.path(name), "batch="+name)
			atomic.AddInt64(&released, contacts)
			return err
		})
	}
	err := posts.Wait()
	return time.Since(start), released, err
}

// post sends a file from the disk, and returns how many people it has released.
func (n *node) post(path, query string) (contacts int64, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	var receipt struct{ Contacts int64 }
	err = n.send("POST", "/v1/batches?name=batch.parquet&"+query, file, info.Size(), &receipt)
	return receipt.Contacts, err
}
