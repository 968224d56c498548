package main

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	"sluice/stream"
)

func TestWhatTheHealthProbeSeesIsShown(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.needChromium()
	target := w.postgresTarget()
	w.write("sluice.yaml", fmt.Sprintf("sinks: {crm: {url: %q, rows_per_second: 200, health: {slowdown: 2.5}}}\n", target.url)+
		fmt.Sprintf("profiles: {nps: {phone: {country: CN}, deliver: {sink: crm, %s}}}", target.deliver))
	dialler := must(sql.Open("pgx", os.Getenv("SLUICE_TEST_POSTGRES_URL")))
	defer dialler.Close()
	go func() {
		for err := error(nil); err == nil; { // until it is closed
			_, err = dialler.Exec("SELECT pg_sleep(0.2)")
		}
	}()
	s := w.serve()
	answer[stream.Receipt](s, "POST /v1/batches?name=a.csv&profile=nps&batch=june", numbers(0, 50_000))
	w.eventually("a reading", func() bool { return strings.Contains(w.sluice("sink", "list"), "other sessions are active") })
	w.wantIn(w.sluice("sink", "list"), "with a bound of 2.5")
	s.want(200, `sluice_sink_slowdown{sink="crm"}`, "GET /metrics", "")
	b := w.browse(s.address)
	b.open("sinks")
	b.see(".notice", "The bound is 2.5", "of their sessions are active")
	b.inspect("sink-health")
}
