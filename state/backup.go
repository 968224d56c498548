package state

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// A backup is a zip file of a state folder's own files. Its checksums and
// its closing directory show any damage, and any tool can list it.
const (
	manifestFile  = "backup.json"
	restoringLine = "sluice state, being restored\n"
)

// A Manifest says what a backup holds.
type Manifest struct {
	Format     int       `json:"format"`
	Time       time.Time `json:"time"`
	Batches    int       `json:"batches"`
	DNDEntries int       `json:"dnd_entries"`
}

// storedManifest is the content of manifestFile.
type storedManifest struct {
	Manifest
	Commits uint64 `json:"commits"`          // for the witness
	Member  bool   `json:"member,omitempty"` // it is of a cluster
}

// Backup writes a consistent copy of the state, while commits continue. It first reads everything,
// and writes nothing if the database or a stored file is damaged.
func (s *Store) Backup(out io.Writer, now time.Time) error {
	if err := s.fetchParcels(); err != nil {
		return err
	}
	return s.withCopy(true, func(frozen *Store) error {
		if err := frozen.verifyDatabase(); err != nil {
			return fmt.Errorf("no backup was written: %w", err)
		}
		batches, err := frozen.Batches()
		if err != nil {
			return err
		}
		if err := frozen.verifyFiles(batches, s); err != nil {
			return err
		}
		return frozen.writeArchive(out, batches, []string{dbFolder, parcelsFolder}, now)
	})
}

// verifyFiles names the first damaged file, and counts the others. s is a copy of live. In a cluster, both fetch a damaged file again.
func (s *Store) verifyFiles(batches []Batch, live *Store) error {
	var failures []error
	for _, b := range batches {
		err := s.verifyStored(b)
		if err != nil && live.evict(b) && s.evict(b) {
			err = s.verifyStored(b)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("no backup was written, because of batch %s: %w, or take the batch back with sluice batch undo --contacts keep", b.ID, err))
		}
	}
	switch len(failures) {
	case 0:
		return nil
	case 1:
		return failures[0]
	}
	return fmt.Errorf("%w. sluice verify lists all %d such batches", failures[0], len(failures))
}

func (s *Store) verifyStored(b Batch) error {
	if b.File == 0 {
		return nil
	}
	stored, err := s.openStored(b)
	if err != nil {
		return err
	}
	_, err = computeChecksums(b, stored.file, stored.want.size)
	return errors.Join(err, stored.Close())
}

// writeArchive packs the files of batches, and whole folders. It is for a copy from [Store.withCopy].
func (s *Store) writeArchive(out io.Writer, batches []Batch, folders []string, now time.Time) error {
	archive := zip.NewWriter(out)
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: now})
	}
	names, err := s.archivedFiles(batches, folders)
	if err != nil {
		return err
	}
	w, err := create(manifestFile)
	if err != nil {
		return err
	}
	manifest := Manifest{Format: formatVersion, Time: now, Batches: len(batches), DNDEntries: s.catalog.DNDEntries}
	if err := json.NewEncoder(w).Encode(storedManifest{manifest, s.catalog.Commits, s.catalog.Member.Cluster != ""}); err != nil {
		return err
	}
	if err := each(names, func(name string) error { return s.folder.pack(name, create) }); err != nil {
		return err
	}
	return archive.Close()
}

func backedUp() []string { return []string{dbFolder, filesFolder, parcelsFolder} }

// archivedFiles leaves out the stored files that no batch needs, such as one that an erasure has just replaced.
func (s *Store) archivedFiles(batches []Batch, folders []string) (files []string, _ error) {
	for _, b := range batches {
		if b.File != 0 {
			files = append(files, filesFolder+"/"+storedName(b.File))
		}
	}
	for _, dir := range folders {
		names, err := s.folder.fs.List(s.folder.join(dir))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if name != pebbleLockFile {
				files = append(files, dir+"/"+name)
			}
		}
	}
	slices.Sort(files)
	return files, nil
}

func (f folder) pack(name string, create func(name string) (io.Writer, error)) error {
	file, size, err := f.open(f.join(name))
	if err != nil {
		return err
	}
	defer file.Close()
	w, err := create(name)
	if err == nil {
		_, err = io.CopyBuffer(w, io.NewSectionReader(file, 0, size), make([]byte, 256<<10))
	}
	return err
}
