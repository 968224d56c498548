package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"sluice/stream"
)

const reportParameters = "by from to profile batch name " + writingParameters

func (c call) reportOptions() stream.ReportOptions {
	return stream.ReportOptions{By: c.readNames("by"), From: c.query.Get("from"), To: c.query.Get("to"), Profiles: c.readNames("profile"), Batches: c.readNames("batch")}
}

func report(c call) (any, error) {
	result, err := c.engine.Report(c.Context(), c.reportOptions())
	if err != nil || !c.wantsFile() {
		return result, err
	}
	return nil, result.Write(c.fileName(), c.writing(), c.download)
}

func reportTable(c call) (any, error) {
	if !c.wantsFile() {
		return c.engine.ReportTable(c.Context(), c.reportOptions(), c.count("limit"))
	}
	file, err := c.forPeople()
	if err != nil {
		return nil, err
	}
	return nil, c.engine.DownloadReport(c.Context(), c.reportOptions(), file, c.download)
}

// Report calls [stream.Engine.Report].
func (c *Client) Report(ctx context.Context, o stream.ReportOptions) (*stream.Report, error) {
	return ask[*stream.Report](ctx, c, request{method: http.MethodGet, path: "/v1/report", query: url.Values{
		"by": {strings.Join(o.By, ",")}, "from": {o.From}, "to": {o.To}, "profile": {strings.Join(o.Profiles, ",")}, "batch": {strings.Join(o.Batches, ",")},
	}})
}
