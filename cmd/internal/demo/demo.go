// Package demo runs the service on made-up lists, with a broker and a database in its own process.
package demo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"golang.org/x/sync/errgroup"

	"sluice/cmd/internal/config"
	"sluice/cmd/internal/service"
	"sluice/state"
	"sluice/stream"
	"sluice/stream/kafka"
)

// Options say how large the demo is, and who is told of it.
type Options struct {
	Folder string // empty so far
	Rows   int
	Now    func() time.Time

	Step    func(text string)
	Audited func(r stream.Receipt, seconds float64)
	Sink    func(s stream.SinkStatus, rowsPerSecond int) // each second, while it has work
}

// A Result is what is left to look at.
type Result struct {
	Receipts []stream.Receipt // the two large batches' come first
	Config   string
	Number   string // one that has opted out
}

// Run returns once all is delivered.
func Run(ctx context.Context, o Options) (result Result, err error) {
	o.Step("Making up two large lists that overlap, three small ones, and 50,000 opt-outs")
	if err := writeData(o.Folder, o.Rows); err != nil {
		return result, err
	}
	c, err := config.Load(filepath.Join(o.Folder, "sluice.yaml"))
	if err != nil {
		return result, err
	}
	o.Step("Starting a broker, SQLite and the service")
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
	if err != nil {
		return result, err
	}
	defer broker.Close()
	store, err := state.Open(c.State, state.Options{})
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	c.Kafka.Brokers = broker.ListenAddrs()
	s, err := service.Start(ctx, store, service.Options{Config: c, Now: o.Now, Observe: func(r stream.Receipt, took time.Duration) { o.Audited(r, took.Seconds()) }})
	if err != nil {
		return result, err
	}
	defer s.Stop(0)
	if err := importOptOuts(ctx, s.Engine(), filepath.Join(o.Folder, "opt-outs.parquet")); err != nil {
		return result, err
	}
	o.Step("Pushing the lists through Kafka. Large ones load one at a time, small ones pass them, and all share one cap")
	result = Result{Config: c.Path, Number: "+" + strconv.FormatUint(lists(o.Rows)[0].job.DNDNumbers()[0], 10)}
	result.Receipts, err = o.push(ctx, s.Engine(), c.Kafka)
	return result, err
}

func importOptOuts(ctx context.Context, engine *stream.Engine, path string) error {
	file, _, err := stream.OpenInput(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = engine.ImportDND(ctx, stream.List{Name: path, Content: file}, stream.DNDOptions{Reason: "asked not to be called"})
	return err
}

func (o Options) push(ctx context.Context, engine *stream.Engine, settings kafka.Settings) ([]stream.Receipt, error) {
	all := lists(o.Rows)
	receipts := make([]stream.Receipt, len(all))
	pushes, ctx := errgroup.WithContext(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { o.watch(ctx, engine) })
	for i, l := range all {
		if i >= 2 { // while a large one is loading
			_ = stream.Sleep(ctx, min(time.Duration(o.Rows)*3*time.Microsecond, 3*time.Second))
		}
		sent := make(chan struct{})
		options := kafka.PushOptions{BatchOptions: stream.BatchOptions{Profile: "nps", Batch: l.batch}, Wait: true, Sent: func(kafka.Pushed) { close(sent) }}
		pushes.Go(func() error {
			receipt, err := kafka.Push(ctx, settings, filepath.Join(o.Folder, l.file), options)
			if err != nil {
				return err
			} else if receipts[i] = *receipt; receipt.Error != "" {
				return fmt.Errorf("batch %s: %s", l.batch, receipt.Error)
			}
			return nil
		})
		select {
		case <-sent:
		case <-ctx.Done():
		}
	}
	return receipts, pushes.Wait()
}

func (o Options) watch(ctx context.Context, engine *stream.Engine) {
	for before, since := 0, time.Now(); stream.Sleep(ctx, time.Second) == nil; {
		receipts, _ := engine.Receipts()
		loaded := 0
		for _, r := range receipts {
			loaded += r.Deliveries[0].Loaded
		}
		if sinks, _ := engine.Sinks(); len(sinks) > 0 && len(sinks[0].Deliveries) > 0 {
			o.Sink(sinks[0], int(float64(loaded-before)/time.Since(since).Seconds()))
		}
		before, since = loaded, time.Now()
	}
}
