package repo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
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

// ReadAhead reads the stored files for a search before it is queued, so that most searches end in their first commit.
// It ignores errors, since what it does not read stays queued.
func (r *Repo) ReadAhead(ctx context.Context, s *Search) {
	if candidates, err := r.candidates(s); err == nil && s.Kind != batch.Restored {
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

// candidates returns the batches that released any of the numbers, and those whose contacts can no longer tell.
func (r *Repo) candidates(s *Search) ([]*Candidate, error) {
	if len(s.Numbers) == 0 {
		return nil, nil
	}
	if s.Only != nil {
		return asCandidates(s.Only), nil
	}
	unindexed, err := r.unindexedBatches()
	if err != nil {
		return nil, err
	}
	byVersion := map[uint64]*Candidate{}
	for _, c := range asCandidates(unindexed) {
		byVersion[c.Version] = c
	}
	err = r.Store.EachContact(s.Numbers, func(state.Contact) bool { return true }, func(_ int, c state.Contact) {
		if byVersion[c.Version] == nil {
			byVersion[c.Version] = &Candidate{ID: c.Batch, Version: c.Version}
		}
		byVersion[c.Version].Contacts++
	})
	return slices.SortedFunc(maps.Values(byVersion), func(a, b *Candidate) int { return cmp.Compare(a.Version, b.Version) }), err
}

func asCandidates(batches []state.Batch) (candidates []*Candidate) {
	for _, b := range batches {
		candidates = append(candidates, &Candidate{ID: b.ID, Version: b.Version})
	}
	return candidates
}

// unindexedBatches returns the batches that have rows, but whose contacts may have been purged.
func (r *Repo) unindexedBatches() (batches []state.Batch, _ error) {
	lastPurged := r.Store.LastPurged()
	if cached := r.unindexed.Load(); cached != nil {
		return *cached, nil
	} else if lastPurged == 0 {
		return nil, nil
	}
	seq := r.Store.Seq()
	records, err := r.All()
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		if record.MayLackContacts(lastPurged) && record.Held == nil && record.HasRows() {
			batches = append(batches, state.Batch{ID: record.Stored.ID, Version: record.Stored.Version})
		}
	}
	r.unindexed.Store(&batches)
	if r.Store.Seq() != seq { // a purge may have come meanwhile
		r.unindexed.Store(nil)
	}
	return batches, nil
}

// readFiles returns the ok rows with a search's numbers, and the errors of the files that cannot be read, both by version.
// A version that has no file is in neither.
func (r *Repo) readFiles(ctx context.Context, s *Search, candidates []*Candidate) (found map[uint64][]FoundRow, failed map[uint64]string, _ error) {
	// Looking only for a batch's own contacts keeps a large import from being spelt out for every batch.
	released := map[uint64][]uint64{}
	err := r.Store.EachContact(s.Numbers, func(state.Contact) bool { return true }, func(position int, c state.Contact) {
		released[c.Version] = append(released[c.Version], s.Numbers[position])
	})
	if err != nil {
		return nil, nil, err
	}
	lastPurged := r.Store.LastPurged()
	var versions []state.Batch
	for _, c := range candidates {
		versions = append(versions, state.Batch{ID: c.ID, Version: c.Version})
	}
	var mu sync.Mutex
	found, failed = map[uint64][]FoundRow{}, map[uint64]string{}
	err = r.OpenEach(ctx, versions, func(i int, b *BatchFile, err error) error {
		var rows []FoundRow
		if err == nil {
			numbers := released[b.Stored.Version]
			if len(numbers) < max(candidates[i].Contacts, 1) || b.MayLackContacts(lastPurged) {
				numbers = s.Numbers
			}
			rows, err = b.findOK(ctx, numbers...)
		}
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			found[versions[i].Version] = rows
		} else if ctx.Err() == nil {
			failed[versions[i].Version] = fault.Message(err)
		}
		return nil
	})
	return found, failed, err
}

// SearchFiles reads the stored files of some of a queued search's batches, and commits the result, even if ctx ends midway.
func (r *Repo) SearchFiles(ctx context.Context, s *Search, candidates []*Candidate) error {
	if s.Kind == batch.Erased {
		return nil
	}
	found, failed, readErr := r.readFiles(ctx, s, candidates)
	tx := r.Begin()
	defer tx.End()
	err := tx.CommitFound(s, found, func(c *Candidate, record *batch.Record) bool {
		c.FileError = cmp.Or(failed[c.Version], c.FileError)
		_, read := found[c.Version]
		return read
	})
	return cmp.Or(err, readErr)
}

