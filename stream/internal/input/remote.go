package input

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sluice/stream/internal/blob"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// remote is a [place] in S3 or HDFS. An audit reads a file several times and out of order, so each is first copied, all into one temporary file.
type remote struct {
	store   blob.Store
	name    string
	scratch Scratch
	size    int64
	copies  map[string]io.ReaderAt
}

func openRemote(url string) (*remote, error) {
	root, name := blob.Split(url)
	store, err := blob.Open(root)
	if err != nil {
		return nil, fault.Usagef("%v", err)
	}
	scratch, err := NewScratch("")
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return &remote{store: store, name: name, scratch: scratch, copies: map[string]io.ReaderAt{}}, nil
}

func (r *remote) list(ctx context.Context) ([]blob.Info, error) {
	files, err := r.store.Find(ctx, r.name)
	if err == nil && len(files) == 0 {
		return nil, fault.BlameSender(fault.Usagef("there is no file there: check its name"))
	}
	for i := range files {
		files[i].Name = strings.TrimPrefix(strings.TrimPrefix(files[i].Name, r.name), "/")
	}
	return slices.DeleteFunc(files, func(file blob.Info) bool { return strings.HasSuffix(file.Name, blob.FolderMark) }), err
}

func (r *remote) stat(ctx context.Context, name string) blob.Info {
	if found, _ := r.store.Find(ctx, path.Join(r.name, name)); len(found) == 1 {
		return found[0]
	}
	return blob.Info{}
}

func (r *remote) open(ctx context.Context, file blob.Info) (io.ReaderAt, error) {
	if copied := r.copies[file.Name]; copied != nil {
		return copied, nil
	}
	content, err := r.store.Get(ctx, path.Join(r.name, file.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errChanged
	} else if err != nil {
		return nil, err
	}
	defer content.Close()
	size, err := io.CopyBuffer(struct{ io.Writer }{r.scratch}, io.LimitReader(content, file.Size+1), make([]byte, min(file.Size+1, table.BufferSize)))
	if err != nil {
		return nil, err
	} else if size != file.Size {
		return nil, errChanged
	}
	r.copies[file.Name] = io.NewSectionReader(r.scratch, r.size, size)
	r.size += size
	return r.copies[file.Name], nil
}

func (r *remote) close() {
	r.scratch.Discard()
	_ = r.store.Close()
}
