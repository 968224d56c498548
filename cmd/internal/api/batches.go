package api

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"sluice/cmd/internal/users"
	"sluice/stream"
)

func searchFields(o *stream.BatchSearch) parameters {
	return parameters{"find": &o.Find, "status": &o.Status, "profile": &o.Profile, "sender": &o.Sender, "from": &o.From, "to": &o.To}
}

func listBatches(c call) (any, error) {
	search := stream.BatchSearch{Last: c.count("last"), Offset: c.count("offset"), Counts: c.isOn("counts")}
	searchFields(&search).read(c.query)
	return c.engine.SearchBatches(search)
}

func page(c call) (any, error) {
	options := stream.PageOptions{Rows: c.query.Get("rows"), Masked: c.Role == users.Viewer, After: c.count("after"), Limit: c.count("limit")}
	return c.engine.Page(c.Context(), c.PathValue("id"), options)
}

// admit fails if a service may not audit now.
func (c call) admit() error {
	if c.service == nil {
		return nil
	}
	return c.service.Admit()
}

func approve(c call) (any, error) {
	if err := c.admit(); err != nil {
		return nil, err
	}
	return c.engine.Approve(c.Context(), c.PathValue("id"), stream.ApproveOptions{Date: c.query.Get("date"), Contacts: c.query.Get("contacts")})
}

func deliver(c call) (any, error) {
	return c.engine.Deliver(c.PathValue("id"), stream.DeliverOptions{Again: c.isOn("again")})
}

func exportRows(c call) (any, error) {
	if c.query.Get("language") == "" {
		return nil, c.engine.Export(c.Context(), c.PathValue("id"), c.fileName(), c.query.Get("rows"), c.writing(), c.download)
	}
	file, err := c.forPeople()
	if err != nil {
		return nil, err
	}
	return nil, c.engine.DownloadRows(c.Context(), c.PathValue("id"), c.query.Get("rows"), file, c.download)
}

func await(c call) (any, error) {
	atMost, err := readDuration("for", c.query.Get("for"))
	if err != nil {
		return nil, err
	}
	return c.engine.Await(c.Context(), c.PathValue("id"), atMost)
}

// SearchBatches calls [stream.Engine.SearchBatches].
func (c *Client) SearchBatches(ctx context.Context, o stream.BatchSearch) ([]stream.Receipt, error) {
	query := url.Values{"last": {strconv.Itoa(o.Last)}}
	searchFields(&o).addTo(query)
	list, err := ask[stream.BatchList](ctx, c, request{method: http.MethodGet, path: "/v1/batches", query: query})
	return list.Batches, err
}

// Receipt calls [stream.Engine.Receipt].
func (c *Client) Receipt(ctx context.Context, id string) (stream.Receipt, error) {
	return ask[stream.Receipt](ctx, c, request{method: http.MethodGet, path: batchPath(id)})
}

// Rules calls [stream.Engine.Rules].
func (c *Client) Rules(ctx context.Context, id string) (stream.BatchRules, error) {
	return ask[stream.BatchRules](ctx, c, request{method: http.MethodGet, path: batchPath(id) + "/rules"})
}

// Approve calls [stream.Engine.Approve].
func (c *Client) Approve(ctx context.Context, id string, o stream.ApproveOptions) (stream.Receipt, error) {
	return ask[stream.Receipt](ctx, c, request{method: http.MethodPost, path: batchPath(id) + "/approve", query: url.Values{"date": {o.Date}, "contacts": {o.Contacts}}})
}

// Deliver calls [stream.Engine.Deliver].
func (c *Client) Deliver(ctx context.Context, id string, o stream.DeliverOptions) (stream.Receipt, error) {
	return ask[stream.Receipt](ctx, c, request{method: http.MethodPost, path: batchPath(id) + "/deliver", query: url.Values{"again": {strconv.FormatBool(o.Again)}}})
}

// Await calls [stream.Engine.Await]. A load outlasts a cluster's leader, so it also waits a while for the next one.
func (c *Client) Await(ctx context.Context, id string, atMost time.Duration) (stream.Standing, error) {
	for giveUp := time.Now().Add(time.Minute); ; {
		now, err := ask[stream.Standing](ctx, c, request{method: http.MethodGet, path: batchPath(id) + "/wait", query: url.Values{"for": {atMost.String()}}})
		if err == nil || stream.Classify(err).Kind != stream.Unavailable || atMost == 0 || time.Now().After(giveUp) || stream.Sleep(ctx, atMost) != nil {
			return now, err
		}
	}
}

// Undo calls [stream.Engine.Undo].
func (c *Client) Undo(ctx context.Context, id, contacts string) (stream.Receipt, error) {
	return ask[stream.Receipt](ctx, c, request{method: http.MethodPost, path: batchPath(id) + "/undo", query: url.Values{"contacts": {contacts}}})
}

// Export calls [stream.Engine.Export].
func (c *Client) Export(ctx context.Context, id, name, rows string, writing stream.Writing, out io.Writer) error {
	return c.send(ctx, request{method: http.MethodGet, path: batchPath(id) + "/rows", query: withWriting(url.Values{"name": {name}, "rows": {rows}}, writing)}, out)
}

// batchPath also escapes dots, because an id of ".." would otherwise name another route.
func batchPath(id string) string {
	return "/v1/batches/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
}
