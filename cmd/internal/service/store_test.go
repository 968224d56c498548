package service

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/stream"
)

const folderSink = `sinks: {out: {url: "file:out"}}
profiles: {default: {deliver: [{sink: out, table: t}]}}`

// onlyBatchFile takes a folder with one stored file.
func onlyBatchFile(folder string) (path string, content []byte) {
	for path, content = range files(folder, ".parquet") {
	}
	return path, content
}

// replace gives a path other content, and leaves its hard links alone.
func replace(path string, content []byte) {
	check(os.Remove(path))
	check(os.WriteFile(path, content, 0o666))
}

func (s *site) takeStoreAway() (bringBack func()) {
	check(os.Rename(s.store, s.store+".away"))
	return func() { check(os.Rename(s.store+".away", s.store)) }
}

func TestOptOutsOutlastTheStoreAndTheLeader(t *testing.T) {
	s := newSite(t)
	s.more = folderSink
	a := s.found("audit")
	b := s.join("b", "audit")
	s.join("c", "load") // it has no copy of the batch
	s.eventually("copied the batch", func() bool { return len(files(s.path("b"), ".parquet")) == 1 })
	bringBack := s.takeStoreAway()
	a.stop()
	b.optOut(5)
	b.want(http.StatusServiceUnavailable, "store cannot be used", "POST /v1/batches?name=a.csv", list(10, 20))
	if len(b.pending()) == 0 {
		t.Error("the withdrawal is confirmed, although its loader cannot know the number")
	}
	bringBack()
	b.awaitPending()
	for path, content := range files(s.path("out"), ".csv") {
		if strings.Contains(path, "withdraw") && bytes.Contains(content, []byte(phone(5))) {
			return
		}
	}
	t.Error("no list of withdrawn rows has the number")
}

func TestAnErasureGoesOnWhenTheStoreIsBack(t *testing.T) {
	s := newSite(t)
	a := s.found("audit")
	path, _ := onlyBatchFile(s.path("a"))
	bringBack := s.takeStoreAway()
	check(os.Remove(path))
	a.want(http.StatusServiceUnavailable, "", "POST /v1/erase", `{"number": "`+phone(5)+`"}`)
	bringBack()
	s.eventually("erased the person", func() bool {
		a.withWork(func(w *work) { w.engine().Recover(t.Context()) })
		return !bytes.Contains(a.want(http.StatusOK, "person6", "GET /v1/batches/old/rows?rows=all", ""), []byte("person5"))
	})
}

func TestAnErasureFindsCopiesThatNoLeaderHasSeen(t *testing.T) {
	s := newSite(t)
	s.found("audit").stop()
	c := s.launch("c", "load")
	s.eventually("rebuilt c", func() bool { return c.statusOf("c").Live && c.statusOf("c").Problem == "" })
	c.stop()
	a := s.join("a", "audit")
	stored, original := onlyBatchFile(s.store)
	failedFounding := filepath.Join(s.store, strings.Repeat("A", 26), "batches", "1.parquet")
	check(os.MkdirAll(filepath.Dir(failedFounding), 0o777))
	check(os.WriteFile(failedFounding, original, 0o666))
	wantNoCopy := func() {
		for path, content := range files(s.store, "") {
			if bytes.Equal(content, original) {
				t.Errorf("the store is not pending, and has %s", path)
			}
		}
	}
	a.erase(5)
	a.awaitPending("node c")
	wantNoCopy()

	check(os.WriteFile(stored, original, 0o666)) // as a frozen leader's upload does when it wakes
	s.join("c", "load")
	a.awaitPending()
	wantNoCopy()
}

func TestAFolderSinkThatIsNotSharedConfirmsNothing(t *testing.T) {
	s := newSite(t)
	s.more = folderSink
	a := s.found("audit")
	check(os.Rename(s.path("out"), s.path("out on a"))) // b has that path on another disk
	check(os.Mkdir(s.path("out"), 0o777))
	s.join("b", "load")
	a.optOut(5)
	s.eventually("failed", func() bool { return strings.Contains(a.receipt("old").Error, "mount the same folder") })
	if r := a.receipt("old"); r.Status != stream.StatusFailed || len(a.pending()) != 1 {
		t.Errorf("%+v", r)
	}
}

func TestADamagedFileStopsNoFoundingAndIsKept(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"changed": func(content []byte) []byte { content[10]++; return content },
		"longer":  func(content []byte) []byte { return append(content, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			a := s.alone("a")
			a.submit("old", 0, 10)
			a.stop()
			path, content := onlyBatchFile(s.path("a"))
			replace(path, damage(content))
			a = s.join("a", "audit")
			a.want(http.StatusInternalServerError, "restore it from a backup", "GET /v1/batches/old/rows", "")
			if _, err := os.Stat(path); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestABackupFetchesADamagedFileAgain(t *testing.T) {
	s := newSite(t)
	a := s.found("audit")
	path, content := onlyBatchFile(s.path("a"))
	original := bytes.Clone(content)
	content[10]++
	replace(path, content)
	a.want(http.StatusOK, string(original), "GET /v1/backup", "")
}
