package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"sluice/stream"
)

// Network is the configuration's http section.
type Network struct {
	Listen    string `yaml:"listen"`
	Token     string `yaml:"token"`
	ReadToken string `yaml:"read_token"`
	TLS       struct {
		Cert string `yaml:"cert"`
		Key  string `yaml:"key"`
	} `yaml:"tls"`
}

// The default of [Network.Listen], and the value that opens no port.
const (
	DefaultListen = "127.0.0.1:8080"
	NoListen      = "none"
)

const leastTokenLength = 16

// Validate reports the first setting that is wrong. [Network.Open] checks whether the address needs a token, as a flag may change it.
func (n Network) Validate() error {
	switch {
	case n.ReadToken != "" && (n.Token == "" || n.Token == n.ReadToken):
		return errors.New("read_token needs token to be set too, and the two must differ")
	case n.Token != "" && len(n.Token) < leastTokenLength, n.ReadToken != "" && len(n.ReadToken) < leastTokenLength:
		return fmt.Errorf("a token has at least %d characters: make one with openssl rand -hex 16", leastTokenLength)
	case (n.TLS.Cert == "") != (n.TLS.Key == ""):
		return errors.New("tls needs both cert and key")
	}
	return nil
}

// Open opens the port. Connections wait until [Network.Serve] is called.
func (n Network) Open() (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", n.Listen)
	switch {
	case err != nil:
		return nil, badRequest("cannot listen on %s (%v): write it as HOST:PORT, or %s", n.Listen, err, NoListen)
	case !address.IP.IsLoopback() && n.Token == "":
		return nil, badRequest("other machines can reach %s, so it needs a token: set http.token, or listen on 127.0.0.1", n.Listen)
	}
	var secure *tls.Config
	if n.TLS.Cert != "" {
		pair, err := tls.LoadX509KeyPair(n.TLS.Cert, n.TLS.Key)
		if err != nil {
			return nil, badRequest("http.tls must name a certificate and its key, in PEM: %v", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, badRequest("%v: choose another address with --listen", err)
	} else if secure != nil {
		return tls.NewListener(listener, secure), nil
	}
	return listener, nil
}

// Serve starts to answer on the listener from [Network.Open].
func (n Network) Serve(listener net.Listener, host Host) *Server {
	return start(listener, host, &gate{n})
}

// Scheme returns http or https.
func (n Network) Scheme() string {
	if n.TLS.Cert != "" {
		return "https"
	}
	return "http"
}

// Peers returns the transport to a cluster's other nodes. It trusts the system's authorities, and the certificates in this node's own file.
func (n Network) Peers() *http.Transport {
	trusted, err := x509.SystemCertPool()
	if err != nil {
		trusted = x509.NewCertPool()
	}
	if own, err := os.ReadFile(n.TLS.Cert); err == nil {
		trusted.AppendCertsFromPEM(own)
	}
	return &http.Transport{
		DialContext: (&net.Dialer{Timeout: 3 * time.Second}).DialContext, TLSClientConfig: &tls.Config{RootCAs: trusted, MinVersion: tls.VersionTLS12},
		ExpectContinueTimeout: time.Minute, MaxIdleConnsPerHost: 32, IdleConnTimeout: idleTimeout / 2, DisableCompression: true, WriteBufferSize: 256 << 10,
	}
}

// A gate authorizes callers from the network.
type gate struct{ Network }

func (g *gate) authorize(w http.ResponseWriter, r *http.Request, needed access) bool {
	status, message := g.check(r, needed)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if message != "" {
		sendJSON(w, status, stream.Error{Kind: stream.Usage, Message: message})
	}
	return message == ""
}

func (g *gate) check(r *http.Request, needed access) (status int, refusal string) {
	given, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch {
	case needed == anyone:
	case isForeign(r):
		return http.StatusForbidden, "a page from another site may not call sluice"
	case g.Token == "" && !isLoopback(r.Host): // guards against DNS rebinding
		return http.StatusForbidden, "without a token, sluice answers only to localhost and loopback addresses: set http.token to put a proxy in front"
	case g.Token == "", matches(given, g.Token):
	case g.ReadToken == "" || !matches(given, g.ReadToken):
		return http.StatusUnauthorized, "the token is missing or wrong: send it as Authorization: Bearer TOKEN"
	case needed&readers == 0:
		return http.StatusForbidden, "the read-only token may neither change anything nor see phone numbers"
	}
	return http.StatusOK, ""
}

// isReadOnly reports whether an authorized caller has the read-only token.
func (g *gate) isReadOnly(r *http.Request) bool {
	return g.Token != "" && !matches(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), g.Token)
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
