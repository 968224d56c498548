package kafka_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABatchWaitsForOurFaultAndKeepsItsPlaceAcrossARestart(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		folder, root := b.TempDir(), filepath.Join(b.TempDir(), "unmounted")
		b.settings.FileRoots = []string{root}
		s := b.start(folder, false)
		b.send("kind=notice batch=a sender=gd", `{"path": "a.csv"}`)
		b.send("kind=chunk name=a.csv batch=a sender=gd replace=true", list(0, 5))
		b.send("kind=notice batch=absent sender=gd", `{"path": "absent.csv"}`)
		b.send("kind=chunk name=b.csv batch=b sender=sh", list(10, 12))
		b.receipt(`"batch":"b"`, `"status":"done"`)
		b.until("shown", func() bool {
			p := s.Status().Pending
			return len(p) == 3 && strings.Contains(p[0].Waiting, "to be tried again: a.csv: it cannot be opened") && p[1].Waiting == "for the earlier batch a"
		})
		s.stop()

		check(os.Mkdir(root, 0o777))
		check(os.WriteFile(filepath.Join(root, "a.csv"), []byte(list(0, 3)), 0o666))
		s = b.start(folder, false)
		b.rejection("absent.csv: it cannot be opened") // a wrong name is the sender's fault
		if r := must(s.Receipt("a")); r.Rows != 5 || r.OK != 5 {
			b.Errorf("the version in force is %+v, want the replacement", r)
		}
	})
}
