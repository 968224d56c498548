package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

func TestTheCommandsOfAClusterAndItsRecoveryFromALostChangelog(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.write("list.csv", numbers(0, 10))
	configure := func(name string) {
		broker := must(kfake.NewCluster(kfake.NumBrokers(1)))
		t.Cleanup(broker.Close)
		check(os.Mkdir(w.path(name), 0o777))
		w.write("sluice.yaml", fmt.Sprintf("defaults: {phone: {country: CN}}\nkafka: {brokers: [%q], topics: []}\ncluster: {name: %s, store: %[2]s, node: a}", broker.ListenAddrs()[0], name))
	}
	serve := func(args ...string) *server {
		s := w.serve(args...)
		w.eventually("led", func() bool { return w.command(append([]string{"cluster", "status"}, args...)...).Run() == nil })
		return s
	}
	w.fails(0, "dnd", "add", "13800000001", "--country", "CN")
	configure("first")
	w.wantIn(w.fails(1, "dnd", "add", "13800000002"), "can only be used through one")
	w.wantIn(w.fails(2, "serve", "--listen", "none"), "give http.listen an address")

	s := serve()
	w.wantIn(strings.Join(strings.Fields(w.fails(0, "cluster", "status")), " "), "a http://"+s.address+" audit,load 0 - leads")
	w.wantIn(w.fails(0, "run", "list.csv", "--json"), `"ok":9`)
	w.wantIn(w.fails(2, "run", "list.csv", "--batch", "other", "--table", "calls"), "only one machine can use safely")
	w.wantIn(w.fails(2, "cluster", "step-down"), "nobody could take over")
	w.wantIn(w.fails(2, "cluster", "forget", "b"), "there is no node")
	s.kill()

	configure("second")
	w.wantIn(w.fails(2, "serve", "--listen", "127.0.0.1:0"), "check cluster.store")
	w.wantIn(w.fails(0, "backup", "last.zip"), "this node has stopped")
	w.fails(0, "restore", "last.zip", "--confirm", "--state", "restored")
	serve("--state", "restored")
	w.wantIn(w.fails(0, "run", "list.csv", "--batch", "again", "--json", "--state", "restored"), `"ok":0`)
}
