package api

import (
	"log/slog"
	"math"
	"net/http"
	"net/netip"
	"strings"
	"time"
	"unicode"

	"sluice/stream"
)

// verify checks a sign-in. A name that does not exist gets the same answers, in the same time, as one that does.
func (g *gate) verify(r *http.Request, request signInRequest) (credential, error) {
	if request.Token != "" {
		if c, ok := g.byToken(request.Token); ok {
			return c, nil
		}
		return credential{}, deny(http.StatusUnauthorized, stream.Code("wrong_token"), "the token is wrong")
	}
	name, address := foldCase(request.Name), networkOf(r.RemoteAddr)
	if wait := g.byAddress.Take(address); wait > 0 {
		return credential{}, tooManyPasswords(wait)
	}
	if wait := g.byName.Take(name); wait > 0 {
		g.byAddress.Refund(address)
		return credential{}, tooManyPasswords(wait)
	}
	u, ok := g.directory.ByPassword(r.Context(), request.Name, request.Password)
	if !ok {
		slog.Warn("a sign-in had a wrong name or password", "from", address) // without the name, which may be a password in the wrong field
		return credential{}, deny(http.StatusUnauthorized, stream.Code("wrong_password"), "the name or the password is wrong")
	}
	g.byAddress.Refund(address)
	g.byName.Refund(name)
	return credential{User: u, key: u.SessionKey()}, nil
}

func tooManyPasswords(wait time.Duration) error {
	err := stream.Code("too_many_passwords", "seconds", wholeSeconds(wait)).Usagef("too many passwords were wrong: try again in %d s", wholeSeconds(wait))
	return denial{err, http.StatusTooManyRequests, wait}
}

func wholeSeconds(d time.Duration) int { return int(math.Ceil(d.Seconds())) }

// foldCase gives one text for all the spellings that [strings.EqualFold] takes for the same name.
func foldCase(name string) string {
	return strings.Map(func(r rune) rune {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, name)
}

// networkOf returns an IPv4 address, or the /64 of an IPv6 one, since one machine may have all of that.
func networkOf(hostAndPort string) string {
	parsed, _ := netip.ParseAddrPort(hostAndPort) // net/http has written it
	address := parsed.Addr().Unmap()
	if address.Is6() {
		network, _ := address.Prefix(64)
		return network.String()
	}
	return address.String()
}
