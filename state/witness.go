package state

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
)

// The witness is a file outside the database that counts the commits. It is written after a commit is durable, and before
// it is acknowledged. So a crash may leave it behind the database, and only damage leaves it ahead.
//
// It is overwritten in place, which needs one sync and no free space. Commits alternate between two slots in
// different blocks, so a torn write leaves the count before it.
const (
	witnessSlotSize = 4096
	witnessSize     = 2 * witnessSlotSize
)

func witnessRecord(commits uint64) []byte {
	count := binary.BigEndian.AppendUint64(nil, commits)
	return binary.BigEndian.AppendUint32(count, crc32.Checksum(count, castagnoli()))
}

func (f folder) createWitness(commits uint64) error {
	content := make([]byte, witnessSize)
	copy(content, witnessRecord(commits))
	copy(content[witnessSlotSize:], witnessRecord(commits))
	return f.replaceFile(witnessFile, content)
}

func (f folder) writeWitness(commits uint64) error {
	file, err := f.fs.OpenReadWrite(f.join(witnessFile))
	if err != nil {
		return err
	}
	_, err = file.WriteAt(witnessRecord(commits), int64(commits%2)*witnessSlotSize)
	return errors.Join(err, file.SyncData(), file.Close())
}

// readWitness returns how many commits were acknowledged. A folder of an older version may have no witness.
func (f folder) readWitness(version int) (commits uint64, _ error) {
	content, err := f.readFile(witnessFile)
	switch {
	case errors.Is(err, fs.ErrNotExist) && version < 2:
		return 0, nil
	case errors.Is(err, fs.ErrNotExist):
		return 0, damagef("its file named %s is missing", witnessFile)
	case err != nil:
		return 0, err
	}
	readable := false
	for start, size := 0, len(witnessRecord(0)); start+size <= len(content); start += witnessSlotSize {
		count := binary.BigEndian.Uint64(content[start:])
		if string(content[start:start+size]) == string(witnessRecord(count)) {
			commits, readable = max(commits, count), true
		}
	}
	if !readable {
		return 0, damagef("its file named %s cannot be read", witnessFile)
	}
	return commits, nil
}
