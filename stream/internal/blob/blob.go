// Package blob keeps whole files in a place that several machines share: a folder, an S3 bucket or HDFS.
package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Store holds objects by name. It is safe for concurrent use, also by several processes.
//
// A name is a slash-separated path with no empty, "." or ".." element. No name may be the folder of another.
type Store interface {
	// Put stores the first size bytes of content, and replaces what had the name.
	// It is all or nothing, durable on return, and may be repeated. After an error, the object may be old or new.
	Put(ctx context.Context, name string, content io.ReaderAt, size int64) error
	// Get opens an object. Reading stops when ctx ends. The error is [io/fs.ErrNotExist] only if the object
	// really is absent: never for a missing bucket, an unmounted folder or a refused login.
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	// List returns the full names below folder, at any depth, sorted. "" is the whole store, and an absent folder is empty.
	// What an unfinished Put left behind is listed as NAME.part-…, so that it can be removed.
	List(ctx context.Context, folder string) ([]string, error)
	// Remove deletes an object. An absent name is no error.
	Remove(ctx context.Context, name string) error
	// Close releases the connections.
	Close() error
}

// Open returns the store at a folder's path, s3://bucket/prefix or hdfs://namenode/path.
// A folder must exist: creating it could hide that its disk is not mounted.
func Open(location string) (Store, error) {
	if location == "" {
		return nil, errors.New("the store has no location: give a folder, s3://bucket/prefix or hdfs://namenode/path")
	}
	if IsURL(location) {
		return nil, fmt.Errorf("only a folder can be a store yet")
	}
	folder, err := openFolder(location)
	if err != nil {
		return nil, err
	}
	return &store{folder, location}, nil
}

// IsURL reports whether location starts with a scheme and "://", and so is no folder's path.
// Open refuses the schemes that it does not know.
func IsURL(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	// One letter is a drive on Windows.
	return found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\`)
}
