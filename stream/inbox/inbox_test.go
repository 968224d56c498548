package inbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/rules"
	"sluice/state"
	"sluice/stream"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// A fixture is an inbox that the test polls itself. The engine's date is 30 June, or day days later.
type fixture struct {
	*testing.T
	*Inbox
	engine *stream.Engine
	folder string
	day    *int
}

func newFixture(t *testing.T, settle time.Duration) fixture {
	folder, settings := t.TempDir(), stream.DefaultSettings()
	settings.Timezone = "UTC"
	settings.Profiles = map[string]stream.Profile{"nps": {Profile: rules.Profile{Phone: rules.Phone{Country: "CN"}, Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}}}
	store := must(state.Open(filepath.Join(folder, "state"), state.Options{}))
	t.Cleanup(func() { check(store.Close()) })
	day := new(int)
	engine := must(stream.NewEngine(store, settings, func() time.Time { return time.Date(2026, time.June, 30+*day, 4, 0, 0, 0, time.UTC) }))
	return fixture{t, must(New(Settings{Folder: filepath.Join(folder, "in"), Outbox: filepath.Join(folder, "out"), Settle: settle, Quiet: time.Nanosecond}, func() *stream.Engine { return engine })), engine, folder, day}
}

func (d fixture) drop(namesAndContents ...string) {
	for pair := range slices.Chunk(namesAndContents, 2) {
		path := filepath.Join(d.settings.Folder, pair[0])
		check(os.MkdirAll(filepath.Dir(path), 0o777))
		check(os.WriteFile(path, []byte(pair[1]), 0o666))
	}
}

func (d fixture) pollTwice() {
	d.poll(d.Context(), d.Context())
	d.poll(d.Context(), d.Context())
	d.runner.Wait()
}

func (d fixture) wantOut(name, want string) {
	d.Helper()
	if got, err := os.ReadFile(filepath.Join(d.settings.Outbox, name)); !strings.Contains(string(got), want) {
		d.Errorf("%s is %s (%v), want %s", name, got, err, want)
	}
}

func (d fixture) wantBatches(want ...string) {
	d.Helper()
	var got []string
	for _, r := range must(d.engine.Receipts()) {
		got = append(got, fmt.Sprint(r.Batch, ":", r.Rows))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		d.Errorf("the batches are %q, want %q", got, want)
	}
}

func (d fixture) wantWaiting(want ...string) {
	d.Helper()
	var got []string
	for _, p := range d.Pending() {
		got = append(got, filepath.ToSlash(p.Name)+" "+p.Waiting)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		d.Errorf("%q wait, want %q", got, want)
	}
}

const list = "phone\n13800138001\n138\n"

func TestAFileIsTakenOnItsMarkerAndACorrectionIsRefused(t *testing.T) {
	t.Parallel()
	d := newFixture(t, 0)
	d.drop("nps/gd/june.csv", list, "nps/gd/.june.csv.x7", list, "nps/gd/b.csv.part", list, "nps/gd/b.csv.part.done", "", "npz/a.csv", list)
	d.pollTwice()
	d.wantBatches()
	d.wantWaiting("nps/gd/june.csv for its marker, june.csv.done", "npz as it is not the folder of a profile: move it")

	d.drop("nps/gd/june.csv.done", "")
	d.pollTwice()
	d.wantOut("nps/gd/nps-gd-20260630-june.receipt.json", `"sender":"gd","date":"2026-06-30","status":"done"`)
	d.wantOut("nps/gd/nps-gd-20260630-june.failed.csv", "audit_ok\n138,,length,false\n")
	if taken := must(filepath.Glob(filepath.Join(d.settings.Folder, "nps/gd/_taken/*/june.csv*"))); len(taken) != 2 {
		t.Errorf("the files in _taken are %q", taken)
	}

	d.drop("nps/gd/june.txt", list+"13800138002\n", "nps/gd/june.DONE", "")
	d.pollTwice()
	d.wantOut("nps/gd/nps-gd-20260630-june.refused.json", "june.txt' --profile nps --sender gd --date 2026-06-30 --batch nps-gd-20260630-june --replace")
	d.wantOut("nps/gd/nps-gd-20260630-june.receipt.json", `"status":"done"`)
	d.wantBatches("nps-gd-20260630-june:2")
	if notes := must(d.engine.Store().Notes(claimKeyPrefix)); len(notes) > 0 {
		t.Errorf("%s are left", notes)
	}
}

func TestAHeldFileHasItsFailedRowsAndLaterItsFinalReceipt(t *testing.T) {
	t.Parallel()
	synctest.Test(t, testHeldFile)
}

func testHeldFile(t *testing.T) {
	d := newFixture(t, 0)
	profile := d.engine.Settings().Profiles["nps"]
	profile.HoldAbove = new(0.1)
	d.engine.Settings().Profiles["nps"] = profile
	d.drop("nps/a.csv", list, "nps/a.csv.done", "")
	d.poll(d.Context(), d.Context())
	d.poll(d.Context(), d.Context())
	synctest.Wait()
	d.wantOut("nps/nps-20260630-a.receipt.json", `"status":"held"`)
	d.wantOut("nps/nps-20260630-a.failed.csv", "138,,length,false")
	must(d.engine.Approve(d.Context(), "nps-20260630-a", stream.ApproveOptions{}))
	d.runner.Wait()
	d.wantOut("nps/nps-20260630-a.receipt.json", `"status":"done"`)
}

