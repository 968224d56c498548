package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"sluice/sinks"
	"sluice/stream"
)

// A sink is named in the body and never in the path, as it may be a URL with a password.
type sinkOrder struct {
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

func readDuration(name, text string) (time.Duration, error) {
	duration, err := time.ParseDuration(cmp.Or(text, "0s"))
	if err != nil {
		return 0, badRequest("%s is %q: it must be a time with its unit, such as 30s", name, text)
	}
	return duration, nil
}

func await(c call) (any, error) {
	atMost, err := readDuration("for", c.query.Get("for"))
	if err != nil {
		return nil, err
	}
	return c.engine.Await(c.Context(), c.PathValue("id"), atMost)
}

// withBody makes a route of a function that takes the decoded body.
func withBody[Body sinkOrder | stream.TargetChoice](answer func(call, Body) (any, error)) func(call) (any, error) {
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

func sinkOf(body any) string {
	if order, is := body.(sinkOrder); is {
		return order.Sink
	}
	return body.(stream.TargetChoice).Sink
}

func pauseSink(c call, order sinkOrder) (any, error) {
	period, err := readDuration("for", order.For)
	if err != nil {
		return nil, err
	}
	return c.engine.PauseSink(order.Sink, period)
}

func resumeSink(c call, order sinkOrder) (any, error) { return c.engine.ResumeSink(order.Sink) }

func setRate(c call, order sinkOrder) (any, error) {
	return c.engine.SetRate(order.Sink, order.RowsPerSecond)
}

func printDDL(c call, choice stream.TargetChoice) (any, error) {
	reports, err := c.engine.DDL(choice)
	return targetList{reports}, err
}

func checkTargets(c call, choice stream.TargetChoice) (any, error) {
	reports, err := c.engine.CheckTargets(c.Context(), choice)
	return targetList{reports}, err
}

// Deliver calls [stream.Engine.Deliver].
func (c *Client) Deliver(ctx context.Context, id string, o stream.DeliverOptions) (stream.Receipt, error) {
	return ask[stream.Receipt](ctx, c, request{method: http.MethodPost, path: batchPath(id) + "/deliver", query: url.Values{"again": {strconv.FormatBool(o.Again)}}})
}

// Await calls [stream.Engine.Await].
func (c *Client) Await(ctx context.Context, id string, atMost time.Duration) (stream.Standing, error) {
	return ask[stream.Standing](ctx, c, request{method: http.MethodGet, path: batchPath(id) + "/wait", query: url.Values{"for": {atMost.String()}}})
}

// Sinks calls [stream.Engine.Sinks].
func (c *Client) Sinks(ctx context.Context) ([]stream.SinkStatus, error) {
	list, err := ask[sinkList](ctx, c, request{method: http.MethodGet, path: "/v1/sinks"})
	return list.Sinks, err
}

// PauseSink calls [stream.Engine.PauseSink].
func (c *Client) PauseSink(ctx context.Context, sink string, period time.Duration) (stream.SinkStatus, error) {
	return post[stream.SinkStatus](ctx, c, "/v1/sinks/pause", sinkOrder{Sink: sink, For: period.String()})
}

// ResumeSink calls [stream.Engine.ResumeSink].
func (c *Client) ResumeSink(ctx context.Context, sink string) (stream.SinkStatus, error) {
	return post[stream.SinkStatus](ctx, c, "/v1/sinks/resume", sinkOrder{Sink: sink})
}

// SetRate calls [stream.Engine.SetRate].
func (c *Client) SetRate(ctx context.Context, sink string, rowsPerSecond *int) (stream.SinkStatus, error) {
	return post[stream.SinkStatus](ctx, c, "/v1/sinks/rate", sinkOrder{Sink: sink, RowsPerSecond: rowsPerSecond})
}

// DDL calls [stream.Engine.DDL].
func (c *Client) DDL(ctx context.Context, choice stream.TargetChoice) ([]stream.TargetReport, error) {
	list, err := post[targetList](ctx, c, "/v1/sinks/ddl", choice)
	return list.Targets, err
}

// CheckTargets calls [stream.Engine.CheckTargets].
func (c *Client) CheckTargets(ctx context.Context, choice stream.TargetChoice) ([]stream.TargetReport, error) {
	list, err := post[targetList](ctx, c, "/v1/sinks/check", choice)
	return list.Targets, err
}
