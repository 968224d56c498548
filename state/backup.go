package state

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"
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

// Backup writes a consistent copy of the state. It blocks commits only while it links the files.
func (s *Store) Backup(out io.Writer, now time.Time) error {
	frozen := folder{s.folder.fs, s.spoolPath()}
	defer frozen.fs.RemoveAll(frozen.path) //nolint:errcheck // or else the next Open does
	manifest, err := s.linkFiles(frozen)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(out)
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: now})
	}
	w, err := create(manifestFile)
	manifest.Time = now
	if err == nil {
		err = json.NewEncoder(w).Encode(manifest)
	}
	if err != nil {
		return err
	}
	for _, dir := range backedUp() {
		names, err := frozen.fs.List(frozen.join(dir))
		slices.Sort(names)
		if err == nil {
			err = each(names, func(name string) error { return frozen.pack(dir, name, create) })
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func backedUp() []string { return []string{dbFolder, filesFolder, parcelsFolder} }

func (s *Store) linkFiles(into folder) (Manifest, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	batches, err := s.Batches()
	if err == nil {
		err = s.db.Checkpoint(into.join(dbFolder), pebble.WithFlushedWAL())
	}
	if err != nil {
		return Manifest{}, err
	}
	link := func(dir, name string) error {
		return vfs.LinkOrCopy(into.fs, s.folder.join(dir, name), into.join(dir, name))
	}
	parcels, err := into.fs.List(s.folder.join(parcelsFolder))
	if err == nil {
		err = into.create(filesFolder, parcelsFolder)
	}
	for _, name := range parcels {
		if failure := link(parcelsFolder, name); !errors.Is(failure, fs.ErrNotExist) { // its batch has just been audited
			err = cmp.Or(err, failure)
		}
	}
	for _, b := range batches {
		if b.File == 0 {
			continue
		}
		// A missing file must not prevent a backup of the rest.
		if failure := link(filesFolder, storedName(b.File)); errors.Is(failure, fs.ErrNotExist) {
			slog.Warn("the backup lacks a stored file, which is gone from the state folder", "batch", b.ID)
		} else {
			err = cmp.Or(err, failure)
		}
	}
	return Manifest{Format: formatVersion, Batches: len(batches), DNDEntries: s.catalog.DNDEntries}, err
}

func (f folder) pack(dir, name string, create func(name string) (io.Writer, error)) error {
	file, size, err := f.open(f.join(dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	w, err := create(dir + "/" + name)
	if err == nil {
		_, err = io.CopyBuffer(w, io.NewSectionReader(file, 0, size), make([]byte, 256<<10))
	}
	return err
}
