package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"sluice/stream"
)

func explain(c call) (any, error) {
	options := stream.ExplainOptions{Profile: c.query.Get("profile")}
	if err := c.readSwitch("quick", &options.Quick); err != nil {
		return nil, err
	}
	return c.engine.Explain(c.Context(), c.query.Get("number"), options)
}

// Explain calls [stream.Engine.Explain].
func (c *Client) Explain(ctx context.Context, number string, o stream.ExplainOptions) (stream.Explanation, error) {
	query := url.Values{"number": {number}, "profile": {o.Profile}, "quick": {strconv.FormatBool(o.Quick)}}
	return ask[stream.Explanation](ctx, c, request{method: http.MethodGet, path: "/v1/explain", query: query, reads: true})
}

// The number is in the body, which no proxy logs.
type eraseRequest struct {
	Number string `json:"number"`
}

func erase(c call) (any, error) {
	var request eraseRequest
	if err := c.readBody(&request); err != nil {
		return nil, err
	}
	return c.engine.Erase(c.Context(), request.Number)
}

// Erase calls [stream.Engine.Erase].
func (c *Client) Erase(ctx context.Context, number string) (stream.Erasure, error) {
	body, _ := json.Marshal(eraseRequest{number}) // it has only plain values
	return ask[stream.Erasure](ctx, c, request{method: http.MethodPost, path: "/v1/erase", body: bytes.NewReader(body), reads: true})
}

func importResults(c call) (any, error) {
	q := c.query
	options := stream.ResultsOptions{Batch: q.Get("batch"), OutcomeColumn: q.Get("outcome_column"), Date: q.Get("date"), DateColumn: q.Get("date_column")}
	if err := cmp.Or(c.readSwitch("dry_run", &options.DryRun), c.readSwitch("no_withdraw", &options.NoWithdraw)); err != nil {
		return nil, err
	}
	return c.engine.ImportResults(c.Context(), c.list(), options)
}

// ImportResults calls [stream.Engine.ImportResults].
func (c *Client) ImportResults(ctx context.Context, list stream.List, o stream.ResultsOptions) (stream.Tally, error) {
	return c.importList(ctx, "/v1/results/import", list, url.Values{
		"batch": {o.Batch}, "outcome_column": {o.OutcomeColumn}, "date": {o.Date}, "date_column": {o.DateColumn},
		"dry_run": {strconv.FormatBool(o.DryRun)}, "no_withdraw": {strconv.FormatBool(o.NoWithdraw)},
	})
}
