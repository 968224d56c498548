package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestARefusalDoesNotWaitForTheBody(t *testing.T) {
	t.Parallel()
	const token = "Authorization: Bearer 0123456789abcdef\r\n"
	w := newWorkplace(t)
	w.write("sluice.yaml", "http: {token: 0123456789abcdef}\ndefaults: {phone: {country: CN}}")
	s := w.serve()
	type connection struct {
		net.Conn
		answers *bufio.Reader
	}
	connect := func() connection {
		conn := must(net.Dial("tcp", s.address))
		t.Cleanup(func() { _ = conn.Close() })
		check(conn.SetDeadline(time.Now().Add(50 * time.Second))) // before the service gives up a stalled upload
		return connection{conn, bufio.NewReader(conn)}
	}
	want := func(c connection, status int, path, rest string) (closes bool) {
		t.Helper()
		must(fmt.Fprintf(c, "POST %s HTTP/1.1\r\nHost: localhost\r\n%s", path, rest))
		answer, err := http.ReadResponse(c.answers, nil)
		if err != nil {
			t.Fatalf("%s %q got no answer: %v", path, rest, err)
		}
		defer answer.Body.Close()
		if text := must(io.ReadAll(answer.Body)); answer.StatusCode != status {
			t.Errorf("%s %q got %d %s, want %d", path, rest, answer.StatusCode, text, status)
		}
		return answer.Close
	}
	var refused []connection
	for _, unfinished := range []string{"Expect: 100-continue\r\nContent-Length: 1000\r\n\r\n", "Content-Length: 1000\r\n\r\nphone", "Transfer-Encoding: chunked\r\n\r\n5\r\nphone\r\n"} {
		for _, c := range []struct {
			status      int
			path, token string
		}{{401, "/v1/batches?name=a.csv", ""}, {400, "/v1/batches?name=a.csv&profile=npz", token}, {400, "/v1/dnd/import?typo=1", token}, {404, "/v1/absent", ""}} {
			refused = append(refused, connect())
			want(refused[len(refused)-1], c.status, c.path, c.token+unfinished)
		}
	}
	for _, c := range refused {
		if _, err := io.Copy(io.Discard, c.answers); err != nil {
			t.Errorf("the service keeps a refused connection: %v", err)
		}
	}

	c := connect()
	for _, r := range [][2]string{{"/v1/batches?name=a.csv", numbers(0, 3)}, {"/v1/dnd/add", `{"numbers": ["13800000001"]}`}} {
		if want(c, 200, r[0], fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", token, len(r[1]), r[1])) {
			t.Fatalf("%s closes the connection after a whole body", r[0])
		}
	}
}

func TestLongAnswersAreCut(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.write("sluice.yaml", "defaults: {phone: {country: CN}}")
	w.write("a.csv", "phone\n"+strings.Repeat("13800138000\n", 1300))
	w.sluice("run", "a.csv", "--batch", "older")
	w.sluice("run", "a.csv", "--batch", "newer")
	w.wantIn(w.sluice("explain", "13800138000"), "rows not shown: 2,400 ")
	w.wantIn(w.sluice("explain", "13800138000", "--quick", "--json"), `"omitted_rows":1200,`)
	if list := w.sluice("batch", "list", "--last", "1"); !strings.Contains(list, "newer") || strings.Contains(list, "older") {
		t.Errorf("the last batch is %s", list)
	}
}
