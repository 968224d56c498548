package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"sluice/stream"
)

// A Client calls the owner of a state folder, one request at a time.
type Client struct {
	http     http.Client
	settings string
}

// Connect fails if no owner answers. After it, the owner stays until [Client.Close].
func Connect(ctx context.Context, folder string, settings stream.Settings) (*Client, error) {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	c := &Client{http: http.Client{Transport: &http.Transport{
		DialContext:           func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, folder) },
		MaxConnsPerHost:       1,
		ExpectContinueTimeout: time.Minute,
	}}}
	if _, err := ask[struct{}](ctx, c, request{method: http.MethodGet, path: "/v1/ping"}); err != nil {
		c.Close()
		return nil, err
	}
	c.settings = url.QueryEscape(string(encoded))
	return c, nil
}

// Close lets the owner go.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Receipts calls [stream.Engine.Receipts].
func (c *Client) Receipts(ctx context.Context) ([]stream.Receipt, error) {
	list, err := ask[batchList](ctx, c, request{method: http.MethodGet, path: "/v1/batches"})
	return list.Batches, err
}

// Receipt calls [stream.Engine.Receipt].
func (c *Client) Receipt(ctx context.Context, id string) (stream.Receipt, error) {
	return ask[stream.Receipt](ctx, c, request{method: http.MethodGet, path: batchPath(id)})
}

// Undo calls [stream.Engine.Undo].
func (c *Client) Undo(ctx context.Context, id, contacts string) (stream.Receipt, error) {
	return ask[stream.Receipt](ctx, c, request{method: http.MethodPost, path: batchPath(id) + "/undo", query: url.Values{"contacts": {contacts}}})
}

// Export calls [stream.Engine.Export].
func (c *Client) Export(ctx context.Context, id, name, rows string, out io.Writer) error {
	return c.send(ctx, request{method: http.MethodGet, path: batchPath(id) + "/rows", query: url.Values{"name": {name}, "rows": {rows}}}, out)
}

// ExportDND calls [stream.Engine.ExportDND].
func (c *Client) ExportDND(ctx context.Context, name string, out io.Writer) error {
	return c.send(ctx, request{method: http.MethodGet, path: "/v1/dnd", query: url.Values{"name": {name}}}, out)
}

// AddDND calls [stream.Engine.AddDND].
func (c *Client) AddDND(ctx context.Context, numbers []string, options stream.DNDOptions) (stream.Tally, error) {
	return c.changeDND(ctx, "/v1/dnd/add", dndRequest{numbers, options})
}

// RemoveDND calls [stream.Engine.RemoveDND].
func (c *Client) RemoveDND(ctx context.Context, numbers []string, options stream.DNDOptions) (stream.Tally, error) {
	return c.changeDND(ctx, "/v1/dnd/remove", dndRequest{numbers, options})
}

func (c *Client) changeDND(ctx context.Context, path string, change dndRequest) (stream.Tally, error) {
	return post[stream.Tally](ctx, c, path, change)
}

// ImportDND calls [stream.Engine.ImportDND].
func (c *Client) ImportDND(ctx context.Context, list stream.List, o stream.DNDOptions) (stream.Tally, error) {
	return c.importList(ctx, "/v1/dnd/import", list, url.Values{"reason": {o.Reason}, "until": {o.Until}, "dry_run": {strconv.FormatBool(o.DryRun)}})
}

// ImportHistory calls [stream.Engine.ImportHistory].
func (c *Client) ImportHistory(ctx context.Context, list stream.List, o stream.HistoryOptions) (stream.Tally, error) {
	return c.importList(ctx, "/v1/history/import", list, url.Values{
		"profile": {o.Profile}, "batch": {o.Batch}, "date": {o.Date}, "date_column": {o.DateColumn}, "contacts": {o.Contacts},
		"replace": {strconv.FormatBool(o.Replace)}, "dry_run": {strconv.FormatBool(o.DryRun)},
	})
}

func (c *Client) importList(ctx context.Context, path string, list stream.List, query url.Values) (stream.Tally, error) {
	query.Set("name", list.Name)
	query.Set("phone_column", list.PhoneColumn)
	query.Set("delimiter", list.Input.Delimiter)
	query.Set("encoding", list.Input.Encoding)
	return ask[stream.Tally](ctx, c, request{http.MethodPost, path, query, io.NopCloser(list.Content), list.Size})
}

// Explain calls [stream.Engine.Explain].
func (c *Client) Explain(ctx context.Context, number, profile string) (stream.Explanation, error) {
	return ask[stream.Explanation](ctx, c, request{method: http.MethodGet, path: "/v1/explain", query: url.Values{"number": {number}, "profile": {profile}}})
}

// batchPath escapes dots too, or an id of ".." would name another route.
func batchPath(id string) string {
	return "/v1/batches/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
}

type request struct {
	method, path string
	query        url.Values
	body         io.Reader
	uploadSize   int64 // of a body that is a file
}

func ask[Answer any](ctx context.Context, c *Client, r request) (answer Answer, err error) {
	var body bytes.Buffer
	if err = c.send(ctx, r, &body); err == nil {
		err = json.Unmarshal(body.Bytes(), &answer)
	}
	return answer, err
}

func post[Answer any](ctx context.Context, c *Client, path string, content any) (answer Answer, err error) {
	body, err := json.Marshal(content)
	if err != nil {
		return answer, err
	}
	return ask[Answer](ctx, c, request{method: http.MethodPost, path: path, body: bytes.NewReader(body)})
}

func (c *Client) send(ctx context.Context, r request, out io.Writer) error {
	message, err := http.NewRequestWithContext(ctx, r.method, "http://sluice"+r.path+"?"+r.query.Encode(), r.body)
	if err != nil {
		return err
	}
	message.Header.Set(settingsHeader, c.settings)
	if r.uploadSize > 0 {
		message.ContentLength = r.uploadSize
		message.Header.Set("Expect", "100-continue") // a wrong call is refused before the upload
	}
	response, err := c.http.Do(message)
	if err != nil {
		return lost(errors.Unwrap(err)) // without the URL, which may hold a number
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return readProblem(response)
	}
	if _, err = io.Copy(out, response.Body); errors.Is(err, io.ErrUnexpectedEOF) {
		return lost(err)
	}
	return err
}

func lost(cause error) error {
	return fmt.Errorf("the sluice that owns the state folder did not finish its answer (%w): run the same command again", cause)
}

func readProblem(response *http.Response) error {
	var problem stream.Error
	body, err := io.ReadAll(response.Body)
	if err != nil || json.Unmarshal(body, &problem) != nil {
		return fmt.Errorf("the sluice that owns the state folder answered %q: use the same version for both", response.Status)
	}
	return &problem
}
