package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/cockroachdb/pebble"
)

var errDamaged = errors.New("the state is damaged: restore the folder from a backup")

// damagef returns errDamaged with its cause.
func damagef(format string, args ...any) error {
	return fmt.Errorf("%w, so %w", fmt.Errorf(format, args...), errDamaged)
}

// asDamage marks an error from reading the database as damage, unless the system refused the read of a file that exists.
func asDamage(err error) error {
	var refusal syscall.Errno
	if err == nil || errors.Is(err, errDamaged) || errors.As(err, &refusal) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return damagef("its database cannot be read (%w)", err)
}

// openChecked opens a folder's database for reading, which changes no file, and checks that it has lost no commit.
//
// Pebble checks each block of a table that it reads. But it takes a bad record in its last log or in its manifest for a write
// that a crash tore, and drops the rest of that file. It does not notice a missing log either. Three checks find such a loss:
//
//   - The last commits: the head counts fewer commits than were acknowledged.
//   - Commits in between: each commit deletes the mark of the one before it, so a gap leaves an old mark.
//   - Tables, which do not pass through the log: a segment names a table that is not there.
func openChecked(f folder, acknowledged uint64) (_ *Store, err error) {
	options := pebbleOptions(f.fs, nil)
	options.ReadOnly = true
	s := &Store{folder: f}
	if err := s.openDB(options); err != nil {
		return nil, asDamage(err)
	}
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	if s.catalog, err = loadCatalog(s.db); err != nil {
		return nil, err
	}
	if s.catalog.Commits < acknowledged {
		return nil, damagef("its database has only %d of the %d commits that were acknowledged", s.catalog.Commits, acknowledged)
	}
	if err := s.checkMarks(); err != nil {
		return nil, err
	}
	return s, each(s.catalog.inOrder(), func(g *segment) error { return s.checkTable(g.table) })
}

// writeHead makes a write the next commit.
func writeHead(write *pebble.Batch, next *head) error {
	next.Commits++
	err := errors.Join(setJSON(write, headKey.named(""), next), write.Set(markKey.numbered(next.Commits), nil, nil))
	if next.Commits == 1 { // the first mark stays, so that a gap at the start shows too
		return errors.Join(err, write.Set(markKey.numbered(0), nil, nil))
	}
	return errors.Join(err, write.Delete(markKey.numbered(next.Commits-1), nil))
}

func (s *Store) checkMarks() error {
	if s.catalog.Commits == 0 { // format 1 has no marks
		return nil
	}
	var marks []uint64
	err := scanRecords(s.db, markKey, func(name, _ []byte) error {
		marks = append(marks, binary.BigEndian.Uint64(name))
		return nil
	})
	if err == nil && !slices.Equal(marks, []uint64{0, s.catalog.Commits}) {
		return damagef("its database has lost some earlier commits")
	}
	return err
}

func (r reader) checkTable(table uint64) error {
	found, err := get(r.keys, entryKey(table, 0), func([]byte) error { return nil })
	if err == nil && !found {
		return damagef("its database has lost table %d", table)
	}
	return err
}
