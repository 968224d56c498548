package api

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"sluice/stream"
)

const logParameters = "last offset number person country find action from to language name " + writingParameters

func logFields(o *stream.LogOptions) parameters {
	return parameters{"number": &o.Number, "person": &o.Person, "find": &o.Find, "action": &o.Action, "from": &o.From, "to": &o.To}
}

func listChanges(c call) (any, error) {
	options := stream.LogOptions{Last: c.count("last"), Offset: c.count("offset"), Masked: !care.allows(c.Role)}
	logFields(&options).read(c.query)
	if !c.wantsFile() {
		return c.engine.SearchChanges(c.Context(), options)
	}
	file, err := c.forPeople()
	if err != nil {
		return nil, err
	}
	return nil, c.engine.DownloadChanges(c.Context(), options, file, c.download)
}

func (c *Client) logRequest(o stream.LogOptions, fileName string) request {
	query := url.Values{"last": {strconv.Itoa(o.Last)}, "name": {fileName}}
	logFields(&o).addTo(query)
	return c.withReading(request{method: http.MethodGet, path: "/v1/log", query: query})
}

// SearchChanges calls [stream.Engine.SearchChanges].
func (c *Client) SearchChanges(ctx context.Context, o stream.LogOptions) ([]stream.Change, error) {
	list, err := ask[stream.ChangeList](ctx, c, c.logRequest(o, ""))
	return list.Changes, err
}

// DownloadChanges calls [stream.Engine.DownloadChanges], in English.
func (c *Client) DownloadChanges(ctx context.Context, o stream.LogOptions, name string, out io.Writer) error {
	return c.send(ctx, c.logRequest(o, name), out)
}
