package service

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/cmd/internal/api"
	"sluice/stream"
)

func TestAForwardedRequestKeepsItsCaller(t *testing.T) {
	s := newSite(t)
	a := s.found("audit")
	b := s.join("b", "load")
	reader := []string{"Authorization", "Bearer " + readToken}
	b.want(http.StatusUnauthorized, "", "GET /v1/batches", "", "Authorization", "")
	b.want(http.StatusForbidden, "", "POST /v1/dnd/add", "{}", reader...)
	b.want(http.StatusForbidden, "", "POST /v1/cluster/step-down", "", reader...)
	b.want(http.StatusOK, phone(1), "GET /v1/batches/old/page?rows=ok", "")
	if page := b.want(http.StatusOK, "", "GET /v1/batches/old/page?rows=ok", "", append(reader, "Sluice-Caller", "socket")...); bytes.Contains(page, []byte(phone(1))) {
		t.Errorf("the read-only token sees a number: %s", page)
	}
	b.want(http.StatusBadRequest, "never as a URL", "POST /v1/batches?name=a.csv&sink=file:/tmp&table=t", list(0, 1))
	a.want(http.StatusServiceUnavailable, "not in this cluster", "GET /v1/dnd", "", stream.PeerHeader, "a guess")
	a.want(http.StatusBadRequest, "only the cluster's nodes", "POST "+stream.PeerPath, `{"step_down": "a"}`)
	b.want(http.StatusBadRequest, "nobody could take over", "POST /v1/cluster/step-down", "")

	b.want(http.StatusOK, "", "POST /v1/dnd/add", `{"numbers": ["13800000500"]}`, "Sluice-Actor", "care")
	b.want(http.StatusOK, `"care http@127.0.0.1"`, "GET /v1/log?last=1", "")
	command := must(api.Connect(t.Context(), s.path("b")))
	defer command.Close()
	command.ActAs("root")
	must(command.AddDND(t.Context(), []string{phone(501)}, stream.DNDOptions{}))
	b.want(http.StatusOK, `"root"`, "GET /v1/log?last=1", "")
	command.UseSettings(stream.DefaultSettings())
	if _, err := command.Status(t.Context()); err == nil || !strings.Contains(err.Error(), "its nodes' configuration") {
		t.Errorf("a command's own settings gave %v", err)
	}

	a.want(http.StatusOK, "sluice_cluster_leader 1", "GET /metrics", "")
	a.want(http.StatusOK, "sluice_dnd_entries 3", "GET /metrics", "")
	b.want(http.StatusOK, "sluice_cluster_leader 0", "GET /metrics", "")
	a.stop()
	b.want(http.StatusServiceUnavailable, "", "GET /readyz", "")
	b.want(http.StatusServiceUnavailable, `"kind":"unavailable"`, "GET /v1/explain?number="+phone(1), "")
	b.want(http.StatusOK, `"leader":""`, "GET /v1/cluster", "")
}

