package state

import (
	"fmt"
	"log/slog"

	"github.com/cockroachdb/pebble"
)

// UpgradedNote is the key of a note that [Open] leaves when it upgrades a folder from format 1.
// The caller removes it once it has brought its own records up to date.
const UpgradedNote = "upgraded"

// upgrade brings a folder from an older format, or from zero if it is new, to the current one.
// The format file changes last. A crash before that leaves a folder that is upgraded again.
func (s *Store) upgrade(from int) error {
	write, next := s.db.NewBatch(), s.catalog.head
	defer write.Close()
	if from == 1 {
		if err := s.upgradeBatches(write); err != nil {
			return err
		}
	}
	if next.Commits == 0 {
		next.reserveMergeTable()
	}
	err := untilError(
		func() error { return writeHead(write, &next) },
		func() error { return s.checkWritable(write.Len()) },
		func() error { return write.Commit(pebble.Sync) },
	)
	if err == nil && from == 1 {
		err = s.flush() // the older records have no marks, so the manifest must not lose them without losing the first mark
	}
	if err != nil {
		return err
	}
	// The witness leaves this commit out. The older sluice may yet open the folder, and its head has no count.
	if err := s.reserved.createWitness(0); err != nil {
		return err
	}
	s.catalog.head = next
	return s.reserved.writeFormat(fmt.Sprintf(formatLine, formatVersion))
}

// upgradeBatches adds the indexes and the checksums that format 1 lacks. It marks every batch as open, since only the caller knows which are.
func (s *Store) upgradeBatches(write *pebble.Batch) error {
	batches, err := s.Batches()
	if err != nil {
		return err
	}
	clearKind := func(kind keyKind) error { return write.DeleteRange([]byte{byte(kind)}, []byte{byte(kind) + 1}, nil) }
	return untilError(
		func() error { return each([]keyKind{orderKey, openKey, markKey}, clearKind) }, // an earlier attempt may have left entries
		func() error { return write.Set(markKey.numbered(0), nil, nil) },
		func() error { return each(batches, func(b Batch) error { b.Open = true; return writeBatch(write, b) }) },
		func() error { return each(batches, func(b Batch) error { return s.addChecksums(write, b) }) },
		func() error { return write.Set(noteKey.named(UpgradedNote), []byte("true"), nil) },
	)
}

// addChecksums skips a file that is damaged, so that the rest of the state stays usable. [Store.OpenFile] checks such a file whole.
func (s *Store) addChecksums(write *pebble.Batch, b Batch) error {
	if b.File == 0 {
		return nil
	}
	file, err := s.openStored(b)
	if err != nil {
		slog.Warn("a stored file cannot be read, so see sluice verify", "batch", b.ID, "error", err)
		return nil
	}
	defer file.Close()
	return write.Set(checksumsKey.numbered(b.File), file.want.marshal(), nil)
}
