package api

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"sluice/cmd/internal/users"
)

// A caller is who has sent a request.
type caller struct {
	Role   users.Role `json:"role"`
	User   string     `json:"user,omitempty"`   // empty for a shared token, and on the socket
	Sender string     `json:"sender,omitempty"` // for that role
	Actor  string     `json:"actor"`            // the name for the change log
	Remote bool       `json:"remote"`           // it comes from the network
}

// userMark starts a name in the change log only if sluice has verified it.
const userMark = "user:"

// selfGivenName returns the name in the request's header, which nobody has verified.
func selfGivenName(r *http.Request) string {
	name, _ := url.QueryUnescape(r.Header.Get(actorHeader))
	return Unverified(name)
}

// Unverified keeps a name from passing for a user's, also by characters that hide or reorder text.
func Unverified(name string) string {
	name = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return -1
		}
		return r
	}, name)
	return strings.ReplaceAll(name, userMark, "user ")
}

func socketCaller(r *http.Request) caller {
	return caller{Role: users.Operator, Actor: selfGivenName(r)}
}

// caller returns who a credential stands for in a request.
func (c credential) caller(r *http.Request) caller {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	who := caller{Role: c.Role, User: c.Name, Sender: c.Sender, Actor: userMark + c.Name + "@" + host, Remote: true}
	if c.Name == "" {
		name := c.session.Name
		if name == "" {
			name = selfGivenName(r)
		}
		who.Actor = strings.TrimSpace(fmt.Sprintf("%.20s http@%s", name, host))
	}
	return who
}
