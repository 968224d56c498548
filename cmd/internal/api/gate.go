package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"sluice/cmd/internal/users"
	"sluice/stream"
)

// A gate finds out who calls from the network.
type gate struct {
	Network
	directory *users.Directory
	signedOut signedOut
	// These count wrong passwords, and senders' dry runs.
	byName, byAddress, dryRuns *users.Throttle
}

func newGate(n Network) *gate {
	return &gate{
		Network: n, directory: users.NewDirectory(n.Users),
		byName: users.NewThrottle(5, time.Minute), byAddress: users.NewThrottle(30, 5*time.Second), dryRuns: users.NewThrottle(60, 2*time.Minute),
	}
}

// A credential is what a caller has proved. For a shared token, the user has only a role.
type credential struct {
	users.User
	key     string  // signs its sessions, and changes when they must end
	session session // zero if the caller sent a token
}

// A denial is an error with a status of its own.
type denial struct {
	error
	status int
	wait   time.Duration // with 429
}

func (d denial) Unwrap() error { return d.error }

func deny(status int, cause stream.Coded, format string, args ...any) error {
	return denial{error: cause.Usagef(format, args...), status: status}
}

// errSignedOut also tells the console which form to show.
func (g *gate) errSignedOut() error {
	with := "token"
	if g.Users != "" {
		with = "password"
	}
	return deny(http.StatusUnauthorized, stream.Code("not_signed_in", "sign_in", with),
		"the token is missing or wrong, or its access has ended: send it as Authorization: Bearer TOKEN")
}

// checkOrigin refuses what a browser sends for a page that is not the console.
func (g *gate) checkOrigin(r *http.Request) error {
	switch {
	case isForeign(r):
		return deny(http.StatusForbidden, stream.Code("foreign_page"), "a page from another site may not call sluice")
	case g.isOpen() && !isLoopback(r.Host): // guards against DNS rebinding
		return deny(http.StatusForbidden, stream.Code("loopback_only"),
			"without a token, sluice answers only to localhost and loopback addresses: set http.users or http.token to put a proxy in front")
	}
	return nil
}

// authenticate takes a token or a session from the header, or a link's ticket from the query.
func (g *gate) authenticate(r *http.Request) (credential, error) {
	if err := g.checkOrigin(r); err != nil {
		return credential{}, err
	}
	given, link := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), ""
	if ticket := takeTicket(r); ticket != "" {
		given, link = ticket, r.Method+" "+linkTarget(r.URL)
	}
	if c, ok := g.bySession(given, link); ok {
		return c, nil
	}
	if c, ok := g.byToken(given); ok && (link == "" || g.isOpen()) {
		return c, nil
	}
	return credential{}, g.errSignedOut()
}

func (g *gate) byToken(token string) (_ credential, ok bool) {
	if g.isOpen() {
		return credential{User: users.User{Role: users.Operator}}, true
	}
	for _, role := range []users.Role{users.Operator, users.Viewer} {
		if c, ok := g.find("", role); ok && matches(token, c.key) {
			return c, true
		}
	}
	u, ok := g.directory.ByToken(token)
	return credential{User: u, key: u.SessionKey()}, ok
}

// find returns the credential of a user or, without a name, of a role's shared token.
func (g *gate) find(name string, role users.Role) (_ credential, ok bool) {
	if name != "" {
		u, ok := g.directory.ByName(name)
		return credential{User: u, key: u.SessionKey()}, ok
	}
	token := map[users.Role]string{users.Operator: g.Token, users.Viewer: g.ReadToken}[role]
	return credential{User: users.User{Role: role}, key: token}, token != ""
}

// isRevoked reports whether a credential's session has been signed out, or its user removed or changed.
func (g *gate) isRevoked(c credential) bool {
	now, _ := g.find(c.Name, c.Role)
	return now.key != c.key || g.signedOut.has(c.session.ID)
}

// recheckInterval is how often the credential of a running request is checked.
const recheckInterval = 250 * time.Millisecond

// watch ends a call when its credential is revoked, even a long poll, an upload or a download. Call stop when it has been answered.
func (g *gate) watch(c *call) (stop func()) {
	ctx, cancel := context.WithCancel(c.Context())
	credential := c.credential
	c.Request = c.WithContext(ctx)
	isRevoked := func() bool { return g.isRevoked(credential) }
	c.Body, c.download.ctx, c.isRevoked = revocableBody{c.Body, ctx, isRevoked}, ctx, isRevoked
	go func() {
		for stream.Sleep(ctx, recheckInterval) == nil {
			if isRevoked() {
				cancel()
			}
		}
	}()
	return cancel
}

// A revocableBody checks the credential again at its end, so that a caller who has held it back cannot act after their removal.
type revocableBody struct {
	io.ReadCloser
	ctx       context.Context
	isRevoked func() bool
}

func (b revocableBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.ctx.Err() != nil || err != nil && b.isRevoked() {
		return 0, context.Canceled
	}
	return n, err
}

// isForeign reports whether a page of another site sent the request, even a GET. It uses headers that a page cannot change.
func isForeign(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return r.Header.Get("Origin") != "" && (err != nil || origin.Host != r.Host)
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func matches(given, token string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}
