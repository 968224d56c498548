package service

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"sluice/state"
	"sluice/stream"
)

func TestAnExistingStateFoundsACluster(t *testing.T) {
	stores := map[string]string{"folder": "", "real S3": os.Getenv("SLUICE_TEST_S3_URL"), "real HDFS": os.Getenv("SLUICE_TEST_HDFS_URL")}
	for kind, url := range stores {
		t.Run(kind, func(t *testing.T) {
			if url == "" && kind != "folder" {
				t.Skip("its SLUICE_TEST_…_URL is not set")
			}
			s := newSite(t)
			if url != "" {
				s.store = url + "/" + strings.ToLower(rand.Text())
			}
			a := s.found("audit, load")
			b := s.join("b", "audit")
			b.wantOK(10, "new", 20)
			b.erase(11)
			b.awaitPending()
			a.stop()
			b.stop()
			check(os.RemoveAll(s.path("a")))
			check(os.RemoveAll(s.path("b")))

			c := s.join("c", "audit")
			c.wantOK(980, "after", 1001)
			c.want(http.StatusOK, "person9", "GET /v1/batches/old/rows", "")
			if rows := string(c.want(http.StatusOK, "person19", "GET /v1/batches/new/rows?rows=all", "")); strings.Contains(rows, "person11") {
				t.Errorf("the erased person is back:\n%s", rows)
			}
			if v := ask[stream.Verification](c, "POST /v1/verify", ""); !v.OK {
				t.Errorf("%+v", v)
			}
		})
	}
}

func TestEmptyNodesFoundOneCluster(t *testing.T) {
	s := newSite(t)
	nodes := []*node{s.launch("a", "audit"), s.launch("b", "audit"), s.launch("c", "audit")}
	for i, n := range nodes {
		n.wantOK(10, n.name, 10*(i+1))
	}
	s.eventually("removed the losers' files", func() bool { return len(must(os.ReadDir(s.store))) == 2 })
}

func TestOnlyAFolderOfTheClusterOrItsPastJoins(t *testing.T) {
	s := newSite(t)
	a := s.alone("a")
	a.optOut(1)
	a.stop()
	for _, name := range []string{"copy", "changed"} {
		check(os.CopyFS(s.path(name), os.DirFS(s.path("a"))))
	}
	changed := s.alone("changed")
	changed.optOut(2)
	changed.stop()

	a = s.join("a", "audit")
	a.optOut(3)
	s.launch("changed", "audit").wantFailure("founded from another state")
	s.alone("changed").wantOK(2, "kept", 4)
	copied := s.join("copy", "audit")
	a.stop()
	copied.wantOK(2, "first", 4)

	if _, err := s.try("a", ""); err == nil || !strings.Contains(err.Error(), "belongs to a cluster") {
		t.Errorf("a node's folder serves alone: %v", err)
	}
	must(s.try("twin", s.section("copy", "audit"))).wantFailure("also named copy")
	s.store = t.TempDir()
	s.launch("a", "audit").wantFailure("check cluster.store")
	s.launch("empty", "audit").wantFailure("check cluster.store")
}

func TestAChangelogThatMayLackChangesStopsTheNode(t *testing.T) {
	const topic = "survey.changelog"
	for _, setting := range []string{"retention.ms=604800000", "retention.bytes=1000000", "cleanup.policy=compact"} {
		t.Run(setting, func(t *testing.T) {
			s := newSite(t)
			s.found("audit").stop()
			name, value, _ := strings.Cut(setting, "=")
			must(s.admin().AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, topic))
			s.launch("a", "audit").wantFailure(setting)
		})
	}
	t.Run("deleted", func(t *testing.T) {
		s := newSite(t)
		a := s.found("audit")
		must(s.admin().DeleteTopic(t.Context(), topic))
		a.wantFailure("has been deleted")
	})
	t.Run("created again", func(t *testing.T) {
		s := newSite(t)
		a := s.found("audit")
		b := s.join("b", "audit")
		must(s.admin().DeleteTopic(t.Context(), topic))
		must(s.admin().CreateTopic(t.Context(), 1, 1, map[string]*string{"retention.ms": new("-1")}, topic))
		if status, answer := a.send("POST /v1/dnd/add", `{"numbers": ["13800000001"]}`); status != http.StatusServiceUnavailable {
			t.Errorf("a change to the new topic gave %d %s", status, answer)
		}
		a.wantFailure("deleted and created again")
		b.wantFailure("deleted and created again")
		s.launch("c", "audit").wantFailure("deleted and created again")
	})
	t.Run("a gap", func(t *testing.T) {
		s := newSite(t)
		a := s.found("audit")
		s.join("b", "audit").stop()
		a.optOut(1)
		a.optOut(2)
		a.stop()
		must(s.admin().DeleteRecords(t.Context(), must(s.admin().ListEndOffsets(t.Context(), topic)).Offsets()))
		s.launch("b", "audit").wantFailure("has a gap")
		s.launch("c", "audit").wantFailure("has a gap")
	})
}

func TestABackupOfAClusterRestoresToOneMachine(t *testing.T) {
	s := newSite(t)
	s.found("audit")
	b := s.join("b", "load")
	b.submit("new", 10, 20)
	check(os.WriteFile(s.path("backup.zip"), b.want(http.StatusOK, "", "GET /v1/backup", ""), 0o666))
	backup := must(stream.OpenBackup(s.path("backup.zip"), s.path("restored")))
	defer backup.Close()
	check(backup.Restore(t.Context(), "test", stream.DefaultSettings(), time.Now))
	restored := s.alone("restored")
	restored.want(http.StatusOK, "person19", "GET /v1/batches/new/rows", "")
	restored.wantOK(980, "after", 1001)
	if member, _ := restored.Engine().Store().Membership(); member != (state.Membership{}) {
		t.Errorf("it is still in a cluster: %+v", member)
	}
}

func TestTheLeaderPutsBackWhatTheStoreHasLost(t *testing.T) {
	s := newSite(t)
	a := s.found("audit")
	a.submit("new", 10, 20)
	for path := range files(s.store, "") {
		check(os.Remove(path))
	}
	a.erase(500) // so as not to wait for the next sweep
	s.eventually("put the files back", func() bool { return len(files(s.store, ".parquet")) == 2 && len(a.pending()) == 0 })
	a.stop()
	b := s.join("b", "audit")
	b.want(http.StatusOK, "person9", "GET /v1/batches/old/rows", "")
	b.wantOK(979, "after", 1001)
}

func TestWhatAClusterCannotUseIsRefused(t *testing.T) {
	s := newSite(t)
	for cluster, want := range map[string]string{
		s.section("a", "audit") + "\nsinks: {crm: {url: 'sqlite:crm.db'}}": "only one machine can use safely",
		s.section("a", "lead"):                                   "roles must list",
		s.section("a/b", "audit"):                                "node:",
		"cluster: {name: survey}":                                "has no store",
		"cluster: {store: s}":                                    "has no name",
		"cluster: {name: survey, store: s, advertise: 10.0.0.1}": "advertise must be",
	} {
		if _, err := s.try("a", cluster); !strings.Contains(cmp.Or(err, os.ErrInvalid).Error(), want) {
			t.Errorf("%s gave %v, want %s", cluster, err, want)
		}
	}
}
