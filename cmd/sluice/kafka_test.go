package main

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"go.yaml.in/yaml/v3"

	"sluice/stream"
)

func startKfake(t *testing.T) string {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(2)))
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

// anyBroker prefers a real one.
func anyBroker(t *testing.T) string {
	first, _, _ := strings.Cut(os.Getenv("SLUICE_TEST_KAFKA_BROKERS"), ",")
	if first == "" {
		return startKfake(t)
	}
	return first
}

// useKafka configures a topic of the test's own, and returns it.
func (w workplace) useKafka(broker, more string) string {
	w.env["TODAY"] = "real" // as that of the records is
	topic := "t" + rand.Text()[:8]
	w.write("sluice.yaml", fmt.Sprintf("kafka: {brokers: '%s', topics: %s, receipts: %[2]s.receipts, rejected: %[2]s.rejected, owners: %[2]s.owners, max_rows: 150, max_wait: 300ms}\n"+
		"defaults: {phone: {country: CN}}\n%s", broker, topic, strings.ReplaceAll(more, "TOPIC", topic)))
	return topic
}

func TestPushAndASecondService(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.write("a.csv", numbers(0, 30))
	w.wantIn(w.fails(2, "push", "a.csv"), "nowhere to push to")
	w.wantIn(w.fails(1, "push", "a.csv", "--brokers", freeAddress()), "cannot be reached")
	w.useKafka(anyBroker(t), `sinks: {out: {url: "kafka:"}}
profiles: {nps: {deliver: [{sink: out, topic: TOPIC.robots, when: {column: channel, in: ivr}}]}}`)
	w.wantIn(w.fails(2, "push", "a.csv"), "start sluice serve")
	s := w.serve()
	s.awaitLog("consuming")
	w.wantIn(w.sluice("push", "a.csv", "--batch", "b", "--wait", "--json"), `"lane":"parallel","loaded":10,"refused":0,"rows":10,"status":"done"`)
	w.write("a.csv", numbers(0, 31))
	w.wantIn(w.fails(3, "push", "a.csv", "--batch", "b", "--wait"), "other content")
	w.wantIn(w.sluice("status"), "service  ready")
	w.wantIn(w.fails(2, "serve", "--state", "other", "--listen", "none"), "belongs to another state folder")

	s.kill()
	w.wantIn(w.fails(1, "push", "a.csv", "--batch", "c", "--wait", "--timeout", "2s"), "the file is in Kafka, and no receipt")
	w.serve().awaitLog("batch=c status=delivering replayed=false rows=31 ok=1")
}

func TestANewStateAuditsNothingUntilTheBrokersAnswer(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.useKafka(freeAddress(), "")
	s := w.serve()
	s.want(500, "audits nothing until", "POST /v1/batches?name=a.csv", numbers(0, 3))
	s.want(200, `"new":1`, "POST /v1/dnd/add", `{"numbers": ["13800000001"]}`)
	s.want(503, "", "GET /readyz", "")
}

func TestTheExampleProducers(t *testing.T) {
	t.Parallel()
	jars, python := os.Getenv("SLUICE_TEST_KAFKA_JARS"), os.Getenv("SLUICE_TEST_PYTHON")
	if _, err := exec.LookPath("kcat"); err != nil || jars == "" || python == "" {
		t.Skip("install kcat, and set SLUICE_TEST_PYTHON, and SLUICE_TEST_KAFKA_JARS to a folder with the Java client")
	}
	w, broker := newWorkplace(t), anyBroker(t)
	topic := w.useKafka(broker, "profiles: {nps: {}, other: {}}")
	s := w.serve()
	s.awaitLog("consuming")
	for i, producer := range [][]string{{"bash", "kcat.sh"}, {python, "send_rows.py"}, {"java", "-cp", jars + "/*", "SendFile.java"}} {
		w.write("a.csv", numbers(i*100_000, i*100_000+40_000))
		command := exec.Command(producer[0], append(producer[1:], broker, topic, "nps", fmt.Sprint("b", i), w.path("a.csv"))...)
		command.Dir = "../../examples/producers"
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%q: %v: %s", producer, err, output)
		}
		s.awaitLog(fmt.Sprintf("batch=b%d status=done replayed=false rows=40000 ok=40000", i))
	}
}

