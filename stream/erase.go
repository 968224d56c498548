package stream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/redact"
)

// An Erasure is what [Engine.Erase] has done.
type Erasure struct {
	Number   string `json:"number"`
	Rows     int    `json:"rows"` // that were blanked
	Contacts int    `json:"contacts"`
	// Batches are those with such rows, whose targets may still be deleting them: see [Delivery.Amending].
	Batches []string `json:"batches"`
	// Unreachable names the places that may still have the person.
	Unreachable []string `json:"unreachable"`
	// Incomplete means that a stored batch could not be read, so the person may still be in its targets.
	Incomplete bool `json:"incomplete,omitempty"`
}

// An erasure's note is there from its first commit until no file has a trace of it, so
// that a crash cannot cut one short. It loses the number before the files are scrubbed.
type erasureNote struct {
	Number uint64 `json:"number,omitempty"`
}

const (
	erasureNotes = "erase/"
	erasedReason = "erased"
)

// Erase removes a person from the state, and keeps only a DND entry. It starts to delete their rows
// from the targets, and does not wait for that. [Engine.Recover] finishes one that was cut short.
func (e *Engine) Erase(ctx context.Context, text string) (*Erasure, error) {
	number, err := e.parseNumber(text)
	if err != nil {
		return nil, err
	}
	done := &Erasure{Number: rules.E164(number), Batches: []string{}}
	key, err := e.forgetPerson(number, done)
	if err != nil {
		return nil, err
	}
	// It goes on without its caller, or a service would leave it half done until its next start.
	if err := e.finishErasure(context.WithoutCancel(ctx), key, number, done); err != nil {
		return nil, fmt.Errorf("the number is on the DND list, and its erasure is not finished: %w", err)
	}
	return done, nil
}

// Recover finishes what a crash has cut short. It comes before other uses, and logs what it cannot do.
func (e *Engine) Recover(ctx context.Context) {
	notes, err := e.store.Notes(erasureNotes)
	for _, key := range slices.Sorted(maps.Keys(notes)) {
		var note erasureNote
		done := &Erasure{}
		if err = cmp.Or(err, json.Unmarshal(notes[key], &note)); err == nil {
			err = e.finishErasure(ctx, key, note.Number, done)
		}
		if err == nil {
			slog.Warn("an erasure that was cut short is now finished in the state folder: run sluice erase again to see it through in the targets")
		}
	}
	if err != nil {
		slog.Warn("an erasure that was cut short is not finished yet", "error", Classify(err).Message)
	}
}

// forgetPerson first makes sure that no later batch calls them, as their contacts go.
func (e *Engine) forgetPerson(number uint64, done *Erasure) (noteKey string, _ error) {
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	contacts, err := e.store.Contacts(number)
	if err != nil {
		return "", err
	}
	x, numbers := e.newEdit(), []uint64{number}
	for _, c := range contacts {
		r, err := x.find(c.Batch, c.Version)
		if err != nil {
			return "", err
		} else if r != nil && c.Outcome != state.Unreached {
			r.Receipt.Contacts--
			x.put(r)
		}
	}
	note, _ := json.Marshal(erasureNote{number}) // it has only plain values
	noteKey, done.Contacts = fmt.Sprintf("%s%020d", erasureNotes, x.Seq), len(contacts)
	x.Forget, x.Notes = &state.Forget{Numbers: numbers}, []state.Note{{Key: noteKey, Record: note}}
	x.DND = &state.DNDChange{Erase: number, Reason: erasedReason, Groups: []state.DNDGroup{{Until: state.Forever, Numbers: numbers}}}
	x.log("erase", redact.Numbers(numbers...), counted(len(contacts), "contact"))
	return noteKey, x.commit(nil)
}

// finishErasure takes zero for the number once only the scrubbing is left.
func (e *Engine) finishErasure(ctx context.Context, noteKey string, number uint64, done *Erasure) error {
	if number != 0 {
		if err := e.blankEverywhere(ctx, number, done); err != nil {
			return err
		}
		if err := e.Remember(map[string]any{noteKey: erasureNote{}}); err != nil {
			return err
		}
	}
	if err := e.store.Scrub(ctx); err != nil {
		return err
	}
	if err := e.Remember(map[string]any{noteKey: nil}); err != nil {
		return err
	}
	return e.reachTargets(done)
}

// blankEverywhere goes round until it meets no new file, as an approval copies a batch that is yet to be read.
func (e *Engine) blankEverywhere(ctx context.Context, number uint64, done *Erasure) error {
	var mu sync.Mutex
	seen := map[uint64]bool{0: true} // files
	for {
		batches, err := e.store.Batches()
		batches = slices.DeleteFunc(batches, func(b state.Batch) bool { return seen[b.File] })
		if err != nil || len(batches) == 0 {
			return err
		}
		err = e.eachStored(ctx, batches, func(i int, b *storedBatch, unread error) (err error) {
			var rows []int64
			if unread == nil {
				rows, unread = b.findPerson(ctx, number)
			}
			file := batches[i].File
			if unread == nil && len(rows) > 0 {
				file, err = e.blank(ctx, b, rows)
			}
			mu.Lock()
			defer mu.Unlock()
			seen[file] = true
			if unread != nil && ctx.Err() == nil {
				done.Unreachable = append(done.Unreachable, fmt.Sprintf("batch %s and its targets: %s", batches[i].ID, Classify(unread).Message))
				done.Incomplete = true
			} else if len(rows) > 0 && file != 0 {
				done.Rows, done.Batches = done.Rows+len(rows), append(done.Batches, b.Receipt.Batch)
			}
			return cmp.Or(err, ctx.Err())
		})
		if err != nil {
			return err
		}
	}
}

