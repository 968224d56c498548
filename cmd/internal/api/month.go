package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"sluice/stream"
)

// QuotaList is the answer of GET /v1/quota.
type QuotaList struct {
	Quotas []stream.Quota `json:"quotas"`
}

// ExpectedLists is the answer of GET /v1/expected.
type ExpectedLists struct {
	Expected []stream.ExpectedList `json:"expected"`
}

func quota(c call) (any, error) {
	all, err := c.engine.Quotas(c.Context(), c.query.Get("profile"), c.query.Get("date"))
	return QuotaList{all}, err
}

func expected(c call) (any, error) {
	all, err := c.engine.Expected(c.query.Get("profile"), c.query.Get("date"))
	return ExpectedLists{all}, err
}

func topUp(c call) (any, error) {
	if err := c.admit(); err != nil {
		return nil, err
	}
	return c.engine.TopUp(c.Context(), c.PathValue("id"), stream.TopUpOptions{Batch: c.query.Get("batch"), Date: c.query.Get("date"), DryRun: c.isOn("dry_run")})
}

// Quotas calls [stream.Engine.Quotas].
func (c *Client) Quotas(ctx context.Context, profile, date string) (QuotaList, error) {
	return ask[QuotaList](ctx, c, request{method: http.MethodGet, path: "/v1/quota", query: url.Values{"profile": {profile}, "date": {date}}})
}

// Expected calls [stream.Engine.Expected].
func (c *Client) Expected(ctx context.Context, profile, date string) (ExpectedLists, error) {
	return ask[ExpectedLists](ctx, c, request{method: http.MethodGet, path: "/v1/expected", query: url.Values{"profile": {profile}, "date": {date}}})
}

// TopUp calls [stream.Engine.TopUp].
func (c *Client) TopUp(ctx context.Context, id string, o stream.TopUpOptions) (stream.Receipt, error) {
	query := url.Values{"batch": {o.Batch}, "date": {o.Date}, "dry_run": {strconv.FormatBool(o.DryRun)}}
	return ask[stream.Receipt](ctx, c, request{method: http.MethodPost, path: batchPath(id) + "/top-up", query: query})
}
