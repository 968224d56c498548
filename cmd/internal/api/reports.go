package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"sluice/stream"
)

func report(c call) (any, error) {
	q, writing := c.query, c.writing()
	result, err := c.engine.Report(c.Context(), stream.ReportOptions{By: c.readNames("by"), From: q.Get("from"), To: q.Get("to"), Profiles: c.readNames("profile"), Batches: c.readNames("batch")})
	if err != nil || q.Get("name")+writing.Format == "" {
		return result, err
	}
	return nil, result.Write(c.fileName(), writing, c.download)
}

// Report calls [stream.Engine.Report].
func (c *Client) Report(ctx context.Context, o stream.ReportOptions) (*stream.Report, error) {
	return ask[*stream.Report](ctx, c, request{method: http.MethodGet, path: "/v1/report", query: url.Values{
		"by": {strings.Join(o.By, ",")}, "from": {o.From}, "to": {o.To}, "profile": {strings.Join(o.Profiles, ",")}, "batch": {strings.Join(o.Batches, ",")},
	}})
}
