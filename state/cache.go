package state

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
)

// maxCached is more than the region tables that an operator has in use at once.
const maxCached = 32

// Cached returns what [Store.Cache] saved under a name, if it is still there and undamaged.
func (s *Store) Cached(name string) ([]byte, bool) {
	file, err := s.folder.readFile(cacheFolder, name)
	if err != nil || len(file) < crc32.Size {
		return nil, false
	}
	data, sum := file[:len(file)-crc32.Size], file[len(file)-crc32.Size:]
	return data, crc32.ChecksumIEEE(data) == binary.LittleEndian.Uint32(sum)
}

// Cache saves data that can be computed again. name must be a safe file name. The data is not part of the state, and may vanish.
func (s *Store) Cache(name string, data []byte) error {
	fs := s.folder.fs
	if names, err := fs.List(s.folder.join(cacheFolder)); err == nil && len(names) >= maxCached {
		for _, old := range names {
			_ = fs.Remove(s.folder.join(cacheFolder, old))
		}
	}
	draft, err := s.NewDraft()
	if err != nil {
		return err
	}
	defer draft.Discard()
	_, err = draft.Write(binary.LittleEndian.AppendUint32(slices.Clip(data), crc32.ChecksumIEEE(data)))
	if err := errors.Join(err, draft.close()); err != nil {
		return err
	}
	return fs.Rename(draft.path, s.folder.join(cacheFolder, name))
}