// CatchUp applies to a batch what the unfinished searches would. Call it before any of the batch's rows leave.
func (r *Repo) CatchUp(ctx context.Context, id string) error {
	searches, err := r.Searches()
	for _, s := range searches {
		at := slices.IndexFunc(s.Left, func(c *Candidate) bool { return c.ID == id })
		if at < 0 {
			continue
		}
		if err := r.LoadNumbers(s); err != nil {
			return err
		}
		version := s.Left[at].Version
		if err := r.SearchFiles(ctx, s, s.Left[at:at+1]); err != nil {
			return err
		}
		if at = slices.IndexFunc(s.Left, func(c *Candidate) bool { return c.Version == version }); at >= 0 && s.Left[at].FileError != "" {
			return fmt.Errorf("an opt-out has not reached batch %s, so its rows cannot be used: %s", id, s.Left[at].FileError)
		}
	}
	return cmp.Or(err, ctx.Err())
}

// CommitFound amends the rows that a queued search has found, and records its progress in s and in the state.
// update is called for each batch that is left, and reports whether that batch is finished.
func (tx *Tx) CommitFound(s *Search, found map[uint64][]FoundRow, update func(*Candidate, *batch.Record) (finished bool)) error {
	var stored Search // another goroutine may have got further
	if _, err := tx.repo.Note(searchNotes+s.Key(), &stored); err != nil {
		return err
	}
	before, _ := json.Marshal(stored.Left) // plain values cannot fail
	var left []*Candidate
	amended := 0
	for _, c := range stored.Left {
		r, err := tx.FindVersion(c.ID, c.Version)
		if err != nil {
			return err
		} else if r == nil || !r.HasRows() {
			continue
		}
		rows, err := tx.stillWanted(s, found[c.Version])
		if err != nil {
			return err
		}
		n, err := tx.amendFound(s, r, rows)
		if err != nil {
			c.FileError = fault.Message(err)
		}
		amended += n
		if err != nil || !update(c, r) {
			left = append(left, c)
		}
	}
	s.Left = left
	if after, _ := json.Marshal(left); bytes.Equal(before, after) && amended == 0 {
		return nil
	}
	var note any = s
	if len(left) == 0 {
		note = nil
		_ = tx.SetNote(numberNotes+s.Key(), nil)
	}
	if err := tx.SetNote(searchNotes+s.Key(), note); err != nil {
		return err
	}
	if amended > 0 {
		tx.LogChange("amend", fmt.Sprint("change ", s.Seq), Plural(amended, "row")+" "+string(s.Kind)+" in batches")
	}
	return tx.Commit()
}

// stillWanted leaves out the rows for which the DND list has changed since the search was queued.
func (tx *Tx) stillWanted(s *Search, rows []FoundRow) ([]FoundRow, error) {
	if len(rows) == 0 || s.Kind == batch.Erased {
		return rows, nil
	}
	numbers := make([]uint64, len(rows))
	for i, row := range rows {
		numbers[i] = row.Number
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	until, err := tx.repo.Store.DNDUntil(numbers)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row FoundRow) bool {
		at, _ := slices.BinarySearch(numbers, row.Number)
		blocked := until[at] >= tx.today()
		return blocked == (s.Kind == batch.Restored)
	}), nil
}

// amendFound amends the rows that do not have the search's kind yet, and returns how many those are.
func (tx *Tx) amendFound(s *Search, r *batch.Record, rows []FoundRow) (int, error) {
	if len(rows) == 0 {
		return 0, nil
	}
	overlay, err := tx.repo.Overlay(r)
	if err != nil {
		return 0, err
	}
	a := batch.Amendment{Kind: s.Kind, Cause: s.Seq, Tags: map[int64]string{}}
	for _, row := range rows {
		earlier := overlay.Of(row.Row)
		switch {
		case s.Kind == batch.Restored && (earlier == nil || earlier.Kind == batch.Erased || earlier.Cause != s.Cause):
			continue
		case s.Kind == batch.Restored:
			r.Receipt.Withdrawn--
		case earlier != nil && (s.KeepQuiet || !s.Kind.Outranks(earlier.Kind)):
			continue
		case s.Kind == batch.Erased:
			r.Receipt.Erased++
		case earlier == nil:
			r.Receipt.Withdrawn++
		}
		a.Rows = append(a.Rows, row.Row)
		if row.Tags != "" {
			a.Tags[row.Row] = row.Tags
		}
	}
	if len(a.Rows) > 0 {
		tx.Amend(r, a)
	}
	return len(a.Rows), nil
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
