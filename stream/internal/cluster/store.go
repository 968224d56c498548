package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"sluice/stream/internal/blob"
	"sluice/stream/internal/fault"
)

// sharedFiles is one folder of the shared store. It implements [state.SharedFiles], whose calls have no context.
type sharedFiles struct {
	ctx    context.Context
	store  blob.Store
	folder string
}

func (f sharedFiles) in(folder string) sharedFiles { return sharedFiles{f.ctx, f.store, folder} }

func (f sharedFiles) until(ctx context.Context) sharedFiles {
	return sharedFiles{ctx, f.store, f.folder}
}

func storeError(err error) error {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fault.Unavailablef("the cluster's store cannot be used: %w", err)
}

func (f sharedFiles) Put(name string, content io.ReaderAt, size int64) error {
	return storeError(f.store.Put(f.ctx, path.Join(f.folder, name), content, size))
}

func (f sharedFiles) Get(name string) (io.ReadCloser, error) {
	content, err := f.store.Get(f.ctx, path.Join(f.folder, name))
	return content, storeError(err)
}

func (f sharedFiles) List(folder string) ([]string, error) {
	folder = path.Join(f.folder, folder)
	names, err := f.store.List(f.ctx, folder)
	for i := range names {
		names[i] = strings.TrimPrefix(names[i], folder+"/")
	}
	return names, storeError(err)
}

func (f sharedFiles) Remove(name string) error {
	return storeError(f.store.Remove(f.ctx, path.Join(f.folder, name)))
}

func (f sharedFiles) removeAll() error {
	names, err := f.List("")
	for _, name := range names {
		err = errors.Join(err, f.Remove(name))
	}
	return err
}

func (f sharedFiles) putJSON(name string, value any) error {
	encoded, _ := json.Marshal(value) // each has only plain values
	return f.Put(name, bytes.NewReader(encoded), int64(len(encoded)))
}

func (f sharedFiles) getJSON(name string, value any) (found bool, _ error) {
	content, err := f.Get(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer content.Close()
	return true, storeError(json.NewDecoder(content).Decode(value))
}
