package demo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"sluice/bench/gen"
	"sluice/stream"
)

const (
	anyPort    = "127.0.0.1:0"
	firstBatch = "june"
	// lastOptOut is a number that is in no made-up list.
	lastOptOut = 861012345678
)

// ClusterOptions add the callbacks of the cluster's demo. Of those in [Options], it calls only Step, Audited and Opened.
type ClusterOptions struct {
	Options
	Nodes   func(stream.ClusterStatus)
	Loading func(loaded, rows int) // about each second
	Checked func([]Check)
}

// RunCluster stops the leader of three nodes during a load, deletes its folder, and fails if anything was lost.
// With a console, it then runs until ctx ends.
func RunCluster(ctx context.Context, o ClusterOptions) (err error) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
	if err != nil {
		return err
	}
	defer broker.Close()
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	c, err := newCluster(o.Options, broker.ListenAddrs()[0], fail)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.stop()) }()
	f := &failover{ClusterOptions: o, cluster: c}
	for _, step := range []func(context.Context) error{f.startNodes, f.startLoad, f.loseLeader, f.check, f.replaceNode, f.serve} {
		if err := step(running); err != nil {
			return cmp.Or(context.Cause(running), err)
		}
	}
	if ctx.Err() != nil {
		return nil // Ctrl-C is the normal way to end the console
	}
	return context.Cause(running)
}

// A failover is the story of the cluster's demo, with what its earlier steps leave for the later ones.
type failover struct {
	ClusterOptions
	cluster *cluster
	leader  *node // the one that is lost
	through *node // gets every request

	list    []byte
	optOuts []uint64
	first   stream.Receipt
}

func (f *failover) startNodes(ctx context.Context) error {
	f.Step("1. Starting a broker and three nodes. Each has a state folder of its own, and loads one of three sinks")
	// Node a starts alone, so that it leads, and the console's node b stays.
	if err := f.cluster.start(ctx, "a", anyPort); err != nil {
		return err
	}
	if _, err := f.cluster.settle(ctx, f.cluster.running["a"]); err != nil {
		return err
	}
	if err := f.cluster.start(ctx, "b", cmp.Or(f.Listen, anyPort)); err != nil {
		return err
	}
	if err := f.cluster.start(ctx, "c", anyPort); err != nil {
		return err
	}
	status, err := f.cluster.settle(ctx, f.cluster.running["b"])
	if err != nil {
		return err
	}
	f.Nodes(status)
	f.leader, f.through = f.cluster.running[status.Leader], f.cluster.follower(status)
	return nil
}

func (f *failover) startLoad(ctx context.Context) (err error) {
	f.Step(fmt.Sprintf("\n2. Sending 50,000 opt-outs and a made-up list to node %s, which passes them to the leader", f.through.name))
	made := job(f.Rows, 0)
	var list, optOuts bytes.Buffer
	if err := errors.Join(made.WriteParquet(&list), gen.WriteList(&optOuts, made.DNDNumbers())); err != nil {
		return err
	}
	f.list, f.optOuts = list.Bytes(), made.DNDNumbers()
	if _, err := f.through.ImportDND(ctx, stream.List{Name: "opt-outs.parquet", Content: &optOuts}, stream.DNDOptions{Reason: "asked not to be called"}); err != nil {
		return err
	}
	if f.first, err = f.submit(ctx, firstBatch); err != nil {
		return err
	}
	return f.followLoad(ctx, func(r stream.Receipt) bool { return loaded(r) >= r.OK/4 })
}

func (f *failover) loseLeader(ctx context.Context) error {
	f.Step(fmt.Sprintf("\n3. One more person opts out. Right after that, stopping the leader, node %s, and deleting its folder", f.leader.name))
	if _, err := f.through.AddDND(ctx, []string{international(lastOptOut)}, stream.DNDOptions{Reason: "complained to the hotline"}); err != nil {
		return err
	}
	f.optOuts = append(f.optOuts, lastOptOut)
	if err := f.leader.stop(); err != nil {
		return err
	}
	if err := os.RemoveAll(f.leader.config.State); err != nil {
		return err
	}
	status, err := f.cluster.settle(ctx, f.through)
	if err != nil {
		return err
	}
	f.Nodes(status)
	return f.followLoad(ctx, func(r stream.Receipt) bool { return r.Status != stream.StatusDelivering })
}

func (f *failover) replaceNode(ctx context.Context) error {
	f.Step(fmt.Sprintf("\n5. Starting node %s with an empty folder. It rebuilds the state from the shared store and Kafka", f.leader.name))
	if err := f.cluster.start(ctx, f.leader.name, f.leader.config.HTTP.Listen); err != nil {
		return err
	}
	status, err := f.cluster.settle(ctx, f.through)
	if err == nil {
		f.Nodes(status)
	}
	return err
}

func (f *failover) serve(ctx context.Context) error {
	if f.Listen == "" {
		return nil
	}
	path := filepath.Join(f.Folder, spareList)
	var list bytes.Buffer
	if err := job(f.Rows/5, 20*f.Rows).WriteCSV(&list); err != nil {
		return err
	}
	if err := os.WriteFile(path, list.Bytes(), 0o666); err != nil {
		return err
	}
	address := f.cluster.running["b"].service.Listen()
	f.Opened(Console{URL: "http://" + address + "/#/nodes", Token: f.cluster.token, ReadToken: f.cluster.readToken, Number: international(lastOptOut), List: path})
	<-ctx.Done()
	return nil
}

func (f *failover) submit(ctx context.Context, batch string) (stream.Receipt, error) {
	const name = firstBatch + ".parquet"
	part, start := stream.Part{Name: name, SectionReader: io.NewSectionReader(bytes.NewReader(f.list), 0, int64(len(f.list)))}, time.Now()
	r, err := f.through.Submit(ctx, name, []stream.Part{part}, stream.RunOptions{BatchOptions: stream.BatchOptions{Profile: "nps", Batch: batch}, Progress: func(int) {}}, nil)
	if err == nil {
		f.Audited(r, time.Since(start).Seconds())
	}
	return r, err
}

// followLoad reports the first batch's progress until its receipt is as wanted.
func (f *failover) followLoad(ctx context.Context, wanted func(stream.Receipt) bool) error {
	reported := time.Now()
	return await(ctx, "the load", func() (bool, error) {
		r, err := f.through.Receipt(ctx, firstBatch)
		if err != nil {
			return false, err
		}
		if r.Status == stream.StatusFailed {
			return false, fmt.Errorf("the load has failed: %s", r.Error)
		}
		if wanted(r) || time.Since(reported) >= time.Second {
			f.Loading(loaded(r), r.OK)
			reported = time.Now()
		}
		return wanted(r), nil
	})
}

func loaded(r stream.Receipt) (rows int) {
	for _, d := range r.Deliveries {
		rows += d.Loaded
	}
	return rows
}
