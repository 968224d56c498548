package source_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"sluice/rules"
	"sluice/sinks"
	"sluice/stream"
	"sluice/stream/internal/source"
)

func (in *fakeInput) wantWaiting(t *testing.T, want string) {
	t.Helper()
	if got := fmt.Sprint(in.waiting.Load()); !strings.Contains(got, want) {
		t.Errorf("batch %s waits %q, want %q", in.options.Batch, got, want)
	}
}

func from(sender, batch string) *fakeInput {
	return &fakeInput{options: stream.BatchOptions{Sender: sender, Batch: batch}}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestAnIOErrorIsNeverTakenForBadContent(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a", "a.csv", "a.csv.gz", "a.json", "a.jsonl", "a.xlsx", "a.parquet", "a.arrow"} {
		t.Run(name, func(t *testing.T) {
			withRunner(t, func(t *testing.T, runner *rig) {
				in := &fakeInput{name: name}
				in.broken.Store(true)
				<-runner.Submit(t.Context(), in)
				in.wantWaiting(t, "to be tried again: "+name+": input/output error")
			})
		})
	}
}

func TestAMissingRegionTableWaitsForTheFileOrAReload(t *testing.T) {
	withRunner(t, func(t *testing.T, runner *rig) {
		folder := t.TempDir()
		useTable := func(name string) {
			runner.reload(func(_ *stream.Settings, p *stream.Profile) {
				p.Region = rules.Region{Province: "province", Table: filepath.Join(folder, name)}
			})
		}
		for i, fix := range []func(){
			func() {
				_ = os.WriteFile(filepath.Join(folder, "0.csv"), []byte("prefix,province\n138,广东\n"), 0o666)
			},
			func() { useTable("0.csv") },
		} {
			useTable(fmt.Sprint(i, ".csv"))
			in := &fakeInput{content: fmt.Sprintf("phone,province\n1380013800%d,广东\n", i)}
			runner.Submit(t.Context(), in)
			pass(time.Minute)
			in.wantWaiting(t, "the region table cannot be read")
			fix()
			runner.Wait()
			if in.receipt.OK != 1 || runner.observed.Load() != int64(i+1) {
				t.Errorf("the receipt is %+v, and %d audits were observed", in.receipt, runner.observed.Load())
			}
		}
	})
}

func TestOnlyThoseThatDependOnAWaitingInputWait(t *testing.T) {
	withRunner(t, func(t *testing.T, runner *rig) {
		// The first is slow, so the next ones have been read when it fails.
		first, replacement, other := from("gd", "a"), from("operator", "a"), from("sh", "c")
		first.delay = time.Second
		first.broken.Store(true)
		replacement.options.Replace, replacement.content = true, list+"13800138002\n"
		other.content = "phone\n13800138003\n"
		runner.Submit(t.Context(), first)
		runner.Submit(t.Context(), replacement)
		var later []*fakeInput
		for i := range runtime.GOMAXPROCS(0) + 2 { // more than the engine has room for
			later = append(later, from("gd", fmt.Sprint("b", i)))
			later[i].content = fmt.Sprintf("phone\n139%08d\n139%08d\n", i, i+1)
			runner.Submit(t.Context(), later[i])
		}
		runner.Submit(t.Context(), other)
		pass(time.Minute)
		replacement.wantWaiting(t, "for the earlier batch a")
		later[0].wantWaiting(t, "for the earlier batch a")
		if all := must(runner.engine.Load().Receipts()); len(all) != 1 || all[0].Batch != "c" {
			t.Fatalf("the batches are %+v, want only c", all)
		}

		first.broken.Store(false)
		runner.Wait()
		if r := must(runner.engine.Load().Receipt("a")); first.receipt.Rows != 1 || r.Rows != 2 || r.OK != 2 {
			t.Errorf("the first version got %+v, and the one in force is %+v", first.receipt, r)
		}
		for i, in := range later[1:] {
			if in.receipt.OK != 1 {
				t.Errorf("batch b%d has %d ok rows, want only the one that the batch before it lacks", i+1, in.receipt.OK)
			}
		}
	})
}

func TestAReplacementWaitsForTheCheckpointOfTheVersionBeforeIt(t *testing.T) {
	withRunner(t, func(t *testing.T, runner *rig) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		first, replacement := from("gd", "a"), from("gd", "a")
		first.failures = map[string]int{"checkpoint": 1000}
		replacement.options.Replace, replacement.content = true, list+"13800138002\n"
		runner.Submit(ctx, first)
		runner.Submit(ctx, replacement)
		pass(time.Minute)
		replacement.wantWaiting(t, "for the earlier batch a")
		stop()
		runner.Wait()
		if r := must(runner.engine.Load().Receipt("a")); r.Rows != 1 {
			t.Errorf("the version in force is %+v, want the first", r)
		}
	})
}

func deliverTo(url string) func(*stream.Settings, *stream.Profile) {
	return func(s *stream.Settings, p *stream.Profile) {
		sink := sinks.DefaultSettings()
		sink.URL = url
		s.Sinks, p.Deliver = map[string]sinks.Settings{"crm": sink}, []stream.Target{{Sink: "crm", Table: "calls"}}
	}
}

// refuseLogins starts a PostgreSQL server to which every password is wrong.
func refuseLogins(t *testing.T) (url string, logins *atomic.Int64) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	logins = new(atomic.Int64)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			server := pgproto3.NewBackend(conn, conn)
			_, _ = server.ReceiveStartupMessage()
			logins.Add(1)
			server.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28P01", Message: "password authentication failed"})
			_, _ = server.Flush(), conn.Close()
		}
	}()
	return "postgres://sluice:old@" + listener.Addr().String() + "/crm?sslmode=disable", logins
}

func TestARefusedLoginIsTriedOnceForAllBatchesAndSources(t *testing.T) {
	t.Parallel()
	url, logins := refuseLogins(t)
	runner := newRig(t)
	runner.reload(deliverTo(url))
	second := source.NewRunner(runner.engine.Load)
	var inputs []*fakeInput
	for i, r := range []*source.Runner{runner.Runner, runner.Runner, second, second} {
		inputs = append(inputs, from(fmt.Sprint("s", i), fmt.Sprint("b", i)))
		<-r.Submit(t.Context(), inputs[i])
		inputs[i].wantWaiting(t, "password authentication failed")
	}
	if logins.Load() != 1 {
		t.Errorf("there were %d logins, want 1", logins.Load())
	}
	runner.reload(deliverTo("sqlite:" + filepath.Join(t.TempDir(), "crm.db")))
	runner.Wait()
	second.Wait()
	for _, in := range inputs {
		if !strings.HasSuffix(strings.Join(in.calls, ", "), "answer done, release") {
			t.Errorf("the calls are %q", in.calls)
		}
	}

	// Rows have gone to the table, so a replacement without a choice about the contacts is the sender's fault.
	replacement := from("s0", "b0")
	replacement.options.Replace, replacement.content = true, list+"13800138002\n"
	for _, in := range inputs {
		if in.receipt.OK > 0 {
			replacement.options.Batch = in.options.Batch
		}
	}
	<-runner.Submit(t.Context(), replacement)
	if r := replacement.receipt; r.Status != stream.StatusRefused || !strings.Contains(r.Error, "--contacts") {
		t.Errorf("the replacement got %+v", r)
	}
}
