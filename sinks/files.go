package sinks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// A load into a [target.Folder] uses the same lanes, rate limit and retries as any other. No transaction
// covers both its files and its position. So it writes all files to a staging folder, records that it will
// publish them, and renames the folder. If a later attempt finds that record and no staging folder, the rename
// has happened, even if a reader has since moved the folder away. Any other attempt starts from the first row.

// An Encoder writes a load's rows into files, and closes them. It may go through the rows several times.
type Encoder func(ctx context.Context, rows Rows, create func(path string) (io.WriteCloser, error)) error

// Rows visits runs of a load's columns, followed by [LoadFields]. Only rows for which keep is true belong to the load.
type Rows func(visit func(columns []arrow.Array, keep []bool) error) error

// LoadFields are the columns that a load adds.
func LoadFields() (fields []arrow.Field) {
	for _, c := range loadColumns {
		fields = append(fields, arrow.Field{Name: c.Name, Type: cells.ArrowOf(c.Type), Nullable: true})
	}
	return fields
}

// A folderLoad is one attempt at a load into a folder.
type folderLoad struct {
	*connection
	folder target.Folder
	entry  logEntry
	// paid counts the rows already charged to the rate limit. A second pass over them is not charged again.
	paid int64
}

// claimFolder locks the load and reads its position. A new load starts in the given phase.
func (c *connection) claimFolder(ctx context.Context, phase string, beforeWrite func() error) (*folderLoad, error) {
	c.plan = &plan{Load: &c.job.load}
	f := &folderLoad{connection: c, folder: c.conn.(target.Folder), entry: logEntry{Batch: c.Batch, Phase: phase}}
	if err := openLog(ctx, f.folder, c.Load, !c.Moved); err != nil {
		return nil, err
	} else if err := beforeWrite(); err != nil {
		return nil, asFatal(err)
	}
	stored, err := f.folder.Claim(ctx, c.ID)
	switch {
	case err != nil:
		return nil, err
	case stored == nil && c.Moved:
		return nil, errUnknownHere
	case stored == nil:
		return f, f.setPhase(ctx, phase)
	}
	if err := json.Unmarshal(stored, &f.entry); err != nil {
		return nil, asFatal(err)
	}
	f.reportEntry()
	if f.entry.Phase != phasePublishing {
		return f, nil
	}
	staged, err := f.folder.Staged()
	if err != nil {
		return nil, err
	} else if staged {
		return f, f.setPhase(ctx, phaseLoading)
	}
	return f, f.setPhase(ctx, phaseReady)
}

func (f *folderLoad) setPhase(ctx context.Context, phase string) error {
	f.entry.Phase = phase
	entry, _ := json.Marshal(f.entry) // it has only text and numbers
	return f.folder.Record(ctx, entry)
}

func (f *folderLoad) reportEntry() {
	f.at.loaded, f.at.skipped = f.entry.Loaded, f.entry.Skipped
	f.reportCounts()
}

func (c *connection) loadFiles(ctx context.Context) error {
	if _, err := c.job.acquire(ctx, 0); err != nil {
		return err
	}
	f, err := c.claimFolder(ctx, phaseLoading, c.job.load.Journal.Begin)
	for err == nil && f.entry.Phase == phaseLoading {
		if err = f.amend(ctx); err == nil {
			err = f.write(ctx)
		}
		if errors.Is(err, errAmended) {
			err = nil
		}
	}
	if err != nil {
		return err
	} else if f.entry.Phase == phaseWithdrawn {
		return errWithdrawnLater
	}
	f.markProgress()
	return f.amend(ctx)
}

// write stages and publishes all rows. If an amendment has arrived meanwhile, it returns errAmended and publishes nothing.
func (f *folderLoad) write(ctx context.Context) (err error) {
	if err := f.folder.Unstage(ctx); err != nil {
		return err
	}
	rows := func(visit func([]arrow.Array, []bool) error) error { return f.pass(ctx, visit) }
	if err := f.Encoder(ctx, rows, func(path string) (io.WriteCloser, error) { return f.folder.Create(ctx, path) }); err != nil {
		return err
	}
	if f.entry.Folder, err = f.folder.Seal(ctx, f.Batch); err != nil {
		return err
	} else if _, err := f.acquireUnamended(ctx, 0); err != nil {
		return err
	} else if err := f.setPhase(ctx, phasePublishing); err != nil {
		return err
	} else if err := f.folder.Publish(ctx, f.entry.Folder); err != nil {
		return err
	}
	f.reportEntry()
	return f.setPhase(ctx, phaseReady)
}

