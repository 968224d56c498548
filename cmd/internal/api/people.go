package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"sluice/stream"
)

func explain(c call) (any, error) {
	options := stream.ExplainOptions{Profile: c.query.Get("profile"), Quick: c.isOn("quick")}
	return c.engine.Explain(c.Context(), c.query.Get("number"), options)
}

// Explain calls [stream.Engine.Explain].
func (c *Client) Explain(ctx context.Context, number string, o stream.ExplainOptions) (stream.Explanation, error) {
	query := url.Values{"number": {number}, "profile": {o.Profile}, "quick": {strconv.FormatBool(o.Quick)}}
	return ask[stream.Explanation](ctx, c, c.withReading(request{method: http.MethodGet, path: "/v1/explain", query: query}))
}

// The number is in the body, which no proxy logs.
type eraseRequest struct {
	Number string `json:"number"`
}

func erase(c call, request eraseRequest) (any, error) {
	return c.engine.Erase(c.Context(), request.Number)
}

// Erase calls [stream.Engine.Erase].
func (c *Client) Erase(ctx context.Context, number string) (stream.Erasure, error) {
	return ask[stream.Erasure](ctx, c, c.withReading(post("/v1/erase", eraseRequest{number})))
}
