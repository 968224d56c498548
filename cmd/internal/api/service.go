package api

import (
	"context"
	_ "embed"
	"net/http"

	"sluice/cmd/internal/users"
	"sluice/stream"
)

//go:embed openapi.yaml
var openAPI []byte

// An Owner describes the process that owns the state folder.
type Owner struct {
	Serving bool `json:"serving"`
	// ReadOnly means that the caller is a viewer, or has the read-only token.
	ReadOnly bool     `json:"read_only"`
	Profiles []string `json:"profiles"`
	// Role, User and Sender say who calls over the network. A shared token has no user.
	Role   users.Role `json:"role,omitempty"`
	User   string     `json:"user,omitempty"`
	Sender string     `json:"sender,omitempty"`
	// May lists the routes that the caller may use, such as "POST /v1/erase".
	May []string `json:"may,omitempty"`
	// Clustered means that the service is a node of a cluster.
	Clustered bool `json:"clustered,omitempty"`
	// The fields below are sent only to commands on the same machine.
	Config   string `json:"config,omitempty"`
	HasSinks bool   `json:"has_sinks,omitempty"`
}

func ping(c call) (any, error) {
	if c.service == nil {
		return Owner{Profiles: c.engine.Settings().ProfileNames()}, nil
	}
	settings := c.service.Settings()
	owner := Owner{Serving: true, ReadOnly: c.Role == users.Viewer, Profiles: settings.ProfileNames(), Clustered: c.node != nil}
	if c.Remote {
		owner.Role, owner.User, owner.Sender, owner.May = c.Role, c.User, c.Sender, routesOf(c.Role)
	} else {
		owner.Config, owner.HasSinks = c.service.ConfigPath(), len(settings.Sinks) > 0
	}
	return owner, nil
}

func needsService(answer func(call) (any, error)) func(call) (any, error) {
	return func(c call) (any, error) {
		if c.service == nil {
			return nil, &stream.Error{Kind: stream.NotFound, Message: "the state folder's owner is a command, and not sluice serve"}
		}
		return answer(c)
	}
}

type health struct {
	OK bool `json:"ok"`
}

// ready gives no reason for a 503, because the route needs no token.
func ready(c call) (any, error) {
	if !c.service.Ready() {
		sendJSON(c.download.response, http.StatusServiceUnavailable, health{false})
		return nil, nil
	}
	return health{true}, nil
}

func metrics(c call) (any, error) {
	c.service.Metrics().ServeHTTP(c.download.response, c.Request)
	return nil, nil
}

func describeAPI(c call) (any, error) {
	c.download.response.Header().Set("Content-Type", "application/yaml")
	_, _ = c.download.response.Write(openAPI)
	return nil, nil
}

// Status calls [Service.Status].
func (c *Client) Status(ctx context.Context) (Status, error) {
	return ask[Status](ctx, c, request{method: http.MethodGet, path: "/v1/status"})
}
