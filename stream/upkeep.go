package stream

import (
	"context"
	"io"

	"sluice/stream/internal/upkeep"
)

type (
	// Erasure says what [Engine.Erase] has done.
	Erasure = upkeep.Erasure
	// Purge says what has reached the end of its retention.
	Purge = upkeep.Purge
	// Backup is a backup file that is open for restoring.
	Backup = upkeep.Backup
	// Verification says what [Engine.Verify] has found.
	Verification = upkeep.Verification
	// Finding is something that is wrong, or that was not checked.
	Finding = upkeep.Finding
)

// The values of a finding's Result.
const (
	FindingFailed  = upkeep.FindingFailed
	FindingWarning = upkeep.FindingWarning
	FindingSkipped = upkeep.FindingSkipped
)

// Erase removes a person from the state, and keeps only a DND entry.
// It waits while the targets delete their rows. What they have not confirmed by then is in the erasure's Pending.
func (e *Engine) Erase(ctx context.Context, text string) (*Erasure, error) {
	e.repo.DropUploads()
	return e.upkeep.Erase(ctx, text)
}

// ErasePerson is [Engine.Erase] for a customer's id. It also erases each number in that person's stored rows.
func (e *Engine) ErasePerson(ctx context.Context, id string) (*Erasure, error) {
	e.repo.DropUploads()
	return e.upkeep.ErasePerson(ctx, id)
}

// Recover finishes the erasures and withdrawals that a crash or a failure cut short, and logs what it cannot finish.
// Call it before any other use of the engine. A service also calls it from time to time.
func (e *Engine) Recover(ctx context.Context) { e.upkeep.Recover(ctx) }

// Purge removes the stored files and the contacts that are older than their retention.
// Receipts, roll-ups, the DND list and delivered rows stay. So does the file of a batch that is held or not yet delivered.
func (e *Engine) Purge(dryRun bool) (*Purge, error) { return e.upkeep.Purge(dryRun) }

// PurgeIfDue purges unless that has been done today, and logs a failure. It is cheap to call often.
func (e *Engine) PurgeIfDue() { e.As("retention").upkeep.PurgeIfDue() }

// Backup writes the state as it is now, as one zip file. Other work goes on meanwhile.
func (e *Engine) Backup(out io.Writer) error { return e.upkeep.Backup(out) }

// OpenBackup opens a backup, and checks that it could be restored into a folder.
func OpenBackup(path, folder string) (*Backup, error) { return upkeep.OpenBackup(path, folder) }

// Verify checks that the state, the stored files and, if asked, the targets agree with each other.
// It changes nothing, and other work goes on meanwhile.
func (e *Engine) Verify(ctx context.Context, targets bool) (*Verification, error) {
	return e.upkeep.Verify(ctx, targets)
}
