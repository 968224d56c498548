package state

import (
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
)

// A Delta is one change of the state. It holds plain values only, so a standby
// that applies the same deltas in the same order has the same state. Its parts
// take effect in the order of its fields. Every list of numbers in it must
// ascend strictly.
type Delta struct {
	// Seq is one more than [Store.Seq].
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`

	// Free takes back all contacts of these versions of batches.
	Free []uint64 `json:"free,omitempty"`
	// Forget takes back single contacts. With a Release, it moves them.
	Forget   *Forget   `json:"forget,omitempty"`
	Releases []Release `json:"releases,omitempty"`
	// Batch adds a batch, or takes the place of the one with its id.
	Batch *Batch     `json:"batch,omitempty"`
	DND   *DNDChange `json:"dnd,omitempty"`

	Refusals []RefusalChange `json:"refusals,omitempty"`
	Sink     *Sink           `json:"sink,omitempty"`
	Notes    []Note          `json:"notes,omitempty"`
}

// A Contact says who released a number, and for which day.
type Contact struct {
	Batch   string       `json:"batch"`
	Version uint64       `json:"version"`
	Profile string       `json:"profile,omitempty"`
	Day     arrow.Date32 `json:"day"`
}

// A Release records one contact for each of its numbers.
type Release struct {
	Contact
	Numbers []uint64 `json:"numbers"`
}

// Forget names contacts by their numbers.
type Forget struct {
	Numbers []uint64 `json:"numbers"`
	// Version limits it to one batch's contacts. Zero means all of them.
	Version uint64 `json:"version,omitempty"`
}

// Apply commits a delta. file is the stored file of the delta's batch if that
// is a new version with one, and nil otherwise. After an error nothing has changed.
func (s *Store) Apply(delta Delta, file *Draft) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if delta.Seq != s.catalog.Seq+1 {
		return fmt.Errorf("delta %d cannot follow delta %d", delta.Seq, s.catalog.Seq)
	}
	if newFile := delta.Batch != nil && delta.Batch.HasFile && delta.Batch.Version == delta.Seq; newFile != (file != nil) {
		return errors.New("a file must come exactly with a new batch that has one")
	}
	c := s.newChange()
	defer c.close()
	c.next.Seq = delta.Seq

	// The file's sync waits for the disk while the tables keep a core busy.
	stored := make(chan error, 1)
	go func() {
		if file == nil {
			stored <- nil
			return
		}
		stored <- s.folder.store(file, delta.Seq)
	}()
	err := errors.Join(c.prepare(delta), <-stored)
	if err == nil {
		err = c.commit()
	}
	if err != nil && file != nil {
		_ = s.folder.fs.Remove(s.folder.storedPath(delta.Seq)) // or else the next Open does
	}
	return err
}

func (c *change) prepare(delta Delta) error {
	if err := c.free(delta.Free); err != nil {
		return err
	}
	if delta.Forget != nil {
		if err := c.forget(*delta.Forget); err != nil {
			return err
		}
	}
	if err := c.release(delta.Releases); err != nil {
		return err
	}
	if delta.Batch != nil {
		if err := c.putBatch(*delta.Batch); err != nil {
			return err
		}
	}
	if delta.DND != nil {
		if err := c.changeDND(*delta.DND, delta.Time); err != nil {
			return err
		}
	}
	for _, change := range delta.Refusals {
		if err := c.changeRefusals(change); err != nil {
			return err
		}
	}
	for _, note := range delta.Notes {
		if err := c.putNote(note); err != nil {
			return err
		}
	}
	if delta.Sink != nil {
		return c.write.Set(sinkKey.named(delta.Sink.Name), delta.Sink.Record, nil)
	}
	return nil
}
