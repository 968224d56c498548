package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// SharedFiles is where a cluster keeps its stored files and parcels. A node's own copies are only a cache.
//
// Each name starts with the number of the term that wrote it. A leader removes no file of a later term, so one
// that has been replaced without noticing can do no harm.
type SharedFiles interface {
	// Put is atomic and durable.
	Put(name string, content io.ReaderAt, size int64) error
	// Get fails with [fs.ErrNotExist] if the file is absent.
	Get(name string) (io.ReadCloser, error)
	// List returns the sorted names in a folder. What an unfinished Put has left is among them, as its name and ".part-…".
	List(folder string) ([]string, error)
	// Remove succeeds if the file is absent.
	Remove(name string) error
}

// Share sets where the cluster's files are. Call it before the store is used by more than one goroutine.
func (s *Store) Share(files SharedFiles) error {
	s.shared = files
	if s.catalog.Member.Cluster == "" {
		return nil
	}
	return s.keepLocalParcels(nil) // a crash has left them, and other leaders may have come since
}

const termDigits = "%020d"

func termOf(name string) int64 {
	digits, _, _ := strings.Cut(name, "-")
	term, _ := strconv.ParseInt(digits, 10, 64)
	return term
}

// sharedName returns the name of a stored file in the shared folder of batches.
func sharedName(db keySource, file uint64) (string, error) {
	name := fmt.Sprintf(termDigits+"-%s", 0, storedName(file)) // the file is older than the cluster
	_, err := get(db, sharedNameKey.numbered(file), func(value []byte) error {
		name = string(value)
		return nil
	})
	return name, err
}

// Upload copies a finished draft to the shared files, so that its commit need not wait for that. Outside a cluster it does nothing.
func (s *Store) Upload(d *Draft) error {
	t := s.term.Load()
	if t == nil || d.uploadedIn == t {
		return nil
	}
	name := fmt.Sprintf(termDigits+"-%s%s", t.number, rand.Text(), storedSuffix)
	t.uploading.Store(name, true)
	if err := s.shared.Put(filesFolder+"/"+name, d, d.Size()); err != nil {
		t.uploading.Delete(name)
		return err
	}
	d.uploadedIn, d.sharedName = t, name
	return nil
}

// release lets [Term.RemoveUnused] look at a file.
func (t *Term) release(name string) {
	if t.abandoned.Load() == nil { // otherwise a delta in the log may refer to it
		t.uploading.Delete(name)
	}
}

// sharedBatches returns the batches that have a file, by its shared name.
func (s *Store) sharedBatches() (map[string]Batch, error) {
	v, err := s.newView() // so that no commit comes between a batch and its name
	if err != nil {
		return nil, err
	}
	defer v.close()
	batches, err := readBatches(v)
	byName := map[string]Batch{}
	for _, b := range batches {
		if b.File == 0 {
			continue
		}
		name, err := sharedName(v, b.File)
		if err != nil {
			return nil, err
		}
		byName[name] = b
	}
	return byName, err
}

// RemoveUnused removes the shared files that no batch needs, and the parcels that could not be removed earlier.
func (t *Term) RemoveUnused() error {
	if err := t.retryRemovals(); err != nil {
		return err
	}
	names, err := t.store.shared.List(filesFolder)
	if err != nil {
		return err
	}
	// A file is uploading until a batch refers to it, so look at the uploads first.
	names = slices.DeleteFunc(names, func(name string) bool {
		whole, _, _ := strings.Cut(name, ".part-")
		_, uploading := t.uploading.Load(whole)
		return uploading || termOf(name) > t.number
	})
	needed, err := t.store.sharedBatches()
	if err != nil {
		return err
	}
	return each(names, func(name string) error {
		if _, found := needed[name]; found {
			return nil
		}
		return t.store.shared.Remove(filesFolder + "/" + name)
	})
}

// UploadMissing copies to the shared files each stored file that they lack. It goes on after a failure.
// Before each upload it calls isCurrent, because an out-of-date state would bring back a file that an erasure has removed.
func (s *Store) UploadMissing(isCurrent func() error) error {
	needed, err := s.sharedBatches()
	if err != nil {
		return err
	}
	names, err := s.shared.List(filesFolder)
	if err != nil {
		return err
	}
	var failures []error
	for name, b := range needed {
		if _, found := slices.BinarySearch(names, name); found {
			continue
		}
		if err := isCurrent(); err != nil {
			return err
		}
		if err := s.uploadStored(name, b); err != nil {
			failures = append(failures, fmt.Errorf("batch %s: %w", b.ID, err))
		}
	}
	return errors.Join(failures...)
}

func (s *Store) uploadStored(name string, b Batch) error {
	if err := s.verifyStored(b); err != nil { // or else the damage would look like a failure of the upload
		return err
	}
	file, err := s.OpenFile(b)
	if err != nil {
		return err
	}
	return errors.Join(s.shared.Put(filesFolder+"/"+name, file, file.Size()), file.Close())
}

// Fetch copies a batch's file from the shared files, unless this node has it.
func (s *Store) Fetch(b Batch) error {
	if err := s.fetch(b); err != nil {
		return fmt.Errorf("the stored file of batch %s cannot be fetched: %w", b.ID, err)
	}
	return nil
}

func (s *Store) fetch(b Batch) error {
	isCached := func() bool {
		_, err := s.folder.fs.Stat(s.folder.storedPath(b.File))
		return !errors.Is(err, fs.ErrNotExist)
	}
	if s.shared == nil || b.File == 0 || isCached() {
		return nil
	}
	s.fetching.Lock()
	defer s.fetching.Unlock()
	if isCached() {
		return nil
	}
	name, err := sharedName(s.db, b.File)
	if err != nil {
		return err
	}
	draft, err := s.Download(filesFolder + "/" + name)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if draft.Checksum() != b.Checksum {
		return fmt.Errorf("the shared store's copy of the stored file %s has changed: delete %s there, and a leader that has the file puts it back", storedName(b.File), name)
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	s.mu.RLock() // a commit that drops the file then comes wholly before or after
	defer s.mu.RUnlock()
	if current, _, err := s.Batch(b.ID); err != nil || current.File != b.File {
		return err
	}
	return s.folder.store(draft, b.File)
}

// Download copies a shared file into a draft. The caller must discard it.
func (s *Store) Download(name string) (*Draft, error) {
	content, err := s.shared.Get(name)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	draft, err := s.NewDraft()
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyBuffer(draft, struct{ io.Reader }{content}, make([]byte, 256<<10)); err != nil {
		draft.Discard()
		return nil, err
	}
	return draft, nil
}

// evict drops this node's copy of a stored file, and reports whether it has. It never drops the only copy.
func (s *Store) evict(b Batch) bool {
	name, err := sharedName(s.db, b.File)
	if err != nil || s.shared == nil {
		return false
	}
	shared, err := s.shared.Get(filesFolder + "/" + name)
	return err == nil && errors.Join(shared.Close(), s.folder.removeStored(b.File)) == nil
}

// damagedCopy returns the error for a stored file that has changed.
func (s *Store) damagedCopy(b Batch) error {
	if s.evict(b) {
		return fmt.Errorf("this node's copy of the stored file %s had changed, and will be fetched again: try again", storedName(b.File))
	}
	return changedFile(b)
}
