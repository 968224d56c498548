// Package api is the HTTP interface of a state folder's owner: its routes, the
// socket that they are served on, and the client that commands use.
package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"sluice/stream"
)

// settingsHeader carries the caller's configuration, so that a command does
// the same whichever process happens to own the folder.
const settingsHeader = "Sluice-Settings"

const maxJSONBody = 16 << 20

// A call is one request, and the engine under its caller's settings.
type call struct {
	*http.Request
	engine   *stream.Engine
	query    url.Values
	download *download
}

// dndRequest is the body of the routes that take numbers.
type dndRequest struct {
	Numbers []string `json:"numbers"`
	stream.DNDOptions
}

type batchList struct {
	Batches []stream.Receipt `json:"batches"`
}

// A route returns what is sent as JSON, or nil if it has written a download.
type route func(call) (any, error)

func routes() map[string]route {
	return map[string]route{
		"GET /v1/ping": func(call) (any, error) { return struct{}{}, nil },
		"GET /v1/batches": func(c call) (any, error) {
			receipts, err := c.engine.Receipts()
			return batchList{receipts}, err
		},
		"GET /v1/batches/{id}": func(c call) (any, error) { return c.engine.Receipt(c.PathValue("id")) },
		"GET /v1/batches/{id}/rows": func(c call) (any, error) {
			return nil, c.engine.Export(c.Context(), c.PathValue("id"), c.query.Get("name"), c.query.Get("rows"), c.download)
		},
		"POST /v1/batches/{id}/undo":    func(c call) (any, error) { return c.engine.Undo(c.PathValue("id"), c.query.Get("contacts")) },
		"POST /v1/batches/{id}/deliver": func(c call) (any, error) { return c.engine.Deliver(c.PathValue("id")) },
		"GET /v1/batches/{id}/wait":     await,
		"GET /v1/sinks": func(c call) (any, error) {
			all, err := c.engine.Sinks()
			return sinkList{all}, err
		},
		"POST /v1/sinks/pause":  withBody(pauseSink),
		"POST /v1/sinks/resume": withBody(resumeSink),
		"POST /v1/sinks/rate":   withBody(setRate),
		"POST /v1/sinks/ddl":    withBody(printDDL),
		"POST /v1/sinks/check":  withBody(checkTargets),
		"GET /v1/dnd": func(c call) (any, error) {
			return nil, c.engine.ExportDND(c.Context(), c.query.Get("name"), c.download)
		},
		"POST /v1/dnd/add":        func(c call) (any, error) { return changeDND(c, c.engine.AddDND) },
		"POST /v1/dnd/remove":     func(c call) (any, error) { return changeDND(c, c.engine.RemoveDND) },
		"POST /v1/dnd/import":     importDND,
		"POST /v1/history/import": importHistory,
		"GET /v1/explain":         func(c call) (any, error) { return c.engine.Explain(c.query.Get("number"), c.query.Get("profile")) },
	}
}

func changeDND(c call, change func([]string, stream.DNDOptions) (*stream.Tally, error)) (any, error) {
	var request dndRequest
	if err := c.readBody(&request); err != nil {
		return nil, err
	}
	return change(request.Numbers, request.DNDOptions)
}

func importDND(c call) (any, error) {
	options := stream.DNDOptions{Reason: c.query.Get("reason"), Until: c.query.Get("until")}
	if err := c.readSwitch("dry_run", &options.DryRun); err != nil {
		return nil, err
	}
	return c.engine.ImportDND(c.Context(), c.list(), options)
}

func importHistory(c call) (any, error) {
	q := c.query
	options := stream.HistoryOptions{
		BatchOptions: stream.BatchOptions{Profile: q.Get("profile"), Batch: q.Get("batch"), Date: q.Get("date"), Contacts: q.Get("contacts")},
		DateColumn:   q.Get("date_column"),
	}
	if err := cmp.Or(c.readSwitch("replace", &options.Replace), c.readSwitch("dry_run", &options.DryRun)); err != nil {
		return nil, err
	}
	return c.engine.ImportHistory(c.Context(), c.list(), options)
}

func (c call) readBody(into any) error {
	if err := decodeStrictly(io.LimitReader(c.Body, maxJSONBody), into); err != nil {
		return badRequest("the body is not this route's JSON, of up to %d bytes: %v", maxJSONBody, err)
	}
	return nil
}

func (c call) list() stream.List {
	return stream.List{
		Name: c.query.Get("name"), Content: c.Body, Size: c.ContentLength, PhoneColumn: c.query.Get("phone_column"),
		Input: stream.Input{Delimiter: c.query.Get("delimiter"), Encoding: c.query.Get("encoding")},
	}
}

func (c call) readSwitch(name string, into *bool) (err error) {
	if !c.query.Has(name) {
		return nil
	}
	if *into, err = strconv.ParseBool(c.query.Get(name)); err != nil {
		return badRequest("%s is %q: it must be true or false", name, c.query.Get(name))
	}
	return nil
}

// decodeStrictly refuses unknown fields: one that is misspelt, or that a newer
// sluice sends, must not be ignored.
func decodeStrictly(text io.Reader, into any) error {
	decoder := json.NewDecoder(text)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func badRequest(format string, args ...any) error {
	return &stream.Error{Kind: stream.Usage, Message: fmt.Sprintf(format, args...)}
}
