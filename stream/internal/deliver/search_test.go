package deliver

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

func TestCatchUpLeavesASearchWhoseLoginWasRefused(t *testing.T) {
	store, err := state.Open("/state", state.Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	r, s := repo.New(store, time.Now), &repo.Search{Kind: batch.Withdrawn, Seq: 1}
	if err := r.SaveNotes(map[string]any{"search/" + s.Key(): s}); err != nil {
		t.Fatal(err)
	}
	p := New(r, &settings.Config{})
	p.tasks.failed(s.Key(), sinks.ErrLogin)
	if err := p.CatchUp(t.Context()); err != nil {
		t.Fatal(err)
	}
	p.tasks.running.Wait()
	if p.tasks.isDue(s.Key()) {
		t.Error("the timer would repeat the login")
	}
}
