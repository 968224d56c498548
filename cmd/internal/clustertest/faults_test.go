//go:build unix

package clustertest

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"
)

var faultSeed = flag.Uint64("fault-seed", 1, "the seed of the random faults")

// A fault breaks something, calls wait, and undoes the damage that the cluster cannot undo itself.
type fault struct {
	name   string
	weight int
	inject func(victim *node, random *rand.Rand, wait func())
}

func whileAway(begin, end func(*node)) func(*node, *rand.Rand, func()) {
	return func(victim *node, _ *rand.Rand, wait func()) {
		begin(victim)
		wait()
		end(victim)
	}
}

// Brokers are slow to start, so their faults are fewer.
var faults = []fault{
	{"kill", 3, whileAway((*node).kill, (*node).start)},
	{"kill and delete the folder", 3, whileAway((*node).destroy, (*node).start)},
	{"freeze", 4, whileAway((*node).freeze, (*node).thaw)},
	{"cut off", 4, whileAway((*node).cutOff, (*node).reconnect)},
	{"SIGTERM", 1, whileAway((*node).terminate, (*node).start)},
	{"step down", 2, func(victim *node, _ *rand.Rand, _ func()) {
		_ = victim.call(request{route: "POST /v1/cluster/step-down"}, nil) // there may be no leader
	}},
	{"kill a broker", 2, func(victim *node, random *rand.Rand, wait func()) {
		id := random.IntN(len(allBrokers))
		victim.killBrokers(id)
		wait()
		victim.restartBrokers(id)
	}},
	{"kill all brokers", 1, func(victim *node, _ *rand.Rand, wait func()) {
		victim.killBrokers(allBrokers...)
		wait()
		victim.restartBrokers(allBrokers...)
	}},
}

// shuffledFaults returns the faults in a random order, each as often as its weight says.
func shuffledFaults(random *rand.Rand) (round []fault) {
	for _, f := range faults {
		for range f.weight {
			round = append(round, f)
		}
	}
	random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	return round
}

// A fault lasts for up to two sessions, so about half end before the cluster has noticed. The next one comes as soon as a
// few changes have succeeded, while the last victim may still be catching up.
func TestRandomFaults(t *testing.T) {
	c := newClusterThatKillsBrokers(t, 2000, 2000)
	c.sessionTimeout = sized(c.sessionTimeout, 3*time.Second)
	c.startNodes(bothRoles, bothRoles, bothRoles)
	f := c.startTraffic()
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	var round []fault
	injected := map[string]int{}
	for i := range must(strconv.Atoi(cmp.Or(os.Getenv("SLUICE_TEST_CLUSTER_FAULTS"), sized("3", "10")))) {
		if len(round) == 0 {
			round = shuffledFaults(random)
		}
		next, victim := round[0], c.nodes[random.IntN(len(c.nodes))]
		round = round[1:]
		if random.IntN(3) > 0 {
			victim = c.presumedLeader(victim)
		}
		length := time.Duration(random.Int64N(int64(2 * c.sessionTimeout)))
		c.note("fault %d: %s", i+1, next.name)
		victim.mustCall(request{route: "GET /healthz"}, nil) // a process that has only just started does not handle SIGTERM yet
		next.inject(victim, random, func() { time.Sleep(length) })
		injected[next.name]++
		f.awaitChanges(5)
	}
	c.note("the faults were %v", injected)
	leader := c.awaitLeader(c.nodes...)
	f.stop()
	follower := c.without(leader)[0]
	follower.leadAlone()
	f.check(follower)
}

// presumedLeader returns the first node that takes itself for the leader, or else the fallback.
func (c *cluster) presumedLeader(fallback *node) *node {
	for _, n := range c.nodes {
		if status, err := n.status(); err == nil && status.Leader == n.id {
			return n
		}
	}
	return fallback
}
