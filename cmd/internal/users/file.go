package users

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"go.yaml.in/yaml/v3"
)

const fileHeader = "# Written by sluice user. Keep it as secret as a token: the console's sessions are signed with these hashes.\n"

// A List is the content of a users file.
type List struct {
	Users []User `yaml:"users"`
}

// Find returns the user with a name in any case, or nil.
func (l *List) Find(name string) *User {
	if at := slices.IndexFunc(l.Users, func(u User) bool { return strings.EqualFold(u.Name, name) }); at >= 0 {
		return &l.Users[at]
	}
	return nil
}

// Read reads a users file. One that does not exist has no users.
func Read(path string) (List, error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return List{}, err
	}
	return parse(path, content)
}

func parse(path string, content []byte) (list List, _ error) {
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	if err := decoder.Decode(&list); err != nil && !errors.Is(err, io.EOF) {
		return List{}, fmt.Errorf("%s is not a users file: %w", path, err)
	}
	for i, u := range list.Users {
		err := u.Validate()
		if list.Find(u.Name) != &list.Users[i] {
			err = fmt.Errorf("%s is there twice: delete one entry", u.Name)
		} else if len(u.TokenHash) != 2*sha256.Size { // without it, anyone could work out the key of the user's sessions
			err = fmt.Errorf("%s has no token_hash: delete the entry, and use sluice user add", u.Name)
		}
		if err != nil {
			return List{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	return list, nil
}

// Update changes a users file, or creates it. Updates take turns, and a reader sees the old file or the new one.
func Update(path string, change func(*List) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	lock := flock.New(path+".lock", flock.SetPermissions(0o644))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	list, err := Read(path)
	if err != nil {
		return err
	}
	if err := change(&list); err != nil {
		return err
	}
	slices.SortFunc(list.Users, func(a, b User) int { return cmp.Compare(a.Name, b.Name) })
	content, err := yaml.Marshal(list)
	if err != nil {
		return err
	}
	return replaceFile(path, append([]byte(fileHeader), content...))
}

// replaceFile keeps the file's mode and owner, so that the service can still read it after a change under sudo.
func replaceFile(path string, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if old, missing := os.Stat(path); missing == nil {
		err = errors.Join(err, draft.Chmod(old.Mode().Perm()), copyOwner(draft, old))
	}
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil { // so that a crash brings no removed user back. Windows cannot do this
		_, _ = folder.Sync(), folder.Close()
	}
	return nil
}