func TestTheConfigurationThatComposeMounts(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct {
			Environment    map[string]string
			Volumes, Ports []string
		}
	}
	check(yaml.Unmarshal(must(os.ReadFile("../../docker-compose.yml")), &compose))
	for name, service := range compose.Services {
		for key, value := range service.Environment {
			if regexp.MustCompile(`(USER_|POSTGRES_|ORACLE_)PASSWORD|TOKEN`).MatchString(key) && !strings.HasPrefix(value, "${") {
				t.Errorf("%s has a fixed %s", name, key)
			}
		}
		if len(service.Ports) != 1 || !strings.HasPrefix(service.Ports[0], "127.0.0.1:") {
			t.Errorf("%s has the ports %q", name, service.Ports)
		}
	}
	w := newWorkplace(t)
	here := map[string]string{"SLUICE_TOKEN": rand.Text(), "KAFKA_BROKER": startKfake(t), "EXCHANGE": w.folder, "CRM_URL": cmp.Or(os.Getenv("SLUICE_TEST_POSTGRES_URL"), "sqlite:"+w.path("crm.db"))}
	for name := range compose.Services["sluice"].Environment {
		w.env[name] = here[name]
	}
	mount := strings.Split(compose.Services["sluice"].Volumes[0], ":")
	w.wantIn(string(must(os.ReadFile("../../Dockerfile"))), "SLUICE_CONFIG="+mount[1]+" ")
	w.env["SLUICE_CONFIG"] = must(filepath.Abs("../../" + mount[0]))
	s := w.serve()
	s.awaitLog("consuming")
	w.sluice("status") // the image's health check
	s.want(401, "", "GET /v1/batches", "")
	w.write("inbox/nps/a.csv", numbers(0, 5))
	w.eventually("shown", func() bool { return strings.Contains(w.sluice("status"), "for its marker") })
	w.write("inbox/nps/a.csv.done", "")
	w.eventually("delivered", func() bool {
		return strings.Contains(w.read("outbox/nps/nps-20260630-a.receipt.json"), `"loaded":5,"refused":0,"rows":5,"status":"done"`)
	})
}

func TestTheDemoAndWhatItSaysToTry(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.env["TODAY"] = "real"
	output := w.sluice("demo", "--rows", "3000", "--folder", "demo")
	w.wantIn(output, "serial")
	for _, line := range []string{`monthly +sc +late `, `广东 +200 +240 +40 +160 +0 +60 +gd-1\n`, `ok +rows that the top-up drew +40 +expected +40\n`} {
		if !regexp.MustCompile(line).MatchString(output) {
			t.Errorf("no line has %s in\n%s", line, output)
		}
	}
	w.env["SLUICE_CONFIG"] = w.path("demo/sluice.yaml")
	var second stream.Receipt
	check(json.Unmarshal([]byte(w.sluice("batch", "show", "june-b", "--json", "--state", "demo/state")), &second))
	if second.Tags["recent"] < 500 || query(w.path("demo/crm.db"), "SELECT count(DISTINCT audit_batch), count(*) - count(DISTINCT audit_phone) FROM calls_ready") != "5 0\n" {
		t.Errorf("the second batch is %+v", second)
	}
	w.write("YOUR-LIST.csv", numbers(0, 3))
	hints := regexp.MustCompile(`(?m)^  (?:sluice|go run \S+) (.*)$`).FindAllStringSubmatch(output, -1)
	for _, hint := range hints {
		w.sluice(append(strings.Fields(hint[1]), "--state", "demo/state")...)
	}
	if len(hints) < 3 {
		t.Error(output)
	}
}
