package api

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/cmd/internal/users"
)

// A session is a signed token, so every node of a cluster accepts it, also after a restart. The console sends it in a header.
// There is no cookie: a browser would send that for other pages' requests too, and to the host's other ports.
// A plain link cannot send a header, so it has a ticket: a copy of the session that is good for that one address, for a minute.

const (
	sessionLifetime = 12 * time.Hour
	ticketLifetime  = time.Minute
	ticketParameter = "ticket"
)

type session struct {
	ID      string     `json:"id"`
	User    string     `json:"user,omitempty"`
	Role    users.Role `json:"role"`
	Name    string     `json:"name,omitempty"` // self-given, with a shared token
	Link    string     `json:"link,omitempty"` // the hash of a ticket's method and address
	Expires int64      `json:"expires"`
}

// sign returns the credential's session as a token.
func (c credential) sign(lifetime time.Duration, link string) string {
	s := c.session
	s.User, s.Role, s.Link, s.Expires = c.Name, c.Role, hashLink(link), time.Now().Add(lifetime).Unix()
	encoded, _ := json.Marshal(s) // it has only plain values
	claims := base64.RawURLEncoding.EncodeToString(encoded)
	return claims + "." + signature(c.key, claims)
}

func signature(key, claims string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(claims))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func hashLink(link string) string {
	if link == "" {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(link)))
}

// bySession checks a session or, if link is set, a ticket. Neither passes for the other.
func (g *gate) bySession(token, link string) (_ credential, ok bool) {
	var s session
	claims, signed, _ := strings.Cut(token, ".")
	decoded, err := base64.RawURLEncoding.DecodeString(claims)
	if err != nil || json.Unmarshal(decoded, &s) != nil {
		return credential{}, false
	}
	c, found := g.find(s.User, s.Role)
	c.session = s
	return c, matches(signed, signature(c.key, claims)) && found && s.Link == hashLink(link) && time.Now().Unix() < s.Expires && !g.signedOut.has(s.ID)
}

// signedOut has the ids of the sessions that were last signed out on this node.
type signedOut struct {
	mu   sync.Mutex
	ids  [4096]string
	next int
}

func (s *signedOut) add(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids[s.next], s.next = id, (s.next+1)%len(s.ids)
}

func (s *signedOut) has(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return id != "" && slices.Contains(s.ids[:], id)
}

// takeTicket removes the ticket from a request's query, and returns it.
func takeTicket(r *http.Request) string {
	query, err := url.ParseQuery(r.URL.RawQuery)
	ticket := query.Get(ticketParameter)
	if err != nil || ticket == "" {
		return ""
	}
	query.Del(ticketParameter)
	r.URL.RawQuery = query.Encode()
	return ticket
}

// linkTarget spells an address in one way, however a browser or a proxy has escaped it.
func linkTarget(u *url.URL) string {
	return (&url.URL{Path: u.Path, RawQuery: u.Query().Encode()}).String()
}

type signInRequest struct {
	// Name is a user's with Password. With a shared Token, it is any name for the change log.
	Name     string `json:"name"`
	Password string `json:"password"`
	Token    string `json:"token"`
}

type sessionAnswer struct {
	Session string `json:"session"`
}

func signIn(c call) (any, error) {
	const mostBytes = 4096 // anyone may send this body
	var request signInRequest
	if err := c.gate.checkOrigin(c.Request); err != nil {
		return nil, err
	}
	if decodeStrictly(http.MaxBytesReader(nil, c.Body, mostBytes), &request) != nil { // its error may quote the password
		return nil, badRequest("the body must be JSON of up to %d bytes, with name and password, or with token", mostBytes)
	}
	proved, err := c.gate.verify(c.Request, request)
	if err != nil {
		return nil, err
	}
	proved.session.ID = rand.Text()
	if proved.Name == "" {
		proved.session.Name = fmt.Sprintf("%.20s", Unverified(request.Name))
	}
	return sessionAnswer{proved.sign(sessionLifetime, "")}, nil
}

func signOut(c call) (any, error) {
	c.gate.signedOut.add(c.credential.session.ID)
	sendJSON(c.download.response, http.StatusOK, health{true}) // respond would find the session revoked
	return nil, nil
}

type linkRequest struct {
	Address string `json:"address"`
}

type ticketAnswer struct {
	Ticket string `json:"ticket"`
}

// issueTicket grants nothing new: the link's own route checks the caller's role.
func issueTicket(c call) (any, error) {
	var request linkRequest
	if err := c.readBody(&request); err != nil {
		return nil, err
	}
	address, err := url.ParseRequestURI(request.Address)
	if err != nil {
		return nil, badRequest("address must be a path with its query, such as /v1/report?name=report.csv")
	}
	return ticketAnswer{c.credential.sign(ticketLifetime, http.MethodGet+" "+linkTarget(address))}, nil
}

func needsGate(answer func(call) (any, error)) func(call) (any, error) {
	return func(c call) (any, error) {
		if c.gate == nil || c.fromPeer {
			return nil, badRequest("sessions are only for callers on the network")
		}
		return answer(c)
	}
}
