package state

import "encoding/json"

// A Note is a source's checkpoint: what it must remember about input that is not yet a batch, such as Kafka offsets.
type Note struct {
	Key string `json:"key"`
	// Record is the caller's data. If it is nil, the note is removed.
	Record json.RawMessage `json:"record,omitempty"`
}

// Notes returns the records of the notes whose keys start with prefix, by key.
func (s *Store) Notes(prefix string) (map[string]json.RawMessage, error) {
	return readRecords(s.db, noteKey, prefix)
}

func (c *change) putNote(n Note) error {
	if n.Record == nil {
		return c.write.Delete(noteKey.named(n.Key), nil)
	}
	return c.write.Set(noteKey.named(n.Key), n.Record, nil)
}
