package oracle

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"
)

// errURL stands for go-ora's errors, which quote the URL with its password.
var errURL = errors.New("it lacks the host or the service, or has an option that go-ora does not know: write it as oracle://USER:PASSWORD@HOST:1521/SERVICE")

const (
	// prefetchRows replaces go-ora's choice, which divides 128 KB by the declared widths: 2 rows, for 20 columns of text.
	prefetchRows = "1000"
	// goOraTimeout is go-ora's default for CONNECT TIMEOUT. That is too long to wait if there is another address.
	goOraTimeout    = time.Minute
	failoverTimeout = 3 * time.Second
)

// parseURL adds sluice's defaults to a URL.
func parseURL(address string) (string, *configurations.ConnectionConfig, error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", nil, errURL
	}
	if u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), "1521")
	}
	given := map[string]bool{}
	for option := range u.Query() {
		given[strings.ToUpper(option)] = true
	}
	if !given["PREFETCH_ROWS"] {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&PREFETCH_ROWS="+prefetchRows, "&")
	}
	config, err := goora.ParseConfig(u.String())
	if err != nil || len(config.Servers) == 0 || cmp.Or(config.ServiceName, config.SID) == "" {
		return "", nil, errURL
	}
	if !given["CONNECT TIMEOUT"] && !given["CONNECTION TIMEOUT"] && len(config.Servers) > 1 {
		config.ConnectTimeout = failoverTimeout
	} else if config.ConnectTimeout <= 0 {
		config.ConnectTimeout = goOraTimeout
	}
	return u.String(), config, nil
}

// Identify implements [target.Dialect].
func (Dialect) Identify(address string) (string, error) {
	_, c, err := parseURL(address)
	if err != nil {
		return "", err
	}
	return strings.ToLower("oracle://" + c.Servers[0].NetworkAddr() + "/" + cmp.Or(c.ServiceName, c.SID)), nil
}
