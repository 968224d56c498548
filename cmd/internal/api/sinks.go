package api

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"sluice/sinks"
	"sluice/stream"
)

// A sink is named in the body and never in the path, as it may be a URL with a password.
type sinkRequest struct {
	Sink          string `json:"sink"`
	For           string `json:"for,omitempty"` // of a pause, such as 30m
	RowsPerSecond *int   `json:"rows_per_second,omitempty"`
}

type sinkList struct {
	Sinks []stream.SinkStatus `json:"sinks"`
}

type sampleList struct {
	Samples []sinks.Sample `json:"samples"`
}

type targetList struct {
	Targets []stream.TargetReport `json:"targets"`
}

// withBody makes a route of a function that takes the decoded body.
func withBody[Body sinkRequest | stream.TargetChoice | dndRequest | undoDNDRequest | eraseRequest | nodeChoice](answer func(call, Body) (any, error)) func(call) (any, error) {
	return func(c call) (any, error) {
		var body Body
		if err := c.readBody(&body); err != nil {
			return nil, err
		}
		if err := c.checkSink(sinkOf(body)); err != nil {
			return nil, err
		}
		return answer(c, body)
	}
}

// sinkOf returns the sink that a body names, if any.
func sinkOf(body any) string {
	switch body := body.(type) {
	case sinkRequest:
		return body.Sink
	case stream.TargetChoice:
		return body.Sink
	}
	return ""
}

func pauseSink(c call, body sinkRequest) (any, error) {
	period, err := readDuration("for", body.For)
	if err != nil {
		return nil, err
	}
	return c.engine.PauseSink(body.Sink, period)
}

func resumeSink(c call, body sinkRequest) (any, error) { return c.engine.ResumeSink(body.Sink) }

func setRate(c call, body sinkRequest) (any, error) {
	return c.engine.SetRate(body.Sink, body.RowsPerSecond)
}

func targetDDL(c call, choice stream.TargetChoice) (any, error) {
	reports, err := c.engine.DDL(choice)
	return targetList{reports}, err
}

func checkTargets(c call, choice stream.TargetChoice) (any, error) {
	reports, err := c.engine.CheckTargets(c.Context(), choice)
	return targetList{reports}, err
}

// Sinks calls [stream.Engine.Sinks].
func (c *Client) Sinks(ctx context.Context) ([]stream.SinkStatus, error) {
	list, err := ask[sinkList](ctx, c, request{method: http.MethodGet, path: "/v1/sinks"})
	return list.Sinks, err
}

// PauseSink calls [stream.Engine.PauseSink].
func (c *Client) PauseSink(ctx context.Context, sink string, period time.Duration) (stream.SinkStatus, error) {
	return ask[stream.SinkStatus](ctx, c, post("/v1/sinks/pause", sinkRequest{Sink: sink, For: period.String()}))
}

// ResumeSink calls [stream.Engine.ResumeSink].
func (c *Client) ResumeSink(ctx context.Context, sink string) (stream.SinkStatus, error) {
	return ask[stream.SinkStatus](ctx, c, post("/v1/sinks/resume", sinkRequest{Sink: sink}))
}

// SetRate calls [stream.Engine.SetRate].
func (c *Client) SetRate(ctx context.Context, sink string, rowsPerSecond *int) (stream.SinkStatus, error) {
	return ask[stream.SinkStatus](ctx, c, post("/v1/sinks/rate", sinkRequest{Sink: sink, RowsPerSecond: rowsPerSecond}))
}

// DDL calls [stream.Engine.DDL].
func (c *Client) DDL(ctx context.Context, choice stream.TargetChoice) ([]stream.TargetReport, error) {
	list, err := ask[targetList](ctx, c, post("/v1/sinks/ddl", choice))
	return list.Targets, err
}

// CheckTargets calls [stream.Engine.CheckTargets].
func (c *Client) CheckTargets(ctx context.Context, choice stream.TargetChoice) ([]stream.TargetReport, error) {
	list, err := ask[targetList](ctx, c, post("/v1/sinks/check", choice))
	return list.Targets, err
}

type pendingList struct {
	Pending []stream.PendingChange `json:"pending"`
}

func listPending(c call) (any, error) {
	if c.isOn("wait") {
		pending, err := c.engine.AwaitPending(c.Context())
		return pendingList{pending}, err
	}
	pending, err := c.engine.PendingChanges()
	return pendingList{pending}, err
}

// AwaitPending calls [stream.Engine.AwaitPending].
func (c *Client) AwaitPending(ctx context.Context) ([]stream.PendingChange, error) {
	list, err := ask[pendingList](ctx, c, request{method: http.MethodGet, path: "/v1/pending", query: url.Values{"wait": {"true"}}})
	return list.Pending, err
}
