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
	local, err := s.folder.fs.OpenReadWrite(s.parcelPath(number))
	if t := s.term.Load(); t != nil && err == nil {
		return t.watch(number, local)
	}
	return local, err
}

// SyncParcels makes everything written to these parcels durable.
func (s *Store) SyncParcels(numbers []uint64) error {
	for _, number := range numbers {
		file, err := s.folder.fs.OpenReadWrite(s.parcelPath(number))
		if err != nil {
			return err
		}
		if t := s.term.Load(); t != nil {
			err = t.withParcel(number, func(p *sharedParcel) error { return t.uploadParcel(number, p, file) })
		}
		if err := errors.Join(err, file.SyncData(), file.Close()); err != nil {
			return err
		}
	}
	return errors.Join(s.folder.syncFolder(s.folder.join(parcelsFolder)), s.folder.syncFolder(s.folder.path))
}

// RemoveParcel removes a parcel. It is not an error if the parcel is absent.
func (s *Store) RemoveParcel(number uint64) error {
	if t := s.term.Load(); t != nil {
		return errors.Join(t.removeParcel(number), s.removeLocalParcel(number))
	}
	return s.removeLocalParcel(number)
}

func (s *Store) removeLocalParcel(number uint64) error {
	if err := s.folder.fs.Remove(s.parcelPath(number)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// KeepParcels removes all parcels except these.
func (s *Store) KeepParcels(numbers []uint64) error {
	if t := s.term.Load(); t != nil {
		all, err := t.parcelNumbers()
		if err := errors.Join(err, each(without(all, numbers), t.removeParcel)); err != nil {
			return err
		}
	}
	return s.keepLocalParcels(numbers)
}

func (s *Store) keepLocalParcels(numbers []uint64) error {
	all, err := s.localParcels()
	return errors.Join(err, each(without(all, numbers), s.removeLocalParcel))
}

func without(all, numbers []uint64) []uint64 {
	return slices.DeleteFunc(all, func(number uint64) bool { return slices.Contains(numbers, number) })
}

func (s *Store) localParcels() (numbers []uint64, _ error) {
	names, err := s.folder.fs.List(s.folder.join(parcelsFolder))
	for _, name := range names {
		if number, foreign := strconv.ParseUint(name, 10, 64); foreign == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}
