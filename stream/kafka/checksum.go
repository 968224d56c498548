package kafka

import (
	"hash/crc32"
	"io"

	"sluice/stream/internal/fault"
)

// addToChecksum takes the rows that are written to the spool file at offset.
func (b *spooledBatch) addToChecksum(rows []byte, offset int64) {
	if offset == 0 {
		b.Checksum = new(uint32)
	}
	if b.Checksum != nil {
		*b.Checksum = crc32.Update(*b.Checksum, crc32.IEEETable, rows)
	}
}

// checkSpooled refuses rows that have changed on the disk. Waiting would not help, and only the sender has them now.
func (b *spooledBatch) checkSpooled(file io.ReaderAt) error {
	if b.Checksum == nil {
		return nil
	}
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, b.Size)); err != nil {
		return err
	}
	if sum.Sum32() != *b.Checksum {
		return fault.Code("damaged_file").Refusef("its rows were damaged in the state folder while they waited: send them again")
	}
	return nil
}
