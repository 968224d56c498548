package state

import "encoding/json"

// A Note is what a way in remembers of things that are not yet batches, such as its offsets.
type Note struct {
	Key string `json:"key"`
	// Record is the caller's own account. Without one, the note is removed.
	Record json.RawMessage `json:"record,omitempty"`
}

// Notes returns those whose keys start with a prefix, by key.
func (s *Store) Notes(prefix string) (map[string]json.RawMessage, error) {
	return readRecords(s.db, noteKey, prefix)
}

func (c *change) putNote(n Note) error {
	if n.Record == nil {
		return c.write.Delete(noteKey.named(n.Key), nil)
	}
	return c.write.Set(noteKey.named(n.Key), n.Record, nil)
}
