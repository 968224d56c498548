package stream

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
)

// A Verification is what [Engine.Verify] has found.
type Verification struct {
	OK bool `json:"ok"` // no finding is [FindingFailed]
	// These count what was checked.
	Batches    int       `json:"batches"`
	Files      int       `json:"files"`
	Deliveries int       `json:"deliveries"`
	Findings   []Finding `json:"findings"`
}

// A Finding is something that is wrong, or was not checked.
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
	*Engine
	Verification
	mu sync.Mutex
}

func (v *verifier) report(result, subject, format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if f := (Finding{result, subject, fmt.Sprintf(format, args...)}); !slices.Contains(v.Findings, f) {
		v.Findings, v.OK = append(v.Findings, f), v.OK && result != FindingFailed
	}
}

// Verify holds the state, the stored files and, if asked, the targets against each other. It changes nothing, and all else goes on meanwhile.
func (e *Engine) Verify(ctx context.Context, targets bool) (*Verification, error) {
	v := &verifier{Engine: e, Verification: Verification{OK: true, Findings: []Finding{}}}
	if err := e.store.Verify(); err != nil {
		v.report(FindingFailed, "the state", "%v", err)
	}
	e.commitLock.Lock()
	records, err := e.records()
	cohorts := e.store.Cohorts()
	e.commitLock.Unlock()
	if err != nil {
		return nil, err
	}
	contacts := map[uint64]int{}
	for c, numbers := range cohorts {
		if c.Outcome != state.Unreached {
			contacts[c.Version] += numbers
		}
	}
	var files []state.Batch
	for _, r := range records {
		if found := contacts[r.stored.Version]; found != r.Receipt.Contacts {
			v.report(FindingFailed, "batch "+r.Receipt.Batch, "the state has %d of its contacts, and its receipt says %d: restore the state folder from a backup", found, r.Receipt.Contacts)
		}
		if r.stored.File != 0 {
			files = append(files, r.stored)
		}
	}
	v.Batches, v.Files = len(records), len(files)
	err = e.eachStored(ctx, files, func(i int, b *storedBatch, err error) error {
		if err == nil {
			err = v.checkFile(ctx, b)
		}
		if err != nil && ctx.Err() == nil {
			v.report(FindingFailed, "batch "+files[i].ID, "%s. No opt-out can reach its rows: take it back with sluice batch undo --contacts keep, or restore a backup", Classify(err).Message)
		}
		return ctx.Err()
	})
	if err == nil && targets {
		err = v.checkTargets(ctx, records)
	}
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return strings.Compare(a.Subject, b.Subject) })
	return &v.Verification, err
}

// checkFile wants a contact for each row that is ok, as that person could else be called twice.
func (v *verifier) checkFile(ctx context.Context, b *storedBatch) error {
	reader, err := rules.NewListReader(b.Profile.Phone.Country)
	if err := cmp.Or(err, state.VerifyFile(b.stored, b.bytes)); err != nil {
		return err
	}
	var released []uint64
	ok := 0
	err = b.scanVerdicts(ctx, func(run verdictRun) error {
		numbers, err := reader.Read(run.columns[0])
		for row, number := range numbers {
			if run.ok.Value(row) {
				ok++
				if rules.Fault(number) == "" {
					released = append(released, number)
				}
			}
		}
		return err
	})
	if err != nil {
		return err
	} else if b.file.Rows != b.Receipt.Rows || ok != b.Receipt.OK {
		return fmt.Errorf("its stored file has %d rows, of which %d are ok, and its receipt says %d and %d", b.file.Rows, ok, b.Receipt.Rows, b.Receipt.OK)
	}
	if b.Held != nil || min(b.day(), cell.DayOf(b.Receipt.Committed)) <= v.store.LastPurged() {
		return nil
	}
	slices.Sort(released)
	released = slices.Compact(released)
	missing := len(released)
	err = v.store.EachContact(released, func(c state.Contact) bool { return c.Version == b.stored.Version }, func(int, state.Contact) { missing-- })
	if err == nil && missing != 0 && v.isUnchanged(b.record) {
		err = fmt.Errorf("%d of the numbers that it released have no contact", missing)
	}
	return err
}

// isUnchanged tells a fault from a change that came between two looks.
func (v *verifier) isUnchanged(r *record) bool {
	now, found, err := v.store.Batch(r.stored.ID)
	return err != nil || found && bytes.Equal(now.Record, r.stored.Record)
}
