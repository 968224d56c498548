package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// backend is one kind of storage. It gets valid names, and returns errAbsent for an object that is known not to be there.
type backend interface {
	put(ctx context.Context, name string, content *io.SectionReader) error
	get(ctx context.Context, name string) (io.ReadCloser, error)
	list(ctx context.Context, folder string) ([]string, error)
	remove(ctx context.Context, name string) error
	close() error
}

var errAbsent = fmt.Errorf("%w", fs.ErrNotExist)

// store adds to a backend what all kinds share: the check of names, the order of listings, and the form of errors.
type store struct {
	backend  backend
	location string
}

func (s *store) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return s.do(ctx, "write", name, func() error {
		if size < 0 {
			return fmt.Errorf("the size is %d", size)
		}
		return s.backend.put(ctx, name, io.NewSectionReader(exactContent{ctx, content}, 0, size))
	})
}

func (s *store) Get(ctx context.Context, name string) (object io.ReadCloser, err error) {
	err = s.do(ctx, "read", name, func() error {
		object, err = s.backend.get(ctx, name)
		return err
	})
	if err != nil {
		return nil, err
	}
	return reader{ctx, object}, nil
}

func (s *store) List(ctx context.Context, folder string) (names []string, err error) {
	folder = strings.TrimSuffix(folder, "/")
	err = s.do(ctx, "list", folder, func() error {
		names, err = s.backend.list(ctx, folder)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}

func (s *store) Remove(ctx context.Context, name string) error {
	return s.do(ctx, "remove", name, func() error { return s.backend.remove(ctx, name) })
}

func (s *store) Close() error { return s.backend.close() }

func (s *store) do(ctx context.Context, verb, name string, work func() error) error {
	err := ctx.Err()
	if !validName(name) && (verb != "list" || name != "") {
		err = errors.New("the name is not a relative path with forward slashes")
	}
	if err == nil {
		err = work()
	}
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errAbsent) {
		err = errors.New(err.Error()) // something else is missing, and the caller must not take it for the object
	}
	return fmt.Errorf("cannot %s %q in %s: %w", verb, name, s.location, err)
}

func validName(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.Contains(name, `\`)
}

// partName is where a put writes until it is complete.
func partName(name string) string { return name + ".part-" + rand.Text() }

// exactContent fails when ctx ends, and when the content ends early, which a copy would take for success.
type exactContent struct {
	ctx     context.Context
	content io.ReaderAt
}

func (c exactContent) ReadAt(p []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.content.ReadAt(p, offset)
	if n == len(p) {
		return n, nil
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("the content is shorter than its size")
	}
	return n, err
}

// reader fails when ctx ends.
type reader struct {
	ctx context.Context
	io.ReadCloser
}

func (r reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.ReadCloser.Read(p)
}
