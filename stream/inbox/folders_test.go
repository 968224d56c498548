package inbox

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/stream"
	"sluice/stream/internal/blob"
)

func (d fixture) wantAttention(want ...string) {
	d.Helper()
	got := d.Attention()
	for i, p := range got {
		if len(got) != len(want) || !strings.Contains(filepath.ToSlash(p.Name)+" "+p.Waiting, want[i]) {
			d.Fatalf("%+v need attention, want %q", got, want)
		}
	}
	if len(got) != len(want) {
		d.Fatalf("nothing needs attention, want %q", want)
	}
}

// restart returns a new inbox on the same state.
func (d fixture) restart(settings Settings) fixture {
	d.Inbox = must(New(settings, func() *stream.Engine { return d.engine }))
	return d
}

func TestAFolderWaitsUntilItIsQuiet(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		d := newFixture(t, 0)
		d.settings.Quiet = 0
		after := func(pause time.Duration) {
			d.pollTwice()
			time.Sleep(pause)
			d.pollTwice()
		}
		d.drop("nps/gd/dt=20260630/_SUCCESS", "", "nps/gd/dt=20260630/k=1/000000_0", list)
		after(3 * time.Second)
		d.wantWaiting("nps/gd/dt=20260630 for 10s without a change")
		d.drop("nps/gd/dt=20260630/k=2/000000_0._COPYING_", list)
		after(time.Minute)
		d.wantWaiting("nps/gd/dt=20260630 as it has the temporary file 000000_0._COPYING_")
		folder := filepath.Join(d.settings.Folder, "nps/gd/dt=20260630/k=2")
		check(os.Rename(filepath.Join(folder, "000000_0._COPYING_"), filepath.Join(folder, "000000_0")))
		d.drop("nps/gd/dt=20260630/_MANIFEST", "k=1/000000_0\nk=2/000000_0\nk=3/000000_0\n")
		after(time.Minute)
		d.wantWaiting("nps/gd/dt=20260630 for k=3/000000_0, which its marker lists")
		d.drop("nps/gd/dt=20260630/k=3/000000_0", list, "nps/gd/dt=20260630/k=3/.000000_0.crc", "x")
		after(9 * time.Second)
		d.wantBatches()
		after(time.Second)
		d.wantBatches("nps-gd-20260630:6")
		d.wantAttention()
	})
}

func TestALatePartIsReported(t *testing.T) {
	t.Parallel()
	for name, late := range map[string]func(d fixture) string{
		"in the old place": func(fixture) string { return "nps/gd/dt=20260630/type1=nps/000001_0" },
		"with any name":    func(fixture) string { return "nps/gd/dt=20260630/type1=nps/data_1.csv" },
		"in _taken": func(d fixture) string {
			return must(filepath.Rel(d.settings.Folder, must(filepath.Glob(filepath.Join(d.settings.Folder, "nps/gd/_taken/*/type1=nps")))[0])) + "/000001_0"
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t, 0)
			d.drop("nps/gd/dt=20260630/type1=nps/_SUCCESS", "", "nps/gd/dt=20260630/type1=nps/000000_0", list, "nps/gd/dt=20260630/type1=nps.done", "rows=2")
			d.pollTwice()
			d.pollTwice()
			d.wantAttention()
			batch := must(d.engine.Receipts())[0].Batch
			var rows strings.Builder
			check(d.engine.Export(t.Context(), batch, "a.csv", stream.RowsOK, stream.Writing{}, &rows))
			if !strings.Contains(rows.String(), "13800138001,20260630,nps,") {
				t.Errorf("the keys of the path are not in %s", &rows)
			}
			d = d.restart(d.settings)
			d.drop(late(d), list)
			d.pollTwice()
			d.wantAttention("type1=nps parts came or changed after the folder was taken")
			d.wantOut("nps/gd/"+batch+".late.json", "may lack rows")
			d.restart(d.settings).wantAttention("may lack rows")
		})
	}
}

