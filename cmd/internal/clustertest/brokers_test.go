//go:build unix

package clustertest

import (
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// brokers are the three servers of a Kafka cluster. Their ids are their indexes in addresses.
type brokers interface {
	addresses() []string
	kill(ids ...int)
	start(ids ...int)
}

var allBrokers = []int{0, 1, 2}

// starting keeps two tests from starting the same real broker.
var starting sync.Mutex

func startBrokers(t *testing.T) brokers {
	if *realServers {
		b := realBrokers{t}
		starting.Lock()
		defer starting.Unlock()
		b.start(allBrokers...) // those that are not running
		return b
	}
	b := &fakeBrokers{listen: []string{freeAddress(), freeAddress(), freeAddress()}}
	b.cluster = must(kfake.NewCluster(kfake.Ports(b.port(0), b.port(1), b.port(2)), kfake.GroupMinSessionTimeout(time.Second)))
	t.Cleanup(b.cluster.Close)
	return b
}

type realBrokers struct{ t *testing.T }

func (b realBrokers) addresses() []string { return strings.Split(b.script("addresses"), ",") }
func (b realBrokers) kill(ids ...int)     { b.script("stop", ids...) }
func (b realBrokers) start(ids ...int)    { b.script("start", ids...) }

func (b realBrokers) script(verb string, ids ...int) string {
	jars, home := os.Getenv("SLUICE_TEST_KAFKA_JARS"), os.Getenv("SLUICE_TEST_KAFKA_CLUSTER")
	if jars == "" || home == "" {
		b.t.Fatal("-real needs SLUICE_TEST_KAFKA_JARS and SLUICE_TEST_KAFKA_CLUSTER")
	}
	args := []string{"../../../.ci/kafka/broker.sh", verb, jars, home}
	for _, id := range ids {
		args = append(args, strconv.Itoa(id+1))
	}
	output, err := exec.Command("bash", args...).CombinedOutput()
	if err != nil {
		b.t.Fatalf("%q: %v: %s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// fakeBrokers imitate a kill: the broker's partitions and groups move to the others, and the caller closes its proxies.
type fakeBrokers struct {
	cluster *kfake.Cluster
	listen  []string
}

func (b *fakeBrokers) addresses() []string { return b.listen }
func (b *fakeBrokers) port(id int) int     { return int(netip.MustParseAddrPort(b.listen[id]).Port()) }

func (b *fakeBrokers) kill(ids ...int) {
	for _, id := range ids {
		_ = b.cluster.RemoveNode(int32(id)) // kfake keeps its last broker
	}
}

func (b *fakeBrokers) start(ids ...int) {
	for _, id := range ids {
		_, _, _ = b.cluster.AddNode(int32(id), b.port(id)) // so that one is there already
	}
}
