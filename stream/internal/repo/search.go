package repo

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"sluice/state"
	"sluice/stream/internal/batch"
)

// A Search finds the rows that have some numbers, and amends them. It is how a change to the DND list reaches back.
//
// A search is committed together with the change that calls for it. The rows that it has found by then
// are amended in the same commit. The batches that it has not read yet are stored with it, and the search stays
// in the state until each of them has been read. So no cancellation, crash or unreadable file can lose an opt-out.
type Search struct {
	Kind    batch.AmendmentKind `json:"kind"`
	Numbers []uint64            `json:"-"` // ascending
	// Cause is only for [batch.Restored]. It is the Seq of the commit whose withdrawals are cancelled.
	Cause uint64 `json:"cause,omitempty"`
	// KeepQuiet leaves the rows that were withdrawn quietly as they are.
	KeepQuiet bool `json:"keep_quiet,omitempty"`
	// Only, if it is not nil, has the batches to search. For [batch.Erased] their tables are searched, and never their files.
	Only []state.Batch `json:"-"`

	// Seq and Since are those of the commit that queued it.
	Seq   uint64    `json:"seq"`
	Since time.Time `json:"since"`
	// Left has the batches that are still to be searched.
	Left []*Candidate `json:"left"`
	// Candidates has all batches that may have the numbers, searched or not. It is not stored.
	Candidates []*Candidate `json:"-"`
	// LeftInTargets counts the rows that it has withdrawn quietly so far, and that a target may have. It is not stored.
	LeftInTargets int `json:"-"`

	found map[uint64][]FoundRow // by version
}

// A Candidate is a version of a batch that may have rows with a search's numbers.
type Candidate struct {
	ID      string `json:"id"`
	Version uint64 `json:"version"`
	// Contacts is how many of the numbers it is known to have released.
	Contacts int `json:"contacts,omitempty"`
	// FileError says why its stored file could not be read.
	FileError string `json:"file_error,omitempty"`
	// Tables has the deliveries whose tables have been searched in place of the file, by key. A value is the error, or "" for success.
	Tables map[string]string `json:"tables,omitempty"`
}

// A search is stored as two notes, so that its progress can be read and written without its numbers.
const (
	searchNotes = "search/"
	numberNotes = "numbers/"
)

// Key is unique among the searches.
func (s *Search) Key() string { return fmt.Sprintf("%020d %s", s.Seq, s.Kind) }

// Searches returns the unfinished searches, oldest first, without their numbers.
func (r *Repo) Searches() (all []*Search, _ error) {
	notes, err := r.Store.Notes(searchNotes)
	for _, key := range slices.Sorted(maps.Keys(notes)) {
		s := &Search{}
		if err := json.Unmarshal(notes[key], s); err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, err
}

// LoadNumbers fills in the numbers of one of [Repo.Searches]. There are none if it has finished meanwhile.
func (r *Repo) LoadNumbers(s *Search) error {
	_, err := r.Note(numberNotes+s.Key(), (*numberList)(&s.Numbers))
	return err
}

// QuickRows is how many stored rows can be read in a few milliseconds.
const QuickRows = 50_000

// ReadAhead reads stored files with up to maxRows rows in all for a search, before it is queued. Queue then amends those in the same commit.
// It ignores errors, since what it does not read stays queued.
func (r *Repo) ReadAhead(ctx context.Context, s *Search, maxRows int) {
	candidates, err := r.candidates(s)
	if err != nil || s.Kind == batch.Restored {
		return
	}
	for i, c := range candidates {
		if record, _ := r.FindVersion(c.ID, c.Version); record != nil {
			maxRows -= record.Receipt.Rows
		}
		if maxRows < 0 {
			candidates = candidates[:i]
			break
		}
	}
	if len(candidates) > 0 {
		s.found, _, _ = r.readFiles(ctx, s, candidates)
	}
}

// Queue adds a search to the change, and returns how many rows it amends at once.
func (tx *Tx) Queue(s *Search) (amended int, _ error) {
	// Look again under the lock. A batch that commits later sees the DND list as this change leaves it.
	candidates, err := tx.repo.candidates(s)
	if err != nil {
		return 0, err
	}
	s.Seq, s.Since = tx.Seq, tx.Time
	for _, c := range candidates {
		r, err := tx.FindVersion(c.ID, c.Version)
		if err != nil {
			return 0, err
		} else if r == nil || !r.HasRows() || !r.HasFile() && s.Kind == batch.WithdrawnQuietly {
			continue
		}
		s.Candidates = append(s.Candidates, c)
		rows, read := s.found[c.Version]
		if read {
			// If the earlier amendments cannot be read, that must not keep the numbers off the list.
			if n, err := tx.amendFound(s, r, rows); err == nil {
				amended += n
				continue
			}
		}
		s.Left = append(s.Left, c)
	}
	if len(s.Left) == 0 {
		return amended, nil
	}
	return amended, errors.Join(tx.SetNote(searchNotes+s.Key(), s), tx.SetNote(numberNotes+s.Key(), numberList(s.Numbers)))
}

// A numberList is stored as the differences between its ascending numbers.
type numberList []uint64

func (l numberList) MarshalJSON() ([]byte, error) {
	var packed []byte
	var last uint64
	for _, number := range l {
		packed, last = binary.AppendUvarint(packed, number-last), number
	}
	return json.Marshal(packed)
}

func (l *numberList) UnmarshalJSON(text []byte) error {
	var packed []byte
	err := json.Unmarshal(text, &packed)
	*l = nil
	for last := uint64(0); len(packed) > 0; {
		step, size := binary.Uvarint(packed)
		if size <= 0 {
			return errors.New("a list of numbers in the state is damaged: restore the state folder from a backup")
		}
		last, packed = last+step, packed[size:]
		*l = append(*l, last)
	}
	return err
}
