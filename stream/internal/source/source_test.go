package source_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"sluice/rules"
	"sluice/state"
	"sluice/stream"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/source"
)

var errOutage = errors.New("outage")

// A fakeInput is a list with one number. It logs the runner's calls, and fails those that the test names.
type fakeInput struct {
	options  stream.BatchOptions
	delay    time.Duration // for each read
	name     string        // a.csv if empty
	content  string        // list if empty
	openErr  error
	failures map[string]int // how often each step fails
	broken   atomic.Bool    // reads fail

	calls   []string
	receipt stream.Receipt
	waiting atomic.Value // a string
}

const list = "phone\n13800138001\n"

func (in *fakeInput) ReadAt(p []byte, offset int64) (int, error) {
	time.Sleep(in.delay)
	if in.broken.Load() {
		return 0, syscall.EIO
	}
	return strings.NewReader(cmp.Or(in.content, list)).ReadAt(p, offset)
}

func (in *fakeInput) call(step, status string) error {
	in.calls = append(in.calls, strings.TrimSpace(step+" "+status))
	if in.failures[step] == 0 {
		return nil
	}
	in.failures[step]--
	return errOutage
}

func (in *fakeInput) Open(context.Context) (source.Submission, error) {
	part := stream.Part{Name: cmp.Or(in.name, "a.csv"), SectionReader: io.NewSectionReader(in, 0, int64(len(cmp.Or(in.content, list))))}
	arrival := stream.Arrival{Name: part.Name, Parts: []stream.Part{part}}
	return source.Submission{Arrival: arrival, Close: func() { _ = in.call("close", "") }}, cmp.Or(in.call("open", ""), in.openErr)
}

func (in *fakeInput) Options() stream.BatchOptions { return in.options }

func (in *fakeInput) SetWaiting(reason string) { in.waiting.Store(reason) }

func (in *fakeInput) Checkpoint(_ context.Context, r stream.Receipt) error {
	in.receipt = r
	return in.call("checkpoint", r.Status)
}

func (in *fakeInput) Receipt() (stream.Receipt, error) { return in.receipt, nil }

func (in *fakeInput) Answer(_ context.Context, r stream.Receipt) error {
	return in.call("answer", r.Status)
}

func (in *fakeInput) Reject(_ context.Context, r stream.Receipt) error {
	return in.call("reject", r.Status)
}

func (in *fakeInput) Release() error { return in.call("release", "") }

func (in *fakeInput) wantCalls(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(in.calls, ", "); got != want {
		t.Errorf("the calls are %q, want %q", got, want)
	}
}

// A rig is a runner with a real engine and a fake clock.
type rig struct {
	*source.Runner
	engine   atomic.Pointer[stream.Engine]
	observed atomic.Int64
}

func newSettings() stream.Settings {
	settings := stream.DefaultSettings()
	settings.Profiles = map[string]stream.Profile{"nps": {Profile: rules.Profile{Phone: rules.Phone{Country: "CN"}, Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}}}
	return settings
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T) *rig {
	store := must(state.Open(t.TempDir(), state.Options{}))
	engine, r := must(stream.NewEngine(store, newSettings(), time.Now)), &rig{}
	engine.Observe(func(stream.Receipt, time.Duration) { r.observed.Add(1) })
	r.engine.Store(engine)
	r.Runner = source.NewRunner(r.engine.Load)
	t.Cleanup(func() {
		r.Wait()
		engine.Close()
		_ = store.Close()
	})
	return r
}

// reload changes the settings and the profile nps from their defaults.
func (r *rig) reload(change func(*stream.Settings, *stream.Profile)) {
	settings := newSettings()
	profile := settings.Profiles["nps"]
	change(&settings, &profile)
	settings.Profiles["nps"] = profile
	r.engine.Store(must(r.engine.Load().With(settings)))
}

func withRunner(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t)) })
}