func TestACorrectionReplacesAHeldBatchAndRemovesARefusal(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		d := newFixture(t, 0)
		profile := d.engine.Settings().Profiles["nps"]
		profile.HoldAbove = new(0.1)
		d.engine.Settings().Profiles["nps"] = profile
		send := func(content string) {
			d.drop("nps/a.csv", content, "nps/a.csv.done", "")
			d.poll(t.Context(), t.Context())
			d.poll(t.Context(), t.Context())
			time.Sleep(time.Minute)
		}
		send("name\nx\n")
		d.wantAttention("nps/a.csv refused: ")
		d.wantOut("nps/nps-20260630-a.refused.json", "phone")
		*d.day++
		send(list)
		d.wantAttention("nps/a.csv held as batch nps-20260701-a")
		if _, err := os.Stat(filepath.Join(d.settings.Outbox, "nps/nps-20260630-a.refused.json")); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the refusal is still there: %v", err)
		}
		*d.day++
		send("phone\n13800138001\n13800138002\n13800138003\n")
		d.runner.Wait()
		d.wantAttention()
		d.wantBatches("nps-20260701-a:3")
		d.wantOut("nps/nps-20260701-a.receipt.json", `"date":"2026-07-02","status":"done"`)
		if notes := must(d.engine.Store().Notes("")); len(notes) > 0 {
			t.Errorf("%s are left", notes)
		}
	})
}

func TestTheDayOfArrivalCanDateABatch(t *testing.T) {
	t.Parallel()
	d := newFixture(t, 0)
	d.settings.Date = DateArrival
	d.drop("nps/dt=20260601/_SUCCESS", "", "nps/dt=20260601/000000_0", list, "nps/dt=20260602/_SUCCESS", "", "nps/dt=20260602/000000_0", list+"139\n")
	d.pollTwice()
	d.wantBatches("nps-20260601:2", "nps-20260602:3")
	for _, r := range must(d.engine.Receipts()) {
		if r.Date != "2026-06-30" || r.Warnings != nil {
			t.Errorf("%+v", r)
		}
	}
}

func TestARemoteInboxMovesNothingAndTakesNothingTwice(t *testing.T) {
	t.Parallel()
	for name, variable := range map[string]string{"real S3": "SLUICE_TEST_S3_URL", "real HDFS": "SLUICE_TEST_HDFS_URL"} {
		t.Run(name, func(t *testing.T) {
			if os.Getenv(variable) == "" {
				t.Skip(variable + " is not set")
			}
			url := os.Getenv(variable) + "/" + rand.Text()
			store := must(blob.Open(url))
			defer store.Close()
			put := func(name, content string) {
				check(store.Put(t.Context(), name, strings.NewReader(content), int64(len(content))))
			}
			settings := Settings{Folder: url + "/in", Quiet: time.Nanosecond}
			settings.Outbox = settings.DefaultOutbox()
			check(settings.Validate())
			d := newFixture(t, 0).restart(settings)
			put("in/nps/gd/a.csv", list)
			put("in/nps/gd/dt=20260630/type1=nps/000000_0", list)
			d.pollTwice()
			d.wantWaiting("nps/gd/a.csv for its marker, a.csv.done", "nps/gd/dt=20260630/type1=nps for its _SUCCESS")
			put("in/nps/gd/a.csv.done", "rows=2")
			put("in/nps/gd/dt=20260630/type1=nps/_SUCCESS", "")
			d.pollTwice()
			taken := must(d.engine.Receipts())
			receipt := must(store.Get(t.Context(), "outbox/nps/gd/nps-gd-20260630-a.receipt.json"))
			defer receipt.Close()
			if text := string(must(io.ReadAll(receipt))); len(taken) != 2 || !strings.Contains(text, `"status":"done"`) || len(must(store.List(t.Context(), "in"))) != 4 {
				t.Fatalf("%d batches, with the receipt %s", len(taken), text)
			}

			*d.day += 20
			d = d.restart(settings)
			put("in/nps/gd/dt=20260630/_SUCCESS", "")
			d.pollTwice()
			d.wantWaiting()
			d.wantAttention()
			put("in/nps/gd/dt=20260630/type1=nps/000001_0", list)
			put("in/nps/gd/dt=20260630/type1=nps/_SUCCESS", "again")
			d.pollTwice()
			d.wantAttention("may lack rows")
			if now := must(d.engine.Receipts()); len(now) != 2 {
				t.Errorf("there are %d batches", len(now))
			}
		})
	}
}
