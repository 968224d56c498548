package api

import (
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sluice/cmd/internal/users"
	"sluice/stream"
)

// The headers of a request, each percent-encoded.
const (
	// settingsHeader carries the caller's configuration, so that a command does the same whichever process owns the folder.
	settingsHeader = "Sluice-Settings"
	// loginHeader carries [stream.Settings.Login] for a caller that brings no settings.
	loginHeader = "Sluice-Login"
	// actorHeader carries the caller's name, for the change log.
	actorHeader = "Sluice-Actor"
)

type handler struct {
	host  Host
	route route
	gate  *gate // nil on the socket
	// local means that each node of a cluster answers the route itself.
	local bool
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	c := call{
		Request: r, service: h.host.Service, node: h.host.Node, gate: h.gate, isRevoked: func() bool { return false },
		download: &download{response: w, ctx: r.Context(), confirm: func() error { return nil }},
	}
	err := h.identify(&c)
	if err == nil {
		err = h.route.access.check(c.Role)
	}
	if err != nil {
		c.respond(nil, err)
		return
	}
	if c.credential.key != "" {
		defer h.gate.watch(&c)()
	}
	switch {
	case h.host.Stale && !h.local && r.URL.Path != "/v1/backup":
		c.respond(nil, &stream.Error{Kind: stream.Unavailable, Message: "this node has stopped, and is being backed up: use another node"})
	case c.node != nil && !h.local:
		h.answerThroughLeader(c)
	default:
		answer, err := h.answer(c)
		c.respond(answer, err)
	}
}

// identify finds out who calls. On a route for anyone, a caller from the network gets no role.
func (h handler) identify(c *call) (err error) {
	switch {
	case h.gate == nil:
		c.caller = socketCaller(c.Request)
	case c.Header.Get(stream.PeerHeader) != "":
		return c.identifyThroughPeer()
	case h.route.access == anyone:
		c.Remote = true
	default:
		if c.credential, err = h.gate.authenticate(c.Request); err == nil {
			c.caller = c.credential.caller(c.Request)
		}
	}
	return err
}

func (h handler) answer(c call) (_ any, err error) {
	if c.query, err = h.readQuery(c.Request); err != nil {
		return nil, err
	}
	if err := h.limitSender(c); err != nil {
		return nil, err
	}
	if c.node == nil || !h.local {
		if c.engine, err = h.engineFor(c); err != nil {
			return nil, err
		}
	}
	return h.route.answer(c)
}

func (c call) respond(answer any, err error) {
	w := c.download.response
	if (answer != nil || err != nil) && c.isRevoked() {
		answer, err = nil, c.gate.errSignedOut()
	}
	if c.Role == users.Sender {
		answer = forSender(answer)
	}
	switch receipt, hasReceipt := answer.(stream.Receipt); {
	case err != nil && c.download.started:
		slog.Warn("an export was cut short", "error", err)
		c.abort()
	case err != nil && hasReceipt && receipt.Error != "":
		kind := stream.Classify(err).Kind
		sendJSON(w, statusOf(kind), refusal{receipt, kind})
	case err != nil:
		sendError(w, err)
	case answer != nil && !c.download.started:
		sendJSON(w, http.StatusOK, answer)
	}
}

// A refusal is a receipt that a client can also decode as an error.
type refusal struct {
	stream.Receipt
	Kind stream.Kind `json:"kind"`
}

// readQuery refuses unknown parameters and bad values: a mistyped dry_run must not record a batch.
func (h handler) readQuery(r *http.Request) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest("the query cannot be read: percent-encode its values")
	}
	known := strings.Fields(h.route.parameters)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) || len(query[name]) > 1 {
			return nil, badRequest("the parameter %.40q is unknown or repeated: this route takes %q", name, known)
		}
		if err := checkValue(name, query.Get(name)); err != nil {
			return nil, err
		}
	}
	return query, nil
}

func (h handler) engineFor(c call) (*stream.Engine, error) {
	engine := h.host.Engine().As(c.Actor).For(c.Sender)
	settings, own := engine.Settings(), c.Header.Get(settingsHeader)
	login, _ := url.QueryUnescape(c.Header.Get(loginHeader))
	reading := c.reading()
	switch {
	case c.Remote && own+login != "":
		return nil, badRequest("settings can name files, so only a command on the server may send its own")
	case own != "" && c.node != nil:
		return nil, badRequest("a cluster works by its nodes' configuration: pass the file that this node's service uses, or none")
	case own != "":
		text, err := url.QueryUnescape(own)
		settings = stream.Settings{}
		if err == nil {
			err = decodeStrictly(strings.NewReader(text), &settings)
		}
		if err != nil {
			return nil, badRequest("the sluice that owns the state folder cannot read these settings (%v): use the same version for both", err)
		}
	case login == "" && reading == stream.Reading{}:
		return engine, nil
	default:
		settings.Login = login
	}
	chosen := settings.WithReading(reading)
	if c.Role == users.Sender {
		keepPhoneColumns(chosen, settings)
	}
	return engine.With(chosen)
}

func sendError(w http.ResponseWriter, err error) {
	problem := stream.Classify(err)
	status := statusOf(problem.Kind)
	if denied, ok := errors.AsType[denial](err); ok {
		status = denied.status
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		} else if denied.wait > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(wholeSeconds(denied.wait)))
		}
	}
	sendJSON(w, status, problem)
}

func statusOf(kind stream.Kind) int {
	switch kind {
	case stream.Usage:
		return http.StatusBadRequest
	case stream.NotFound:
		return http.StatusNotFound
	case stream.Refused:
		return http.StatusUnprocessableEntity
	case stream.Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

func sendJSON(w http.ResponseWriter, status int, answer any) {
	w.Header().Set("Content-Type", "application/json")
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // the caller has gone, and there is nobody to tell
}