// findPerson also takes the rows whose phone cell is unusable and has the number among its digits, as one with two numbers does.
func (b *storedBatch) findPerson(ctx context.Context, number uint64) (rows []int64, _ error) {
	spell, err := b.Profile.Phone.Speller()
	if err != nil {
		return nil, err
	}
	positions, err := column.Find(b.file.Names(), []column.Wanted{column.Phone(b.Profile.Phone.Column)}...)
	if err != nil {
		return nil, err
	}
	phone, national := spell(number), []byte(rules.NationalDigits(number))
	var text []byte
	err = b.scanVerdicts(ctx, func(v verdictRun) error {
		typed := cell.Format(v.columns[0])
		for row := range v.ok.Len() {
			text = v.phones(text[:0], row)
			if len(text) > 0 && string(text) == phone || len(text) == 0 && bytes.Contains(onlyDigits(typed(text, row)), national) {
				rows = append(rows, v.first+int64(row))
			}
		}
		return nil
	}, positions...)
	return rows, err
}

func onlyDigits(text []byte) []byte {
	return slices.DeleteFunc(slices.Clone(cell.Key(nil, text)), func(c byte) bool { return c < '0' || c > '9' })
}

// blank returns the batch's new file, or zero if the batch has changed meanwhile and must be read again.
func (e *Engine) blank(ctx context.Context, b *storedBatch, rows []int64) (file uint64, _ error) {
	a, keep := amendment{Kind: erased, Rows: rows}, slices.Repeat([]bool{true}, b.file.Rows)
	for _, row := range rows {
		keep[row-1] = false
	}
	for _, d := range b.Deliveries {
		if d.Replaced {
			continue
		}
		picked, err := b.pick(ctx, d)
		a.notePicked(d, picked)
		if err != nil {
			return 0, err
		}
	}
	// The verdicts stay, as they say which rows each load counts.
	draft, err := e.writeDraft(func(out io.Writer) error { return b.file.Blank(ctx, out, keep, len(b.file.Columns)-2) })
	if err != nil {
		return 0, err
	}
	defer draft.Discard()

	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	x := e.newEdit()
	r, err := x.find(b.stored.ID, b.stored.Version)
	if err != nil || r == nil || r.stored.File != b.stored.File {
		return 0, err
	}
	r.stored.File, r.stored.Checksum, r.Receipt.Erased = x.Seq, draft.Checksum(), r.Receipt.Erased+len(rows)
	x.amend(r, a)
	if err := cmp.Or(e.eraseRefusals(x, r, rows), ctx.Err()); err != nil {
		return 0, err
	}
	if err := x.commit(draft); err != nil {
		return 0, err
	}
	e.dispatchAmendments(r)
	return x.Seq, nil
}

// eraseRefusals overwrites the reasons, in which a database may quote a row.
func (e *Engine) eraseRefusals(x *edit, r *record, rows []int64) error {
	for _, d := range r.Deliveries {
		change := state.RefusalChange{Delivery: d.key()}
		for _, row := range rows {
			err := e.store.EachRefusal(d.key(), row, func(refusal state.Refusal) bool {
				if refusal.Row == row {
					change.Rows = append(change.Rows, state.Refusal{Row: row, Reason: erasedReason})
				}
				return false
			})
			if err != nil {
				return err
			}
		}
		x.Refusals = append(x.Refusals, change)
	}
	return nil
}

// reachTargets goes on with the deletes of earlier erasures too, as the state no longer knows whose they were.
func (e *Engine) reachTargets(done *Erasure) error {
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	records, err := e.records()
	for _, r := range records {
		id := r.Receipt.Batch
		if r.Receipt.Erased > 0 && r.hasAmendingDelivery() {
			done.Batches = append(done.Batches, id)
			e.dispatchAmendments(r)
		}
		for _, d := range r.Deliveries {
			where := d.Target.title()
			switch address, _ := sinks.ParseAddress(d.URL); {
			case address.IsKafka() && d.Begun && slices.Contains(done.Batches, id):
				done.Unreachable = append(done.Unreachable, fmt.Sprintf("topic %s of %s, which gets a withdraw record, and keeps the row until Kafka's retention ends", d.Target.Table, d.Target.Sink))
			case address.IsFolder() && d.Begun && slices.Contains(done.Batches, id):
				done.Unreachable = append(done.Unreachable, fmt.Sprintf("the files of batch %s in folder %s of %s, which sluice batch deliver --again writes anew", id, d.Target.Table, d.Target.Sink))
			case r.Receipt.Purged && d.Status == StatusDone:
				done.Unreachable = append(done.Unreachable, where+", for the batches whose stored rows have been purged: delete there by audit_phone")
			case d.Status == StatusRemoving:
				done.Unreachable = append(done.Unreachable, fmt.Sprintf("%s, until batch %s has been removed from it", where, id))
			}
		}
	}
	if restored, _ := e.store.Notes(restoredNote); len(restored) > 0 {
		done.Unreachable = append(done.Unreachable, "loads that came after the backup from which this state was restored: sluice verify lists them")
	}
	slices.Sort(done.Batches)
	slices.Sort(done.Unreachable)
	done.Batches, done.Unreachable = slices.Compact(done.Batches), append(slices.Compact(done.Unreachable),
		"Kafka's log of the lists that came that way, and lists that are on their way in",
		"exported files, and the lists themselves, also in the inbox and the outbox",
		"backups: of this state folder, and the databases' own, with their logs")
	return err
}
