package folder

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"

	"sluice/sinks/internal/target"
)

// Hive and Spark ignore names that start with an underscore.
const (
	// Own has each load's position, lock and staged files.
	Own = "_sluice"
	// Withdrawn has a file for each published folder from which rows have been withdrawn.
	Withdrawn = "_withdrawn"
	// ownerFile holds the id of the load that published the folder.
	ownerFile   = "_LOAD"
	successFile = "_SUCCESS"
)

type conn struct {
	target.NoSQL
	root, table, load string
	fault             func(context.Context) error
	lock              *flock.Flock
}

func (c *conn) path(names ...string) string {
	return filepath.Join(append([]string{c.root, c.table}, names...)...)
}

func (c *conn) staging() string { return c.path(Own, c.load) }

func (c *conn) change(ctx context.Context, act func() error) error {
	if c.fault == nil {
		return act()
	} else if err := c.fault(ctx); err != nil {
		return err
	}
	return errors.Join(act(), c.fault(ctx))
}

// Open never creates the parent of the sink's folder, because a missing parent may be a failed mount.
func (c *conn) Open(ctx context.Context, table string, create bool) error {
	c.table = table
	if _, err := os.Stat(filepath.Dir(c.root)); err != nil {
		return target.Errorf(target.Fatal, "the folder above %s cannot be reached (%w): create it", c.root, errors.Unwrap(err))
	} else if create {
		return c.change(ctx, func() error { return os.MkdirAll(c.path(Own), 0o777) })
	}
	_, err := os.Stat(c.path())
	if errors.Is(err, fs.ErrNotExist) {
		return target.Errorf(target.Fatal, "the folder %s %w", c.path(), target.ErrAbsent)
	}
	return err
}

func (c *conn) Claim(ctx context.Context, load string) ([]byte, error) {
	c.load = load
	c.lock = flock.New(c.staging() + ".lock")
	err := c.change(ctx, func() error {
		if err := os.MkdirAll(c.path(Own), 0o777); err != nil {
			return err
		}
		locked, err := c.lock.TryLock()
		if err == nil && !locked {
			return target.Errorf(target.Transient, "another process is writing this load")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return readIfThere(c.staging() + ".json")
}

func (c *conn) Positions(ctx context.Context, table string) (map[string]target.Position, error) {
	if err := c.Open(ctx, table, false); err != nil && !errors.Is(err, target.ErrAbsent) {
		return nil, err
	}
	entries, err := os.ReadDir(c.path(Own))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	positions := map[string]target.Position{}
	for _, entry := range entries {
		load, isPosition := strings.CutSuffix(entry.Name(), ".json")
		if !isPosition {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		content, err := os.ReadFile(c.path(Own, entry.Name()))
		if err != nil {
			return nil, err
		}
		positions[load] = target.Position{Content: content, Changed: info.ModTime()}
	}
	return positions, nil
}

func readIfThere(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

func (c *conn) Record(ctx context.Context, position []byte) error {
	return c.replace(ctx, c.staging()+".json", position)
}

// replace writes a file atomically and durably.
func (c *conn) replace(ctx context.Context, path string, content []byte) error {
	draft := c.staging() + ".new"
	if err := c.write(ctx, draft, content); err != nil {
		return err
	}
	return c.move(ctx, draft, path)
}

func (c *conn) write(ctx context.Context, path string, content []byte) error {
	file, err := c.create(ctx, path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func (c *conn) move(ctx context.Context, from, to string) error {
	return c.change(ctx, func() error {
		if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
			return err
		}
		if err := os.Rename(from, to); err != nil {
			return err
		}
		return errors.Join(syncFolder(filepath.Dir(to)), syncFolder(filepath.Dir(from)))
	})
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	if runtime.GOOS == "windows" {
		return nil
	}
	return folder.Sync()
}

func (c *conn) Staged() (bool, error) {
	_, err := os.Stat(c.staging())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (c *conn) Unstage(ctx context.Context) error {
	return c.change(ctx, func() error { return os.RemoveAll(c.staging()) })
}

func (c *conn) Create(ctx context.Context, path string) (io.WriteCloser, error) {
	if !filepath.IsLocal(path) {
		return nil, target.Errorf(target.Fatal, "%q cannot be the name of a file", path)
	}
	return c.create(ctx, filepath.Join(c.staging(), path))
}

// A durableFile is synced when it is closed.
type durableFile struct{ *os.File }

func (f durableFile) Close() error { return errors.Join(f.Sync(), f.File.Close()) }

func (c *conn) create(ctx context.Context, path string) (io.WriteCloser, error) {
	var file *os.File
	err := c.change(ctx, func() (err error) {
		if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
			file, err = os.Create(path)
		}
		return err
	})
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return durableFile{file}, nil
}

// Seal adds the load's id to the folder's name if the name is taken, as by another installation's load.
func (c *conn) Seal(ctx context.Context, batch string) (name string, _ error) {
	name = batch
	if strings.ContainsAny(name[:1], "._") {
		name = "batch" + name
	}
	if _, err := os.Lstat(c.path(name)); err == nil {
		name += "." + c.load
	}
	if err := c.write(ctx, filepath.Join(c.staging(), ownerFile), []byte(c.load)); err != nil {
		return "", err
	}
	if err := c.write(ctx, filepath.Join(c.staging(), successFile), nil); err != nil {
		return "", err
	}
	return name, filepath.WalkDir(c.staging(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return syncFolder(path)
		}
		return err
	})
}

func (c *conn) Publish(ctx context.Context, name string) error {
	return c.move(ctx, c.staging(), c.path(name))
}

func (c *conn) Retract(ctx context.Context, name string) error {
	owner, err := readIfThere(c.path(name, ownerFile))
	if err == nil && name != "" && string(owner) == c.load {
		err = c.move(ctx, c.path(name), c.staging())
	}
	if err != nil {
		return err
	}
	return c.change(ctx, func() error { return errors.Join(os.RemoveAll(c.staging()), os.RemoveAll(c.withdrawnPath(name))) })
}

func (c *conn) withdrawnPath(name string) string { return c.path(Withdrawn, name+"."+c.load+".csv") }

func (c *conn) Withdraw(ctx context.Context, name string, edit func(list []byte) []byte) error {
	list, err := readIfThere(c.withdrawnPath(name))
	if err != nil {
		return err
	}
	return c.replace(ctx, c.withdrawnPath(name), edit(list))
}

func (c *conn) Close() {
	if c.lock != nil {
		_ = c.lock.Unlock()
	}
}
