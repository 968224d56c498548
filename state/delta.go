package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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
	// PurgeBefore, unless it is zero, takes back all contacts of earlier days.
	PurgeBefore arrow.Date32 `json:"purge_before,omitempty"`
	// Forget takes back single contacts. With a Release, it moves them.
	Forget   *Forget   `json:"forget,omitempty"`
	Releases []Release `json:"releases,omitempty"`
	// Each of Batches is added, or replaces the batch with the same id.
	Batches     []Batch      `json:"batches,omitempty"`
	Remove      []string     `json:"remove,omitempty"` // the ids of batches
	Attachments []Attachment `json:"attachments,omitempty"`
	DND         *DNDChange   `json:"dnd,omitempty"`

	Refusals []RefusalChange `json:"refusals,omitempty"`
	Sink     *Sink           `json:"sink,omitempty"`
	Notes    []Note          `json:"notes,omitempty"`
	// Log is the caller's description of the delta, for [Store.EachLog].
	Log json.RawMessage `json:"log,omitempty"`
}

// A Contact says who released a number, and for which day.
type Contact struct {
	Batch   string       `json:"batch"`
	Version uint64       `json:"version"`
	Profile string       `json:"profile,omitempty"`
	Day     arrow.Date32 `json:"day"`
	Outcome Outcome      `json:"outcome,omitempty"`
	// Person means that the numbers are the hashes of persons. Those repeat the contacts of their phone numbers.
	Person bool `json:"person,omitempty"`
}

// An Outcome is what the call centre has reported for a contact.
type Outcome uint8

// The outcomes.
const (
	Unreported Outcome = iota
	Reached
	Unreached // no longer counts; it only records that the batch released the number
	Invalid   // as Unreached, and the number is dead
	OptedOut  // as Reached, and the call ended in an opt-out
)

// Counts reports whether a contact with this outcome counts towards cool-downs.
func (o Outcome) Counts() bool { return o != Unreached && o != Invalid }

// WasReached reports whether somebody answered the call.
func (o Outcome) WasReached() bool { return o == Reached || o == OptedOut }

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

// Apply commits a delta. If a batch's File is the delta's Seq, file is that batch's stored file.
// Otherwise file must be nil. If Apply fails, nothing has changed, but see [Store.Lead].
//
// On a full disk, a delta with a file or with releases fails with ENOSPC. Any other delta may use the reserve.
func (s *Store) Apply(delta Delta, file *Draft) error {
	if file != nil {
		if err := s.Upload(file); err != nil {
			return err
		}
	}
	defer s.reserve.refill() // with the room that the trash, or the tables of a failed delta, have left
	if err := s.apply(delta, file); err != nil {
		return err
	}
	s.emptyTrash()
	return nil
}

func (s *Store) apply(delta Delta, file *Draft) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	term := s.term.Load()
	if s.catalog.Member.Cluster != "" && (term == nil || file != nil && file.uploadedIn != term) {
		return ErrNotLeader
	}
	if delta.Seq != s.catalog.Seq+1 {
		return fmt.Errorf("delta %d cannot follow delta %d", delta.Seq, s.catalog.Seq)
	}
	if newFile := slices.ContainsFunc(delta.Batches, func(b Batch) bool { return b.File == delta.Seq }); newFile != (file != nil) {
		return errors.New("a file must come exactly with a new batch that has one")
	}
	c := s.newChange()
	defer c.close()
	c.next.Seq = delta.Seq

	// Sync the file concurrently: it waits for the disk, while building the tables needs the CPU.
	stored := make(chan error, 1)
	go func() {
		if file == nil {
			stored <- nil
			return
		}
		stored <- s.folder.store(file, delta.Seq)
	}()
	err := errors.Join(c.prepare(delta), <-stored)
	e := entry{Delta: delta}
	if err == nil && file != nil {
		e.File = storedFile{file.written.marshal(), file.sharedName}
		err = c.describeFile(e.File)
	}
	if err == nil && (file != nil || slices.ContainsFunc(delta.Releases, func(r Release) bool { return len(r.Numbers) > 0 })) {
		err = s.reserve.checkBulk()
	}
	if err == nil && term != nil {
		err = term.commit(c, e)
	} else if err == nil {
		err = c.commit()
	}
	if err != nil && file != nil {
		_ = s.folder.fs.Remove(s.folder.storedPath(delta.Seq)) // or else the next Open does
	}
	return err
}

func (c *change) describeFile(file storedFile) (err error) {
	if file.Checksums != nil {
		err = c.write.Set(checksumsKey.numbered(c.next.Seq), file.Checksums, nil)
	}
	if file.SharedName != "" {
		err = errors.Join(err, c.write.Set(sharedNameKey.numbered(c.next.Seq), []byte(file.SharedName), nil))
	}
	return err
}

func (c *change) prepare(delta Delta) error {
	err := c.free(delta.Free, delta.PurgeBefore)
	if err == nil && delta.Forget != nil {
		err = c.forget(*delta.Forget)
	}
	if err == nil {
		err = c.release(delta.Releases)
	}
	if err == nil && delta.DND != nil {
		err = c.changeDND(*delta.DND, delta.Time)
	}
	if err != nil {
		return err
	}
	if delta.Sink != nil {
		err = c.write.Set(sinkKey.named(delta.Sink.Name), delta.Sink.Record, nil)
	}
	if delta.Log != nil {
		err = errors.Join(err, c.write.Set(logKey.numbered(delta.Seq), delta.Log, nil))
	}
	return errors.Join(err, each(delta.Batches, c.putBatch), each(delta.Remove, c.removeBatch), each(delta.Attachments, c.attach),
		each(delta.Refusals, c.changeRefusals), each(delta.Notes, c.putNote))
}

// untilError runs the steps in order, and stops at the first that fails.
func untilError(steps ...func() error) error {
	return each(steps, func(step func() error) error { return step() })
}

func each[Part any](parts []Part, apply func(Part) error) error {
	for _, part := range parts {
		if err := apply(part); err != nil {
			return err
		}
	}
	return nil
}
