package state

import (
	"encoding/json"
	"errors"

	"github.com/cockroachdb/pebble"
)

// A keySource is the database, or a [view] of it.
type keySource interface {
	NewIter(*pebble.IterOptions) (*pebble.Iterator, error)
}

// A reader reads tables and records. A [Store] reads the current ones, and a [view] those of its moment.
type reader struct{ keys keySource }

// A view is the state at one moment. It needs no lock, so it holds up no commit. It is for one goroutine, and must be closed.
type view struct {
	reader
	catalog catalog
	pin     *pebble.Iterator
}

// newView uses an iterator, and not a snapshot. An iterator keeps old files, which [Store.Scrub] waits for.
// A snapshot would have compactions copy erased data into new files.
func (s *Store) newView() (*view, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	pin, err := s.db.NewIter(nil)
	if err != nil {
		return nil, err
	}
	v := &view{catalog: s.catalog, pin: pin}
	v.keys = v
	return v, nil
}

func (v *view) NewIter(options *pebble.IterOptions) (*pebble.Iterator, error) {
	return v.pin.Clone(pebble.CloneOptions{IterOptions: options})
}

func (v *view) close() { _ = v.pin.Close() } // it has read nothing

// An iterator is Pebble's, with errors that say what to do about damage. Every read goes through one.
type iterator struct{ *pebble.Iterator }

func newIterator(db keySource, from, before []byte) (iterator, error) {
	keys, err := db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: before})
	return iterator{keys}, err
}

func (i iterator) Error() error { return asDamage(i.Iterator.Error()) }

func (i iterator) Close() error { return asDamage(i.Iterator.Close()) }

func get(db keySource, key []byte, read func(value []byte) error) (found bool, err error) {
	err = scanKeys(db, key, append(key[:len(key):len(key)], 0), func(_, value []byte) error {
		found = true
		return read(value)
	})
	return found, err
}

func getJSON(db keySource, key []byte, into any) (found bool, err error) {
	return get(db, key, func(value []byte) error { return json.Unmarshal(value, into) })
}

// readRecords returns the records of one kind whose names start with prefix, by name.
func readRecords(db keySource, kind keyKind, prefix string) (map[string]json.RawMessage, error) {
	records := map[string]json.RawMessage{}
	err := scanKeys(db, kind.named(prefix), kind.named(prefix+"\xff"), func(key, value []byte) error {
		records[string(key[1:])] = append(json.RawMessage(nil), value...)
		return nil
	})
	return records, err
}

// scanRecords visits the records of one kind in the order of their keys.
func scanRecords(db keySource, kind keyKind, visit func(name, value []byte) error) error {
	return scanKeys(db, []byte{byte(kind)}, []byte{byte(kind) + 1}, func(key, value []byte) error { return visit(key[1:], value) })
}

func scanKeys(db keySource, from, before []byte, visit func(key, value []byte) error) error {
	records, err := newIterator(db, from, before)
	if err != nil {
		return err
	}
	for ok := records.First(); ok && err == nil; ok = records.Next() {
		err = visit(records.Key(), records.Value())
	}
	return errors.Join(err, records.Close())
}
