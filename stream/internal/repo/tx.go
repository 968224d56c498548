package repo

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/table"
)

// A Tx holds the commit lock, and collects a change until [Tx.Commit].
//
// The lock is held from the first read that a change depends on until its commit.
// Changes therefore happen one after another, and every verdict is that of a serial order.
// A function that needs the lock takes a *Tx. One Tx may commit several times, or never.
type Tx struct {
	// Delta is the next change. Its Seq and Time are already set.
	state.Delta

	repo    *Repo
	records []*batch.Record
	file    *state.Draft
	// addedNumbers means that a commit has added a segment, so a merge may be due.
	addedNumbers bool
}

// Begin waits for the commit lock. The caller must call [Tx.End].
func (r *Repo) Begin() *Tx {
	r.commitLock.Lock()
	tx := &Tx{repo: r}
	tx.reset()
	return tx
}

func (tx *Tx) reset() {
	r := tx.repo
	*tx = Tx{repo: r, addedNumbers: tx.addedNumbers, Delta: state.Delta{Seq: r.Store.Seq() + 1, Time: r.now().Truncate(time.Second)}}
}

// End releases the lock, and drops what has not been committed.
func (tx *Tx) End() {
	r := tx.repo
	r.commitLock.Unlock()
	tx.repo = nil // so that a later commit panics, and does not run without the lock
	if !tx.addedNumbers {
		return
	}
	if err := r.Store.Tidy(); err != nil {
		slog.Warn("the state could not be tidied, and will be after the next change", "error", err)
	}
}

// ChangedSince reports whether the DND list, and the contacts, have changed in the commit with a Seq or later.
func (tx *Tx) ChangedSince(seq uint64) (dnd, contacts bool) {
	return tx.repo.dndChanged >= seq, tx.repo.contactsChanged >= seq
}

// Commit applies the change, all or nothing. Either way, tx then starts an empty change.
func (tx *Tx) Commit() error {
	defer tx.reset()
	for _, r := range tx.records {
		if err := r.Encode(tx.Time); err != nil {
			return err
		}
		tx.Batches = append(tx.Batches, r.Stored)
	}
	if err := tx.repo.Store.Apply(tx.Delta, tx.file); err != nil {
		return err
	}
	tx.applied(tx.Delta)
	return nil
}

// Replay applies an entry of a cluster's log. next is the offset after it.
func (r *Repo) Replay(entry []byte, next int64) (state.Delta, error) {
	tx := r.Begin()
	defer tx.End()
	delta, err := r.Store.Replay(entry, next)
	if err == nil {
		tx.applied(delta)
	}
	return delta, err
}

func (tx *Tx) applied(d state.Delta) {
	tx.repo.index.update(d)
	if d.DND != nil {
		tx.repo.dndChanged, tx.addedNumbers = d.Seq, true
	}
	if len(d.Free)+len(d.Releases) > 0 || d.Forget != nil || d.PurgeBefore != 0 {
		tx.repo.contactsChanged, tx.addedNumbers = d.Seq, true
	}
	if d.PurgeBefore != 0 {
		tx.repo.unindexed.Store(nil)
	}
}

// Put adds a record to the change. It is stored as it is at the commit.
func (tx *Tx) Put(r *batch.Record) {
	if !slices.Contains(tx.records, r) {
		tx.records = append(tx.records, r)
	}
}

// PutAll is [Tx.Put] for records that are not in the change yet.
func (tx *Tx) PutAll(records []*batch.Record) { tx.records = append(tx.records, records...) }

// Save adds a record to the change, and commits the whole change.
func (tx *Tx) Save(r *batch.Record) error {
	tx.Put(r)
	return tx.Commit()
}

// HasRecords reports whether the change has any record.
func (tx *Tx) HasRecords() bool { return len(tx.records) > 0 }

func (tx *Tx) today() arrow.Date32 { return cell.DayOf(tx.Time) }

// SetFile makes draft the stored file of r, and adds both to the change.
func (tx *Tx) SetFile(r *batch.Record, draft *state.Draft) {
	r.Stored.File, r.Stored.Checksum, tx.file = tx.Seq, draft.Checksum(), draft
	tx.Put(r)
}

// FindVersion is [Repo.FindVersion], but sees the records that are in the change.
func (tx *Tx) FindVersion(id string, version uint64) (*batch.Record, error) {
	if at := slices.IndexFunc(tx.records, func(r *batch.Record) bool { return r.Stored.Version == version }); at >= 0 {
		return tx.records[at], nil
	}
	return tx.repo.FindVersion(id, version)
}

// SetNote stores a value as JSON under a key. A nil value removes the note.
func (tx *Tx) SetNote(key string, value any) (err error) {
	note := state.Note{Key: key}
	if value != nil {
		note.Record, err = json.Marshal(value)
	}
	tx.Notes = append(tx.Notes, note)
	return err
}

// The names of a batch's attachments.
const (
	amendmentPrefix = "amendment "
	rollupName      = "rollup"
	undrawnName     = "undrawn"
	drawnRowsName   = "drawn rows"
	sourceRowsName  = "source rows"
)

// Amend attaches an amendment to r, and makes it due at each target that may have its rows.
func (tx *Tx) Amend(r *batch.Record, a batch.Amendment) {
	a.Seq = tx.Seq
	data, _ := json.Marshal(a) // plain values cannot fail
	tx.Attachments = append(tx.Attachments, state.Attachment{Version: r.Stored.Version, Name: fmt.Sprintf("%s%010d", amendmentPrefix, r.Amendments), Data: data})
	r.AddAmendment(a.Kind)
	tx.Put(r)
}

// AttachSourceRows keeps the places of r's rows in the file that they came from.
func (tx *Tx) AttachSourceRows(r *batch.Record, rows table.SourceRows) {
	if data := rows.Encode(); data != nil {
		tx.Attachments = append(tx.Attachments, state.Attachment{Version: r.Stored.Version, Name: sourceRowsName, Data: data})
	}
}

// AttachRollup attaches a roll-up, which may be nil, to r. It uses gob, which reads ten times as fast as JSON here.
func (tx *Tx) AttachRollup(r *batch.Record, counts *rules.Rollup) error {
	return tx.attachRollup(r, rollupName, counts)
}

func (tx *Tx) attachRollup(r *batch.Record, name string, counts *rules.Rollup) error {
	if counts == nil {
		return nil
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(counts)
	tx.Attachments = append(tx.Attachments, state.Attachment{Version: r.Stored.Version, Name: name, Data: data.Bytes()})
	return err
}
