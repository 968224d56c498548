package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"sluice/stream"
)

func listBatches(c call) (any, error) {
	var last int
	if err := c.readCount("last", &last); err != nil {
		return nil, err
	}
	receipts, err := c.engine.Receipts()
	if last > 0 {
		receipts = receipts[max(len(receipts)-last, 0):]
	}
	return batchList{receipts}, err
}

func page(c call) (any, error) {
	options := stream.PageOptions{Rows: c.query.Get("rows"), Masked: c.readOnly}
	if err := cmp.Or(c.readCount("after", &options.After), c.readCount("limit", &options.Limit)); err != nil {
		return nil, err
	}
	return c.engine.Page(c.Context(), c.PathValue("id"), options)
}

func approve(c call) (any, error) {
	if c.service != nil {
		if err := c.service.Admit(); err != nil {
			return nil, err
		}
	}
	return c.engine.Approve(c.Context(), c.PathValue("id"), stream.ApproveOptions{Date: c.query.Get("date"), Contacts: c.query.Get("contacts")})
}

func deliver(c call) (any, error) {
	var options stream.DeliverOptions
	if err := c.readSwitch("again", &options.Again); err != nil {
		return nil, err
	}
	return c.engine.Deliver(c.PathValue("id"), options)
}

// Approve calls [stream.Engine.Approve].
func (c *Client) Approve(ctx context.Context, id string, o stream.ApproveOptions) (stream.Receipt, error) {
	return ask[stream.Receipt](ctx, c, request{method: http.MethodPost, path: batchPath(id) + "/approve", query: url.Values{"date": {o.Date}, "contacts": {o.Contacts}}})
}

// Rules calls [stream.Engine.Rules].
func (c *Client) Rules(ctx context.Context, id string) (stream.BatchRules, error) {
	return ask[stream.BatchRules](ctx, c, request{method: http.MethodGet, path: batchPath(id) + "/rules"})
}

func report(c call) (any, error) {
	q := c.query
	writing, err := c.writing()
	if err != nil {
		return nil, err
	}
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
