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

// Connect connects to the folder's owner, and fails if none answers. The owner keeps running until [Client.Close].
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

// UseSettings makes the owner answer with the caller's settings.
func (c *Client) UseSettings(settings stream.Settings) {
	encoded, _ := json.Marshal(settings) // they have only plain values
	c.header.Set(settingsHeader, url.QueryEscape(string(encoded)))
}

// UseService makes the owner answer with its own settings, overridden by the caller's flags.
func (c *Client) UseService(reading stream.Reading, login string) {
	c.reading = reading
	c.header.Set(loginHeader, url.QueryEscape(login))
}

// ActAs sets the name under which changes are logged.
func (c *Client) ActAs(name string) { c.header.Set(actorHeader, url.QueryEscape(name)) }

// Close disconnects, which lets the owner exit.
func (c *Client) Close() { c.http.CloseIdleConnections() }

type request struct {
	method, path string
	query        url.Values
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

// post returns a request with a JSON body.
func post(path string, content any) request {
	body, _ := json.Marshal(content) // each has only plain values
	return request{method: http.MethodPost, path: path, body: bytes.NewReader(body)}
}

// withReading adds the caller's flags to a request that carries numbers or files.
func (c *Client) withReading(r request) request {
	if r.query == nil {
		r.query = url.Values{}
	}
	readingFields(&c.reading).addTo(r.query)
	return r
}

func (c *Client) send(ctx context.Context, r request, out io.Writer) error {
	message, err := http.NewRequestWithContext(ctx, r.method, "http://sluice"+r.path+"?"+r.query.Encode(), r.body)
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
		return connectionLost(errors.Unwrap(err)) // without the URL, which may hold a number
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return readProblem(response, r.answer)
	} else if receipt, _ := url.QueryUnescape(response.Header.Get(receiptHeader)); receipt != "" {
		_ = json.Unmarshal([]byte(receipt), r.answer) // if this fails, the caller sees a receipt without a status
	}
	if _, err = io.Copy(out, response.Body); errors.Is(err, io.ErrUnexpectedEOF) {
		return connectionLost(err)
	}
	return err
}

func connectionLost(cause error) error {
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
