package stream_test

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/vfs"

	"sluice/stream"
)

const (
	person = "13800000777"
	secret = "Qz7Xw9Kj" // no packing can shorten it, so a file that has it shows it
)

// meet leaves the person in batches of each format, in a held one, and in reasons of the DND list.
func meet(r *rig) {
	rows := append(randomRows(1, 20, 90), row{person, "广东", secret}, row{person + "/13900000001", "广东", secret})
	must(r.run(r.write("in.csv", asCSV(rows)), as("plain", "text")))
	must(r.run(r.write("in.parquet", asParquet(rows)), as("frequent", "columns")))
	wary := r.settings.Profiles["wary"]
	wary.Report.By = []string{"province"}
	r.settings.Profiles["wary"] = wary
	r.configure()
	must(r.run(r.path("in.parquet"), as("wary", "held")))
	must(r.AddDND(context.Background(), []string{person}, stream.DNDOptions{Reason: secret, Until: date(1)}))
	must(r.ImportDND(context.Background(), list("dnd.csv", "phone,reason\n"+person+","+secret+"\n13700000000,stays"), stream.DNDOptions{}))
}

// traces returns the files under a path that have the secret or the number.
func traces(fs vfs.FS, path string) (found []string) {
	if info, err := fs.Stat(path); err != nil { // Pebble has just removed it
		return nil
	} else if info.IsDir() {
		for _, name := range must(fs.List(path)) {
			found = append(found, traces(fs, fs.PathJoin(path, name))...)
		}
		return found
	}
	file, err := fs.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	if content := must(io.ReadAll(file)); bytes.Contains(content, []byte(secret)) || bytes.Contains(content, []byte(person)) {
		return []string{path}
	}
	return nil
}

func TestAnErasureLeavesNoTraceAfterACrashAtAnyWrite(t *testing.T) {
	t.Parallel()
	clean := startRig(t).withHolds()
	meet(clean)
	before := clean.dump(person, "13700000000")
	if found := strings.Join(traces(clean.fs, "/state"), " "); !strings.Contains(found, "/db/") || !strings.Contains(found, "/batches/") {
		t.Fatalf("before the erasure, only these have a trace: %s", found)
	}
	if done := must(clean.Erase(t.Context(), person)); done.Rows != 6 {
		t.Fatalf("%+v", done)
	}
	after := clean.dump(person, "13700000000")
	if !strings.Contains(after, "stays") {
		t.Fatalf("another's reason has gone: %s", after)
	}
	for crashAt := int64(1); ; crashAt += stride(5) {
		disk := newCrashingDisk()
		r := newRig(clean.folder, disk).withHolds()
		meet(r)
		disk.cutAt(crashAt)
		must(r.Erase(t.Context(), person))
		acknowledged := !disk.cut.Load()
		disk.reboot(r)
		r.Recover(t.Context())
		if found := r.dump(person, "13700000000"); found != before || acknowledged {
			if left := traces(r.fs, "/state"); found != after || left != nil {
				t.Fatalf("a crash at sync %d left traces in %q, or this:\n%s", crashAt, left, found)
			}
		}
		checkNoLitter(t, r)
		if r.close(); acknowledged {
			t.Logf("there are fewer than %d syncs", crashAt)
			return
		}
	}
}

func TestAnErasureRacesAnApprovalAndAnOptOut(t *testing.T) {
	t.Parallel()
	for range 20 {
		r := startRig(t).withHolds()
		meet(r)
		var all sync.WaitGroup
		all.Go(func() { must(r.Erase(t.Context(), person)) })
		all.Go(func() { must(r.AddDND(t.Context(), watched, stream.DNDOptions{})) })
		all.Go(func() {
			if _, err := r.Approve(t.Context(), "held", stream.ApproveOptions{}); err != nil && !strings.Contains(err.Error(), "changed meanwhile") {
				t.Error(err)
			}
		})
		all.Wait()
		if left, found := traces(r.fs, "/state"), must(r.Verify(t.Context(), false)); left != nil || !found.OK {
			t.Fatalf("%q have traces, and verify says %+v", left, found)
		}
	}
}
