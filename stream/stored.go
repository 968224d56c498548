package stream

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"golang.org/x/sync/errgroup"

	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// A storedBatch is a batch's record, file and overlay at one moment. It is valid until close.
type storedBatch struct {
	*record
	overlay
	bytes state.File
	// file has the verdicts of the audit, even in rows that are erased.
	file *parquet.File
}

// openRecord needs the turn, so that nothing removes the file between its record and its opening.
func (e *Engine) openRecord(r *record) (_ *storedBatch, err error) {
	b := &storedBatch{record: r}
	if b.overlay, err = e.overlayOf(r); err != nil {
		return nil, err
	}
	if b.bytes, err = e.store.OpenFile(r.stored); err != nil {
		return nil, err
	}
	if b.file, err = parquet.Open(b.bytes, b.bytes.Size(), table.Widest()); err != nil {
		b.close()
		return nil, fmt.Errorf("the stored file of batch %s cannot be read, so see sluice verify: %s", r.Receipt.Batch, Classify(err).Message)
	}
	return b, nil
}

func (b *storedBatch) close() { _ = b.bytes.Close() }

// reopen returns nil if the version has no file any more. It takes a turn.
func (e *Engine) reopen(old state.Batch) (*storedBatch, error) {
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	r, err := e.newEdit().find(old.ID, old.Version)
	if err != nil || r == nil || r.stored.File == 0 {
		return nil, err
	}
	return e.openRecord(r)
}

// openStored is for a user who wants some of a batch's rows. Failed ones are those of a held replacement, if there is one.
func (e *Engine) openStored(id, rows string) (*storedBatch, error) {
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	find := e.record
	if rows == RowsFailed {
		find = e.latestRecord
	}
	switch r, err := find(id); {
	case err != nil:
		return nil, err
	case r.Receipt.History:
		return nil, fault.Usagef("batch %s is a history import, which keeps contacts and no rows: use sluice explain to look a number up", id)
	case r.Receipt.Status == StatusUndone:
		return nil, fault.Usagef("batch %s was undone, and its rows are gone: run its file again with --replace", id)
	case r.Receipt.Purged:
		return nil, fault.Usagef("the rows of batch %s are gone, as it is older than retention.files_days: sluice report still has its counts", id)
	case r.Held != nil && rows != RowsFailed:
		return nil, fault.Usagef("batch %s is held, so nobody in it may be called: take --rows failed, or approve it first", id)
	default:
		return e.openRecord(r)
	}
}

// A verdictRun is the audit's three columns of some adjacent rows.
type verdictRun struct {
	first        int64 // the number of the first, from 1
	columns      []arrow.Array
	phones, tags cell.Formatter
	ok           *array.Boolean
}

const auditColumns = 3

// scanVerdicts gives the audit's own, without the overlay, after any other columns that are named.
func (b *storedBatch) scanVerdicts(ctx context.Context, visit func(verdictRun) error, others ...int) error {
	v, own := verdictRun{first: 1}, b.file.Positions()[max(len(b.file.Columns)-auditColumns, 0):]
	return b.file.Scan(ctx, slices.Concat(others, own), func(columns []arrow.Array) error {
		var isFlag bool
		v.ok, isFlag = columns[len(columns)-1].(*array.Boolean)
		if !isFlag || len(own) < auditColumns {
			return output.ErrNoVerdicts
		}
		v.columns, v.phones, v.tags = columns, cell.Format(columns[len(others)]), cell.Format(columns[len(others)+1])
		defer func() { v.first += int64(v.ok.Len()) }()
		return visit(v)
	})
}

// A foundRow is one that has a number, with the audit's verdict.
type foundRow struct {
	row    int64
	number uint64
	tags   string
	ok     bool
}

func (b *storedBatch) findRows(ctx context.Context, numbers []uint64) (found []foundRow, _ error) {
	spell, err := b.Profile.Phone.Speller()
	if err != nil {
		return nil, err
	}
	wanted := make(map[string]uint64, len(numbers))
	for _, number := range numbers {
		wanted[spell(number)] = number
	}
	delete(wanted, "")
	var phone []byte
	err = b.scanVerdicts(ctx, func(v verdictRun) error {
		for row := range v.ok.Len() {
			phone = v.phones(phone[:0], row)
			if number, has := wanted[string(phone)]; has {
				found = append(found, foundRow{v.first + int64(row), number, string(v.tags(nil, row)), v.ok.Value(row)})
			}
		}
		return nil
	})
	return found, err
}

// eachStored opens the versions that still have files, as many at once as there are cores.
// visit gets a nil batch with the error of one that cannot be opened.
func (e *Engine) eachStored(ctx context.Context, batches []state.Batch, visit func(i int, b *storedBatch, err error) error) error {
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, batch := range batches {
		readers.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			b, err := e.reopen(batch)
			if b != nil {
				defer b.close()
			} else if err == nil {
				return nil
			}
			return visit(i, b, err)
		})
	}
	return readers.Wait()
}
