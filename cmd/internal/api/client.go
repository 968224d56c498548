package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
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
	Owner Owner

	http    http.Client
	header  http.Header
	reading stream.Reading
}

// Connect fails if no owner answers. After it, the owner stays until [Client.Close].
func Connect(ctx context.Context, folder string) (c *Client, err error) {
	c = &Client{header: http.Header{}, http: http.Client{Transport: &http.Transport{
		DialContext:           func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, folder) },
		MaxConnsPerHost:       1,
		ExpectContinueTimeout: time.Minute,
		WriteBufferSize:       256 << 10,
	}}}
	if c.Owner, err = ask[Owner](ctx, c, request{method: http.MethodGet, path: "/v1/ping"}); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// UseSettings has the owner answer under the caller's settings.
func (c *Client) UseSettings(settings stream.Settings) {
	encoded, _ := json.Marshal(settings) // they have only plain values
	c.header.Set(settingsHeader, url.QueryEscape(string(encoded)))
}

// UseService has the owner answer under its own, but for the caller's flags.
func (c *Client) UseService(reading stream.Reading, login string) {
	c.reading = reading
	c.header.Set(loginHeader, url.QueryEscape(login))
}

// ActAs gives the name under which changes are logged.
func (c *Client) ActAs(name string) { c.header.Set(actorHeader, url.QueryEscape(name)) }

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
func (c *Client) Export(ctx context.Context, id, name, rows string, writing stream.Writing, out io.Writer) error {
	return c.send(ctx, request{method: http.MethodGet, path: batchPath(id) + "/rows", query: withWriting(url.Values{"name": {name}, "rows": {rows}}, writing)}, out)
}

// ExportDND calls [stream.Engine.ExportDND].
func (c *Client) ExportDND(ctx context.Context, name string, writing stream.Writing, out io.Writer) error {
	return c.send(ctx, request{method: http.MethodGet, path: "/v1/dnd", query: withWriting(url.Values{"name": {name}}, writing)}, out)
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
	body, _ := json.Marshal(change) // it has only plain values
	return ask[stream.Tally](ctx, c, request{method: http.MethodPost, path: path, body: bytes.NewReader(body), reads: true})
}

// ImportDND calls [stream.Engine.ImportDND].
func (c *Client) ImportDND(ctx context.Context, list stream.List, o stream.DNDOptions) (stream.Tally, error) {
	return c.importList(ctx, "/v1/dnd/import", list, url.Values{
		"reason": {o.Reason}, "until": {o.Until}, "dry_run": {strconv.FormatBool(o.DryRun)}, "no_withdraw": {strconv.FormatBool(o.NoWithdraw)},
	})
}

// ImportHistory calls [stream.Engine.ImportHistory].
func (c *Client) ImportHistory(ctx context.Context, list stream.List, o stream.HistoryOptions) (stream.Tally, error) {
	query := batchQuery(o.BatchOptions)
	query.Set("date_column", o.DateColumn)
	return c.importList(ctx, "/v1/history/import", list, query)
}

func batchQuery(o stream.BatchOptions) url.Values {
	return url.Values{
		"profile": {o.Profile}, "sender": {o.Sender}, "batch": {o.Batch}, "date": {o.Date}, "contacts": {o.Contacts},
		"replace": {strconv.FormatBool(o.Replace)}, "dry_run": {strconv.FormatBool(o.DryRun)},
	}
}

func (c *Client) importList(ctx context.Context, path string, list stream.List, query url.Values) (stream.Tally, error) {
	query.Set("name", list.Name)
	in := list.Input
	ofReading(&stream.Reading{
		PhoneColumn: list.PhoneColumn, Format: in.Format, Encoding: in.Encoding, Delimiter: in.Delimiter, LineEnd: in.LineEnd, Escape: in.Escape, Sheet: in.Sheet,
		DateOrder: in.DateOrder, Columns: strings.Join(in.Columns, ","),
	}).addTo(query)
	return ask[stream.Tally](ctx, c, request{method: http.MethodPost, path: path, query: query, body: io.NopCloser(list.Content), uploadSize: list.Size, reads: true})
}

// batchPath escapes dots too, or an id of ".." would name another route.
func batchPath(id string) string {
	return "/v1/batches/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
}

type request struct {
	method, path string
	query        url.Values
	reads        bool // numbers or files, so the caller's flags count
	body         io.Reader
	contentType  string
	uploadSize   int64 // of a body that is a file
	// answer, if it is not nil, gets the receipt that comes with an error or a download.
	answer *stream.Receipt
}

func ask[Answer any](ctx context.Context, c *Client, r request) (answer Answer, err error) {
	err = c.decode(ctx, r, &answer)
	return answer, err
}

func (c *Client) decode(ctx context.Context, r request, answer any) error {
	var body bytes.Buffer
	if err := c.send(ctx, r, &body); err != nil {
		return err
	}
	return json.Unmarshal(body.Bytes(), answer)
}

func post[Answer any](ctx context.Context, c *Client, path string, content any) (answer Answer, err error) {
	body, err := json.Marshal(content)
	if err != nil {
		return answer, err
	}
	return ask[Answer](ctx, c, request{method: http.MethodPost, path: path, body: bytes.NewReader(body)})
}

func (c *Client) send(ctx context.Context, r request, out io.Writer) error {
	query := url.Values{}
	maps.Copy(query, r.query)
	if r.reads {
		ofReading(&c.reading).addTo(query)
	}
	message, err := http.NewRequestWithContext(ctx, r.method, "http://sluice"+r.path+"?"+query.Encode(), r.body)
	if err != nil {
		return err
	}
	message.Header = c.header.Clone()
	message.Header.Set("Content-Type", r.contentType)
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
		return readProblem(response, r.answer)
	} else if receipt, _ := url.QueryUnescape(response.Header.Get(receiptHeader)); receipt != "" {
		_ = json.Unmarshal([]byte(receipt), r.answer) // a receipt without a status tells the caller
	}
	if _, err = io.Copy(out, response.Body); errors.Is(err, io.ErrUnexpectedEOF) {
		return lost(err)
	}
	return err
}

func lost(cause error) error {
	return fmt.Errorf("the sluice that owns the state folder did not finish its answer (%w): run the same command again", cause)
}

func readProblem(response *http.Response, receipt *stream.Receipt) error {
	var problem stream.Error
	body, err := io.ReadAll(response.Body)
	if err != nil || json.Unmarshal(body, &problem) != nil {
		return fmt.Errorf("the sluice that owns the state folder answered %q: use the same version for both", response.Status)
	}
	if receipt != nil {
		_ = json.Unmarshal(body, receipt)
	}
	return &problem
}
