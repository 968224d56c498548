package api

import (
	"maps"
	"net/http"
	"slices"

	"sluice/cmd/internal/users"
	"sluice/stream"
)

// An access is the set of roles that may call a route over the network. An operator may call every route.
type access int

const (
	operators access = 0
	readers   access = 1 << iota // viewers, who never see a whole phone number
	senders                      // only for operations that [stream.Engine.For] limits
	care
	anyone // without signing in

	signedIn = readers | senders | care
)

func (a access) allows(role users.Role) bool {
	return role == users.Operator || a&(anyone|map[users.Role]access{users.Viewer: readers, users.Sender: senders, users.Care: care}[role]) != 0
}

func (a access) check(role users.Role) error {
	if a.allows(role) {
		return nil
	}
	may := map[users.Role]string{
		users.Viewer: "is read-only, and sees no phone numbers", users.Sender: "only submits and sees its own batches", users.Care: "only looks numbers up and opts them out",
	}
	return deny(http.StatusForbidden, stream.Code("not_allowed", "role", string(role)), "the role %s %s: ask an operator", role, may[role])
}

// routesOf returns the patterns of the routes that a role may call.
func routesOf(role users.Role) []string {
	all := routes()
	maps.DeleteFunc(all, func(_ string, r route) bool { return !r.access.allows(role) })
	return slices.Sorted(maps.Keys(all))
}
