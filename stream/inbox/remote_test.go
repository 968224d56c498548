package inbox

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sluice/stream/internal/blob"
)

// A remoteFixture is an inbox in S3 or HDFS, with its outbox on the disk.
type remoteFixture struct {
	fixture
	store blob.Store
}

func eachRemote(t *testing.T, settle time.Duration, test func(remoteFixture)) {
	t.Parallel()
	for name, variable := range map[string]string{"real S3": "SLUICE_TEST_S3_URL", "real HDFS": "SLUICE_TEST_HDFS_URL"} {
		t.Run(name, func(t *testing.T) {
			if os.Getenv(variable) == "" {
				t.Skip(variable + " is not set")
			}
			d := newFixture(t, settle)
			settings := d.settings
			settings.Folder = os.Getenv(variable) + "/" + rand.Text()
			store := must(blob.Open(settings.Folder))
			defer store.Close()
			test(remoteFixture{d.restart(settings), store})
		})
	}
}

// send takes pairs of a name and a content, and then polls.
func (d remoteFixture) send(files ...string) {
	for i := 0; i < len(files); i += 2 {
		check(d.store.Put(d.Context(), files[i], strings.NewReader(files[i+1]), int64(len(files[i+1]))))
	}
	d.pollTwice()
}

func TestEachLatePartOfARemoteFolderIsReported(t *testing.T) {
	eachRemote(t, 0, func(d remoteFixture) {
		d.send("nps/gd/june/k=1/000000_0", list, "nps/gd/june/_SUCCESS", "")
		for _, late := range []string{"k=2", "k=3"} {
			d.send("nps/gd/june/"+late+"/000000_0", list)
			d.wantAttention("may lack rows")
			*d.day += 8
			d.pollTwice()
			d.wantAttention()
		}
		d.wantBatches("nps-gd-20260630-june:2")
	})
}

// A part keeps its time when Hive moves it into place, so a late one may be the oldest.
func TestALatePartMayBeOlderThanTheOthers(t *testing.T) {
	eachRemote(t, 0, func(d remoteFixture) {
		d.send("nps/gd/june/000000_0", list, "nps/gd/june/_SUCCESS", "")
		last := d.lastTaken(filepath.FromSlash("nps/gd/june"))
		c := candidate{profile: "nps", sender: "gd", name: "june", isFolder: true, oldest: last.Oldest.Add(-time.Minute)}
		if !d.isAccountedFor(d.Context(), c, true) {
			d.Error("the folder would be audited again")
		}
	})
}

func TestARemoteFileIsNotTakenAgainForItsMarker(t *testing.T) {
	eachRemote(t, time.Nanosecond, func(d remoteFixture) {
		d.send("nps/a.csv", list)
		*d.day++
		d.send("nps/a.csv.done", "")
		d.wantBatches("nps-20260630-a:2")
		d.send("nps/a.csv", list+"139\n", "nps/a.csv.done", "")
		d.wantBatches("nps-20260630-a:2", "nps-20260701-a:3")
	})
}

func TestThePartitionsOfARemoteFolderAreNotTakenAgain(t *testing.T) {
	eachRemote(t, 0, func(d remoteFixture) {
		d.send("nps/gd/june/k=1/000000_0", list, "nps/gd/june/k=1/_SUCCESS", "", "nps/gd/june/_SUCCESS", "")
		check(d.store.Remove(d.Context(), "nps/gd/june/_SUCCESS"))
		d.pollTwice()
		d.wantBatches("nps-gd-20260630-june:2")
	})
}

func TestARemoteFileIsRememberedWithoutItsProfile(t *testing.T) {
	eachRemote(t, 0, func(d remoteFixture) {
		d.send("nps/a.csv", list, "nps/a.csv.done", "")
		profiles := d.engine.Settings().Profiles
		profile := profiles["nps"]
		delete(profiles, "nps")
		d.pollTwice()
		*d.day += 2
		d.pollTwice()
		profiles["nps"] = profile
		d.pollTwice()
		d.wantBatches("nps-20260630-a:2")

		check(d.store.Remove(d.Context(), "nps/a.csv"))
		*d.day += 2
		d.pollTwice()
		if len(d.taken) > 0 {
			d.Error("a file that is gone is still remembered")
		}
	})
}

func TestARefusedRemoteFolderIsTakenAgainOnANewMarker(t *testing.T) {
	eachRemote(t, 0, func(d remoteFixture) {
		d.send("nps/gd/june/000000_0", list, "nps/gd/june/_SUCCESS", "", "nps/gd/june.done", "rows=30")
		d.wantAttention("its sender gave 30")
		time.Sleep(time.Second) // S3 gives whole seconds
		d.send("nps/gd/june.done", "rows=2")
		d.wantBatches("nps-gd-20260630-june:2")
		d.wantAttention()
	})
}
