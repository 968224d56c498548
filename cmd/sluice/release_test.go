package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream"
)

// See testdata/release-1-service/write.sh for what was left unfinished. Fix the code, and not what is expected here.
func TestWhatTheFirstReleasesServiceLeftIsFinished(t *testing.T) {
	t.Parallel()
	for _, from := range []string{"folder", "backup"} {
		t.Run(from, func(t *testing.T) {
			t.Parallel()
			w := newWorkplace(t)
			check(os.CopyFS(w.folder, os.DirFS("testdata/release-1-service/written")))
			cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "sluice.in", "sluice.receipts", "sluice.rejected")))
			t.Cleanup(cluster.Close)
			w.env["BROKER"], w.env["MAX_WAIT"], w.env["TODAY"] = cluster.ListenAddrs()[0], "100ms", "2026-12-30"
			if from == "backup" {
				check(os.RemoveAll(w.path("state")))
				w.sluice("restore", "backup.zip", "--confirm")
				w.sluice("sink", "resume", "crm") // a restored state holds batches while it cannot read a target
			}
			w.finishTheFirstReleasesWork()
		})
	}
}

// See testdata/release-2-cluster/write.sh for what the cluster did. Fix the code, and not what is expected here.
func TestAReleasedClustersTopicsAndStoreGoOn(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"state", "empty"} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			w := newWorkplace(t)
			check(os.CopyFS(w.folder, os.DirFS("testdata/release-2-cluster/written")))
			broker := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir(w.path("topics"))))
			t.Cleanup(broker.Close)
			w.env["BROKER"], w.env["SLUICE_STATE"], w.env["TODAY"] = broker.ListenAddrs()[0], folder, "2027-01-01"
			w.serve()
			w.eventually("led", func() bool { return w.command("cluster", "status").Run() == nil })

			w.wantBatches("before 31 done 3", "after 31 done 3", "undone 31 undone 2")
			w.write("again.csv", "phone\n13800000001\n13800000004\n13800000006\n13800000007\n13900000001\n")
			w.sluice("run", "again.csv", "--out", "got.csv")
			w.wantIn(w.read("got.csv"), `13800000001,+8613800000001,recent,false
13800000004,+8613800000004,"dnd,recent",false
13800000006,+8613800000006,recent,false
13800000007,+8613800000007,,true
13900000001,+8613900000001,,true
`)
			w.wantIn(w.sluice("verify"), "all agree")
		})
	}
}

func (w workplace) finishTheFirstReleasesWork() {
	w.wantBatches("done 29 done 3", "undone 29 undone 2", "kafka-delivering 29 delivering 3", "kafka-held 29 held 0",
		"nps-20261229-gd-delivering 29 delivering 3", "nps-20261229-gd-held 29 held 0")
	const half = "phone,province\n13800000030,44\n13800000031,44\n13800000032,44\n"
	w.produce("half", half[35:], "kind=chunk", "name=half.csv", "offset=35", "size=60", fmt.Sprintf("sha256=%x", sha256.Sum256([]byte(half))))
	w.produce("rows", `{"phone": 13800000042, "province": 44}`, "batch=rows")
	w.produce("rows", "", "batch=rows", "kind=end", "rows=3")
	s := w.serve()
	w.sluice("sink", "resume", "crm")
	w.sluice("batch", "approve", "kafka-held")
	w.sluice("batch", "undo", "nps-20261229-gd-held")

	// Each sender gets the last receipt that it is owed.
	for file, status := range map[string]string{"nps/nps-20261229-gd-delivering": "done", "nps/nps-20261229-gd-held": "undone", "late/late-20261229-gd-claimed": "done"} {
		w.eventually("answered "+file, func() bool {
			var r stream.Receipt
			return json.Unmarshal([]byte(w.read("outbox/"+file+".receipt.json")), &r) == nil && r.Status == status
		})
	}
	transfers := map[string]string{"kafka-delivering": "first", "kafka-held": "", "kafka-whole": "", "half": "", "rows": "", "sluice.in-0-5": ""}
	w.consume("sluice.receipts", func(record *kgo.Record) bool {
		var r stream.Receipt
		check(json.Unmarshal(record.Value, &r))
		if transfer, owed := transfers[r.Batch]; owed && r.Status == stream.StatusDone {
			if delete(transfers, r.Batch); header(record, "transfer") != transfer {
				w.Errorf("the receipt of %s has the transfer %q, want %q", r.Batch, header(record, "transfer"), transfer)
			}
		}
		return len(transfers) == 0
	})
	// This broker is new, so the service reports the stored offset as lost. It claims the topic under the stored name.
	w.consume("sluice.rejected", func(r *kgo.Record) bool {
		w.wantIn(header(r, "source_offset")+" "+header(r, "reason"), "7 the topic has been created again")
		return true
	})
	w.consume("sluice.owners", func(r *kgo.Record) bool { return string(r.Key) == "sluice.in CFAPCSGJSVXY4RG6RSAL3SL7ZP" })

	s.kill()
	w.wantBatches("done 29 done 3", "undone 29 undone 2", "kafka-delivering 29 done 3", "kafka-held 30 done 0", "nps-20261229-gd-delivering 29 done 3", "nps-20261229-gd-held 29 undone 0",
		"late-20261229-gd-claimed 29 done 3", "kafka-whole 29 done 3", "half 29 done 3", "rows 29 done 3", "sluice.in-0-5 29 done 1")
	w.wantIn(w.sluice("verify"), "all agree")
	w.wantIn(query(w.path("crm.db"), "SELECT count(*), count(DISTINCT audit_phone) FROM calls_ready"), "22 22")
}

// wantBatches takes "ID DAY STATUS OK" for each batch. Its day of December is that of its arrival, or of its approval.
func (w workplace) wantBatches(want ...string) {
	w.Helper()
	list := w.sluice("batch", "list")
	for _, batch := range want {
		f := strings.Fields(batch)
		if !regexp.MustCompile(fmt.Sprintf(`(?m)^%s +\w+ +2026-12-%s +%s( \(discarded\))? +\d+ +%s `, f[0], f[1], f[2], f[3])).MatchString(list) {
			w.Errorf("there is no %q in\n%s", batch, list)
		}
	}
	if strings.Count(list, "\n") != 1+len(want) {
		w.Errorf("want %d batches, got\n%s", len(want), list)
	}
}

// produce sends a record with headers such as "kind=end".
func (w workplace) produce(key, value string, headers ...string) {
	client := must(kgo.NewClient(kgo.SeedBrokers(w.env["BROKER"])))
	defer client.Close()
	record := &kgo.Record{Topic: "sluice.in", Key: []byte(key), Value: []byte(value)}
	for _, h := range headers {
		name, text, _ := strings.Cut(h, "=")
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: name, Value: []byte(text)})
	}
	check(client.ProduceSync(w.Context(), record).FirstErr())
}

// consume reads a topic from its start until enough says true.
func (w workplace) consume(topic string, enough func(*kgo.Record) bool) {
	w.Helper()
	client := must(kgo.NewClient(kgo.SeedBrokers(w.env["BROKER"]), kgo.ConsumeTopics(topic)))
	defer client.Close()
	ctx, cancel := context.WithTimeout(w.Context(), 2*time.Minute)
	defer cancel()
	for ctx.Err() == nil {
		for record := range client.PollFetches(ctx).RecordsAll() {
			if enough(record) {
				return
			}
		}
	}
	w.Fatalf("%s never had what was expected\n%s", topic, w.read("serve.log"))
}

func header(r *kgo.Record, name string) string {
	for _, h := range r.Headers {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return ""
}
