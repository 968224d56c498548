package state

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strconv"
)

// A Parcel is the file of a partial batch, which arrives in pieces. Unlike a [Draft], it survives a
// crash, so a [Note] must record which of its bytes are valid.
type Parcel interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

func (s *Store) parcelPath(number uint64) string {
	return s.folder.join(parcelsFolder, strconv.FormatUint(number, 10))
}

// OpenParcel creates the parcel if it is not there.
func (s *Store) OpenParcel(number uint64) (Parcel, error) {
	return s.folder.fs.OpenReadWrite(s.parcelPath(number))
}

// SyncParcels makes everything written to these parcels durable.
func (s *Store) SyncParcels(numbers []uint64) error {
	for _, number := range numbers {
		file, err := s.folder.fs.OpenReadWrite(s.parcelPath(number))
		if err != nil {
			return err
		}
		if err := errors.Join(file.SyncData(), file.Close()); err != nil {
			return err
		}
	}
	return errors.Join(s.folder.syncFolder(s.folder.join(parcelsFolder)), s.folder.syncFolder(s.folder.path))
}

// RemoveParcel removes a parcel. It is not an error if the parcel is absent.
func (s *Store) RemoveParcel(number uint64) error {
	if err := s.folder.fs.Remove(s.parcelPath(number)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// KeepParcels removes all parcels except these.
func (s *Store) KeepParcels(numbers []uint64) error {
	names, err := s.folder.fs.List(s.folder.join(parcelsFolder))
	for _, name := range names {
		if number, foreign := strconv.ParseUint(name, 10, 64); foreign == nil && !slices.Contains(numbers, number) {
			err = errors.Join(err, s.RemoveParcel(number))
		}
	}
	return err
}
