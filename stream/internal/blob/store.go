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

// backend is one kind of storage. It gets valid names, and each call is one attempt.
type backend interface {
	put(ctx context.Context, name string, content *io.SectionReader) error
	// get reads from offset on. It returns errAbsent for an object that is known not to be there.
	get(ctx context.Context, name string, offset int64) (object, error)
	list(ctx context.Context, folder string) ([]string, error)
	remove(ctx context.Context, name string) error
	close() error
	// explain adds the next step to an error of the calls above, and marks it with final if it will not pass.
	explain(err error) error
}

// object is an open object. Its version changes when it is replaced.
type object struct {
	io.ReadCloser
	version string
}

// errAbsent differs from the fs.ErrNotExist of anything else that may be missing.
var errAbsent = fmt.Errorf("%w", fs.ErrNotExist)

// store adds to a backend what all kinds share: the check of names, retries, the order of listings, and the form of errors.
type store struct {
	backend  backend
	location string
}

func (s *store) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return s.do(ctx, "write", name, func() error {
		if size < 0 {
			return final(fmt.Errorf("the size is %d", size))
		}
		return s.backend.put(ctx, name, io.NewSectionReader(exactContent{ctx, content}, 0, size))
	})
}

func (s *store) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	r := &reader{ctx: ctx, store: s, name: name}
	err := s.do(ctx, "read", name, func() (err error) {
		r.object, err = s.backend.get(ctx, name, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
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
		err = retry(ctx, s.backend.explain, work)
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

const partMark = ".part-"

// partName is where a put writes until it is complete.
func partName(name string) string { return name + partMark + rand.Text() }

// fromStart returns a reader of its own for one attempt, as an earlier attempt's may still be in use.
func fromStart(content *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(content, 0, content.Size())
}

// copyAll copies in large steps. The wrapper hides a file's ReadFrom, which would take small ones.
func copyAll(to io.Writer, content *io.SectionReader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, content, make([]byte, min(content.Size()+1, 1<<20)))
	return err
}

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
	return n, final(err)
}
