package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"sluice/cmd/internal/users"
	"sluice/stream"
)

// In a cluster, the node that gets a request finds out who calls, and passes the request to the leader with the
// cluster's secret. The leader then takes that node's word for who the caller is.

// callerHeader has the [caller] of a forwarded request, as percent-encoded JSON.
const callerHeader = "Sluice-Caller"

func (c *call) identifyThroughPeer() error {
	if c.node == nil || !c.node.IsPeer(c.Header.Get(stream.PeerHeader)) {
		return &stream.Error{Kind: stream.Unavailable, Message: "the leader's address leads to a sluice that is not in this cluster: check the leader's cluster.advertise"}
	}
	c.fromPeer = true
	if c.URL.Path == stream.PeerPath { // the node calls for itself
		c.caller = caller{Role: users.Operator, Remote: true}
		return nil
	}
	// A field from a newer node may limit the caller, so it must not be ignored.
	text, _ := url.QueryUnescape(c.Header.Get(callerHeader))
	if err := decodeStrictly(strings.NewReader(text), &c.caller); err != nil {
		return badRequest("the leader cannot read who calls (%v): use the same version on all nodes", err)
	}
	return nil
}

// forwardPatience is how long a request is offered again to a leader that has just gone.
const forwardPatience = 3 * time.Second

func (h handler) answerThroughLeader(c call) {
	for arrived := time.Now(); ; {
		leader, err := c.node.FindLeader(c.Context())
		switch {
		case err == nil && leader.Address == "":
			defer leader.Release()
			h.answerAsLeader(c, leader, arrived)
			return
		case c.fromPeer: // its sender finds the new leader, so no request goes round in a circle
			if err == nil {
				leader.Release()
			}
			c.download.response.WriteHeader(http.StatusMisdirectedRequest)
			return
		case err != nil:
			c.respond(nil, err)
			return
		}
		untouched, err := h.forward(c, leader)
		if err == nil {
			return
		}
		if !untouched || time.Since(arrived) > forwardPatience || stream.Sleep(c.Context(), 50*time.Millisecond) != nil {
			c.respond(nil, &stream.Error{Kind: stream.Unavailable,
				Message: fmt.Sprintf("the leader at %s did not answer (%v): try again, which does no harm if the change was recorded", leader.Address, err)})
			return
		}
	}
}

func (h handler) answerAsLeader(c call, leader stream.Leader, arrived time.Time) {
	c.Request = c.WithContext(leader.Context)
	c.Body = &interruptibleBody{ctx: leader.Context, body: c.Body}
	c.download.confirm = func() error { return leader.Confirm(arrived) }
	defer context.AfterFunc(leader.Context, func() { // the end of a term waits for its requests, so a slow caller must not hold it up
		control := http.NewResponseController(c.download.response)
		_ = errors.Join(control.SetReadDeadline(time.Now().Add(time.Second)), control.SetWriteDeadline(time.Now().Add(lingerTimeout)))
	})()
	answer, err := h.answer(c)
	// The end of the term may have cut a wait short, or have caused the error. A change that succeeded stands.
	if deposed := leader.Deposed(); deposed != nil && !c.download.started && (err != nil || c.Method == http.MethodGet) {
		answer, err = nil, deposed
	} else if stale := c.download.confirm(); stale != nil {
		answer, err = nil, stale
	}
	c.respond(answer, err)
}

var errNotLeader = errors.New("it no longer leads")

// forward passes on a request and its answer. If it fails, it has sent nothing, and says whether the request can be repeated.
func (h handler) forward(c call, leader stream.Leader) (untouched bool, _ error) {
	defer leader.Release()
	request, err := http.NewRequestWithContext(leader.Context, c.Method, leader.Address+c.URL.RequestURI(), nil)
	if err != nil {
		return false, errors.Unwrap(err) // without the URL, which may hold a number
	}
	who, _ := json.Marshal(c.caller) // it has only plain values
	request.Header = http.Header{stream.PeerHeader: {leader.Secret}, callerHeader: {url.QueryEscape(string(who))}}
	for _, name := range []string{"Content-Type", settingsHeader, loginHeader} {
		request.Header[name] = c.Header[name]
	}
	body := &interruptibleBody{ctx: leader.Context, body: c.Body}
	if c.ContentLength != 0 {
		request.Body, request.ContentLength = body, c.ContentLength
		request.Header.Set("Expect", "100-continue") // the body stays unread until a leader asks for it
	}
	response, err := h.host.Peers.RoundTrip(request)
	read := body.detach()
	if err != nil {
		failed, _ := errors.AsType[*net.OpError](err)
		neverSent, lacksItsBody := failed != nil && failed.Op == "dial", c.ContentLength != 0 && !read
		return neverSent || lacksItsBody || c.Method == http.MethodGet && !read, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusMisdirectedRequest {
		return !read, errNotLeader
	}
	if c.isRevoked() {
		return false, c.gate.errSignedOut()
	}
	w := c.download.response
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(w, response.Body); err != nil {
		c.abort()
	}
	return false, nil
}

// An interruptibleBody gives no more once ctx has ended, or it has been detached. Closing it leaves the request's body open.
type interruptibleBody struct {
	ctx  context.Context
	body io.Reader

	mu             sync.Mutex
	read, detached bool
}

func (b *interruptibleBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.detached || b.ctx.Err() != nil {
		return 0, context.Canceled
	}
	b.read = true
	return b.body.Read(p)
}

func (*interruptibleBody) Close() error { return nil }

// detach waits for a read in progress, which may change the answer's headers, and reports whether there has been any.
func (b *interruptibleBody) detach() (read bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.detached = true
	return b.read
}
