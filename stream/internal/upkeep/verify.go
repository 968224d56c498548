package upkeep

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A Verification is the result of checking the state.
type Verification struct {
	OK bool `json:"ok"` // no finding is [FindingFailed]
	// These count what was checked.
	Batches    int       `json:"batches"`
	Files      int       `json:"files"`
	Deliveries int       `json:"deliveries"`
	Findings   []Finding `json:"findings"`
}

// A Finding is something that is wrong, or that was not checked.
type Finding struct {
	Result  string `json:"result"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
}

// The values of [Finding.Result].
const (
	FindingFailed  = "failed"
	FindingWarning = "warning"
	FindingSkipped = "skipped"
)

type verifier struct {
	repo       *repo.Repo
	config     *settings.Config
	dispatcher *deliver.Dispatcher

	mu sync.Mutex
	Verification
}

func (v *verifier) report(result, subject, format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if f := (Finding{result, subject, fmt.Sprintf(format, args...)}); !slices.Contains(v.Findings, f) {
		v.Findings, v.OK = append(v.Findings, f), v.OK && result != FindingFailed
	}
}

// Verify checks that the state, the stored files and, if asked, the targets agree with each other.
func (s *Service) Verify(ctx context.Context, targets bool) (*Verification, error) {
	v := &verifier{repo: s.Repo, config: s.Config, dispatcher: s.Dispatcher, Verification: Verification{OK: true, Findings: []Finding{}}}
	if err := s.Repo.Store.Verify(); err != nil {
		v.report(FindingFailed, "the state", "%v", err)
	}
	tx := s.Repo.Begin() // so that the records and the contacts are from the same moment
	records, err := s.Repo.All()
	groups := s.Repo.Store.Cohorts()
	tx.End()
	if err != nil {
		return nil, err
	}
	contacts := map[uint64]int{}
	for c, numbers := range groups {
		if c.Outcome.Counts() && !c.Person {
			contacts[c.Version] += numbers
		}
	}
	var files []state.Batch
	for _, r := range records {
		if found := contacts[r.Stored.Version]; found != r.Receipt.Contacts {
			v.report(FindingFailed, "batch "+r.ID(), "the state has %d of its contacts, and its receipt says %d: restore the state folder from a backup", found, r.Receipt.Contacts)
		}
		if r.HasFile() {
			files = append(files, r.Stored)
		}
	}
	v.Batches, v.Files = len(records), len(files)
	err = s.Repo.OpenEach(ctx, files, func(i int, b *repo.BatchFile, err error) error {
		if err == nil {
			err = v.checkFile(ctx, b)
		}
		if err != nil && ctx.Err() == nil {
			v.report(FindingFailed, "batch "+files[i].ID, "%s. Opt-outs and erasures may miss its rows: take it back with sluice batch undo --contacts keep, or restore a backup", fault.Message(err))
		}
		return ctx.Err()
	})
	if err == nil && targets {
		err = v.checkTargets(ctx, records)
	} else if !targets {
		v.report(FindingSkipped, "the targets", "--no-targets leaves them out")
	}
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return strings.Compare(a.Subject, b.Subject) })
	return &v.Verification, err
}

// checkFile checks a stored file against its receipt, the DND list and the contacts.
func (v *verifier) checkFile(ctx context.Context, b *repo.BatchFile) error {
	reader, err := rules.NewListReader(b.Profile.Phone.Country)
	if err != nil {
		return err
	}
	if err := state.VerifyFile(b.Stored, b.Bytes); err != nil {
		return err
	}
	var okRows []callable
	var okPersons []callable
	err = b.ScanPersons(ctx, true, func(verdicts repo.Verdicts) error {
		numbers, err := reader.Read(verdicts.Columns[0])
		for row, number := range numbers {
			if verdicts.OK.Value(row) {
				okRows = append(okRows, callable{verdicts.First + int64(row), number})
			}
			if verdicts.Persons != nil && verdicts.OK.Value(row) {
				okPersons = append(okPersons, callable{verdicts.First + int64(row), verdicts.Persons[row]})
			}
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case b.Parquet.Rows != b.Receipt.Rows || len(okRows) != b.Receipt.OK:
		return fmt.Errorf("its stored file has %d rows, of which %d are ok, and its receipt says %d and %d", b.Parquet.Rows, len(okRows), b.Receipt.Rows, b.Receipt.OK)
	case b.Held != nil:
		return nil
	}
	okRows = append(okRows, okPersons...)
	if err := v.checkStoredOptOuts(b, okRows); err != nil {
		return err
	}
	return v.checkContacts(b, okRows)
}

// checkContacts checks that each ok row has a contact. Without one, that person could be called twice.
func (v *verifier) checkContacts(b *repo.BatchFile, okRows []callable) error {
	if min(b.Day(), cell.DayOf(b.Receipt.Committed)) <= v.repo.Store.LastPurged() {
		return nil
	}
	released := numbersOf(okRows)
	missing := len(released)
	err := v.repo.Store.EachContact(released, func(c state.Contact) bool { return c.Version == b.Stored.Version }, func(int, state.Contact) { missing-- })
	if err == nil && missing != 0 && v.isUnchanged(b.Record) {
		err = fmt.Errorf("%d of the numbers or persons that it released have no contact", missing)
	}
	return err
}

// isUnchanged reports whether r is still current. If it is not, a difference may come from that change, and is no fault.
func (v *verifier) isUnchanged(r *batch.Record) bool {
	now, found, err := v.repo.Store.Batch(r.Stored.ID)
	return err != nil || found && bytes.Equal(now.Record, r.Stored.Record)
}

// overlay reads a batch's amendments. If the record is out of date, it returns none.
func (v *verifier) overlay(r *batch.Record) (batch.Overlay, error) {
	tx := v.repo.Begin()
	defer tx.End()
	if !v.isUnchanged(r) {
		return batch.Overlay{}, nil
	}
	return v.repo.Overlay(r)
}
