package deliver

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// withLoaders runs a test on a fake clock. offer adds a task for the sink crm.
func withLoaders(t *testing.T, test func(t *testing.T, ls *Loaders, offer func(context.Context) *remoteJob)) {
	store, err := state.Open("state", state.Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	address, _ := sinks.ParseAddress("postgres://db/crm")
	synctest.Test(t, func(t *testing.T) {
		ls := New(repo.New(store, time.Now), nil).UseLoaders(func(SyncTask) {})
		test(t, ls, func(ctx context.Context) *remoteJob {
			return ls.offer(ctx, &task{sink: "crm", journal: &journal{route: settings.Route{Address: address}}}, "")
		})
	})
}

func report(t *testing.T, ls *Loaders, loader string, j *remoteJob, task TaskReport) Order {
	reply, err := ls.Report(Report{Loader: loader, Tasks: map[string]TaskReport{j.id: task}})
	if err != nil {
		t.Fatal(err)
	}
	return reply.Orders[j.id]
}

func isDone(j *remoteJob) bool {
	synctest.Wait()
	select {
	case <-j.Done():
		return true
	default:
		return false
	}
}

func TestASinkHasOneLoaderAtATime(t *testing.T) {
	withLoaders(t, func(t *testing.T, ls *Loaders, offer func(context.Context) *remoteJob) {
		first, second := offer(context.Background()), offer(context.Background())
		if !report(t, ls, "a", first, TaskReport{}).Leased {
			t.Fatal("a free sink was not leased")
		}
		time.Sleep(leaseTime)
		if report(t, ls, "b", second, TaskReport{}).Leased {
			t.Error("the sink went to b while a's last chunk may be under way")
		}
		time.Sleep(LeaseMargin)
		if !strings.Contains(first.Progress().Waiting, "no loader") || !report(t, ls, "b", first, TaskReport{}).Leased {
			t.Fatal("a silent loader has kept the sink")
		}

		written, err := ls.Write(t.Context(), JournalCall{"a", first.id, JournalEntry{Step: stepSync}})
		if err != nil || !errors.Is(written.Failure.orNil(), context.Canceled) {
			t.Errorf("a replaced loader's entry gave %v, %v", written.Failure, err)
		}
		if report(t, ls, "a", first, TaskReport{Done: true}).Leased || isDone(first) {
			t.Error("a replaced loader has ended the task")
		}
		if _, err := ls.Report(Report{Loader: "b"}); err != nil || !report(t, ls, "a", first, TaskReport{}).Leased {
			t.Errorf("a lease that was given up is not free at once: %v", err)
		}
		report(t, ls, "a", first, TaskReport{Done: true, Failure: failureOf(sinks.ErrLogin)})
		if !isDone(first) || !errors.Is(first.Wait(), sinks.ErrLogin) {
			t.Error("a refused login has lost its kind, and would be tried again")
		}
	})
}

func TestACancelledTaskEndsOnlyWhenNoLoaderCanBeWorkingOnIt(t *testing.T) {
	withLoaders(t, func(t *testing.T, ls *Loaders, offer func(context.Context) *remoteJob) {
		ctx, cancel := context.WithCancel(context.Background())
		running, waiting := offer(ctx), offer(ctx)
		report(t, ls, "a", running, TaskReport{})
		cancel()
		if !isDone(waiting) || !report(t, ls, "a", running, TaskReport{}).Cancel {
			t.Error("the cancellation has not arrived")
		}
		time.Sleep(leaseTime)
		if isDone(running) {
			t.Error("it ended while its loader had the lease")
		}
		time.Sleep(LeaseMargin + reportInterval)
		if !isDone(running) {
			t.Error("it waits for a silent loader forever")
		}
	})
}
