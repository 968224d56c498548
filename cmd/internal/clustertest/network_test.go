//go:build unix

package clustertest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"
)

// A network connects one node to the brokers, through a proxy for each.
type network struct {
	t       *testing.T
	proxies []*toxiproxy.Proxy
	gate    sync.RWMutex // locked while the network is cut
	isCut   bool
}

func newNetwork(t *testing.T, brokers []string) *network {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	n := &network{t: t}
	for _, broker := range brokers {
		n.proxies = append(n.proxies, toxiproxy.NewProxy(server, broker, freeAddress(), broker))
	}
	for _, proxy := range n.proxies {
		for _, direction := range []string{"upstream", "downstream"} {
			added := must(proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": "relay", "stream": %q}`, direction))))
			added.Toxic.(*relay).network = n
		}
	}
	n.open(allBrokers...)
	t.Cleanup(func() {
		n.heal()
		n.close(allBrokers...)
	})
	return n
}

func (n *network) addresses() (all []string) {
	for _, proxy := range n.proxies {
		all = append(all, proxy.Listen)
	}
	return all
}

// cut holds back every byte, and tells neither side. heal delivers them, as TCP would, so an old commit can arrive late.
func (n *network) cut() {
	n.gate.Lock()
	n.isCut = true
}

func (n *network) heal() {
	if n.isCut {
		n.isCut = false
		n.gate.Unlock()
	}
}

// close drops the connections to these brokers, and refuses new ones.
func (n *network) close(ids ...int) {
	for _, id := range ids {
		n.proxies[id].Stop()
	}
}

func (n *network) open(ids ...int) {
	for _, id := range ids {
		eventually(n.t, n.proxies[id].Start) // see canBind for why the port may still be busy
	}
}

// A relay is the toxic of a network. Besides obeying the gate, it replaces each address that a broker advertises with its
// proxy's. Otherwise a client would use the proxies only for its first request.
type relay struct{ network *network }

func (r *relay) Pipe(stub *toxics.ToxicStub) {
	for chunk := range stub.Input {
		for _, proxy := range r.network.proxies {
			chunk.Data = bytes.ReplaceAll(chunk.Data, onWire(proxy.Upstream), onWire(proxy.Listen))
		}
		r.network.awaitGate()
		stub.Output <- chunk
	}
	r.network.awaitGate()
	stub.Close()
}

func (n *network) awaitGate() {
	n.gate.RLock()
	defer n.gate.RUnlock()
}

// onWire returns an address as Kafka's responses have it: the host as text, and then the port in four bytes.
func onWire(address string) []byte {
	parsed := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}