func (f *folderLoad) pass(ctx context.Context, visit func([]arrow.Array, []bool) error) error {
	var loaded, skipped int64
	err := f.Source(ctx, 0, func(run Run) error {
		columns, keep := f.withLoadColumns(run), make([]bool, run.Columns[0].Len())
		var kept []int // their positions
		for row := range keep {
			if wanted := run.Wanted == nil || run.Wanted(row); wanted && run.Skipped != nil && run.Skipped(row) {
				skipped++
			} else if wanted {
				keep[row], kept = true, append(kept, row)
			}
		}
		for len(kept) > 0 {
			free := int(min(f.paid-loaded, int64(len(kept))))
			bought, err := f.job.acquire(ctx, len(kept)-free)
			if err != nil {
				return err
			}
			from, to := kept[0], kept[free+bought-1]+1
			if err := visit(sliceAll(columns, from, to), keep[from:to]); err != nil {
				return err
			}
			kept, loaded = kept[free+bought:], loaded+int64(free+bought)
			if bought > 0 {
				f.paid, f.at.loaded, f.at.skipped = loaded, loaded, skipped
				f.markProgress()
			}
		}
		return nil
	})
	f.entry.Loaded, f.entry.Skipped = loaded, skipped
	if err == nil && loaded+skipped != int64(f.Rows) {
		return f.wrongCount(loaded + skipped)
	}
	return err
}

func (f *folderLoad) withLoadColumns(run Run) []arrow.Array {
	rows, numbers := run.Columns[0].Len(), array.NewInt64Builder(memory.DefaultAllocator)
	numbers.Reserve(rows)
	for row := range rows {
		numbers.UnsafeAppend(run.First + int64(row))
	}
	return append(slices.Clip(run.Columns), cells.Repeat(f.Batch, rows), cells.Repeat(f.ID, rows), numbers.NewArray())
}

func sliceAll(columns []arrow.Array, from, to int) (parts []arrow.Array) {
	for _, column := range columns {
		parts = append(parts, array.NewSlice(column, int64(from), int64(to)))
	}
	return parts
}

// amend adds the withdrawn rows to a separate list. It never changes published files, or a reader could take them twice.
func (f *folderLoad) amend(ctx context.Context) error {
	if f.Amendments == nil {
		return nil
	}
	all, applied, err := f.Amendments.Take(ctx)
	if err != nil {
		return asFatal(err)
	}
	if f.entry.Phase == phaseReady && len(all) > 0 {
		if _, err := f.job.acquire(ctx, 0); err != nil {
			return err
		}
		if err := f.folder.Withdraw(ctx, f.entry.Folder, func(list []byte) []byte { return listWithdrawn(list, all) }); err != nil {
			return err
		}
	}
	return asFatal(applied())
}

// listWithdrawn adds rows to a CSV file, and drops the restored ones. An erased row is listed without its phone number.
func listWithdrawn(old []byte, amendments []Amendment) []byte {
	phones := map[int64]string{}
	for line := range strings.Lines(string(old)) {
		number, phone, _ := strings.Cut(strings.TrimSpace(line), ",")
		if row, err := strconv.ParseInt(number, 10, 64); err == nil {
			phones[row] = phone
		}
	}
	for _, a := range latest(amendments) {
		if a.Restored {
			delete(phones, a.Row)
		} else {
			phones[a.Row] = a.Phone
		}
	}
	list := []byte(target.RowColumn + "," + target.PhoneColumn + "\n")
	for _, row := range slices.Sorted(maps.Keys(phones)) {
		list = fmt.Appendf(list, "%d,%s\n", row, phones[row])
	}
	return list
}

func (c *connection) amendFiles(ctx context.Context) error {
	f, err := c.claimFolder(ctx, phaseLoading, func() error { return nil })
	if err != nil {
		return err
	}
	return f.amend(ctx)
}

func (c *connection) retractFiles(ctx context.Context) error {
	f, err := c.claimFolder(ctx, phaseWithdrawn, func() error { return nil })
	if err == nil {
		err = f.setPhase(ctx, phaseWithdrawn)
	}
	if err != nil {
		return err
	}
	return f.folder.Retract(ctx, f.entry.Folder)
}
