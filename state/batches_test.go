package state

import (
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/vfs"
)

func ids(batches []Batch, err error) string {
	var all []string
	for _, b := range must(batches, err) {
		all = append(all, b.ID)
	}
	return strings.Join(all, " ")
}

func TestTheIndexesFollowTheBatches(t *testing.T) {
	t.Parallel()
	s := must(Open("/state", Options{FS: vfs.NewMem()}))
	defer s.Close()
	put := func(id string, version uint64, open bool) Delta {
		return Delta{Batches: []Batch{{ID: id, Version: version, Open: open, Record: []byte("{}")}}}
	}
	for i, step := range []struct {
		delta            Delta
		open, theLastTwo string
	}{
		{put("c", 1, true), "c", "c"},
		{put("b", 2, false), "c", "c b"},
		{put("a", 3, true), "c a", "b a"},
		{put("c", 1, true), "c a", "b a"},
		{put("c", 1, false), "a", "b a"},
		{put("b", 6, true), "a b", "a b"},
		{Delta{Remove: []string{"a"}}, "b", "c b"},
	} {
		apply(t, s, step.delta)
		if open, last := ids(s.OpenBatches()), ids(s.LastBatches(2)); open != step.open || last != step.theLastTwo {
			t.Errorf("step %d: open %q and last %q, want %q and %q", i, open, last, step.open, step.theLastTwo)
		}
	}
}
