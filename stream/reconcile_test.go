package stream_test

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/cockroachdb/pebble/vfs/errorfs"

	"sluice/sinks"
	"sluice/state"
	"sluice/stream"
)

const (
	leaver, stayer = "13800000001", "13800000002"
	bothPeople     = "phone\n" + leaver + "\n" + stayer + "\n"
)

// withTable makes the profile "plain" deliver to a table in SQLite.
func (r *rig) withTable() *rig {
	sink, profile := sinks.DefaultSettings(), r.settings.Profiles["plain"]
	sink.URL, profile.Deliver = "sqlite:"+r.path("crm.db"), []stream.Target{{Sink: "crm", Table: "calls"}}
	r.settings.Sinks, r.settings.Profiles["plain"] = map[string]sinks.Settings{"crm": sink}, profile
	r.configure()
	return r
}

// settle does what a service's timer does, until every target has all that it should.
func (r *rig) settle(t *testing.T) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		check(r.Reconcile(t.Context()))
		open, pending := must(r.Sinks())[0].Deliveries, must(r.PendingChanges())
		if len(open)+len(pending) == 0 {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the targets do not converge: %+v, %+v", open, pending)
		}
	}
}

// expectCallable compares the dialler's view with phones.
func (r *rig) expectCallable(t *testing.T, phones ...string) {
	t.Helper()
	db := must(sql.Open("sqlite", r.path("crm.db")+"?_pragma=busy_timeout(10000)"))
	defer db.Close()
	var found sql.NullString
	check(db.QueryRowContext(t.Context(), "SELECT group_concat(phone, ' ' ORDER BY phone) FROM calls_ready").Scan(&found))
	if want := strings.Join(phones, " "); found.String != want {
		t.Fatalf("the view has %q, want %q", found.String, want)
	}
}

// A tripwire calls a function at one of the next operations on the state's files. It leaves out Pebble's own.
type tripwire struct {
	left atomic.Int64
	trip func()
}

func (w *tripwire) fs() vfs.FS {
	return errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(_ errorfs.Op, path string) error {
		if !strings.HasPrefix(path, "/state/db") && w.left.Add(-1) == 0 {
			w.trip()
		}
		return nil
	}))
}

func (w *tripwire) set(operation int64, trip func()) { w.trip = trip; w.left.Store(operation) }

// disarm reports whether the wire was tripped.
func (w *tripwire) disarm() bool { return w.left.Swap(0) <= 0 }

func TestACancelledOptOutIsFinishedAfterARestart(t *testing.T) {
	t.Parallel()
	unfinished := 0
	for at, tripped := int64(1), true; tripped; at++ {
		var wire tripwire
		r := newRig(t.TempDir(), wire.fs()).withTable()
		must(r.run(r.write("a.csv", bothPeople), as("plain", "a")))
		r.settle(t)

		ctx, cancel := context.WithCancel(t.Context())
		wire.set(at, cancel)
		tally, err := r.AddDND(ctx, []string{leaver}, stream.DNDOptions{})
		tripped = wire.disarm()
		cancel()
		if err == nil && len(tally.Pending) == 0 {
			r.expectCallable(t, stayer)
		}
		r.close()
		r.open()
		r.settle(t)
		if r.store.DNDEntries() == 0 {
			r.expectCallable(t, leaver, stayer)
		} else if r.expectCallable(t, stayer); err != nil || len(tally.Pending) > 0 {
			unfinished++
		}
		r.close()
	}
	if unfinished == 0 {
		t.Error("no cancellation came between the commit and the withdrawal")
	}
}

func TestAnOptOutDuringAnAuditReachesItsBatch(t *testing.T) {
	t.Parallel()
	tagged := 0
	for at, tripped := int64(1), true; tripped; at += stride(2) {
		var wire tripwire
		r := newRig(t.TempDir(), wire.fs()).withTable()
		var optOut sync.WaitGroup
		wire.set(at, func() {
			done := make(chan struct{})
			optOut.Go(func() {
				defer close(done)
				must(r.AddDND(t.Context(), []string{leaver}, stream.DNDOptions{}))
			})
			select {
			case <-done:
			case <-time.After(100 * time.Millisecond): // the audit has the commit lock
			}
		})
		receipt := must(r.run(r.write("a.csv", bothPeople), as("plain", "a")))
		r.settle(t)
		tripped = wire.disarm()
		optOut.Wait()
		if r.settle(t); tripped {
			r.expectCallable(t, stayer)
		}
		tagged += receipt.Tags["dnd"]
		r.close()
	}
	if tagged == 0 {
		t.Error("no opt-out got in before the audit's commit")
	}
}

func TestAnOptOutReachesAStalledBatchWhoseContactsArePurged(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	r.settings.Retention.ContactsDays = 100
	must(r.withTable().PauseSink("crm", 0))
	must(r.run(r.write("a.csv", bothPeople), as("plain", "a")))
	r.close()
	r.today += 200
	r.open()
	check(r.Reconcile(t.Context()))
	if must(r.Purge(false)); r.store.LastPurged() == 0 {
		t.Fatal("no contact was purged")
	}
	if tally := must(r.AddDND(t.Context(), []string{leaver}, stream.DNDOptions{})); !slices.Equal(tally.Batches, []string{"a"}) {
		t.Errorf("the opt-out reached the batches %q", tally.Batches)
	}
	must(r.ResumeSink("crm"))
	r.settle(t)
	r.expectCallable(t, stayer)
}

