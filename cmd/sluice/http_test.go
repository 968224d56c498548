package main

import (
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestBatchesOverHTTP(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	s := w.serve("--country", "CN")
	s.want(200, `"ok":true`, "GET /readyz", "")
	s.want(200, `"new":1`, "POST /v1/dnd/add", `{"numbers": ["13800000001"]}`)
	s.want(400, `\"dryrun\" is unknown`, "POST /v1/batches?name=a.csv&dryrun=true", numbers(0, 3))
	s.want(400, "name is missing", "POST /v1/batches", numbers(0, 3))
	s.want(422, "its sender gave 4", "POST /v1/batches?name=a.csv&expect_rows=4", numbers(0, 3))
	s.want(200, "+8613800000001,dnd,false", "POST /v1/batches?name=a.csv&dry_run=true&out=../out.csv", numbers(0, 3))
	s.want(200, `"date":"2026-07-01","status":"done","replayed":false,"rows":3,"ok":2`, "POST /v1/batches?profile=default&batch=b&date=2026-07-01&name=../a.csv", numbers(0, 3))
	s.want(422, `"status":"refused"`, "POST /v1/batches?batch=b&name=a.csv", numbers(0, 4))
	s.want(200, `"file":"a.csv"`, "GET /v1/batches/b", "")
	s.want(404, "there is no batch", "GET /v1/batches/c", "")
	s.want(200, "sluice_rows_tagged_total{profile=\"default\",tag=\"dnd\"} 1\n", "GET /metrics", "")

	// Neither another site's page nor a file's name gets in.
	s.want(403, "another site", "POST /v1/batches/b/undo", "", "Sec-Fetch-Site: cross-site")
	s.want(403, "another site", "GET /v1/dnd", "", "Sec-Fetch-Site: same-site")
	s.want(403, "another site", "POST /v1/batches/b/undo", "", "Origin: http://example.com")
	s.want(403, "only to localhost", "GET /v1/dnd", "", "Host: example.com", "Sec-Fetch-Site: same-origin")
	s.want(400, "never as a URL", "POST /v1/batches?name=a.csv&table=t&sink=sqlite:x.db", numbers(0, 3))
	s.want(400, "never as a URL", "POST /v1/sinks/check", `{"sink": "sqlite:x.db", "table": "t"}`)
	s.want(400, "can name files", "GET /v1/sinks", "", "Sluice-Settings: %7B%7D")
	s.want(400, "for a dry run", "POST /v1/batches?name=a.csv&out=out.csv", numbers(0, 3))
	if files := must(os.ReadDir(w.folder)); len(files) != 2 || strings.Contains(w.read(s.log), "13800000001") {
		t.Errorf("there are %v, and the log is %s", files, w.read(s.log))
	}
}

func TestTokens(t *testing.T) {
	t.Parallel()
	const full, read = "Authorization: Bearer 0123456789abcdef", "Authorization: Bearer fedcba9876543210"
	w := newWorkplace(t)
	w.wantIn(w.fails(2, "serve", "--country", "CN", "--listen", "0.0.0.0:0"), "needs a token")
	w.write("sluice.yaml", "http: {token: 0123456789abcdef, read_token: fedcba9876543210}\ndefaults: {phone: {country: CN}}")
	s := w.serve()
	s.want(200, "", "GET /healthz", "")
	s.want(401, "missing or wrong", "GET /metrics", "")
	s.want(401, "missing or wrong", "GET /v1/batches", "", full+"0")
	s.want(403, "read-only", "POST /v1/batches?name=a.csv&batch=b", numbers(0, 3), read)
	s.want(200, `"done"`, "POST /v1/batches?name=a.csv&batch=b", numbers(0, 3), full, "Host: sluice.example")
	s.want(200, `"done"`, "GET /v1/batches/b", "", read)
	s.want(403, "read-only", "GET /v1/batches/b/rows", "", read)
	s.want(200, "13800000002", "GET /v1/batches/b/rows", "", full)

	s.want(200, `"done"`, "POST /v1/batches?name=a.csv&batch=c", "phone,note\n１３８ 0000 0001,or 139-0013-9000 on 2026-07-01\n", full)
	s.want(200, `"cells":["１３８ **** **01","or 139-****-**00 on 20**-**-01","+861********01","recent","false"]`, "GET /v1/batches/c/page", "", read)
	s.want(200, "139-0013-9000", "GET /v1/batches/c/page", "", full)
	s.want(200, `"rows":2,`, "POST /v1/erase", `{"number": "13800000001"}`, full, "Sluice-Actor: Lin")
	s.want(200, `"subject":"+86138******01"`, "GET /v1/log", "", read)
	for _, call := range []string{"GET /v1/explain?number=13800000002", "GET /v1/backup", "GET /v1/dnd", "POST /v1/erase", "POST /v1/batches/b/approve"} {
		s.want(403, "read-only", call, "", read)
	}
}

func TestRunStreamsToTheServiceAndGivesTheSame(t *testing.T) {
	t.Parallel()
	alone, served := newWorkplace(t), newWorkplace(t)
	batch := writeBatch(t, 3000)
	for _, w := range []workplace{alone, served} {
		w.write("service.yaml", "defaults: {phone: {country: CN}}")
		w.write("odd.csv", "tel#x\n13800000001#1\n")
		check(os.MkdirAll(w.path("dt=20260701"), 0o777))
		for name, content := range map[string]string{"part-0.csv": numbers(0, 3), "part-1.csv": numbers(3, 9), "_SUCCESS": ""} {
			w.write("dt=20260701/"+name, content)
		}
	}
	served.serve("--config", "service.yaml")
	for _, c := range []struct {
		status int
		args   string
	}{
		{0, batch + " --dry-run --out out.csv --rows failed"}, {0, batch + " --sender gd --out out.parquet"}, {0, batch + " --out out.csv --rows ok"},
		{0, "dt=20260701"}, {0, "odd.csv --delimiter # --batch odd"}, {3, "dt=20260701/part-0.csv --batch odd"},
	} {
		args := append([]string{"run", "--json"}, strings.Fields(c.args)...)
		want, got := alone.fails(c.status, append(args, "--config", "service.yaml")...), served.fails(c.status, args...)
		if _, want, _ = strings.Cut(want, "{"); !strings.HasSuffix(got, want) || alone.read("out.csv")+alone.read("out.parquet") != served.read("out.csv")+served.read("out.parquet") {
			t.Errorf("%s gave\n%s\nor other files, and alone\n%s", c.args, got, want)
		}
	}
	served.wantIn(served.fails(2, "run", "absent.csv", "dt=20260701/part-1.csv"), "file      part-1.csv")
	served.write("other.yaml", "")
	served.wantIn(served.fails(2, "run", "odd.csv", "--config", "other.yaml"), "uses the configuration of")
	served.wantIn(served.fails(2, "serve", "--country", "CN"), "another sluice serve")
	served.wantIn(served.sluice("explain", "13800000001"), "2026-07-01")
	served.wantIn(alone.fails(1, "status"), "no service runs")
}

func TestSignalsAndTheDurableQueue(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("it has neither signal")
	}
	const settings = `sinks: {crm: {url: "sqlite:crm.db", rows_per_second: 1000}}
defaults: {phone: {country: CN}}
profiles:
  nps:
    deliver:
      - {sink: crm, table: people, when: {column: Channel, not_in: [ivr]}}
      - {sink: crm, table: robots, when: {column: channel, in: [ivr]}}
`
	w := newWorkplace(t)
	w.write("sluice.yaml", strings.Replace(settings, "1000", "1", 1))
	s := w.serve()
	s.want(200, `"delivering"`, "POST /v1/batches?name=a.csv&batch=slow", numbers(1000, 1300))
	w.write("sluice.yaml", settings+"  other: {region: {province: p, table: absent.csv}}")
	check(s.process.Process.Signal(syscall.SIGHUP))
	s.awaitLog("the old one stays")
	s.want(400, `no profile \"other\"`, "POST /v1/batches?name=a.csv&profile=other", numbers(0, 3))
	w.write("sluice.yaml", settings+"  other: {}")
	check(s.process.Process.Signal(syscall.SIGHUP))
	s.awaitLog("INFO msg=reloaded")
	s.want(200, `"busy":false`, "GET /v1/batches/slow/wait?for=1m", "") // at the new rate
	s.want(200, `"done"`, "POST /v1/batches?name=a.csv&profile=other", numbers(0, 3))

	// A load that is moving gets to end. One that is paused waits for the next start.
	count := func() string {
		return query(w.path("crm.db"), "SELECT (SELECT count(*) FROM people_ready), (SELECT count(*) FROM robots_ready)")
	}
	s.want(200, `"delivering"`, "POST /v1/batches?name=a.csv&profile=nps", numbers(0, 903))
	check(s.process.Process.Signal(syscall.SIGTERM))
	if err := s.process.Wait(); err != nil || count() != "800 400\n" {
		t.Fatalf("it ended with %v, and %s rows", err, count())
	}
	w.sluice("sink", "pause", "crm")
	s = w.serve("--drain", "1h")
	s.want(200, `"delivering"`, "POST /v1/batches?name=a.csv&profile=nps", numbers(903, 906))
	check(s.process.Process.Signal(syscall.SIGTERM))
	check(s.process.Wait())
	w.sluice("sink", "resume", "crm")
	w.serve()
	w.eventually("delivered", func() bool { return count() == "802 401\n" })
}
