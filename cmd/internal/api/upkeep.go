package api

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"sluice/stream"
)

// Backup calls [stream.Engine.Backup].
func (c *Client) Backup(ctx context.Context, out io.Writer) error {
	return c.send(ctx, request{method: http.MethodGet, path: "/v1/backup"}, out)
}

func verify(c call) (any, error) {
	return c.engine.Verify(c.Context(), !c.isOn("no_targets"))
}

// Verify calls [stream.Engine.Verify].
func (c *Client) Verify(ctx context.Context, targets bool) (stream.Verification, error) {
	return ask[stream.Verification](ctx, c, request{method: http.MethodPost, path: "/v1/verify", query: url.Values{"no_targets": {strconv.FormatBool(!targets)}}})
}

// RecoverLoss calls [stream.Engine.RecoverLoss].
func (c *Client) RecoverLoss(ctx context.Context, acceptLoss bool) (stream.Recovery, error) {
	return ask[stream.Recovery](ctx, c, request{method: http.MethodPost, path: "/v1/recover", query: url.Values{"accept_loss": {strconv.FormatBool(acceptLoss)}}})
}

func purge(c call) (any, error) { return c.engine.Purge(c.isOn("dry_run")) }

// Purge calls [stream.Engine.Purge].
func (c *Client) Purge(ctx context.Context, dryRun bool) (stream.Purge, error) {
	return ask[stream.Purge](ctx, c, request{method: http.MethodPost, path: "/v1/purge", query: url.Values{"dry_run": {strconv.FormatBool(dryRun)}}})
}
