package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/table"
)

// Backup writes the state as it is now, as one zip file.
func (s *Service) Backup(out io.Writer) error {
	return table.Buffered(out, func(out io.Writer) error { return s.Repo.Store.Backup(out, s.Config.Now().Truncate(time.Second)) })
}

// A Backup is a backup file that is open for restoring. It must be closed.
type Backup struct {
	state.Manifest
	io.Closer
	content *state.Backup
	folder  string
}

// OpenBackup opens a backup, and checks that it could be restored into a folder.
func OpenBackup(path, folder string) (*Backup, error) {
	file, info, err := input.OpenFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	b := &Backup{Closer: file, folder: folder}
	if b.content, err = state.OpenBackup(file, info.Size()); err == nil {
		b.Manifest, err = b.content.Manifest, state.CheckRestorable(folder)
	}
	if err != nil {
		return nil, errors.Join(b.explain(err), file.Close())
	}
	return b, nil
}

func (b *Backup) explain(err error) error {
	switch {
	case errors.Is(err, state.ErrBadBackup):
		return fault.Code("not_a_backup").Refusef("the file cannot be restored, as %w: take another that sluice backup wrote", err)
	case errors.Is(err, state.ErrNotEmpty), errors.Is(err, state.ErrBusy):
		return fault.Usagef("the state folder %s is in use, and a restore overwrites nothing: move it aside, or name an empty one with --state", b.folder)
	}
	return err
}

const restoredNote = "restored"

// Restore fills the folder from the backup, and logs that under the name who.
func (b *Backup) Restore(ctx context.Context, who string, s settings.Settings, now func() time.Time) error {
	config, err := settings.NewConfig(s, now)
	if err != nil {
		return err
	}
	err = b.content.RestoreWith(ctx, b.folder, func(store *state.Store) error {
		restored := repo.New(store, config.Now).As(who)
		tx := restored.Begin()
		defer tx.End()
		if err := distrustTargets(restored, tx); err != nil {
			return err
		}
		tx.LogChange("restore", "", "from the backup of "+b.Time.Format(time.RFC3339))
		tx.Notes = []state.Note{{Key: restoredNote, Record: []byte("true")}, {Key: deliver.RestoreHold, Record: []byte("{}")}}
		return tx.Commit()
	})
	if err != nil {
		return b.explain(err)
	}
	return nil
}

// distrustTargets allows for what may have happened to the known loads since the backup.
func distrustTargets(restored *repo.Repo, tx *repo.Tx) error {
	records, err := restored.All()
	imports, importsErr := restored.Store.DNDImports()
	if err := cmp.Or(err, importsErr); err != nil {
		return err
	}
	isImport := map[uint64]bool{}
	for _, imported := range imports {
		isImport[imported.Seq] = true
	}
	for _, r := range records {
		// A load that was waiting may have begun, so opt-outs and undos must reach its target.
		for _, d := range r.Deliveries {
			if d.Status == batch.StatusDelivering && !d.Begun {
				d.Begun, d.Presumed = true, true
				tx.Put(r)
			}
		}
		// An import may have been undone. Its people are on the list again, so their rows must be withdrawn again.
		overlay, _ := restored.Overlay(r) // a damaged batch must not prevent the restore, and verify reports it
		rows := slices.DeleteFunc(overlay.Rows, func(row int64) bool {
			return overlay.KindOf(row) != batch.Withdrawn || !isImport[overlay.Of(row).Cause]
		})
		if len(rows) > 0 && slices.ContainsFunc(r.Deliveries, (*batch.DeliveryState).Live) {
			tx.Amend(r, batch.Amendment{Kind: batch.Withdrawn, Rows: rows})
		}
	}
	return nil
}
