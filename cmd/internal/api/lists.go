package api

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"sluice/stream"
)

// dndRequest is the body of the routes that take numbers.
type dndRequest struct {
	Numbers []string `json:"numbers"`
	stream.DNDOptions
}

func addDND(c call, request dndRequest) (any, error) {
	return c.engine.AddDND(c.Context(), request.Numbers, request.DNDOptions)
}

func removeDND(c call, request dndRequest) (any, error) {
	return c.engine.RemoveDND(c.Context(), request.Numbers, request.DNDOptions)
}

func shortenDND(c call, request dndRequest) (any, error) {
	return c.engine.ShortenDND(c.Context(), request.Numbers, request.DNDOptions)
}

// undoDNDRequest is the body of the route that undoes an import.
type undoDNDRequest struct {
	Import     string `json:"import"`
	Reason     string `json:"reason,omitempty"`
	DryRun     bool   `json:"dry_run,omitempty"`
	NoWithdraw bool   `json:"no_withdraw,omitempty"`
}

func undoDND(c call, request undoDNDRequest) (any, error) {
	return c.engine.UndoDND(c.Context(), request.Import, stream.DNDOptions{Reason: request.Reason, DryRun: request.DryRun, NoWithdraw: request.NoWithdraw})
}

const importParameters = "name expect_rows reason until when until_column reason_column area_column ignore_columns source sync confirm dry_run no_withdraw "

func importFields(o *stream.DNDOptions) parameters {
	return parameters{
		"reason": &o.Reason, "until": &o.Until, "when": &o.When, "until_column": &o.UntilColumn, "reason_column": &o.ReasonColumn,
		"area_column": &o.AreaColumn, "ignore_columns": &o.IgnoreColumns, "source": &o.Source,
	}
}

func importDND(c call, list stream.List) (any, error) {
	options := stream.DNDOptions{Sync: c.isOn("sync"), Confirm: c.isOn("confirm"), DryRun: c.isOn("dry_run"), NoWithdraw: c.isOn("no_withdraw")}
	importFields(&options).read(c.query)
	return c.engine.ImportDND(c.Context(), list, options)
}

func exportDND(c call) (any, error) {
	return nil, c.engine.ExportDND(c.Context(), c.fileName(), c.writing(), c.download)
}

func importHistory(c call, list stream.List) (any, error) {
	options := stream.HistoryOptions{BatchOptions: c.batchOptions(), DateColumn: c.query.Get("date_column")}
	return c.engine.ImportHistory(c.Context(), list, options)
}

func importResults(c call, list stream.List) (any, error) {
	q := c.query
	options := stream.ResultsOptions{
		Batch: q.Get("batch"), OutcomeColumn: q.Get("outcome_column"), Date: q.Get("date"), DateColumn: q.Get("date_column"),
		DryRun: c.isOn("dry_run"), NoWithdraw: c.isOn("no_withdraw"), Profile: q.Get("profile"),
	}
	return c.engine.ImportResults(c.Context(), list, options)
}

// withList takes the body as a list: one file, or a form of parts.
func withList(answer func(call, stream.List) (any, error)) func(call) (any, error) {
	return func(c call) (any, error) {
		parts, discard, err := c.receiveForm()
		if err != nil {
			return nil, err
		}
		defer discard()
		reading := c.reading()
		list := stream.List{Name: c.query.Get("name"), Content: c.Body, Size: c.ContentLength, Parts: parts, PhoneColumn: reading.PhoneColumn, Input: reading.Input()}
		if list.Rows, err = c.expectedRows(); err != nil {
			return nil, err
		}
		return answer(c, list)
	}
}

// AddDND calls [stream.Engine.AddDND].
func (c *Client) AddDND(ctx context.Context, numbers []string, options stream.DNDOptions) (stream.Tally, error) {
	return ask[stream.Tally](ctx, c, c.withReading(post("/v1/dnd/add", dndRequest{numbers, options})))
}

// RemoveDND calls [stream.Engine.RemoveDND].
func (c *Client) RemoveDND(ctx context.Context, numbers []string, options stream.DNDOptions) (stream.Tally, error) {
	return ask[stream.Tally](ctx, c, c.withReading(post("/v1/dnd/remove", dndRequest{numbers, options})))
}

// ShortenDND calls [stream.Engine.ShortenDND].
func (c *Client) ShortenDND(ctx context.Context, numbers []string, options stream.DNDOptions) (stream.Tally, error) {
	return ask[stream.Tally](ctx, c, c.withReading(post("/v1/dnd/shorten", dndRequest{numbers, options})))
}

// ImportDND calls [stream.Engine.ImportDND].
func (c *Client) ImportDND(ctx context.Context, list stream.List, o stream.DNDOptions) (stream.Tally, error) {
	query := url.Values{}
	importFields(&o).addTo(query)
	for name, on := range map[string]bool{"sync": o.Sync, "confirm": o.Confirm, "dry_run": o.DryRun, "no_withdraw": o.NoWithdraw} {
		if on {
			query.Set(name, "true")
		}
	}
	return c.importList(ctx, "/v1/dnd/import", list, query)
}

// UndoDND calls [stream.Engine.UndoDND].
func (c *Client) UndoDND(ctx context.Context, id string, o stream.DNDOptions) (stream.Tally, error) {
	return ask[stream.Tally](ctx, c, post("/v1/dnd/undo", undoDNDRequest{id, o.Reason, o.DryRun, o.NoWithdraw}))
}

// ExportDND calls [stream.Engine.ExportDND].
func (c *Client) ExportDND(ctx context.Context, name string, writing stream.Writing, out io.Writer) error {
	return c.send(ctx, request{method: http.MethodGet, path: "/v1/dnd", query: withWriting(url.Values{"name": {name}}, writing)}, out)
}

// ImportHistory calls [stream.Engine.ImportHistory].
func (c *Client) ImportHistory(ctx context.Context, list stream.List, o stream.HistoryOptions) (stream.Tally, error) {
	query := batchQuery(o.BatchOptions)
	query.Set("date_column", o.DateColumn)
	return c.importList(ctx, "/v1/history/import", list, query)
}

// ImportResults calls [stream.Engine.ImportResults].
func (c *Client) ImportResults(ctx context.Context, list stream.List, o stream.ResultsOptions) (stream.Tally, error) {
	return c.importList(ctx, "/v1/results/import", list, url.Values{
		"batch": {o.Batch}, "profile": {o.Profile}, "outcome_column": {o.OutcomeColumn}, "date": {o.Date}, "date_column": {o.DateColumn},
		"dry_run": {strconv.FormatBool(o.DryRun)}, "no_withdraw": {strconv.FormatBool(o.NoWithdraw)},
	})
}

func (c *Client) importList(ctx context.Context, path string, list stream.List, query url.Values) (stream.Tally, error) {
	query.Set("name", list.Name)
	if list.Rows != nil {
		query.Set("expect_rows", strconv.Itoa(*list.Rows))
	}
	inputFields(list.Input).addTo(query)
	parameters{"phone_column": &list.PhoneColumn}.addTo(query)
	r := c.withReading(request{method: http.MethodPost, path: path, query: query})
	if list.Parts != nil {
		r.setForm(list.Parts, func(int) {})
	} else {
		r.body, r.uploadSize = io.NopCloser(list.Content), list.Size
	}
	return ask[stream.Tally](ctx, c, r)
}
