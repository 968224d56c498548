package api

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"sluice/stream"
)

const applyParameters = "name sink table key change_column raw again abandon expect_rows " + readingParameters

// apply answers once the diff is applied. If the caller goes away, it stops.
func apply(c call) (any, error) {
	q := c.query
	options := stream.ApplyOptions{
		Sink: q.Get("sink"), Table: q.Get("table"), Key: c.readNames("key"), ChangeColumn: q.Get("change_column"), Input: c.reading().Input(),
		Raw: c.isOn("raw"), Again: c.isOn("again"), Abandon: c.isOn("abandon"),
	}
	if err := c.checkSink(options.Sink); err != nil {
		return nil, err
	}
	rows, err := c.expectedRows()
	if err := cmp.Or(err, c.engine.CheckApply(options), c.engine.Settings().Limits.CheckSize(0, c.ContentLength)); err != nil {
		return nil, err
	}
	name := baseName(q.Get("name"))
	parts, discard, err := c.receiveBatch(name)
	if err != nil {
		return nil, err
	}
	defer discard()
	_, _ = io.Copy(io.Discard, c.Body) // net/http notices a closed connection only after the body's end
	return c.engine.Apply(c.Context(), stream.Arrival{Name: cmp.Or(name, parts[0].Name), Parts: parts, Rows: rows}, options)
}

// Apply calls [stream.Engine.Apply]. The arrival must have its Parts.
func (c *Client) Apply(ctx context.Context, a stream.Arrival, o stream.ApplyOptions) (stream.Applied, error) {
	query := url.Values{
		"name": {a.Name}, "sink": {o.Sink}, "table": {o.Table}, "key": {strings.Join(o.Key, ",")}, "change_column": {o.ChangeColumn},
		"raw": {strconv.FormatBool(o.Raw)}, "again": {strconv.FormatBool(o.Again)}, "abandon": {strconv.FormatBool(o.Abandon)},
	}
	if a.Rows != nil {
		query.Set("expect_rows", strconv.Itoa(*a.Rows))
	}
	inputFields(o.Input).addTo(query)
	r := request{method: http.MethodPost, path: "/v1/apply", query: query}
	r.setForm(a.Parts, func(int) {})
	return ask[stream.Applied](ctx, c, r)
}
