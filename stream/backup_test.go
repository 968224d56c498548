package stream_test

import (
	"bytes"
	"slices"
	"sync"
	"testing"
	"time"

	"sluice/state"
	"sluice/stream"
)

func TestABackupUnderLoadIsOfOneMoment(t *testing.T) {
	t.Parallel()
	clean, r := cleanDumps(t), startRig(t).withHolds()
	var backups []string
	var both sync.WaitGroup
	for _, step := range story() {
		both.Go(func() { check(step(r)) })
		var file bytes.Buffer
		check(r.Backup(&file))
		backups = append(backups, file.String())
		both.Wait()
	}
	for i, content := range backups {
		folder := t.TempDir()
		backup := must(stream.OpenBackup(r.write("backup.zip", content), folder))
		check(backup.Restore(t.Context(), "operator", r.settings, time.Now))
		check(backup.Close())
		restored := &rig{store: must(state.Open(folder, state.Options{})), settings: r.settings}
		restored.configure()
		if found := restored.dump(watched...); !slices.Contains(clean[i:i+2], found) {
			t.Errorf("the backup during step %d is neither the state before nor the one after:\n%s", i, found)
		}
		if found := must(restored.Verify(t.Context(), false)); !found.OK {
			t.Errorf("%+v", found)
		}
		restored.close()
	}
}
