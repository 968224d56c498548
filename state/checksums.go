package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/vfs"
)

func castagnoli() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) }

// checkedSize is the unit in which a stored file is checked, so that a read of its footer or of one column stays cheap.
const checkedSize = 64 << 10

// checksums has a file's size, and its running CRC-32C at the end of each unit. So the last one is that of the whole file.
type checksums struct {
	size int64
	sums []uint32
}

// Write adds the file's next bytes.
func (c *checksums) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if c.size%checkedSize == 0 {
			c.sums = append(c.sums, c.whole())
		}
		n := min(int64(len(rest)), checkedSize-c.size%checkedSize)
		c.sums[len(c.sums)-1] = crc32.Update(c.whole(), castagnoli(), rest[:n])
		c.size, rest = c.size+n, rest[n:]
	}
	return len(p), nil
}

func (c *checksums) whole() uint32 { return c.before(len(c.sums)) }

// before returns the CRC of all that comes before a unit.
func (c *checksums) before(unit int) uint32 {
	if unit == 0 {
		return 0
	}
	return c.sums[unit-1]
}

func (c *checksums) marshal() []byte {
	data := binary.BigEndian.AppendUint64(nil, uint64(c.size))
	for _, sum := range c.sums {
		data = binary.BigEndian.AppendUint32(data, sum)
	}
	return data
}

func (c *checksums) unmarshal(data []byte) error {
	c.size, c.sums = int64(binary.BigEndian.Uint64(data)), make([]uint32, (len(data)-8)/crc32.Size)
	_, err := binary.Decode(data[8:], binary.BigEndian, c.sums)
	return err
}

// computeChecksums reads a whole stored file, and fails unless it is the one that the batch was committed with.
func computeChecksums(batch Batch, file io.ReaderAt, size int64) (c checksums, _ error) {
	if _, err := io.CopyBuffer(&c, io.NewSectionReader(file, 0, size), make([]byte, 256<<10)); err != nil {
		return c, err
	}
	if c.whole() != batch.Checksum {
		return c, changedFile(batch)
	}
	return c, nil
}

func changedFile(batch Batch) error {
	return fmt.Errorf("the stored file %s has changed since it was written: restore it from a backup", storedName(batch.File))
}

// A checkedFile checks each unit of a stored file before it first returns any of its bytes.
type checkedFile struct {
	store   *Store
	batch   Batch
	file    vfs.File
	want    checksums
	checked []atomic.Bool // by unit
}

func (f *checkedFile) ReadAt(p []byte, offset int64) (int, error) {
	end := min(offset+int64(len(p)), f.want.size)
	for unit := offset / checkedSize; unit*checkedSize < end; unit++ {
		if err := f.check(int(unit)); err != nil {
			return 0, err
		}
	}
	return f.file.ReadAt(p, offset)
}

var unitBuffers = sync.Pool{New: func() any { return new([checkedSize]byte) }}

func (f *checkedFile) check(unit int) error {
	if f.checked[unit].Load() {
		return nil
	}
	buffer := unitBuffers.Get().(*[checkedSize]byte)
	defer unitBuffers.Put(buffer)
	start := int64(unit) * checkedSize
	n, err := f.file.ReadAt(buffer[:min(checkedSize, f.want.size-start)], start)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if crc32.Update(f.want.before(unit), castagnoli(), buffer[:n]) != f.want.sums[unit] {
		return f.store.damagedCopy(f.batch)
	}
	f.checked[unit].Store(true)
	return nil
}

func (f *checkedFile) Close() error { return f.file.Close() }
