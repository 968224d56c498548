//go:build unix

package clustertest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

// A request is a call of the API.
type request struct {
	route, body string        // the route is such as "GET /healthz"
	timeout     time.Duration // five seconds by default
	refusal     string        // if set, a refusal with this text counts as success
}

func (r request) patiently() request {
	r.timeout = patience
	return r
}

func optOut(number string) request {
	return request{route: "POST /v1/dnd/add", body: `{"numbers": ["` + number + `"]}`}
}

func optIn(number string) request {
	return request{route: "POST /v1/dnd/remove", body: optOut(number).body}
}

func explain(number string) request {
	return request{route: "GET /v1/explain?quick=true&profile=probes&number=" + number}
}

func submit(profile, batch, csv string) request {
	return request{route: "POST /v1/batches?name=list.csv&profile=" + profile + "&batch=" + batch, body: csv}
}

// These are the parts of the answers that the tests read.
type (
	tally   struct{ New, Removed int }
	receipt struct {
		Batch, Status string
		Rows, OK      int
		Tags          map[string]int
	}
	explanation struct {
		DND      *struct{}
		Contacts []struct{ Batch string }
	}
)

var errUnavailable = errors.New("503")

// Each call has its own connection. So nothing is sent again behind a test's back, and a refused connection has changed nothing.
var httpClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// call makes one attempt, and decodes the body into answer unless that is nil or a *[]byte. A node may answer 200, or 503 with
// Retry-After, or not at all. Anything else fails the test.
func (n *node) call(r request, answer any) error {
	ctx, cancel := context.WithTimeout(n.t.Context(), cmp.Or(r.timeout, 5*time.Second))
	defer cancel()
	method, path, _ := strings.Cut(r.route, " ")
	response, err := httpClient.Do(must(http.NewRequestWithContext(ctx, method, "http://"+n.address+path, strings.NewReader(r.body))))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusOK && answer == nil:
		return nil
	case response.StatusCode == http.StatusOK:
		if raw, ok := answer.(*[]byte); ok {
			*raw = body
			return nil
		}
		return json.Unmarshal(body, answer)
	case r.refusal != "" && response.StatusCode < http.StatusInternalServerError && strings.Contains(string(body), r.refusal):
		return nil
	case response.StatusCode == http.StatusServiceUnavailable && (response.Header.Get("Retry-After") != "" || path == "/readyz"):
		return fmt.Errorf("%s on %s: %w: %s", r.route, n.id, errUnavailable, body)
	}
	err = fmt.Errorf("%s on %s gave %d with Retry-After %q: %s", r.route, n.id, response.StatusCode, response.Header.Get("Retry-After"), body)
	n.t.Error(time.Now().Format("15:04:05.000"), err)
	return err
}

// mustCall repeats a request until the node answers 200.
func (n *node) mustCall(r request, answer any) {
	n.t.Helper()
	eventually(n.t, func() error { return n.call(r.patiently(), answer) })
}

// callAny repeats a request on random nodes until one answers 200. It returns false if the test ends first.
func (c *cluster) callAny(r request) bool {
	r.timeout = 15 * time.Second // long enough for a busy cluster, and then a frozen node is given up
	for c.nodes[rand.IntN(len(c.nodes))].call(r, nil) != nil {
		if c.t.Context().Err() != nil {
			return false
		}
		time.Sleep(100 * time.Millisecond)
	}
	return true
}

func (n *node) isListed(number string) bool {
	n.t.Helper()
	var e explanation
	n.mustCall(explain(number), &e)
	return e.DND != nil
}
