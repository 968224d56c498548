package inbox

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"sluice/stream/internal/blob"
)

// A place is where the inbox is: on a disk, or in S3 or HDFS.
type place interface {
	// list starts one poll.
	list(ctx context.Context) readFolder
	// pause returns the time until the next poll.
	pause() time.Duration
}

// A readFolder returns the entries of a folder, whose path starts from the inbox.
type readFolder func(folder string) ([]entry, error)

type entry struct {
	name              string
	isFolder, isPlain bool
	size              int64
	modified          time.Time
}

func newPlace(location string) place {
	if blob.IsURL(location) {
		return &remotePlace{url: location}
	}
	return localPlace(location)
}

type localPlace string

func (localPlace) pause() time.Duration { return 500 * time.Millisecond }

func (p localPlace) list(context.Context) readFolder {
	return func(folder string) (entries []entry, _ error) {
		found, err := os.ReadDir(filepath.Join(string(p), folder))
		for _, e := range found {
			if info, err := e.Info(); err == nil { // or else it has just gone
				entries = append(entries, entry{e.Name(), e.IsDir(), e.Type().IsRegular(), info.Size(), info.ModTime()})
			}
		}
		return entries, err
	}
}

type remotePlace struct {
	url  string
	took time.Duration // the last listing
}

// pause keeps the listings to a tenth of the time, since each covers all that was ever sent and is still there.
func (p *remotePlace) pause() time.Duration { return max(5*time.Second, 9*p.took) }

func (p *remotePlace) list(ctx context.Context) readFolder {
	start, folders := time.Now(), map[string][]entry{}
	err := withStore(p.url, func(store blob.Store, root string) error {
		files, err := store.Find(ctx, root)
		for _, file := range files {
			name := strings.TrimPrefix(strings.TrimPrefix(file.Name, root), "/")
			if name == "" || path.Clean(name) != name || strings.HasSuffix(name, blob.FolderMark) {
				continue
			}
			e := entry{name: path.Base(name), isPlain: true, size: file.Size, modified: file.Modified}
			for known := false; !known; e = (entry{name: path.Base(name), isFolder: true}) {
				name = path.Dir(name)
				known = folders[name] != nil || name == "."
				folders[name] = append(folders[name], e)
			}
		}
		return err
	})
	if err == nil {
		p.took = time.Since(start)
	}
	return func(folder string) ([]entry, error) { return folders[filepath.ToSlash(folder)], err }
}

// withStore calls use with a URL's bucket or file system, and the name in it.
func withStore(url string, use func(store blob.Store, name string) error) error {
	root, name := blob.Split(url)
	store, err := blob.Open(root)
	if err != nil {
		return err
	}
	defer store.Close()
	return use(store, name)
}
