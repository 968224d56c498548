package api

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"sluice/cmd/internal/users"
)

// Network is the configuration's http section.
type Network struct {
	Listen    string `yaml:"listen"`
	Token     string `yaml:"token"`
	ReadToken string `yaml:"read_token"`
	Users     string `yaml:"users"` // the path of the users file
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
	case n.ReadToken != "" && (n.isOpen() || n.Token == n.ReadToken):
		return errors.New("read_token needs users or token to be set too, and the two must differ")
	case n.Token != "" && len(n.Token) < leastTokenLength, n.ReadToken != "" && len(n.ReadToken) < leastTokenLength:
		return fmt.Errorf("a token has at least %d characters: make one with openssl rand -hex 16", leastTokenLength)
	case (n.TLS.Cert == "") != (n.TLS.Key == ""):
		return errors.New("tls needs both cert and key")
	}
	return nil
}

// isOpen reports whether every caller is an operator.
func (n Network) isOpen() bool { return n.Token == "" && n.Users == "" }

// Open opens the port. Connections wait until [Network.Serve] is called.
func (n Network) Open() (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", n.Listen)
	switch {
	case err != nil:
		return nil, badRequest("cannot listen on %s (%v): write it as HOST:PORT, or %s", n.Listen, err, NoListen)
	case !address.IP.IsLoopback() && n.isOpen():
		return nil, badRequest("other machines can reach %s, so it needs a token or users: set http.token or http.users, or listen on 127.0.0.1", n.Listen)
	}
	if n.Users != "" {
		if _, err := os.Stat(n.Users); err != nil {
			return nil, badRequest("http.users cannot be read (%v): create it with sluice user add", err)
		}
		if _, err := users.Read(n.Users); err != nil {
			return nil, badRequest("http.users: %v", err)
		}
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
	return start(listener, host, newGate(n))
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
