package state

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/cockroachdb/pebble"
)

// A Batch is the current version of one batch id.
type Batch struct {
	ID string `json:"id"`
	// Version is the Seq of the delta that committed it. It names the batch's contacts and attachments.
	Version uint64 `json:"version"`
	// File is the Seq of the delta that brought its stored file, or zero if it has none.
	File     uint64 `json:"file,omitempty"`
	Checksum uint32 `json:"checksum,omitempty"` // of the stored file, from [Draft.Checksum]
	// Open means that the caller has work left for the batch. [Store.OpenBatches] finds those without reading the others.
	Open bool `json:"open,omitempty"`
	// Record is the caller's data about the batch. The store does not read it.
	Record json.RawMessage `json:"record"`
}

// Batch returns the batch with an id, if there is one.
func (s *Store) Batch(id string) (batch Batch, found bool, err error) {
	found, err = getJSON(s.db, batchKey.named(id), &batch)
	return batch, found, err
}

// Batches returns all batches, in the order of their commits.
func (s *Store) Batches() ([]Batch, error) { return readBatches(s.db) }

func readBatches(db keySource) ([]Batch, error) {
	var batches []Batch
	err := scanRecords(db, batchKey, func(_, value []byte) error {
		batches = append(batches, Batch{})
		return json.Unmarshal(value, &batches[len(batches)-1])
	})
	slices.SortFunc(batches, func(a, b Batch) int { return cmp.Compare(a.Version, b.Version) })
	return batches, err
}

// LastBatches returns up to count batches that were committed last, in the order of their commits.
func (s *Store) LastBatches(count int) ([]Batch, error) { return s.indexed(orderKey, count) }

// OpenBatches returns the batches that are Open, in the order of their commits.
func (s *Store) OpenBatches() ([]Batch, error) { return s.indexed(openKey, math.MaxInt) }

func indexKey(index keyKind, b Batch) []byte { return append(index.numbered(b.Version), b.ID...) }

// indexed returns the batches of an index's last entries.
func (s *Store) indexed(index keyKind, count int) (batches []Batch, err error) {
	v, err := s.newView()
	if err != nil {
		return nil, err
	}
	defer v.close()
	entries, err := newIterator(v, []byte{byte(index)}, []byte{byte(index) + 1})
	if err != nil {
		return nil, err
	}
	for ok := entries.Last(); ok && err == nil && len(batches) < count; ok = entries.Prev() {
		var b Batch
		var found bool
		if found, err = getJSON(v, batchKey.named(string(entries.Key()[9:])), &b); err == nil && !found {
			err = errDamaged
		}
		batches = append(batches, b)
	}
	slices.Reverse(batches)
	return batches, errors.Join(err, entries.Close())
}

func (c *change) putBatch(batch Batch) error {
	if err := c.dropReplaced(batch); err != nil {
		return err
	}
	return writeBatch(c.write, batch)
}

func writeBatch(write *pebble.Batch, b Batch) error {
	err := errors.Join(setJSON(write, batchKey.named(b.ID), b), write.Set(indexKey(orderKey, b), nil, nil))
	if b.Open {
		return errors.Join(err, write.Set(indexKey(openKey, b), nil, nil))
	}
	return err
}

func (c *change) removeBatch(id string) error {
	return errors.Join(c.dropReplaced(Batch{ID: id}), c.write.Delete(batchKey.named(id), nil))
}

// dropReplaced drops the file, the attachments and the index entries of the batch with next's id, unless next still uses them.
func (c *change) dropReplaced(next Batch) error {
	old, found, err := c.store.Batch(next.ID)
	if err != nil || !found {
		return err
	}
	if old.File != 0 && old.File != next.File {
		err = errors.Join(c.write.Set(trashFileKey.numbered(old.File), nil, nil),
			c.write.Delete(checksumsKey.numbered(old.File), nil), c.write.Delete(sharedNameKey.numbered(old.File), nil))
	}
	if old.Version != next.Version {
		err = errors.Join(err, c.write.DeleteRange(attachmentKey.numbered(old.Version), attachmentKey.numbered(old.Version+1), nil),
			c.write.Delete(indexKey(orderKey, old), nil))
	}
	if old.Open {
		err = errors.Join(err, c.write.Delete(indexKey(openKey, old), nil))
	}
	return err
}
