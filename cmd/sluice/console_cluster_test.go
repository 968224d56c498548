package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/twmb/franz-go/pkg/kfake"
)

const clusterSettings = `http: {token: ` + operatorToken + `, read_token: ` + readerToken + `}
kafka: {brokers: [%q], topics: []}
cluster: {name: survey, store: %q, node: %s, roles: [%s], session_timeout: 4s}
sinks: {crm: {url: "kafka:"}}
profiles: {nps: {phone: {country: CN}, deliver: {sink: crm, topic: calls}}}
`

// TestConsoleOnACluster looks through a node that cannot lead, so that the cluster can be left without a leader.
func TestConsoleOnACluster(t *testing.T) {
	t.Parallel()
	newWorkplace(t).needChromium()
	broker, store := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1), kfake.GroupMinSessionTimeout(time.Second))), t.TempDir()
	t.Cleanup(broker.Close)
	start := func(name, roles string) *server {
		w := newWorkplace(t)
		w.write("sluice.yaml", fmt.Sprintf(clusterSettings, broker.ListenAddrs()[0], store, name, roles))
		s := w.serve()
		w.eventually("started "+name, func() bool { return w.command("status").Run() == nil })
		return s
	}
	longName := strings.Repeat("w", 40)
	first, second, loader := start("first", "audit"), start(longName, "audit"), start("loader", "load")
	loader.want(200, "", "POST /v1/batches?name=a.csv&batch=june", numbers(0, 10), asOperator)

	b := loader.browse(loader.address)
	b.signIn(operatorToken)
	b.see("tr", "june", "Done")
	b.click(`nav a[href="#/nodes"]`)
	b.see("tr", "first", first.address, "Audit", "Leads")
	b.see("tr", longName, "Follows")
	b.see("tr", "loader", "Load 0 crm Follows")
	b.see(".tiles", "Leader first", "3 / 3", "This node loader")
	b.inspect("nodes")
	b.press("step-down")
	b.see("dialog", "Have node first step down?")
	b.inspect("step-down")
	b.confirm()
	b.see("tr", longName, "Leads")
	b.see("tr", "first", "Follows")

	first.kill()
	b.see("tr", "first", "Away", "has not been heard from")
	b.press("step-down")
	b.press("confirm")
	b.see("dialog [role=alert]", "nobody could take over")
	b.keys(kb.Escape)
	b.open("number")
	b.keys("13800000001" + kb.Enter)
	b.press("erase")
	b.reach("[name=sure]")
	b.keys(" ")
	b.confirm()
	b.see(".notice", "An erasure has not reached", "Node first · It is away", "sluice cluster forget first")
	b.inspect("scrubbing")
	b.miss(".notice.warn [lang=en]") // which would be a sentence of the service's that has no translation

	b.open("batches")
	second.kill()
	b.see("[role=alert]", "The cluster has no leader")
	b.see("tr", "june")
	b.inspect("no-leader")
	b.do(chromedp.Reload())
	b.click("[role=alert] a")
	b.see("tr", "loader", "Waits for a leader")
	b.see("[data-action=step-down][aria-disabled=true]")
	b.inspect("nodes-without-leader")
	b.open("number")
	b.keys("13800000002" + kb.Enter)
	b.see(".page [role=alert]", "The cluster cannot answer now")

	b.click(`nav a[href="#/batches"]`)
	first.serve()
	b.see("tr", "june")
	b.miss("[role=alert]")
	b.click("#sign-out")
	b.see("h1", "Sign in")
	b.signIn(readerToken)
	b.see(".standing", "Read-only")
	b.open("nodes")
	b.see("tr", "first", "Leads")
	b.miss("[data-action=step-down]")
}
