package stream_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/cockroachdb/pebble/vfs/errorfs"

	"sluice/rules"
	"sluice/stream"
)

// Each change commits during each write of a batch's tagged file in turn. The last of those come after the look-ups.
func TestABatchHeedsAChangeThatOvertakesIt(t *testing.T) {
	type customer struct {
		Phone string `parquet:"phone"`
		ID    string `parquet:"customer"`
	}
	for _, c := range []struct {
		name   string
		change func(*rig)
		tags   string
	}{
		{"the last place is taken again", func(r *rig) { r.report("contacted", "13800000001") }, "map[unsampled:1]"},
		{"the person opts out", func(r *rig) { must(r.AddDND(t.Context(), nil, stream.DNDOptions{Person: "bob"})) }, "map[dnd:1]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for write := 1; ; write++ {
				var r *rig
				var draft string
				var left atomic.Int64
				var once sync.Once
				r = newRig(t.TempDir(), errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op, path string) error {
					if op == errorfs.OpFileWrite && strings.HasPrefix(path, "/state/spool") && left.Load() > 0 {
						once.Do(func() { draft = path })
						if path == draft && left.Add(-1) == 0 {
							c.change(r)
						}
					}
					return nil
				})))
				t.Cleanup(r.close)
				r.withProfile(func(p *stream.Profile) { p.Person, p.Sample = "customer", &rules.Sample{Size: 1, Per: rules.Month} })
				r.submit("first", people("1:ann"))
				r.report("free", "13800000001")
				left.Store(int64(write))
				second := r.write("second.parquet", asParquet([]customer{{"13800000002", "bob"}}))
				tags := must(r.run(second, as("nps", "second"))).Tags
				if left.Swap(0) > 0 { // it has fewer writes, so nothing has changed
					want(t, []any{tags, write > 1}, "[map[] true]")
					return
				}
				want(t, tags, c.tags)
			}
		})
	}
}
