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
// A call tries again after a failure that may pass: for about 20 seconds, or 90 if the server is silent.
// It stops when its context ends.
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
// S3 and HDFS take their settings from the environment, and are first contacted by the first call.
func Open(location string) (Store, error) {
	backend, err := openBackend(location)
	if err != nil {
		return nil, err
	}
	return &store{backend, location}, nil
}

// openBackend keeps a URL that it refuses out of its errors, as there may be a password in it.
func openBackend(location string) (backend, error) {
	if location == "" {
		return nil, errors.New("the store has no location: " + locationHint)
	}
	if !IsURL(location) {
		return openFolder(location)
	}
	// This is not url.Parse, since Hadoop and the AWS tools take a % in a path as it is.
	scheme, rest, _ := strings.Cut(location, "://")
	host, root, _ := strings.Cut(rest, "/")
	root = strings.TrimSuffix(root, "/")
	if strings.Contains(host, "@") || strings.Contains(root, "?") {
		return nil, errors.New("the store's URL cannot hold a login or options: set the AWS_* or HADOOP_* variables instead")
	}
	if root != "" && !validName(root) {
		return nil, errors.New(`the path in the store's URL has a backslash, or an empty, "." or ".." element`)
	}
	switch strings.ToLower(scheme) {
	case "s3":
		return openS3(host, root)
	case "hdfs":
		return openHDFS(host, root)
	}
	return nil, fmt.Errorf("%s:// is no kind of store: %s", scheme, locationHint)
}

const locationHint = "give a folder, s3://bucket/prefix or hdfs://namenode/path"

// IsURL reports whether location starts with a scheme and "://", and so is no folder's path.
// Open refuses the schemes that it does not know.
func IsURL(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	// One letter is a drive on Windows.
	return found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\`)
}
