package state

import (
	"math"
)

// An Attachment is what a version of a batch has that is too large for its
// record, which is read and written often. It goes with that version.
type Attachment struct {
	Version uint64 `json:"version"`
	Name    string `json:"name"`
	Data    []byte `json:"data"`
}

// EachAttachment visits the data of those whose names start with a prefix, by name. It is valid only during the call.
func (s *Store) EachAttachment(version uint64, prefix string, visit func(data []byte) error) error {
	first := append(attachmentKey.numbered(version), prefix...)
	return scanKeys(s.db, first, append(first[:len(first):len(first)], math.MaxUint8), func(_, data []byte) error { return visit(data) })
}

func (c *change) attach(a Attachment) error {
	return c.write.Set(append(attachmentKey.numbered(a.Version), a.Name...), a.Data, nil)
}
