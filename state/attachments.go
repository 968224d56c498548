package state

import (
	"math"
)

// An Attachment is data of a batch's version that is too large for the batch's record, which is read
// and written often. It is removed with that version.
type Attachment struct {
	Version uint64 `json:"version"`
	Name    string `json:"name"`
	Data    []byte `json:"data"`
}

// EachAttachment visits a version's attachments whose names start with prefix, in name order. data is valid only during the call.
func (s *Store) EachAttachment(version uint64, prefix string, visit func(data []byte) error) error {
	first := append(attachmentKey.numbered(version), prefix...)
	return scanKeys(s.db, first, append(first[:len(first):len(first)], math.MaxUint8), func(_, data []byte) error { return visit(data) })
}

func (c *change) attach(a Attachment) error {
	return c.write.Set(append(attachmentKey.numbered(a.Version), a.Name...), a.Data, nil)
}
