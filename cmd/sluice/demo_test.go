package main

import (
	"encoding/json"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"sluice/cmd/internal/demo"
)

func (w workplace) serveDemo(rows string, more ...string) (*server, demo.Console) {
	args := append([]string{"demo", "--serve", "--listen", "127.0.0.1:0", "--json", "--folder", "demo", "--rows", rows}, more...)
	s := &server{workplace: w, process: w.command(args...), log: "serve.log"}
	log := must(os.Create(w.path(s.log)))
	defer log.Close()
	s.process.Env, s.process.Stderr = append(s.process.Env, "TODAY=real"), log
	output := must(s.process.StdoutPipe())
	check(s.process.Start())
	w.Cleanup(s.kill)
	var console demo.Console
	for lines := json.NewDecoder(output); console.URL == ""; { // a cluster's checks come first
		if err := lines.Decode(&console); err != nil {
			w.Fatal(err, w.read(s.log))
		}
	}
	s.address = must(url.Parse(console.URL)).Host
	return s, console
}

func TestTheDemoServesUntilItIsStopped(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.wantIn(w.fails(2, "demo", "--listen", "127.0.0.1:0"), "add --serve")
	w.wantIn(w.fails(2, "demo", "--serve", "--listen", "none"), "needs an address")
	s, console := w.serveDemo("1000")
	s.want(200, "console/main.js", "GET /", "")
	s.want(401, "token", "GET /v1/batches", "")
	s.want(200, `"status":"held"`, "GET /v1/batches/"+console.Held, "", "Authorization: Bearer "+console.ReadToken)
	s.want(200, `"sender":"sc","state":"late"`, "GET /v1/expected", "", "Authorization: Bearer "+console.ReadToken)
	s.want(200, `"open":25,"pool":100,"pools":[{"batch":"`+console.Open, "GET /v1/quota", "", "Authorization: Bearer "+console.ReadToken)
	s.awaitLog("until Ctrl-C")
	w.wantIn(w.read(s.log), console.Token)
	s.want(200, "was withdrawn", "GET /v1/explain?number="+url.QueryEscape(console.Number), "", "Authorization: Bearer "+console.Token)
	s.want(200, "", "POST /v1/batches?name=a.csv&profile=nps&batch=spare", w.read(console.List), "Authorization: Bearer "+console.Token)
	s.want(200, `"loaded":18,"refused":0`, "GET /v1/batches/spare/wait?for=1m", "", "Authorization: Bearer "+console.Token)
	if runtime.GOOS != "windows" {
		check(s.process.Process.Signal(os.Interrupt))
		check(s.process.Wait())
	}
}

func TestTheClusterDemoLosesNothing(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.wantIn(w.fails(2, "demo", "--cluster", "--rows", "2000000"), "from 1,000 to 1,000,000")
	s, console := w.serveDemo("5000", "--cluster") // it opens the console only if the checks pass
	// The leader was lost before the load's end.
	loads := regexp.MustCompile(`(?s)stopping the leader.*: it has stopped.*loaded +(\S+) of (\S+) rows\n\n4\. `).FindStringSubmatch(w.read(s.log))
	before := regexp.MustCompile(`loaded +(\S+) of \S+ rows\n\n3\. `).FindStringSubmatch(w.read(s.log))
	if loads == nil || before == nil || loads[1] != loads[2] || before[1] == loads[2] {
		t.Error(w.read(s.log))
	}
	s.want(200, `"name":"demo"`, "GET /v1/cluster", "", "Authorization: Bearer "+console.ReadToken)
	s.want(200, "complained", "GET /v1/explain?number="+url.QueryEscape(console.Number), "", "Authorization: Bearer "+console.Token)
	s.want(200, `"rows":1000`, "POST /v1/batches?name=a.csv", w.read(console.List), "Authorization: Bearer "+console.Token)
	if runtime.GOOS != "windows" {
		check(s.process.Process.Signal(os.Interrupt))
		check(s.process.Wait())
	}
}

// TestConsoleOnTheDemo visits each page with data of a real shape, and for pictures of a real size.
func TestConsoleOnTheDemo(t *testing.T) {
	t.Parallel()
	w, rows := newWorkplace(t), "5000"
	if w.needChromium(); os.Getenv("SLUICE_TEST_SCREENSHOTS") != "" {
		rows = "1000000"
	}
	s, console := w.serveDemo(rows)
	b := w.browse(s.address)
	b.signIn(console.Token)
	b.see("tr", "urgent-2")
	b.inspect("demo-batches")
	b.open("batches/june-b")
	b.see(".card", "Tags by province", "四川")
	b.inspect("demo-batch")
	b.open("sinks")
	b.see(".plot")
	b.inspect("demo-sinks")
	for _, batch := range []string{"north-1", "south-1", "east-wrong-file", console.Held} {
		b.open("batches/" + batch)
		b.inspect("demo-" + batch)
	}

	b.open("submit")
	b.drop(w.path(console.List))
	b.choose("profile", "broadband")
	b.press("try")
	b.see(".funnel", "Drawn for the sample")
	b.inspect("demo-submit")
	b.open("number")
	b.fill("number", console.Number)
	b.keys(kb.Enter)
	b.see("tr", "north-1", "complained to the hotline")
	b.miss(".loading")
	b.inspect("demo-number")
	b.open("reports")
	b.click("[name=by][value=month]")
	b.see("thead", "Profile", "Month", "mean_bill")
	b.inspect("demo-reports")
	b.open("log")
	b.inspect("demo-log")
}
