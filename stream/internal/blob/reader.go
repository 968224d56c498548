package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
)

var errChanged = errors.New("it was replaced or removed while it was read")

// reader reads one version of an object. After a broken connection, it goes on where it was.
type reader struct {
	ctx    context.Context
	store  *store
	name   string
	object object // its ReadCloser is nil after a failure
	offset int64
	err    error // what every further Read returns
}

func (r *reader) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	err = r.store.do(r.ctx, "read", r.name, func() (err error) {
		n, err = r.read(p)
		return err
	})
	if err != nil {
		r.err = err
	}
	return n, r.err
}

// read makes one attempt.
func (r *reader) read(p []byte) (int, error) {
	if r.object.ReadCloser == nil {
		if err := r.reopen(); err != nil {
			return 0, err
		}
	}
	n, err := r.object.Read(p)
	r.offset += int64(n)
	switch {
	case err == nil:
	case err == io.EOF: //nolint:errorlint // a wrapped EOF is a broken connection
		r.err = io.EOF
	case n > 0 && !isFinal(r.store.backend.explain(err)):
		r.closeObject() // the next Read opens it again
	default:
		r.closeObject()
		return n, err
	}
	return n, nil
}

func (r *reader) reopen() error {
	again, err := r.store.backend.get(r.ctx, r.name, r.offset)
	if errors.Is(err, errAbsent) {
		return final(errChanged)
	}
	if err != nil {
		return err
	}
	if again.version != r.object.version {
		again.Close()
		return final(errChanged)
	}
	r.object = again
	return nil
}

func (r *reader) closeObject() {
	if r.object.ReadCloser != nil {
		r.object.Close() // nothing was written, so its error means nothing
		r.object.ReadCloser = nil
	}
}

func (r *reader) Close() error {
	r.closeObject()
	r.err = fs.ErrClosed
	return nil
}
