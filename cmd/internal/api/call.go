package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"

	"sluice/stream"
)

const maxJSONBody = 16 << 20

// A call is one request, with an engine that uses the caller's settings. On a route that each node answers itself, a node has no engine.
type call struct {
	*http.Request
	caller
	engine  *stream.Engine
	service Service
	node    *stream.Node // nil outside a cluster
	gate    *gate        // nil on the socket
	// credential is what the caller has proved to this node, and isRevoked reports whether that has ended since.
	credential credential
	isRevoked  func() bool
	fromPeer   bool // another node has passed it on
	query      url.Values
	download   *download
}

// fileName returns the name whose extension chooses a download's format.
func (c call) fileName() string { return cmp.Or(c.query.Get("name"), "rows.csv") }

// checkSink stops a network caller from naming a file, or a host for the server to connect to.
func (c call) checkSink(sink string) error {
	if c.Remote && stream.IsURL(sink) {
		return badRequest("over the network, a sink is given by its name in the configuration, and never as a URL")
	}
	return nil
}

func (c call) readBody(into any) error {
	body, err := io.ReadAll(io.LimitReader(c.Body, maxJSONBody)) // to its end, where the caller's credential is checked again
	if err == nil {
		err = decodeStrictly(bytes.NewReader(body), into)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok { // whose own text names Go's types
		return badRequest("%s must be %s", cmp.Or(wrong.Field, "the body"), describeJSON(wrong.Type))
	} else if err != nil {
		return badRequest("the body is not this route's JSON, of up to %d bytes: %v", maxJSONBody, err)
	}
	return nil
}

func describeJSON(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a text"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Int:
		return "a whole number, of up to 18 digits"
	default:
		return "a JSON object"
	}
}

// decodeStrictly refuses unknown fields, so that a misspelt field, or one from a newer sluice, is never ignored.
func decodeStrictly(text io.Reader, into any) error {
	decoder := json.NewDecoder(text)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func badRequest(format string, args ...any) error {
	return stream.Code("bad_request").Usagef(format, args...)
}

// A download writes a file as the body of a response.
type download struct {
	response http.ResponseWriter
	ctx      context.Context
	started  bool
	// confirm returns an error if the answer might be stale, and must not be sent.
	confirm func() error
}

func (d *download) Write(p []byte) (int, error) {
	if err := d.ctx.Err(); err != nil {
		return 0, err
	}
	if !d.started {
		if err := d.confirm(); err != nil {
			return 0, err
		}
		d.started = true
		d.response.Header().Set("Content-Type", "application/octet-stream")
	}
	return d.response.Write(p)
}