// A fillingDisk has no free space from the nth time that it is asked, until it is cleared.
type fillingDisk struct {
	vfs.FS
	asksLeft atomic.Int64
}

func (d *fillingDisk) clear() { d.asksLeft.Store(1 << 60) }

func (d *fillingDisk) GetDiskUsage(path string) (vfs.DiskUsage, error) {
	if d.asksLeft.Add(-1) <= 0 {
		return vfs.DiskUsage{}, nil
	}
	return d.FS.GetDiskUsage(path)
}

func TestAReplacementResumesAfterAFullDisk(t *testing.T) {
	t.Parallel()
	var stalled atomic.Int64
	var all sync.WaitGroup
	for at := range int64(16) { // side by side, since each waits for its retry
		all.Go(func() {
			disk := &fillingDisk{FS: vfs.NewMem()}
			disk.clear()
			r := newRig(t.TempDir(), disk).withTable()
			defer r.close()
			must(r.run(r.write("a.csv", "phone\n"+leaver+"\n"), as("plain", "a")))
			r.settle(t)
			must(r.PauseSink("crm", 0))
			options := as("plain", "a")
			options.Replace, options.Contacts = true, "keep"
			must(r.run(r.write("b.csv", "phone\n"+stayer+"\n"), options))

			disk.clear()
			must(r.SetRate("crm", nil))
			perCommit := 1<<60 - disk.asksLeft.Load()
			disk.asksLeft.Store(perCommit + 1 + at)
			must(r.ResumeSink("crm"))
			if must(r.Await(t.Context(), "a", time.Minute)).Receipt.Status != stream.StatusDone {
				stalled.Add(1)
			}
			disk.clear()
			r.settle(t)
			r.expectCallable(t, stayer)
		})
	}
	all.Wait()
	if stalled.Load() == 0 {
		t.Error("the full disk stopped no delivery")
	}
}

func TestAReloadedRateOutlastsTheJobThatWasRunning(t *testing.T) {
	t.Parallel()
	r := startRig(t).withTable()
	must(r.run(r.write("a.csv", asCSV([]row{{Phone: leaver}})), as("plain", "a")))
	r.settle(t)
	must(r.PauseSink("crm", 0))
	options := as("plain", "a")
	options.Replace, options.Contacts = true, "keep"
	must(r.run(r.write("b.csv", asCSV(randomRows(1, 5000, 1_000_000))), options))

	// The removal began under the old settings, and starts the load when it ends.
	slow := r.settings.Sinks["crm"]
	slow.RowsPerSecond = 10
	r.settings.Sinks = map[string]sinks.Settings{"crm": slow}
	r.Engine = must(r.With(r.settings))
	r.Repace()
	must(r.ResumeSink("crm"))
	for len(must(r.PendingChanges())) > 0 {
		time.Sleep(10 * time.Millisecond)
	}
	if receipt := must(r.Await(t.Context(), "a", time.Second)).Receipt; receipt.Status != stream.StatusDelivering {
		t.Errorf("%d rows are %s, at 10 rows a second", receipt.OK, receipt.Status)
	}
}

func TestAnErasureThatFailsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	var createsLeft atomic.Int64
	createsLeft.Store(1 << 60)
	r := newRig(t.TempDir(), errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op, path string) error {
		if op == errorfs.OpCreate && !strings.HasPrefix(path, "/state/db") && createsLeft.Add(-1) < 0 {
			return errorfs.ErrInjected
		}
		return nil
	})))
	defer r.close()
	must(r.run(r.write("a.csv", "phone,name\n"+person+","+secret+"\n"), as("plain", "a")))
	check(r.Remember(map[string]any{"erase/0": "an earlier erasure that cannot be read"}))
	for creates := int64(0); r.store.DNDEntries() == 0; creates++ { // until the erasure gets past its first commit
		createsLeft.Store(creates)
		if _, err := r.Erase(t.Context(), person); err == nil {
			t.Fatal("the erasure did not fail")
		}
	}
	createsLeft.Store(1 << 60)
	r.Recover(t.Context())
	if left := traces(r.fs, "/state"); len(left) > 0 {
		t.Errorf("%q still have the person", left)
	}
}

func TestAnUpgradeWithdrawsWhatAnOlderReleaseMissed(t *testing.T) {
	t.Parallel()
	r := startRig(t).withTable()
	must(r.run(r.write("a.csv", bothPeople), as("plain", "a")))
	r.settle(t)
	check(r.store.Apply(state.Delta{
		Seq:   r.store.Seq() + 1,
		DND:   &state.DNDChange{Groups: []state.DNDGroup{{Until: state.Forever, Numbers: []uint64{8613800000001}}}},
		Notes: []state.Note{{Key: state.UpgradedNote, Record: []byte("true")}},
	}, nil))
	r.close()
	r.open()
	r.Recover(t.Context())
	r.settle(t)
	r.expectCallable(t, stayer)
}
