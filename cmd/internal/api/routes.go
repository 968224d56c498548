// Package api is the HTTP interface of a state folder's owner: its routes, the
// socket that they are served on, and the client that commands use.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"sluice/stream"
)

// settingsHeader carries the caller's configuration, so that a command does
// the same whichever process happens to own the folder.
const settingsHeader = "Sluice-Settings"

// actorHeader carries the caller's name, for the change log.
const actorHeader = "Sluice-Actor"

const maxJSONBody = 16 << 20

// A call is one request, and the engine under its caller's settings.
type call struct {
	*http.Request
	engine   *stream.Engine
	service  Service
	remote   bool // it comes from the network
	readOnly bool // with the read-only token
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

		"POST /v1/batches":              {operators, submitParameters, ofService(submit)},
		"GET /v1/batches":               {readers, "last", listBatches},
		"GET /v1/batches/{id}":          {readers, "", func(c call) (any, error) { return c.engine.Receipt(c.PathValue("id")) }},
		"GET /v1/batches/{id}/wait":     {readers, "for", await},
		"GET /v1/batches/{id}/rows":     {operators, "name rows " + writingParameters, exportRows},
		"GET /v1/batches/{id}/page":     {readers, "rows after limit", page},
		"GET /v1/batches/{id}/rules":    {operators, "", func(c call) (any, error) { return c.engine.Rules(c.PathValue("id")) }},
		"POST /v1/batches/{id}/approve": {operators, "date contacts", approve},
		"POST /v1/batches/{id}/undo":    {operators, "contacts", func(c call) (any, error) { return c.engine.Undo(c.PathValue("id"), c.query.Get("contacts")) }},
		"POST /v1/batches/{id}/deliver": {operators, "again", deliver},

		"GET /v1/sinks": {readers, "", func(c call) (any, error) {
			all, err := c.engine.Sinks()
			return sinkList{all}, err
		}},
		"GET /v1/sinks/history": {readers, "sink", func(c call) (any, error) { return sampleList{c.engine.SinkHistory(c.query.Get("sink"))}, nil }},
		"POST /v1/sinks/pause":  {operators, "", withBody(pauseSink)},
		"POST /v1/sinks/resume": {operators, "", withBody(resumeSink)},
		"POST /v1/sinks/rate":   {operators, "", withBody(setRate)},
		"POST /v1/sinks/ddl":    {operators, "", withBody(printDDL)},
		"POST /v1/sinks/check":  {operators, "", withBody(checkTargets)},

		"GET /v1/dnd":             {operators, "name " + writingParameters, exportDND},
		"POST /v1/dnd/add":        {operators, readingParameters, func(c call) (any, error) { return changeDND(c, c.engine.AddDND) }},
		"POST /v1/dnd/remove":     {operators, readingParameters, func(c call) (any, error) { return changeDND(c, c.engine.RemoveDND) }},
		"POST /v1/dnd/import":     {operators, "name reason until dry_run no_withdraw " + readingParameters, importDND},
		"POST /v1/history/import": {operators, "name profile sender batch date date_column replace contacts dry_run " + readingParameters, importHistory},
		"POST /v1/results/import": {operators, "name batch outcome_column date date_column dry_run no_withdraw " + readingParameters, importResults},
		"GET /v1/explain":         {operators, "number profile quick " + readingParameters, explain},
		"POST /v1/erase":          {operators, readingParameters, erase},

		"GET /v1/report":  {readers, "by from to profile batch name " + writingParameters, report},
		"GET /v1/log":     {readers, "last", listChanges},
		"GET /v1/backup":  {operators, "", func(c call) (any, error) { return nil, c.engine.Backup(c.download) }},
		"POST /v1/verify": {operators, "no_targets", verify},
		"POST /v1/purge":  {operators, "dry_run", purge},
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

func changeDND(c call, change func(context.Context, []string, stream.DNDOptions) (*stream.Tally, error)) (any, error) {
	var request dndRequest
	if err := c.readBody(&request); err != nil {
		return nil, err
	}
	return change(c.Context(), request.Numbers, request.DNDOptions)
}

func importDND(c call) (any, error) {
	options := stream.DNDOptions{Reason: c.query.Get("reason"), Until: c.query.Get("until")}
	if err := cmp.Or(c.readSwitch("dry_run", &options.DryRun), c.readSwitch("no_withdraw", &options.NoWithdraw)); err != nil {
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
