package users

import (
	"bytes"
	"context"
	"crypto/subtle"
	"log/slog"
	"os"
	"slices"
	"sync"

	"golang.org/x/crypto/bcrypt"
)

// A Directory looks users up for a service. It reads the file for each look-up, so a change applies at once.
// While the file cannot be read there are no users. It is safe for concurrent use.
type Directory struct {
	path string
	// hashing lets one password at a time be checked, so that sign-ins cannot take every core from the audits.
	hashing chan struct{}

	mu      sync.Mutex
	content []byte
	list    List
}

// NewDirectory returns the directory of a users file. With an empty path, it has no users.
func NewDirectory(path string) *Directory {
	return &Directory{path: path, hashing: make(chan struct{}, 1)}
}

// current returns a list that must not be changed.
func (d *Directory) current() List {
	if d.path == "" {
		return List{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	content, err := os.ReadFile(d.path)
	if bytes.Equal(content, d.content) {
		return d.list
	}
	d.content, d.list = content, List{}
	if err == nil {
		d.list, err = parse(d.path, content)
	}
	if err != nil {
		slog.Error("no user has access until http.users can be read again", "error", err)
	}
	return d.list
}

// ByName returns the user with a name.
func (d *Directory) ByName(name string) (_ User, found bool) {
	list := d.current()
	if u := list.Find(name); u != nil {
		return *u, true
	}
	return User{}, false
}

// ByToken returns the user whose API token this is.
func (d *Directory) ByToken(token string) (_ User, found bool) {
	hash := []byte(hashToken(token))
	for _, u := range d.current().Users {
		if subtle.ConstantTimeCompare(hash, []byte(u.TokenHash)) == 1 {
			return u, true
		}
	}
	return User{}, false
}

// ByPassword returns the user with a name, if the password is theirs. It takes as long for a name that does not exist.
func (d *Directory) ByPassword(ctx context.Context, name, password string) (_ User, found bool) {
	select {
	case d.hashing <- struct{}{}:
		defer func() { <-d.hashing }()
	case <-ctx.Done():
		return User{}, false
	}
	list := d.current()
	u, hash := list.hashToCheck(name)
	err := bcrypt.CompareHashAndPassword([]byte(hash), []byte(password))
	if err != nil || u == nil || len(password) > mostPasswordBytes {
		return User{}, false
	}
	return *u, true
}

// hashToCheck returns a user and their password's hash. If the name has none, it returns nil and another user's hash, which costs as much to check.
func (l *List) hashToCheck(name string) (_ *User, hash string) {
	if u := l.Find(name); u != nil && u.PasswordHash != "" {
		return u, u.PasswordHash
	}
	if at := slices.IndexFunc(l.Users, func(u User) bool { return u.PasswordHash != "" }); at >= 0 {
		return nil, l.Users[at].PasswordHash
	}
	return nil, ""
}
