package broker

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Settings say how to reach a cluster.
type Settings struct {
	Brokers []string
	TLS     *TLS  // nil for none
	SASL    *SASL // nil for none
}

// TLS names PEM files. Without CA, the system's authorities are trusted.
type TLS struct {
	CA   string `yaml:"ca"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

// SASL is a login.
type SASL struct {
	Mechanism string `yaml:"mechanism"` // plain, scram-sha-256 or scram-sha-512
	User      string `yaml:"user"`
	Password  string `yaml:"password"`
}

// Options returns the options that every client of the cluster needs. It reads the certificate files.
func (s Settings) Options() ([]kgo.Opt, error) {
	if len(s.Brokers) == 0 || slices.ContainsFunc(s.Brokers, func(b string) bool { return b == "" || strings.ContainsAny(b, "/@, ") }) {
		return nil, errors.New("the brokers must be a list of HOST:PORT")
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(s.Brokers...), kgo.ClientID("sluice"), kgo.DisableClientMetrics(), kgo.MetadataMinAge(200 * time.Millisecond),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return 10 * time.Millisecond << min(tries, 7) }),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
	}
	if s.TLS != nil {
		config, err := s.TLS.config()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	if s.SASL != nil {
		mechanism, err := s.SASL.mechanism()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

// Connect returns a client, which connects on its first use.
func (s Settings) Connect(more ...kgo.Opt) (*kgo.Client, error) {
	options, err := s.Options()
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(append(options, more...)...)
}

func (t TLS) config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		pem, err := os.ReadFile(t.CA)
		config.RootCAs = x509.NewCertPool()
		if err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls.ca cannot be read as PEM certificates: check %s", t.CA)
		}
	}
	if t.Cert+t.Key != "" {
		pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fmt.Errorf("tls.cert and tls.key must name a certificate and its key, in PEM and without a password: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (s SASL) mechanism() (sasl.Mechanism, error) {
	if s.User != "" && s.Password != "" {
		switch login := (scram.Auth{User: s.User, Pass: s.Password}); strings.ToLower(s.Mechanism) {
		case "plain":
			return plain.Auth{User: s.User, Pass: s.Password}.AsMechanism(), nil
		case "scram-sha-256":
			return login.AsSha256Mechanism(), nil
		case "scram-sha-512":
			return login.AsSha512Mechanism(), nil
		}
	}
	return nil, errors.New("sasl needs a user, a password, and the mechanism plain, scram-sha-256 or scram-sha-512")
}

// URL returns the settings as a sink's address, with the password.
func (s Settings) URL() string {
	if len(s.Brokers) == 0 {
		return "kafka:"
	}
	u, query := url.URL{Scheme: "kafka", Host: s.Brokers[0]}, url.Values{"broker": s.Brokers[1:]}
	if t := s.TLS; t != nil {
		for key, value := range map[string]string{"tls": "true", "ca": t.CA, "cert": t.Cert, "key": t.Key} {
			if value != "" {
				query.Set(key, value)
			}
		}
	}
	if s.SASL != nil {
		u.User = url.UserPassword(s.SASL.User, s.SASL.Password)
		query.Set("sasl", s.SASL.Mechanism)
	}
	u.RawQuery = query.Encode()
	return u.String()
}

// ParseURL is the reverse of [Settings.URL]. Its error does not quote the text.
func ParseURL(text string) (s Settings, _ error) {
	errForm := errors.New("write it as kafka: for the brokers of the kafka section, or as kafka://USER:PASSWORD@HOST:9092 with any of broker, tls=true, ca, cert, key and sasl as options")
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || strings.Trim(u.Path, "/") != "" {
		return s, errForm
	}
	q := u.Query()
	for key := range q {
		if !slices.Contains([]string{"broker", "tls", "ca", "cert", "key", "sasl"}, key) || key == "tls" && q.Get(key) != "true" {
			return s, errForm
		}
	}
	s.Brokers = append([]string{u.Host}, q["broker"]...)
	if t := (TLS{q.Get("ca"), q.Get("cert"), q.Get("key")}); q.Has("tls") || t != (TLS{}) {
		s.TLS = &t
	}
	if password, _ := u.User.Password(); u.User != nil || q.Has("sasl") {
		s.SASL = &SASL{q.Get("sasl"), u.User.Username(), password}
	}
	return s, nil
}
