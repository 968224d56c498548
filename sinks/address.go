package sinks

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"sluice/sinks/internal/folder"
	"sluice/sinks/internal/kafka"
	"sluice/sinks/internal/oracle"
	"sluice/sinks/internal/postgres"
	"sluice/sinks/internal/sqlite"
	"sluice/sinks/internal/target"
)

// An Address is a checked URL. It prints without its password.
type Address struct {
	dialect                     target.Dialect
	url, public, database, user string
}

// splitLocal returns the scheme and path of a URL that names a file or folder. For any other URL, both are empty.
func splitLocal(text string) (scheme, path string) {
	for _, scheme := range []string{sqlite.Scheme, folder.Scheme} {
		if path, found := strings.CutPrefix(text, scheme); found {
			return scheme, strings.TrimPrefix(path, "//")
		}
	}
	return "", ""
}

// ResolveURL makes the path of a sqlite: or file: URL absolute, relative to the folder from. Other URLs are unchanged.
func ResolveURL(from, text string) string {
	scheme, path := splitLocal(text)
	if path == "" {
		return text
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(from, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return scheme + path
}

// ParseAddress checks a URL. Its error never quotes the URL, which may hold a password.
func ParseAddress(text string) (a Address, err error) {
	switch scheme, _, _ := strings.Cut(text, ":"); scheme {
	case "sqlite":
		text = ResolveURL(".", text)
		a.dialect, a.public = sqlite.Dialect{}, text
	case "file":
		text = ResolveURL(".", text)
		a.dialect, a.public = folder.Dialect{}, text
	case "postgres", "postgresql":
		a.dialect = postgres.Dialect{}
	case "oracle":
		a.dialect = oracle.Dialect{}
	case "kafka":
		a.dialect = kafka.Dialect{}
	default:
		return a, errors.New("the URL must start with oracle://, postgres://, sqlite:, kafka: or file:, in lower case")
	}
	a.url = text
	if a.public == "" {
		err = a.hidePasswords()
	}
	if err == nil {
		a.database, err = a.dialect.Identify(text)
	}
	if err != nil {
		return a, fmt.Errorf("the URL cannot be used: %w", err)
	}
	return a, nil
}

func (a *Address) hidePasswords() error {
	u, err := url.Parse(a.url)
	// An @ further on means that the password was cut at a / ? or #, and the rest of it would be shown.
	if err != nil || u.Opaque != "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return errors.New("write it as SCHEME://USER:PASSWORD@HOST:PORT/DATABASE, with / ? # @ % in the password as %2F %3F %23 %40 %25")
	}
	query := u.Query()
	_, hidden := u.User.Password()
	for key := range query {
		if strings.Contains(strings.ToLower(key), "pass") && key != "passfile" {
			hidden = true
			query.Del(key)
		}
	}
	a.user, a.public = u.User.Username(), a.url
	if hidden {
		u.RawQuery = query.Encode()
		if u.User != nil {
			u.User = url.User(a.user)
		}
		a.public = u.String()
	}
	return nil
}

// String returns the URL without its passwords.
func (a Address) String() string { return a.public }

// IsKafka reports whether the address is a Kafka cluster, whose tables are topics.
func (a Address) IsKafka() bool { return a.dialect.Traits().Log }

// IsFolder reports whether the address is a folder, whose tables are subfolders of files.
func (a Address) IsFolder() bool { return !a.IsKafka() && !a.IsDatabase() }

// File returns the local path that the address names, or "" if it is not local.
func (a Address) File() string {
	_, path := splitLocal(a.url)
	return path
}

// IsDatabase reports whether the address is a SQL database.
func (a Address) IsDatabase() bool { return a.dialect.Traits().Bind != "" }

// HasPassword reports whether the URL has a password, which [Address.String] leaves out.
func (a Address) HasPassword() bool { return a.public != a.url }

// Database returns the same text for all URLs of one host, port and database, whatever their users and options.
func (a Address) Database() string {
	return strings.Replace(a.database, "://127.0.0.1:", "://localhost:", 1)
}
