package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"sluice/stream"
)

const previewParameters = "name upload profile sender rename " + readingParameters

type uploadAnswer struct {
	Upload string `json:"upload"`
}

// upload keeps a list for the calls that name it, so that it crosses the network once.
func upload(c call) (any, error) {
	if err := cmp.Or(c.service.Admit(), c.engine.Settings().Limits.CheckSize(0, c.ContentLength)); err != nil {
		return nil, err
	}
	parts, discard, err := c.receiveBatch(baseName(c.query.Get("name")))
	if err != nil {
		return nil, err
	}
	return uploadAnswer{c.engine.KeepUpload(parts, discard)}, nil
}

func preview(c call) (any, error) {
	rename, err := c.rename()
	if err := cmp.Or(err, c.admit(), c.engine.Settings().Limits.CheckSize(0, c.ContentLength)); err != nil {
		return nil, err
	}
	parts, discard, err := c.receiveBatch(baseName(c.query.Get("name")))
	if err != nil {
		return nil, err
	}
	defer discard()
	return c.engine.Preview(c.Context(), stream.Arrival{Name: parts[0].Name, Parts: parts}, stream.RunOptions{BatchOptions: c.batchOptions(), Rename: rename})
}

// rename returns nil if the call has no names of its own, and the sender's remembered mapping applies.
func (c call) rename() (names map[string]string, _ error) {
	if text := c.query.Get("rename"); text != "" && json.Unmarshal([]byte(text), &names) != nil {
		return nil, badRequest(`rename must be a JSON object of old and new names, such as {"mobile": "phone"}`)
	}
	return names, nil
}

type mappingList struct {
	Mappings []stream.Mapping `json:"mappings"`
}

func listMappings(c call) (any, error) {
	all, err := c.engine.Mappings(c.query.Get("sender"))
	return mappingList{all}, err
}

// rememberMapping takes the profile and the sender from the query, as a batch does.
func rememberMapping(c call) (any, error) {
	var m stream.Mapping
	if err := c.readBody(&m); err != nil {
		return nil, err
	}
	m.Profile, m.Sender = c.query.Get("profile"), c.query.Get("sender")
	return c.engine.RememberMapping(m)
}

func forgetMapping(c call) (any, error) {
	return c.engine.ForgetMapping(c.query.Get("profile"), c.query.Get("sender"))
}

// Mappings calls [stream.Engine.Mappings] for all senders.
func (c *Client) Mappings(ctx context.Context) ([]stream.Mapping, error) {
	answer, err := ask[mappingList](ctx, c, request{method: http.MethodGet, path: "/v1/mappings"})
	return answer.Mappings, err
}

// ForgetMapping calls [stream.Engine.ForgetMapping].
func (c *Client) ForgetMapping(ctx context.Context, profile, sender string) (stream.Mapping, error) {
	return ask[stream.Mapping](ctx, c, request{method: http.MethodPost, path: "/v1/mappings/forget", query: url.Values{"profile": {profile}, "sender": {sender}}})
}
