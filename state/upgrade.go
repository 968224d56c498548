package state

import (
	"fmt"

	"github.com/cockroachdb/pebble"
)

// UpgradedNote is the key of a note that [Open] leaves when it upgrades a folder from format 1.
// The caller removes it once it has brought its own records up to date.
const UpgradedNote = "upgraded"

// upgrade brings a folder from an older format, or from zero if it is new, to the current one.
// The format file changes last. A crash before that leaves a folder that is upgraded again.
func (s *Store) upgrade(from int) error {
	if from == 1 {
		if err := s.indexBatches(); err != nil {
			return err
		}
	}
	return s.folder.writeFormat(fmt.Sprintf(formatLine, formatVersion))
}

// indexBatches builds the indexes that format 1 lacks. It marks every batch as open, since only the caller knows which are.
func (s *Store) indexBatches() error {
	batches, err := s.Batches()
	if err != nil {
		return err
	}
	write := s.db.NewBatch()
	defer write.Close()
	clearIndex := func(index keyKind) error { return write.DeleteRange([]byte{byte(index)}, []byte{byte(index) + 1}, nil) }
	return untilError(
		s.folder.checkRoom,
		func() error { return each([]keyKind{orderKey, openKey}, clearIndex) }, // an earlier attempt may have left entries
		func() error { return each(batches, func(b Batch) error { b.Open = true; return writeBatch(write, b) }) },
		func() error { return write.Set(noteKey.named(UpgradedNote), []byte("true"), nil) },
		func() error { return write.Commit(pebble.Sync) },
	)
}
