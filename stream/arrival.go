package stream

import (
	"io"
	"strings"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// Receive copies a part into the spool, where it stays until discard.
func (e *Engine) Receive(name string, content io.Reader, room int64) (_ Part, discard func(), err error) {
	draft, err := e.store.NewDraft()
	if err != nil {
		return Part{}, nil, err
	}
	size, err := io.CopyBuffer(draft, io.LimitReader(content, room+1), make([]byte, table.BufferSize))
	if limits := e.settings.Limits; err == nil && size > room {
		err = limits.CheckSize(0, limits.Bytes+1)
	}
	if err != nil {
		draft.Discard()
		return Part{}, nil, err
	}
	return Part{Name: name, SectionReader: io.NewSectionReader(draft, 0, size)}, draft.Discard, nil
}

// check holds a batch against its sender's word.
func checkAnnounced(a Arrival, in *prepared) error {
	switch {
	case a.SHA256 != "" && !strings.EqualFold(a.SHA256, in.sha256):
		return fault.Refusef("its SHA-256 is %s, and its sender gave %s: have it sent again", in.sha256, a.SHA256)
	case a.Rows != nil && *a.Rows != in.rows:
		return fault.Refusef("it has %d rows, and its sender gave %d, which should leave out the header: have it sent again", in.rows, *a.Rows)
	}
	return nil
}
