package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// hadoop is a backend in a folder of HDFS.
type hadoop struct {
	clients *hdfsPool
	root    string
}

func (h *hadoop) path(name string) string { return path.Join(h.root, name) }

func (h *hadoop) put(ctx context.Context, name string, content *io.SectionReader) error {
	part, begun := h.path(partName(name)), false
	err := h.clients.use(ctx, func(client *hdfs.Client) error {
		if err := client.MkdirAll(path.Dir(part), 0o750); err != nil {
			return err
		}
		begun = true
		if err := writeHDFS(ctx, client, part, content); err != nil {
			return err
		}
		return client.Rename(part, h.path(name))
	})
	if err != nil && begun {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
		defer cancel()
		_ = h.clients.use(ctx, func(client *hdfs.Client) error { return client.Remove(part) }) // if this fails, List shows the part
	}
	return err
}

func writeHDFS(ctx context.Context, client *hdfs.Client, name string, content *io.SectionReader) error {
	defaults, err := client.ServerDefaults()
	if err != nil {
		return err
	}
	file, err := client.CreateFile(name, defaults.Replication, defaults.BlockSize, 0o640)
	if err != nil {
		return err
	}
	// Closing a block does not bring it to the data nodes' disks, and a sync covers only the current one.
	for offset := int64(0); err == nil && offset < content.Size(); offset += defaults.BlockSize {
		err = copyAll(file, io.NewSectionReader(content, offset, min(defaults.BlockSize, content.Size()-offset)))
		if err == nil {
			err = file.Sync()
		}
	}
	if err == nil {
		err = closeHDFS(ctx, file)
	}
	if err != nil {
		_ = file.Abandon() // this ends the writer's goroutines
	}
	return err
}

// closeHDFS waits until the name node has heard of the last block from the data nodes.
func closeHDFS(ctx context.Context, file *hdfs.FileWriter) error {
	for pause := time.Millisecond; ; pause *= 2 {
		err := file.Close()
		if !hdfs.IsErrReplicating(err) || pause > stallTime/2 {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (h *hadoop) get(ctx context.Context, name string, offset int64) (object, error) {
	client, release, err := h.clients.take(ctx)
	if err != nil {
		return object{}, err
	}
	file, err := openHDFSFile(client, h.path(name), offset)
	if err != nil {
		release(err)
		return object{}, err
	}
	return object{&hdfsReader{file: file, release: release}, fileID(file.Stat())}, nil
}

func openHDFSFile(client *hdfs.Client, name string, offset int64) (*hdfs.FileReader, error) {
	file, err := client.Open(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && file.Stat().IsDir() {
		return nil, errAbsent
	}
	if err != nil {
		return nil, err
	}
	// The client asks for the size and for the blocks apart, and each time by name. An empty read asks for the blocks now,
	// so that we can check that both are of one file.
	if _, err := file.Read(nil); err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
		return nil, err
	}
	now, err := client.Stat(name)
	if err != nil {
		return nil, err
	}
	if fileID(now) != fileID(file.Stat()) {
		return nil, errChanged
	}
	_, err = file.Seek(min(offset, now.Size()), io.SeekStart)
	return file, err
}

func fileID(info fs.FileInfo) string {
	return strconv.FormatUint(info.Sys().(*hdfs.FileStatus).GetFileId(), 10)
}

// hdfsReader holds its client until it is closed.
type hdfsReader struct {
	file    *hdfs.FileReader
	release func(error)
	err     error
}

func (r *hdfsReader) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
		if at, _ := r.file.Seek(0, io.SeekCurrent); at >= r.file.Stat().Size() {
			return n, io.EOF
		}
		err = io.ErrUnexpectedEOF
	}
	r.err = err
	return n, err
}

func (r *hdfsReader) Close() error {
	defer r.release(r.err)
	return r.file.Close()
}

func (h *hadoop) list(ctx context.Context, folder string) (names []string, err error) {
	err = h.clients.use(ctx, func(client *hdfs.Client) error {
		names, err = h.walk(client, folder, nil)
		return err
	})
	return names, err
}

func (h *hadoop) walk(client *hdfs.Client, folder string, names []string) ([]string, error) {
	var entries []fs.FileInfo
	open, err := client.Open(h.path(folder))
	if err == nil && open.Stat().IsDir() {
		entries, err = open.Readdir(0) // it asks page by page
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if !entry.IsDir() {
			names = append(names, name)
		} else if names, err = h.walk(client, name, names); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (h *hadoop) remove(ctx context.Context, name string) error {
	return h.clients.use(ctx, func(client *hdfs.Client) error {
		info, err := client.Stat(h.path(name))
		if err == nil && info.IsDir() {
			return nil
		}
		if err == nil {
			err = client.Remove(h.path(name))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		// Folders that are now empty go too, as each takes memory on the name node. Remove refuses the others.
		for parent := path.Dir(name); err == nil && parent != "."; parent = path.Dir(parent) {
			if client.Remove(h.path(parent)) != nil {
				break
			}
		}
		return err
	})
}

func (h *hadoop) close() error {
	h.clients.close()
	return nil
}

func (h *hadoop) explain(err error) error {
	const login = "Check HADOOP_USER_NAME or the Kerberos ticket, and that HADOOP_CONF_DIR has the cluster's core-site.xml"
	remote, isRemote := errors.AsType[hdfsError](err)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return final(fmt.Errorf("%w. The user must be able to read and write %s. %s", err, h.root, login))
	case errors.Is(err, fs.ErrExist), errors.Is(err, fs.ErrInvalid):
		return final(err)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errChanged): // another call got in between
		return err
	case strings.Contains(err.Error(), "SASL handshake"): // the client keeps only the text
		return fmt.Errorf("%w. %s", err, login)
	case !isRemote:
		return fmt.Errorf("%w. Check that HDFS is up, and that this machine reaches its data nodes and its name nodes (%s)", err, strings.Join(h.clients.options.Addresses, ", "))
	}
	message, _, _ := strings.Cut(remote.Message(), "\n") // a Java stack follows
	err = fmt.Errorf("%w: %s. See the name node's log", err, strings.TrimSuffix(message, "."))
	switch remote.Exception()[strings.LastIndex(remote.Exception(), ".")+1:] {
	case "RetriableException", "SafeModeException", "NotReplicatedYetException", "LeaseExpiredException", "FileNotFoundException", "IOException":
		return err
	}
	return final(err)
}

// hdfsError is an exception that a name node sent.
type hdfsError interface {
	error
	hdfs.Error
}