func TestAnErasureReachesEveryNodeTheStoreAndTheLog(t *testing.T) {
	s := newSite(t)
	a := s.found("audit")
	b, c, d := s.join("b", "audit"), s.join("c", "audit"), s.join("d", "audit")
	b.submit("new", 10, 20)
	var original []byte
	s.eventually("copied the batch", func() bool {
		for _, name := range []string{"b", "c", "d"} {
			if len(files(s.path(name), ".parquet")) < 2 {
				return false
			}
		}
		return true
	})
	for path, content := range files(s.store, ".parquet") {
		if !strings.Contains(path, strings.Repeat("0", 20)) { // that is the founder's
			original = content
		}
	}
	copies := func(folder string) (count int) {
		for _, content := range files(folder, "") {
			count += bytes.Count(content, original)
		}
		return count
	}
	if original == nil || copies(s.folder) != 5 {
		t.Fatalf("%d copies before the erasure", copies(s.folder))
	}
	logEnd := must(s.admin().ListEndOffsets(t.Context(), "survey.changelog"))["survey.changelog"][0].Offset
	c.stop()
	d.stop()

	erased := b.erase(15)
	if !slices.ContainsFunc(erased.Pending, func(c stream.PendingChange) bool { return c.Table == "node c" }) || erased.Rows != 1 {
		t.Errorf("%+v", erased)
	}
	s.eventually("ended the erasure", func() (ended bool) { // if a search was still running, the service scrubs again a minute later
		a.withWork(func(w *work) {
			w.engine().Recover(t.Context())
			ended = len(must(w.engine().Store().Notes("erase/"))) == 0
		})
		return ended
	})
	b.awaitPending("node c", "node d")
	if snapshots := files(s.store, ".zip"); copies(s.folder) != 2 || len(snapshots) != 1 || s.logStart() <= logEnd {
		t.Errorf("%d copies and %d snapshots are left, and the log starts at %d, before %d", copies(s.folder), len(snapshots), s.logStart(), logEnd)
	}

	a.stop() // the next leader knows what is pending
	s.join("c", "audit")
	b.awaitPending("node d")
	b.want(http.StatusBadRequest, "is running", "POST /v1/cluster/forget", `{"node": "c"}`)
	check(os.RemoveAll(s.path("d")))
	b.want(http.StatusOK, "", "POST /v1/cluster/forget", `{"node": "d"}`)
	b.awaitPending()
	if left := copies(s.folder); left > 0 {
		t.Errorf("%d copies are left", left)
	}
}

func TestANodesCopyOfAFileIsOnlyACache(t *testing.T) {
	s := newSite(t)
	a := s.found("audit")
	a.submit("new", 10, 20)
	damage := true
	for path, content := range files(s.path("a"), ".parquet") {
		check(os.Remove(path))
		if content[10]++; damage {
			check(os.WriteFile(path, content, 0o666))
		}
		damage = false
	}
	for batch, person := range map[string]string{"old": "person9", "new": "person19"} {
		a.send("GET /v1/batches/"+batch+"/rows", "") // the first read of the damaged one fails
		a.want(http.StatusOK, person, "GET /v1/batches/"+batch+"/rows", "")
	}
}

func TestAFileThatArrivesThroughKafkaOutlastsItsLeader(t *testing.T) {
	s := newSite(t)
	s.topics = "sluice.in"
	a := s.found("audit")
	b := s.join("b", "audit")
	file := []byte(list(0, 100))
	send := func(from, to int) {
		record := &kgo.Record{Topic: "sluice.in", Key: []byte("split"), Value: file[from:to]}
		for key, value := range map[string]string{"kind": "chunk", "name": "a.csv", "offset": strconv.Itoa(from), "size": strconv.Itoa(len(file)), "sha256": fmt.Sprintf("%x", sha256.Sum256(file))} {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
		}
		check(s.kafka.ProduceSync(t.Context(), record).FirstErr())
	}
	send(0, 500)
	s.eventually("spooled the first chunk", func() bool { return len(ask[api.Status](b, "GET /v1/status", "").Pending) == 1 })
	a.stop()
	check(os.RemoveAll(s.path("a")))
	send(500, len(file))
	s.eventually("audited the file", func() bool { status, _ := b.send("GET /v1/batches/split", ""); return status == http.StatusOK })
	if r := b.receipt("split"); r.Rows != 100 || r.OK != 90 {
		t.Errorf("%+v", r)
	}
	s.eventually("removed the pieces", func() bool {
		for path := range files(s.store, "") {
			if strings.Contains(path, "parcels") {
				return false
			}
		}
		return true
	})
}

func TestSnapshotsTrimTheLog(t *testing.T) {
	s := newSite(t)
	a := s.found("audit")
	b := s.join("b", "audit")
	b.stop()
	for i := 0; i < 2000; {
		a.withWork(func(w *work) {
			if w.engine().Remember(map[string]any{"test": i}) == nil {
				i++
			}
		})
	}
	a.optOut(20)
	s.eventually("trimmed the log", func() bool { return s.logStart() > 2000 })
	b = s.join("b", "audit") // it is behind the log's start
	s.eventually("heard of b", func() bool { return a.statusOf("b").Live && a.statusOf("b").Problem == "" })
	a.want(http.StatusOK, `"leader":"b"`, "POST /v1/cluster/step-down", "")
	b.wantOK(990-1, "after", 1001)
}
