package demo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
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

// Options set the demo's size, and the callbacks that report its progress.
type Options struct {
	Folder string // must be empty
	Rows   int
	Now    func() time.Time
	// Listen, if it is not empty, is the console's address.
	Listen string

	Step    func(text string)
	Audited func(r stream.Receipt, seconds float64)
	Sink    func(s stream.SinkStatus, rowsPerSecond int) // each second, while it has work
	// With Listen, Opened is called once the console answers, and Delivered once the lists are delivered.
	Opened, Delivered func(Console)
}

// A Console says how to sign in to the web console, and what to try there.
type Console struct {
	URL       string `json:"url"`
	Token     string `json:"token"`
	ReadToken string `json:"read_token"`
	Held      string `json:"held,omitempty"` // a batch. A cluster has none
	Open      string `json:"open,omitempty"` // a batch that can be topped up. A cluster has none
	Number    string `json:"number"`         // one that has opted out
	List      string `json:"list"`           // a file that has not been submitted
}

// A Result is what the demo leaves for the user to look at.
type Result struct {
	Receipts []stream.Receipt // the two large batches come first
	Month    Month
	Config   string
	Number   string // one that has opted out
}

// Run runs the demo. It returns once everything is delivered or, with a console, once ctx ends.
func Run(ctx context.Context, o Options) (result Result, err error) {
	o.Step("Making up two large lists that overlap, some small ones, and 50,000 opt-outs")
	if err := o.writeData(); err != nil {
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
	result = Result{Config: c.Path, Number: international(lists(o.Rows)[0].job.DNDNumbers()[0])}
	if o.Listen == "" {
		if result.Receipts, err = o.push(ctx, s.Engine(), c.Kafka); err != nil {
			return result, err
		}
		result.Month, err = o.playMonth(ctx, s.Engine())
		return result, err
	}
	err = o.serve(ctx, s, c)
	if ctx.Err() != nil {
		return result, nil // Ctrl-C is the normal way to end it
	}
	return result, err
}

// serve opens the console before the large lists come, so that they can be watched there.
func (o Options) serve(ctx context.Context, s *service.Service, c config.Config) error {
	o.Step("Playing the last three weeks: lists from five regions, an undo, a hold, an opt-out and an erasure")
	number, err := o.playPast(ctx, s.Engine())
	if err != nil {
		return err
	}
	month, err := o.playMonth(ctx, s.Engine())
	if err != nil {
		return err
	}
	console := Console{
		URL: "http://" + s.Status().Listen + "/", Token: c.HTTP.Token, ReadToken: c.HTTP.ReadToken,
		Held: heldBatch, Open: month.Open, Number: number, List: filepath.Join(o.Folder, spareList),
	}
	o.Opened(console)
	if _, err := o.push(ctx, s.Engine(), c.Kafka); err != nil {
		return err
	}
	o.Delivered(console)
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.Failed():
		return err
	}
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
	o.Step("Pushing the lists through Kafka. Large ones load one at a time, small ones pass them, and all share one cap")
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
			}
			receipts[i] = *receipt
			if receipt.Error != "" {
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
	for before, since := loadedRows(engine), time.Now(); stream.Sleep(ctx, time.Second) == nil; {
		rows := loadedRows(engine)
		if sinks, _ := engine.Sinks(); len(sinks) > 0 && len(sinks[0].Deliveries) > 0 {
			o.Sink(sinks[0], int(float64(rows-before)/time.Since(since).Seconds()))
		}
		before, since = rows, time.Now()
	}
}

func loadedRows(engine *stream.Engine) (rows int) {
	receipts, _ := engine.Receipts()
	for _, r := range receipts {
		rows += loaded(r)
	}
	return rows
}
