package state

import (
	"cmp"
	"encoding/json"
	"slices"
)

// A Batch is the current version of one batch id.
type Batch struct {
	ID string `json:"id"`
	// Version is the Seq of the delta that committed it. It names the batch's
	// contacts and its stored file.
	Version uint64 `json:"version"`
	HasFile bool   `json:"has_file,omitempty"`
	// Record is the caller's own account of the batch.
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
	old, _, err := c.store.Batch(batch.ID)
	if err != nil {
		return err
	}
	if old.HasFile && (old.Version != batch.Version || !batch.HasFile) {
		if err := c.write.Set(trashFileKey.numbered(old.Version), nil, nil); err != nil {
			return err
		}
	}
	return setJSON(c.write, batchKey.named(batch.ID), batch)
}
