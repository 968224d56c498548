package api

import (
	"context"
	"encoding/json"
	"net/http"

	"sluice/stream"
)

func needsNode(answer func(call) (any, error)) func(call) (any, error) {
	return func(c call) (any, error) {
		if c.node == nil {
			return nil, &stream.Error{Kind: stream.NotFound, Message: "this sluice runs on one machine: a cluster needs the configuration's cluster section"}
		}
		return answer(c)
	}
}

type nodeChoice struct {
	Node string `json:"node"`
}

func forgetNode(c call, choice nodeChoice) (any, error) {
	return c.node.Forget(c.Context(), choice.Node, c.Actor)
}

func answerPeer(c call) (any, error) {
	if !c.fromPeer {
		return nil, badRequest("only the cluster's nodes may call this route")
	}
	var message stream.PeerMessage
	if err := json.NewDecoder(c.Body).Decode(&message); err != nil {
		return nil, badRequest("the body is not a node's message: %v", err)
	}
	return c.node.Answer(c.Context(), message)
}

// Cluster calls [stream.Node.Status].
func (c *Client) Cluster(ctx context.Context) (stream.ClusterStatus, error) {
	return ask[stream.ClusterStatus](ctx, c, request{method: http.MethodGet, path: "/v1/cluster"})
}

// StepDown calls [stream.Node.StepDown].
func (c *Client) StepDown(ctx context.Context) (stream.ClusterStatus, error) {
	return ask[stream.ClusterStatus](ctx, c, request{method: http.MethodPost, path: "/v1/cluster/step-down"})
}

// Forget calls [stream.Node.Forget].
func (c *Client) Forget(ctx context.Context, node string) (stream.ClusterStatus, error) {
	return ask[stream.ClusterStatus](ctx, c, post("/v1/cluster/forget", nodeChoice{node}))
}