func TestFailedRowsFollowAnySpellingOfTheSendersFormat(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ format, content, failed string }{
		{"CSV", list, "failed.csv"}, {"txt", list, "failed.csv"}, {"ndjson", `{"phone": "138"}`, "failed.jsonl"},
	} {
		d := newFixture(t, 0)
		profile := d.engine.Settings().Profiles["nps"]
		profile.Input.Format = c.format
		d.engine.Settings().Profiles["nps"] = profile
		d.drop("nps/a", c.content, "nps/a.done", "")
		d.pollTwice()
		d.wantOut("nps/nps-20260630-a."+c.failed, "length")
	}
}

func TestMarkers(t *testing.T) {
	t.Parallel()
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(list)))
	for marker, refusal := range map[string]string{
		"2\r\n":                                "",
		"ROWS = 2\nSHA256: " + sum:             "",
		`{"rows": 2, "sha256": "` + sum + `"}`: "",
		sum + "  my file.csv\n":                "",
		"rows=3":                               "it has 2 rows, and its sender gave 3",
		strings.Repeat("0", 64):                "its SHA-256 is " + sum,
		"md5=900150983cd24fb0d6963f7d28e17f72": "its marker cannot be read",
	} {
		d := newFixture(t, 0)
		d.drop("nps/a.csv", list, "nps/a.csv.done", marker)
		d.pollTwice()
		if refusal == "" {
			d.wantBatches("nps-20260630-a:2")
		} else {
			d.wantOut("nps/nps-20260630-a.refused.json", refusal)
		}
	}
}

func TestAnOldMarkerAndNamesLikeThoseOfParts(t *testing.T) {
	t.Parallel()
	d := newFixture(t, 0)
	d.drop("nps/a.csv", list, "nps/a.done", "", "nps/000000_0", list, "nps/gd/202606_1.csv", list, "nps/sh/000001_1.csv", list, "nps/sh/000001_1.done", "")
	check(os.Chtimes(filepath.Join(d.settings.Folder, "nps/a.done"), time.Time{}, time.Now().Add(-time.Minute)))
	d.pollTwice()
	d.wantBatches("nps-sh-20260630-000001_1:2")
	d.wantWaiting("nps/000000_0 for its marker, or for a folder of its own with the other part files",
		"nps/a.csv for a new marker, as its marker is older than it", "nps/gd/202606_1.csv for its marker, 202606_1.csv.done")
}

func TestAFileSettles(t *testing.T) {
	t.Parallel()
	d := newFixture(t, time.Hour)
	age := func() {
		d.seen[filepath.Join("nps", "a.csv")] = observation{fingerprint: d.seen[filepath.Join("nps", "a.csv")].fingerprint}
	}
	d.drop("nps/a.csv", list, "nps/spark/part-00000-x.csv", list)
	d.pollTwice()
	d.wantWaiting("nps/a.csv for its marker, or for 1h0m0s without a change", "nps/spark for its _SUCCESS")
	age()
	d.drop("nps/a.csv", list+"13800138002\n")
	d.pollTwice()
	d.wantBatches()
	age()
	d.pollTwice()
	d.wantBatches("nps-20260630-a:3")
}

func TestFoldersDatesAndOddNames(t *testing.T) {
	t.Parallel()
	d := newFixture(t, 0)
	d.drop("nps/gd/dt=20260701/000000_0", list, "nps/gd/dt=20260701/000001_0", list, "nps/gd/dt=20260701/_SUCCESS", "",
		"nps/dt=2026-07-02/六月 (2).csv", list, "nps/dt=2026-07-02/六月 (2).csv.done", "",
		"nps/sh/dt=soon/a.csv", list, "nps/sh/dt=soon/a.done", "", "nps/sh/link.csv.done", "")
	check(os.Symlink(filepath.Join(d.folder, "state", "format"), filepath.Join(d.settings.Folder, "nps/sh/link.csv")))
	d.pollTwice()
	d.wantBatches(fmt.Sprintf("nps-20260702-六月__2_-%.4x:2", sha256.Sum256([]byte("nps-20260702-六月 (2)"))), "nps-gd-20260701:4")
	d.wantOut("nps/sh/nps-sh-20260630-a.refused.json", "is not a date")
	d.wantWaiting("nps/sh/link.csv as it is not a plain file")
}

func TestACrashAtEachStepOfAClaim(t *testing.T) {
	t.Parallel()
	for step := range 4 {
		d := newFixture(t, 0)
		d.drop("nps/a.csv", list, "nps/a.done", "2")
		// It was claimed before midnight.
		taken := claimedFile{inbox: d.Inbox, Stamp: "1", Profile: "nps", From: "a.csv", Marker: "a.done", Batch: "nps-20260629-a", Time: d.engine.Now().AddDate(0, 0, -1)}
		check(taken.save())
		check(os.MkdirAll(filepath.Join(taken.senderFolder(), takenFolder, "1"), 0o777))
		for _, name := range []string{"a.done", "a.csv"}[:min(step, 2)] {
			check(os.Rename(filepath.Join(taken.senderFolder(), name), filepath.Join(taken.senderFolder(), taken.takenPath(name))))
		}
		if step == 3 {
			must(d.engine.Submit(t.Context(), stream.Arrival{Name: filepath.Join(taken.senderFolder(), taken.takenPath("a.csv")), Time: taken.Time}, stream.RunOptions{BatchOptions: stream.BatchOptions{Batch: taken.Batch}}, nil).Wait())
		}
		intake, stop := context.WithCancel(t.Context())
		stop()
		check(d.Inbox.Run(intake, t.Context()))
		d.pollTwice()
		d.wantBatches("nps-20260629-a:2")
		d.wantOut("nps/nps-20260629-a.receipt.json", `"date":"2026-06-29","status":"done"`)
	}
}
