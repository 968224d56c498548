package api

import (
	"maps"
	"slices"

	"sluice/cmd/internal/users"
)

// An access is the set of roles that may call a route over the network. An operator may call every route.
type access int

const (
	operators access = 0
	readers   access = 1 << iota // viewers, who never see a whole phone number
	senders                      // the route must answer only about [caller.Sender]'s batches
	care
	anyone // without signing in

	signedIn = readers | senders | care
)

func (a access) allows(role users.Role) bool {
	return role == users.Operator || a&(anyone|map[users.Role]access{users.Viewer: readers, users.Sender: senders, users.Care: care}[role]) != 0
}

// routesOf returns the patterns of the routes that a role may call.
func routesOf(role users.Role) []string {
	all := routes()
	maps.DeleteFunc(all, func(_ string, r route) bool { return !r.access.allows(role) })
	return slices.Sorted(maps.Keys(all))
}
