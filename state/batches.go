package state

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
)

// A Batch is the current version of one batch id.
type Batch struct {
	ID string `json:"id"`
	// Version is the Seq of the delta that committed it. It names the batch's contacts and attachments.
	Version uint64 `json:"version"`
	// File is the Seq of the delta that brought its stored file, or zero if it has none.
	File     uint64 `json:"file,omitempty"`
	Checksum uint32 `json:"checksum,omitempty"` // of the stored file, from [Draft.Checksum]
	// Record is the caller's data about the batch. The store does not read it.
	Record json.RawMessage `json:"record"`
}

// Batch returns the batch with an id, if there is one.
func (s *Store) Batch(id string) (batch Batch, found bool, err error) {
	found, err = getJSON(s.db, batchKey.named(id), &batch)
	return batch, found, err
}

// Batches returns all batches, in the order of their commits.
func (s *Store) Batches() ([]Batch, error) {
	var batches []Batch
	err := scanRecords(s.db, batchKey, func(_, value []byte) error {
		batches = append(batches, Batch{})
		return json.Unmarshal(value, &batches[len(batches)-1])
	})
	slices.SortFunc(batches, func(a, b Batch) int { return cmp.Compare(a.Version, b.Version) })
	return batches, err
}

func (c *change) putBatch(batch Batch) error {
	return errors.Join(c.dropReplaced(batch), setJSON(c.write, batchKey.named(batch.ID), batch))
}

func (c *change) removeBatch(id string) error {
	return errors.Join(c.dropReplaced(Batch{ID: id}), c.write.Delete(batchKey.named(id), nil))
}

// dropReplaced drops the file and the attachments of the batch with next's id, unless next still uses them.
func (c *change) dropReplaced(next Batch) error {
	old, found, err := c.store.Batch(next.ID)
	if err != nil || !found {
		return err
	}
	if old.File != 0 && old.File != next.File {
		err = c.write.Set(trashFileKey.numbered(old.File), nil, nil)
	}
	if old.Version != next.Version {
		err = errors.Join(err, c.write.DeleteRange(attachmentKey.numbered(old.Version), attachmentKey.numbered(old.Version+1), nil))
	}
	return err
}
