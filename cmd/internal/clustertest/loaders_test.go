//go:build unix

package clustertest

import (
	"fmt"
	"testing"
	"time"
)

// sendBatches submits a batch of each size. The function that it returns opts one person of each out.
func (n *node) sendBatches(sent *calls, sizes ...int) (withdraw func(through *node)) {
	n.t.Helper()
	var withdrawals []request
	for _, rows := range sizes {
		batch, withdrawal := sent.next(rows)
		n.mustCall(batch, nil)
		withdrawals = append(withdrawals, withdrawal)
	}
	return func(through *node) {
		for _, withdrawal := range withdrawals {
			through.mustCall(withdrawal, nil)
		}
	}
}

func TestFourCappedSinksOnTwoLoaders(t *testing.T) {
	c := newCluster(t, 1000, 1500, 2000, 2500)
	leader := c.startNodes("audit", "load", "load")
	if leader != c.nodes[0] {
		t.Fatalf("%s leads without the role audit", leader.id)
	}
	var sent calls
	large := sized(1100, 5000)
	withdraw := leader.sendBatches(&sent, large, large, large, 400, 400)
	loaders := leader.awaitSpread(c.without(leader)...)
	eventually(t, leader.unfinishedWork)
	withdraw(leader)
	leader.checkSinks(&sent)

	for _, s := range c.sinks {
		d, isDatabase := s.target.(*database)
		if !isDatabase { // a folder does not say when its rows came, or from where
			break
		}
		if others := d.count("node <> $1", loaders[s.name].id); others > 0 {
			t.Errorf("%s has %d rows that are not from its loader", s.name, others)
		}
		// A slow machine only lowers the rate. The tenth allows for the rows that the bucket holds.
		rate := d.number("SELECT count(*) / extract(epoch FROM max(arrived) - min(arrived)) FROM calls")
		c.note("%s has a cap of %d rows a second, and saw %.0f from %s", s.name, s.rate, rate, loaders[s.name].id)
		if rate > 1.1*float64(s.rate) {
			t.Errorf("%s saw more than its cap", s.name)
		}
		overlaps := d.number(`WITH large AS (SELECT audit_load, tstzrange(min(arrived), max(arrived)) AS span FROM calls GROUP BY 1 HAVING count(*) > $1)
			SELECT count(*) FROM large a JOIN large b ON a.audit_load < b.audit_load AND a.span && b.span`, serialAbove)
		if overlaps > 0 {
			t.Errorf("in %s, %v pairs of large batches loaded at once", s.name, overlaps)
		}
	}

	leader.terminate()
	eventually(t, func() error {
		status, err := c.nodes[1].status()
		if err == nil && status.Leader != "" {
			return fmt.Errorf("only loaders are left, and %s leads", status.Leader)
		}
		return err
	})
}

// Each of two nodes loads one sink, and one of them goes away in the middle of a batch.
func TestALoaderIsReplaced(t *testing.T) {
	t.Parallel()
	for _, trial := range []struct {
		name      string
		away      absence
		theLeader bool
	}{
		{"a killed follower", absence{(*node).kill, (*node).start}, false},
		{"a frozen leader", absences["frozen"], true},
		{"a leader that is cut off", absences["cut off"], true},
	} {
		t.Run(trial.name, func(t *testing.T) {
			c := newCluster(t, 500, 500)
			old := c.startNodes(bothRoles, bothRoles)
			if !trial.theLeader {
				old = c.without(old)[0]
			}
			successor := c.without(old)[0]
			var sent calls
			withdraw := old.sendBatches(&sent, sized(1500, 25_000))
			s := c.sinks[0]
			if old.awaitSpread(c.nodes...)[s.name] != old {
				s = c.sinks[1]
			}
			if d, isDatabase := s.target.(*database); isDatabase {
				replaceMidLoad(old, successor, trial.away, s.name, d)
			} else {
				trial.away.begin(old)
				successor.awaitSpread(successor)
				trial.away.end(old)
			}
			c.awaitLeader(c.nodes...)
			withdraw(old)
			old.checkSinks(&sent)
		})
	}
}

// replaceMidLoad checks that the successor goes on where the old loader stopped, and that the old one then loads nothing.
// The old one may rightly get its sink back once it has rejoined. So the sink is paused meanwhile, which only a stale loader ignores.
func replaceMidLoad(old, successor *node, away absence, sink string, d *database) {
	c := old.cluster
	c.awaitRows(d, "node = $1 AND arrived > $2", old.id, time.Now())
	left := time.Now()
	away.begin(old)
	c.awaitRows(d, "node = $1 AND arrived > $2", successor.id, left)
	c.note("the load went on %v after its loader left", since(left))
	if d.count("node = $1 AND arrived < $2", old.id, left) == 0 {
		c.t.Error("the load has started again from its first row")
	}
	order := `{"sink": "` + sink + `"}`
	successor.mustCall(request{route: "POST /v1/sinks/pause", body: order}, nil)
	paused := c.awaitQuiet(d)

	away.end(old)
	c.awaitLeader(c.nodes...)
	old.awaitCaughtUp()
	if rows := c.awaitQuiet(d); rows != paused {
		c.t.Errorf("%s went from %d rows to %d while it was paused", sink, paused, rows)
	}
	if late := d.count("node = $1 AND arrived > (SELECT min(arrived) FROM calls WHERE node = $2 AND arrived > $3)", old.id, successor.id, left); late > 0 {
		c.t.Errorf("%s loaded %d rows after its successor had begun", old.id, late)
	}
	for _, s := range c.sinks {
		successor.mustCall(request{route: "POST /v1/sinks/rate", body: `{"sink": "` + s.name + `", "rows_per_second": 20000}`}, nil)
	}
	successor.mustCall(request{route: "POST /v1/sinks/resume", body: order}, nil)
}
