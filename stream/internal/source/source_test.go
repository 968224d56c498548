package source_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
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
	openErr  error
	failures map[string]int // how often each step fails

	calls   []string
	receipt stream.Receipt
}

const list = "phone\n13800138001\n"

func (in *fakeInput) ReadAt(p []byte, offset int64) (int, error) {
	time.Sleep(in.delay)
	return strings.NewReader(list).ReadAt(p, offset)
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
	part := stream.Part{Name: "a.csv", SectionReader: io.NewSectionReader(in, 0, int64(len(list)))}
	arrival := stream.Arrival{Name: part.Name, Parts: []stream.Part{part}}
	return source.Submission{Arrival: arrival, Options: in.options, Close: func() { _ = in.call("close", "") }}, in.openErr
}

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

type polledInput struct{ *fakeInput }

func (in polledInput) Postpone(context.Context, error) { _ = in.call("postpone", "") }

// withRunner runs a test with a real engine and a fake clock.
func withRunner(t *testing.T, test func(*testing.T, *source.Runner)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		store, err := state.Open(t.TempDir(), state.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		settings := stream.DefaultSettings()
		settings.Profiles = map[string]stream.Profile{"nps": {Profile: rules.Profile{Phone: rules.Phone{Country: "CN"}, Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}}}
		engine, err := stream.NewEngine(store, settings, time.Now)
		if err != nil {
			t.Fatal(err)
		}
		defer engine.Close()
		test(t, &source.Runner{Engine: func() source.Engine { return engine }})
	})
}

func TestLifeCycle(t *testing.T) {
	t.Parallel()
	refusal := fault.Refusef("bad marker")
	for name, c := range map[string]struct {
		in     fakeInput
		polled bool
		want   string
	}{
		"recorded": {want: "close, checkpoint done, answer done, release"},
		"dry run":  {in: fakeInput{options: stream.BatchOptions{DryRun: true}}, want: "close, checkpoint dry-run, answer dry-run, release"},
		"refused":  {in: fakeInput{openErr: refusal}, want: "close, checkpoint refused, reject refused, release"},
		"failed":   {in: fakeInput{openErr: errOutage}, want: "close, checkpoint failed, reject failed, release"},
		"retried": {
			in:   fakeInput{failures: map[string]int{"checkpoint": 1, "answer": 1, "release": 1}},
			want: "close, checkpoint done, checkpoint done, answer done, answer done, release, answer done, release",
		},
		"polled and refused":         {polled: true, in: fakeInput{openErr: refusal}, want: "close, checkpoint refused, reject refused, release"},
		"polled and failed":          {polled: true, in: fakeInput{openErr: errOutage}, want: "close, postpone"},
		"polled, wrong settings":     {polled: true, in: fakeInput{openErr: fault.Usagef("no such table")}, want: "close, postpone"},
		"polled, unknown profile":    {polled: true, in: fakeInput{options: stream.BatchOptions{Profile: "npz"}}, want: "close, checkpoint refused, reject refused, release"},
		"polled, cannot be answered": {polled: true, in: fakeInput{failures: map[string]int{"answer": 1}}, want: "close, checkpoint done, answer done, postpone"},
	} {
		t.Run(name, func(t *testing.T) {
			withRunner(t, func(t *testing.T, runner *source.Runner) {
				var in source.Input = &c.in
				if c.polled {
					in = polledInput{&c.in}
				}
				runner.Submit(t.Context(), in)
				runner.Wait()
				c.in.wantCalls(t, c.want)
			})
		})
	}
}

func TestASlowInputStillCommitsFirst(t *testing.T) {
	withRunner(t, func(t *testing.T, runner *source.Runner) {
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
	withRunner(t, func(t *testing.T, runner *source.Runner) {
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
	withRunner(t, func(t *testing.T, runner *source.Runner) {
		ctx, stop := context.WithCancel(t.Context())
		stop()
		in := &fakeInput{openErr: ctx.Err()}
		<-runner.Submit(ctx, in)
		runner.Wait()
		in.wantCalls(t, "close")
	})
}
