package stream_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/cockroachdb/pebble/vfs/errorfs"

	"sluice/state"
	"sluice/stream"
)

var watched = []string{"13700000000", "13800000097", "13900000194", "13700000291", "13800000388", "13900000485"}

// story has every kind of commit, and enough of them for a merge. Each step can be repeated.
func story() (steps []func(*rig) error) {
	run := func(id string, seed uint64, replace bool) func(*rig) error {
		return func(r *rig) error {
			options := as("regional", id)
			options.Replace = replace
			_, err := r.run(r.write("in.csv", asCSV(randomRows(seed, 30, 90))), options)
			return err
		}
	}
	failure := func(_ any, err error) error { return err }
	steps = append(steps,
		func(r *rig) error {
			if r.store.DNDEntries() > 0 { // a repeat would be a second import, with an id of its own
				return nil
			}
			return failure(r.ImportDND(context.Background(), list("dnd.csv", "phone,reason\n13700000000,asked\n13800000097,"), stream.DNDOptions{}))
		},
		func(r *rig) error {
			calls := list("calls.csv", "phone,day\n13900000194,2026-06-29\n13700000291,2026-01-01")
			return failure(r.ImportHistory(context.Background(), calls, stream.HistoryOptions{DateColumn: "day"}))
		})
	for seed := range uint64(8) {
		steps = append(steps, run(fmt.Sprint("b", seed), seed, false))
	}
	return append(steps, run("b1", 11, true), run("b7", 12, true),
		func(r *rig) error { return failure(r.AddDND(context.Background(), watched[2:], stream.DNDOptions{})) },
		func(r *rig) error {
			calls := "phone,result\n"
			for i, row := range randomRows(2, 30, 90) {
				calls += row.Phone + []string{",contacted\n", ",free\n", ",dnd\n"}[i%3]
			}
			return failure(r.ImportResults(context.Background(), list("calls.csv", calls), stream.ResultsOptions{Batch: "b2", OutcomeColumn: "result", Date: date(3)}))
		},
		func(r *rig) error {
			return failure(r.run(r.write("in.csv", asCSV(randomRows(13, 30, 90))), as("wary", "held")))
		},
		func(r *rig) error { return failure(r.Approve(context.Background(), "held", stream.ApproveOptions{})) },
		func(r *rig) error { return failure(r.Undo("b0", "")) },
		func(r *rig) error { return failure(r.Undo("b7", "")) },
		func(r *rig) error {
			return failure(r.RemoveDND(context.Background(), watched[:1], stream.DNDOptions{}))
		})
}

// cleanDumps returns the state before each step, and after the last.
func cleanDumps(t *testing.T) []string {
	r := startRig(t).withHolds()
	dumps := []string{r.dump(watched...)}
	for i, step := range story() {
		check(step(r))
		if dumps = append(dumps, r.dump(watched...)); dumps[i] == dumps[i+1] {
			t.Fatalf("step %d changes nothing", i)
		}
	}
	return dumps
}

// checkNoLitter wants a stored file for each batch that has rows, and nothing else.
func checkNoLitter(t *testing.T, r *rig) {
	t.Helper()
	withRows := slices.DeleteFunc(must(r.store.Batches()), func(b state.Batch) bool { return b.File == 0 })
	if files, spool := must(r.fs.List("/state/batches")), must(r.fs.List("/state/spool")); len(files) != len(withRows) || len(spool) > 0 {
		t.Fatalf("%d batches have the files %q, and the spool has %q", len(withRows), files, spool)
	}
}

func TestACrashAtEveryWrite(t *testing.T) {
	t.Parallel()
	clean, steps, folder := cleanDumps(t), story(), t.TempDir()
	for crashAt := int64(1); ; crashAt += stride(7) {
		disk := newCrashingDisk()
		disk.cutAt(crashAt)
		r, acknowledged := newRig(folder, disk).withHolds(), 0
		for !disk.cut.Load() && acknowledged < len(steps) {
			if check(steps[acknowledged](r)); !disk.cut.Load() {
				acknowledged++
			}
		}
		disk.reboot(r)
		if found := r.dump(watched...); !slices.Contains(clean[acknowledged:min(acknowledged+2, len(clean))], found) {
			t.Fatalf("a crash at sync %d, in step %d, left neither the state before nor the one after:\n%s", crashAt, acknowledged, found)
		}
		checkNoLitter(t, r)
		for _, step := range steps[acknowledged:] {
			check(step(r))
		}
		if found := r.dump(watched...); found != clean[len(steps)] {
			t.Fatalf("after a crash at sync %d, a rerun gave\n%s\nand a clean run\n%s", crashAt, found, clean[len(steps)])
		}
		if r.close(); acknowledged == len(steps) {
			t.Logf("there are fewer than %d syncs", crashAt)
			return
		}
	}
}

// Pebble's own files are left out: a commit checks for room before it writes to them.
func TestAFullDiskAtEveryWrite(t *testing.T) {
	t.Parallel()
	var writesLeft atomic.Int64
	writesLeft.Store(1 << 60)
	r := newRig(t.TempDir(), errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op, path string) error {
		needsRoom := op == errorfs.OpCreate || op == errorfs.OpFileWrite || op == errorfs.OpFileSync || op == errorfs.OpRename
		if needsRoom && !strings.HasPrefix(path, "/state/db") && writesLeft.Add(-1) < 0 {
			return syscall.ENOSPC
		}
		return nil
	})))
	defer r.close()
	before, in, options := r.dump(watched...), r.write("in.parquet", asParquet(randomRows(1, 30, 90))), as("plain", "")
	options.Out = r.path("out.parquet")
	for room := int64(0); ; room++ {
		writesLeft.Store(room)
		receipt, err := r.run(in, options)
		writesLeft.Store(1 << 60)
		if err == nil {
			if verdicts := readVerdicts(options.Out); room == 0 || receipt.Replayed || len(verdicts) != 30 {
				t.Fatalf("with room for %d writes: %d rows, %+v", room, len(verdicts), receipt)
			}
			return
		}
		if receipt.Status != stream.StatusFailed || !strings.Contains(receipt.Error, "the disk is full") {
			t.Errorf("with room for %d writes: %+v", room, receipt)
		}
		if files := must(os.ReadDir(r.folder)); len(files) != 2 || r.dump(watched...) != before {
			t.Fatalf("with room for %d writes, something was recorded or left behind: %v", room, files)
		}
		checkNoLitter(t, r)
	}
}
