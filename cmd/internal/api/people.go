package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"sluice/stream"
)

func explain(c call) (any, error) {
	options := stream.ExplainOptions{Profile: c.query.Get("profile"), Quick: c.isOn("quick"), Person: c.query.Get("person")}
	return c.engine.Explain(c.Context(), c.query.Get("number"), options)
}

// Explain calls [stream.Engine.Explain].
func (c *Client) Explain(ctx context.Context, number string, o stream.ExplainOptions) (stream.Explanation, error) {
	query := url.Values{"number": {number}, "person": {o.Person}, "profile": {o.Profile}, "quick": {strconv.FormatBool(o.Quick)}}
	return ask[stream.Explanation](ctx, c, c.withReading(request{method: http.MethodGet, path: "/v1/explain", query: query}))
}

// The number is in the body, which no proxy logs.
type eraseRequest struct {
	Number string `json:"number,omitempty"`
	Person string `json:"person,omitempty"`
}

func erase(c call, request eraseRequest) (any, error) {
	switch {
	case request.Person == "":
		return c.engine.Erase(c.Context(), request.Number)
	case request.Number == "":
		return c.engine.ErasePerson(c.Context(), request.Person)
	}
	return nil, badRequest("give either a number or a person, and not both")
}

// Erase calls [stream.Engine.Erase].
func (c *Client) Erase(ctx context.Context, number string) (stream.Erasure, error) {
	return ask[stream.Erasure](ctx, c, c.withReading(post("/v1/erase", eraseRequest{Number: number})))
}

// ErasePerson calls [stream.Engine.ErasePerson].
func (c *Client) ErasePerson(ctx context.Context, id string) (stream.Erasure, error) {
	return ask[stream.Erasure](ctx, c, post("/v1/erase", eraseRequest{Person: id}))
}
