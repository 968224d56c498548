//go:build unix

package clustertest

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

func TestAStateFoundsAClusterAndAnEmptyNodeJoinsAfterATrim(t *testing.T) {
	c := newCluster(t)
	founder := c.addNode(bothRoles)
	founder.write("sluice.yaml", founder.loneConfig())
	founder.write("old.csv", "phone\n"+phone(0)+"\n"+phone(1)+"\n")
	founder.sluice("run", "old.csv", "--profile", "probes", "--batch", "old")
	founder.sluice("dnd", "add", alice)
	founder.write("sluice.yaml", founder.config())
	founder.start()
	c.awaitLeader(founder)

	founder.mustCall(optOut(bob), nil)
	founder.trimByErasing(phone(1))

	joiner := c.addNode(bothRoles)
	joiner.start()
	c.awaitLeader(c.nodes...)
	joiner.sluice("dnd", "add", carol)
	if status := joiner.sluice("cluster", "status"); !strings.Contains(status, founder.address) {
		t.Errorf("cluster status says %s", status)
	}
	joiner.leadAlone()
	for number, want := range map[string]person{
		alice: {listed: true}, bob: {listed: true}, carol: {listed: true}, phone(0): {releasedBy: "old"}, phone(1): {listed: true},
	} {
		eventually(t, func() error {
			got, err := joiner.attempt(operation{verb: verbLookUp, number: number})
			if err == nil && got != want.String() {
				t.Errorf("%s has %s, want %s", number, got, want)
			}
			return err
		})
	}
	joiner.sluice("batch", "export", "old", "rows.csv")
	if rows := string(must(os.ReadFile(joiner.path("rows.csv")))); !strings.Contains(rows, phone(0)) || strings.Contains(rows, phone(1)) {
		t.Errorf("the batch from before the cluster has %s", rows)
	}
}

// trimByErasing returns once only a snapshot has the changes so far. An erasure takes one.
func (n *node) trimByErasing(number string) {
	admin := n.admin()
	written := n.offset(admin.ListEndOffsets)
	n.sluice("erase", number)
	eventually(n.t, func() error {
		if start := n.offset(admin.ListStartOffsets); start < written {
			return fmt.Errorf("the changelog starts at %d, and was %d long before the erasure", start, written)
		}
		return nil
	})
}

// A node whose changelog may lack a change must not serve what could be an incomplete DND list.
func TestANodeStopsOnADamagedChangelog(t *testing.T) {
	t.Parallel()
	for name, trial := range map[string]struct {
		damage func(*cluster, *kadm.Client) error
		says   string
	}{
		"a gap":             {dropRecords, "changelog"},
		"created again":     {recreateChangelog, "changelog"},
		"a short retention": {shortenRetention, "retention"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			leader := c.startNodes(bothRoles, bothRoles)
			behind := c.without(leader)[0]
			behind.terminate()
			leader.mustCall(optOut(alice), nil)
			leader.kill()
			check(trial.damage(c, c.admin()))

			earlier := len(behind.log())
			behind.launch(true)
			status := behind.exitStatus()
			lines := strings.Split(strings.TrimSpace(behind.log()[earlier:]), "\n")
			last := lines[len(lines)-1]
			c.note("it ended with %d: %s", status, last)
			if status <= 0 || !strings.Contains(last, trial.says) {
				t.Errorf("want a failure that names the %s", trial.says)
			}
		})
	}
}

func dropRecords(c *cluster, admin *kadm.Client) error {
	var before kadm.Offsets
	before.AddOffset(c.changelog(), 0, c.offset(admin.ListEndOffsets), -1)
	deleted, err := admin.DeleteRecords(c.t.Context(), before)
	return errors.Join(err, deleted.Error())
}

func recreateChangelog(c *cluster, admin *kadm.Client) error {
	_, err := admin.DeleteTopic(c.t.Context(), c.changelog())
	eventually(c.t, func() error {
		_, err := admin.CreateTopic(c.t.Context(), 1, 3, map[string]*string{"retention.ms": new("-1")}, c.changelog())
		return err
	})
	return err
}

func shortenRetention(c *cluster, admin *kadm.Client) error {
	altered, err := admin.AlterTopicConfigs(c.t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("3600000")}}, c.changelog())
	if err != nil {
		return err
	}
	return altered[0].Err
}
