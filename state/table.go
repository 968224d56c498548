package state

import (
	"errors"

	"github.com/cockroachdb/pebble/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/sstable"
)

// A table is a range of keys that is written once, as one sstable, and dropped
// whole. No two overlap, so Pebble ingests each at its lowest level and never
// compacts it.

// writeTable builds an sstable in the spool, and returns its path even if it fails.
func (s *Store) writeTable(fill func(*sstable.Writer) error) (path string, err error) {
	path = s.spoolPath()
	file, err := s.reserved.fs.Create(path)
	if err != nil {
		return path, err
	}
	writer := sstable.NewWriter(objstorageprovider.NewFileWritable(file), sstable.WriterOptions{
		TableFormat:    sstable.TableFormatPebblev2,
		Compression:    sstable.NoCompression, // packed numbers do not shrink
		IndexBlockSize: 64 << 10,
	})
	if err := fill(writer); err != nil {
		_ = writer.Close()
		return path, err
	}
	return path, writer.Close()
}

// addTable gives the change a new table, and returns its id.
func (c *change) addTable(fill func(table uint64, writer *sstable.Writer) error) (uint64, error) {
	table := c.next.NextTable
	c.next.NextTable++
	path, err := c.store.writeTable(func(writer *sstable.Writer) error {
		// Pebble's manifest keeps a file's first and last key for a long time, so those keys must not be phone numbers.
		return untilError(
			func() error { return writer.Set(entryKey(table, 0), nil) },
			func() error { return fill(table, writer) },
			func() error { return writer.Set(entryKey(table, maxNumber+1), nil) },
		)
	})
	c.tables = append(c.tables, path)
	return table, err
}

func (r reader) readTables(from, to uint64) (iterator, error) {
	return newIterator(r.keys, tableKey.numbered(from), tableKey.numbered(to))
}

// dropTables ingests its range tombstone. If it went through the log, it would be flushed together
// with the records, into a file that overlaps every older table.
func (s *Store) dropTables(from, to uint64) error {
	entries, err := s.readTables(from, to)
	if err != nil {
		return err
	}
	found := entries.First()
	if err := entries.Close(); err != nil || !found {
		return err
	}
	start, end := tableKey.numbered(from), tableKey.numbered(to)
	path, err := s.writeTable(func(writer *sstable.Writer) error { return writer.DeleteRange(start, end) })
	if err == nil {
		err = s.db.Ingest([]string{path})
	}
	if err != nil {
		return errors.Join(err, s.folder.fs.RemoveAll(path))
	}
	return s.db.Compact(start, end, false)
}
