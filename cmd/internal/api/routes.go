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
	service  Service
	remote   bool // it comes from the network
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

// loginHeader carries [stream.Settings.Login] for a caller that brings no settings.
const loginHeader = "Sluice-Login"

// A route's answer is what is sent as JSON, or nil if it has written another.
type route struct {
	access     access
	parameters string // of its query, with spaces
	answer     func(call) (any, error)
}

// routes are described in openapi.yaml.
func routes() map[string]route {
	return map[string]route{
		"GET /healthz":      {anyone, "", func(call) (any, error) { return health{true}, nil }},
		"GET /readyz":       {anyone, "", ofService(ready)},
		"GET /openapi.yaml": {anyone, "", describeAPI},
		"GET /metrics":      {readers, "", ofService(metrics)},
		"GET /v1/ping":      {readers, "", ping},
		"GET /v1/status":    {readers, "", ofService(func(c call) (any, error) { return c.service.Status(), nil })},

		"POST /v1/batches": {operators, submitParameters, ofService(submit)},
		"GET /v1/batches": {readers, "", func(c call) (any, error) {
			receipts, err := c.engine.Receipts()
			return batchList{receipts}, err
		}},
		"GET /v1/batches/{id}":          {readers, "", func(c call) (any, error) { return c.engine.Receipt(c.PathValue("id")) }},
		"GET /v1/batches/{id}/wait":     {readers, "for", await},
		"GET /v1/batches/{id}/rows":     {operators, "name rows " + writingParameters, exportRows},
		"POST /v1/batches/{id}/undo":    {operators, "contacts", func(c call) (any, error) { return c.engine.Undo(c.PathValue("id"), c.query.Get("contacts")) }},
		"POST /v1/batches/{id}/deliver": {operators, "", func(c call) (any, error) { return c.engine.Deliver(c.PathValue("id")) }},

		"GET /v1/sinks": {readers, "", func(c call) (any, error) {
			all, err := c.engine.Sinks()
			return sinkList{all}, err
		}},
		"POST /v1/sinks/pause":  {operators, "", withBody(pauseSink)},
		"POST /v1/sinks/resume": {operators, "", withBody(resumeSink)},
		"POST /v1/sinks/rate":   {operators, "", withBody(setRate)},
		"POST /v1/sinks/ddl":    {operators, "", withBody(printDDL)},
		"POST /v1/sinks/check":  {operators, "", withBody(checkTargets)},

		"GET /v1/dnd":             {operators, "name " + writingParameters, exportDND},
		"POST /v1/dnd/add":        {operators, readingParameters, func(c call) (any, error) { return changeDND(c, c.engine.AddDND) }},
		"POST /v1/dnd/remove":     {operators, readingParameters, func(c call) (any, error) { return changeDND(c, c.engine.RemoveDND) }},
		"POST /v1/dnd/import":     {operators, "name reason until dry_run " + readingParameters, importDND},
		"POST /v1/history/import": {operators, "name profile sender batch date date_column replace contacts dry_run " + readingParameters, importHistory},
		"GET /v1/explain": {operators, "number profile " + readingParameters, func(c call) (any, error) {
			return c.engine.Explain(c.query.Get("number"), c.query.Get("profile"))
		}},
	}
}

func exportRows(c call) (any, error) {
	writing, err := c.writing()
	if err != nil {
		return nil, err
	}
	return nil, c.engine.Export(c.Context(), c.PathValue("id"), c.fileName(), c.query.Get("rows"), writing, c.download)
}

func exportDND(c call) (any, error) {
	writing, err := c.writing()
	if err != nil {
		return nil, err
	}
	return nil, c.engine.ExportDND(c.Context(), c.fileName(), writing, c.download)
}

// fileName only says the format.
func (c call) fileName() string { return cmp.Or(c.query.Get("name"), "rows.csv") }

// checkSink keeps a caller on the network from naming a file, or a host for the server to reach.
func (c call) checkSink(sink string) error {
	if c.remote && stream.IsURL(sink) {
		return badRequest("over the network, a sink is given by its name in the configuration, and never as a URL")
	}
	return nil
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
	options := stream.HistoryOptions{DateColumn: c.query.Get("date_column")}
	if err := c.readBatchOptions(&options.BatchOptions); err != nil {
		return nil, err
	}
	return c.engine.ImportHistory(c.Context(), c.list(), options)
}

func (c call) readBatchOptions(o *stream.BatchOptions) error {
	q := c.query
	o.Profile, o.Sender, o.Batch, o.Date, o.Contacts = q.Get("profile"), q.Get("sender"), q.Get("batch"), q.Get("date"), q.Get("contacts")
	return cmp.Or(c.readSwitch("replace", &o.Replace), c.readSwitch("dry_run", &o.DryRun))
}

func (c call) readBody(into any) error {
	if err := decodeStrictly(io.LimitReader(c.Body, maxJSONBody), into); err != nil {
		return badRequest("the body is not this route's JSON, of up to %d bytes: %v", maxJSONBody, err)
	}
	return nil
}

func (c call) list() stream.List {
	reading := c.reading()
	return stream.List{Name: c.query.Get("name"), Content: c.Body, Size: c.ContentLength, PhoneColumn: reading.PhoneColumn, Input: reading.Input()}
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