func TestLifeCycle(t *testing.T) {
	t.Parallel()
	const refused = "open, close, checkpoint refused, reject refused, release"
	for name, c := range map[string]struct {
		in   *fakeInput
		want string
	}{
		"recorded": {&fakeInput{}, "open, close, checkpoint done, answer done, release"},
		"dry run":  {&fakeInput{options: stream.BatchOptions{DryRun: true}}, "open, close, checkpoint dry-run, answer dry-run, release"},
		"retried": {
			&fakeInput{failures: map[string]int{"open": 1, "checkpoint": 1, "answer": 1, "release": 1}},
			"open, close, open, close, checkpoint done, checkpoint done, answer done, answer done, release, answer done, release",
		},
		"refused by its source": {&fakeInput{openErr: fault.Code("bad_marker").Refusef("bad marker")}, refused},
		"bad content":           {&fakeInput{name: "a.xlsx"}, refused},
		"unknown extension":     {&fakeInput{name: "a.doc"}, refused},
		"unknown profile":       {&fakeInput{options: stream.BatchOptions{Profile: "npz"}}, refused},
		"bad date":              {&fakeInput{options: stream.BatchOptions{Date: "soon"}}, refused},
		"bad id":                {&fakeInput{options: stream.BatchOptions{Batch: "a/b"}}, refused},
		"bad sender":            {&fakeInput{options: stream.BatchOptions{Sender: "a/b"}}, refused},
		"contacts alone":        {&fakeInput{options: stream.BatchOptions{Contacts: "keep"}}, refused},
	} {
		t.Run(name, func(t *testing.T) {
			withRunner(t, func(t *testing.T, runner *rig) {
				ctx, stop := context.WithTimeout(t.Context(), time.Minute)
				defer stop()
				runner.Submit(ctx, c.in)
				runner.Wait()
				c.in.wantCalls(t, c.want)
				if c.in.waiting.Load() != "" || runner.observed.Load() != 1 {
					t.Errorf("it waits %q, and was observed %d times", c.in.waiting.Load(), runner.observed.Load())
				}
			})
		})
	}
}

func TestASlowInputStillCommitsFirst(t *testing.T) {
	withRunner(t, func(t *testing.T, runner *rig) {
		var inputs []*fakeInput
		for i, delay := range []time.Duration{time.Second, 0} {
			inputs = append(inputs, &fakeInput{options: stream.BatchOptions{Batch: fmt.Sprint("b", i)}, delay: delay})
			runner.Submit(t.Context(), inputs[i])
		}
		runner.Wait()
		if ok := []int{inputs[0].receipt.OK, inputs[1].receipt.OK}; !slices.Equal(ok, []int{1, 0}) {
			t.Errorf("the ok counts are %v, want the number in the first batch only", ok)
		}
	})
}

func TestRetriesLastUntilShutdownAndTheClaimStays(t *testing.T) {
	withRunner(t, func(t *testing.T, runner *rig) {
		ctx, stop := context.WithTimeout(t.Context(), 20*time.Minute) // longer than backoff's default limit
		defer stop()
		in := &fakeInput{failures: map[string]int{"answer": 1000}}
		runner.Submit(ctx, in)
		runner.Wait()
		if ctx.Err() == nil || slices.Contains(in.calls, "release") {
			t.Errorf("it gave up or released the claim: %v", in.calls)
		}
		restarted := &fakeInput{receipt: in.receipt}
		runner.Resume(t.Context(), restarted)
		runner.Wait()
		restarted.wantCalls(t, "answer done, release")
	})
}

func TestAnInterruptedAuditIsNotAnswered(t *testing.T) {
	withRunner(t, func(t *testing.T, runner *rig) {
		ctx, stop := context.WithCancel(t.Context())
		stop()
		in := &fakeInput{openErr: ctx.Err()}
		<-runner.Submit(ctx, in)
		runner.Wait()
		in.wantCalls(t, "open, close")
	})
}
