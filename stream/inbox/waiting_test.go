package inbox

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/rules"
	"sluice/stream"
)

func TestFilesThatAreClaimedAtOneInstantGetTheirOwnClaims(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { // its clock stands still
		d := newFixture(t, 0)
		d.drop("nps/dt=20260629/a.csv", list, "nps/dt=20260629/a.done", "", "nps/dt=20260630/a.csv", list+"139\n", "nps/dt=20260630/a.done", "")
		d.pollTwice()
		d.Inbox = must(New(d.settings, func() *stream.Engine { return d.engine }))
		d.drop("nps/dt=20260701/a.csv", list+"139\n137\n", "nps/dt=20260701/a.done", "")
		d.pollTwice()
		d.wantBatches("nps-20260629-a:2", "nps-20260630-a:3", "nps-20260701-a:4")
	})
}

func TestAFileWaitsThroughOurFaultsAndARestart(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		d := newFixture(t, 0)
		table, profiles := filepath.Join(d.folder, "regions.csv"), d.engine.Settings().Profiles
		profile := profiles["nps"]
		profile.Region = rules.Region{Province: "province", Table: table}
		profiles["nps"] = profile
		// serve runs a new inbox for a minute, and then checks why the file waits.
		serve := func(reason string) {
			t.Helper()
			ctx, stop := context.WithCancel(t.Context())
			d.Inbox = must(New(d.settings, func() *stream.Engine { return d.engine }))
			go func() { check(d.Inbox.Run(ctx, ctx)) }()
			time.Sleep(time.Minute)
			synctest.Wait()
			if p := d.Pending(); reason != "" && (len(p) == 0 || p[0].Name != filepath.Join("nps", "gd", "a.csv") || !strings.Contains(p[0].Waiting, reason)) {
				t.Errorf("%+v wait, want %q", p, reason)
			}
			stop()
			synctest.Wait()
		}
		d.drop("nps/gd/a.csv", "phone,province\n13800138001,广东\n", "nps/gd/a.done", "")
		serve("the region table cannot be read")
		check(os.WriteFile(table, []byte("prefix,province\n138,广东\n"), 0o666))

		delete(profiles, "nps")
		serve("the profile nps has left the configuration")
		profiles["nps"] = profile

		sender, away := filepath.Join(d.settings.Folder, "nps", "gd"), filepath.Join(d.folder, "unmounted")
		check(os.Rename(sender, away))
		serve("to be tried again")
		check(os.Rename(away, sender))

		serve("")
		d.wantWaiting()
		d.wantBatches("nps-gd-20260630-a:1")
		if refusals := must(filepath.Glob(filepath.Join(d.settings.Outbox, "nps/gd/*.refused.json"))); refusals != nil {
			t.Errorf("the sender got %q", refusals)
		}
	})
}
