package repo

import (
	"context"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// A BatchFile is a batch's record, stored file and amendments, all as of one moment. It must be closed.
type BatchFile struct {
	*batch.Record
	Overlay batch.Overlay
	Bytes   state.File
	// Parquet has the audit's verdicts, even in the rows that were withdrawn or erased later.
	Parquet *parquet.File
	HashKey rules.HashKey // if its profile has a person
	// SourceRows gives the number by which people know a row. Show that wherever a row is named.
	SourceRows table.SourceRows
}

// Open opens the stored file of a record. The lock ensures that nothing removes the file first.
func (tx *Tx) Open(r *batch.Record) (_ *BatchFile, err error) {
	b := &BatchFile{Record: r}
	if b.Overlay, err = tx.repo.Overlay(r); err != nil {
		return nil, err
	}
	err = tx.repo.Store.EachAttachment(r.Stored.Version, sourceRowsName, func(data []byte) error {
		b.SourceRows = table.DecodeSourceRows(data)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if r.Profile != nil && r.Profile.Person != "" {
		if b.HashKey, err = tx.repo.HashKey(false); err != nil {
			return nil, err
		}
	}
	if b.Bytes, err = tx.repo.Store.OpenFile(r.Stored); err != nil {
		return nil, err
	}
	if b.Parquet, err = parquet.Open(b.Bytes, b.Bytes.Size(), table.Widest()); err != nil {
		b.Close()
		return nil, fmt.Errorf("the stored file of batch %s cannot be read, so see sluice verify: %s", r.ID(), fault.Message(err))
	}
	return b, nil
}

// Close closes the file.
func (b *BatchFile) Close() { _ = b.Bytes.Close() }

// Prefetch copies a batch's file from a cluster's store, so that [Tx.Open] need not do so under the lock.
// It fails only if the store is out of reach. Open reports any other failure.
func (r *Repo) Prefetch(ids ...string) error {
	if member, _ := r.Store.Membership(); member.Cluster == "" {
		return nil
	}
	for _, id := range ids {
		stored, _, _ := r.Store.Batch(id)
		if err := r.Store.Fetch(stored); fault.IsUnavailable(err) {
			return err
		}
	}
	return nil
}

// OpenVersion opens a version of a batch as it is now. It returns nil if that version is gone, or has no file.
func (r *Repo) OpenVersion(version state.Batch) (*BatchFile, error) {
	if err := r.Prefetch(version.ID); err != nil {
		return nil, err
	}
	tx := r.Begin()
	defer tx.End()
	record, err := tx.FindVersion(version.ID, version.Version)
	if err != nil || record == nil || !record.HasFile() {
		return nil, err
	}
	return tx.Open(record)
}

// OpenEach visits the versions that still have files, as many at once as there are cores.
// If one cannot be opened, visit gets a nil file and the error.
func (r *Repo) OpenEach(ctx context.Context, versions []state.Batch, visit func(i int, b *BatchFile, err error) error) error {
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, version := range versions {
		readers.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			b, err := r.OpenVersion(version)
			if b != nil {
				defer b.Close()
			} else if err == nil {
				return nil
			}
			return visit(i, b, err)
		})
	}
	return readers.Wait()
}

// OpenRows opens a batch for a user who wants some of its rows, or says why they cannot be had.
// If a replacement is held, the failed rows are those of the replacement.
func (r *Repo) OpenRows(ctx context.Context, id, rows string) (*BatchFile, error) {
	if err := r.CatchUp(ctx, id); err != nil {
		return nil, err
	}
	if err := r.Prefetch(id, batch.HeldID(id)); err != nil {
		return nil, err
	}
	tx := r.Begin()
	defer tx.End()
	get := r.Get
	if rows == output.RowsFailed {
		get = r.Latest
	}
	switch record, err := get(id); {
	case err != nil:
		return nil, err
	case r.sender != "" && rows != output.RowsFailed:
		return nil, fault.Code("only_failed_rows").Usagef("a sender sees only failed rows: ask for those")
	case record.Receipt.History:
		return nil, fault.Code("history_has_no_rows", "batch", id).Usagef("batch %s is a history import, which keeps contacts and no rows: use sluice explain to look a number up", id)
	case record.Receipt.Status == batch.StatusUndone:
		return nil, fault.Code("batch_undone", "batch", id).Usagef("batch %s was undone, and its rows are gone: run its file again with --replace", id)
	case record.Receipt.Purged:
		return nil, fault.Code("rows_purged", "batch", id).Usagef("the rows of batch %s are gone, as it is older than retention.files_days: sluice report still has its counts", id)
	case record.Held != nil && rows != output.RowsFailed:
		return nil, fault.Code("batch_held", "batch", id).Usagef("batch %s is held, so nobody in it may be called: take --rows failed, or approve it first", id)
	default:
		return tx.Open(record)
	}
}

// Export writes some rows of a batch, with their verdicts as they are now.
func (r *Repo) Export(ctx context.Context, id string, e output.Export, out io.Writer) error {
	b, err := r.OpenRows(ctx, id, e.Rows)
	if err != nil {
		return err
	}
	defer b.Close()
	file, err := b.Amended(ctx)
	if err != nil {
		return err
	}
	return e.Write(ctx, file, out)
}
