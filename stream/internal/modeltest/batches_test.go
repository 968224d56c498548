package modeltest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/stream"
)

// A list is a file that a sender has sent. No two have the same content.
type list struct {
	stream.BatchOptions
	members      people
	path, sha256 string
}

func (e *episode) newList(id string) list {
	l := list{members: e.somePeople(9), path: filepath.Join(e.folder, fmt.Sprint(len(e.lists), ".csv"))}
	l.Batch, l.Profile = id, oneOf(e, e.settings.ProfileNames()...)
	if e.chance(10) {
		l.Profile = "wary"
	}
	if e.chance(25) {
		l.Date = date(e.today() - e.random.IntN(dateTolerance+1))
	}
	text := "phone,name,list\n"
	for p := range l.members.all() {
		text += strings.Repeat(fmt.Sprintf("%s,%s,%d\n", p.phone(), p.name(), len(e.lists)), oneOf(e, 1, 1, 1, 1, 1, 2))
	}
	check(os.WriteFile(l.path, []byte(text), 0o600))
	l.sha256 = fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	e.lists = append(e.lists, l)
	return l
}

// someBatch prefers recent batches. It returns "" if none is wanted.
func (e *episode) someBatch(wanted func(id string) bool) string {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(e.batches)), func(id string) bool { return !wanted(id) })
	if len(ids) == 0 {
		return ""
	}
	return oneOf(e, ids[max(len(ids)-oneOf(e, 1, 3, len(ids)), 0):]...)
}

func anyBatch(string) bool { return true }

func (e *episode) isInForce(id string) bool { return e.inForce(id) != nil }

// inForce returns the version that a batch has released and not taken back, or nil.
func (e *episode) inForce(id string) *version {
	if last := e.batches[id].last; last > 0 && !e.versions[last-1].gone {
		return &e.versions[last-1]
	}
	return nil
}

func (e *episode) someChoice() string { return oneOf(e, "", stream.ContactsKeep, stream.ContactsFree) }

func (e *episode) run() bool { return e.send(e.newList(fmt.Sprintf("b%02d", len(e.lists)))) }

// replay sends a list again. After a restore, the engine may no longer know it.
func (e *episode) replay() bool {
	return len(e.lists) > 0 && e.send(oneOf(e, e.lists[max(len(e.lists)-4, 0):]...))
}

func (e *episode) replace() bool {
	id := e.someBatch(anyBatch)
	if id == "" {
		return false
	}
	l := e.newList(id)
	l.Replace, l.Contacts = true, e.someChoice()
	return e.send(l)
}

func (e *episode) send(l list) bool {
	e.logf("run %v as %+v", l.members, l.BatchOptions)
	return e.changeBatch(l.Batch, l.Contacts, func(ctx context.Context) (receipt stream.Receipt, err error) {
		wrongCall := e.engine.Run(ctx, []string{l.path}, stream.RunOptions{BatchOptions: l.BatchOptions}, func(r stream.Receipt, problem error) { receipt, err = r, problem })
		return receipt, cmp.Or(wrongCall, err)
	})
}

func (e *episode) approve() bool {
	id, choice := e.someBatch(func(id string) bool { return e.batches[id].held }), e.someChoice()
	if id == "" {
		return false
	}
	e.logf("approve %s, contacts %q", id, choice)
	return e.changeBatch(id, cmp.Or(choice, e.batches[id].heldChoice), func(ctx context.Context) (stream.Receipt, error) {
		return e.engine.Approve(ctx, id, stream.ApproveOptions{Contacts: choice})
	})
}

func (e *episode) undo() bool {
	id, choice := e.someBatch(anyBatch), e.someChoice()
	if id == "" {
		return false
	}
	e.logf("undo %s, contacts %q", id, choice)
	return e.changeBatch(id, choice, func(context.Context) (stream.Receipt, error) { return e.engine.Undo(id, choice) })
}

func (e *episode) deliverAgain() bool {
	id := e.someBatch(e.isInForce)
	if id == "" {
		return false
	}
	e.logf("deliver %s --again", id)
	return e.changeBatch(id, "", func(context.Context) (stream.Receipt, error) {
		return e.engine.Deliver(id, stream.DeliverOptions{Again: true})
	})
}

// changeBatch makes a call that may release, hold or take back a version. choice is what the user says about the old one's contacts.
func (e *episode) changeBatch(id, choice string, do func(context.Context) (stream.Receipt, error)) bool {
	var answer stream.Receipt
	wait, before := e.chance(50), e.batches[id]
	result := e.call(func(ctx context.Context) (err error) {
		if answer, err = do(ctx); err != nil || !wait || answer.Status == stream.StatusHeld || before.held && answer.Status == stream.StatusUndone {
			return err
		}
		standing, err := e.engine.Await(ctx, id, shortWait)
		answer = standing.Receipt
		return err
	})
	receipt, err := e.engine.Receipt(id)
	if err != nil && stream.Classify(err).Kind == stream.NotFound && result != acknowledged {
		return false
	}
	check(err)
	if last := before.last; last > 0 && e.versions[last-1].gone && choice == stream.ContactsFree && result != refused {
		e.versions[last-1].contacts = 0
	}
	if e.follow(receipt, choice) && result == refused {
		e.failf("batch %s has changed, although the call was refused", id)
	}
	if result == acknowledged {
		e.logf("    %s, %s", answer.Status, describe(answer))
		e.checkRecorded(answer, receipt, before.held)
		e.checkReceipt(answer, e.look(false))
	}
	return result == acknowledged
}

func describe(r stream.Receipt) (text string) {
	for _, d := range r.Deliveries {
		text += fmt.Sprintf("%s %s: %s; ", d.Load, d.Sink, d.Status)
	}
	return text + fmt.Sprint(len(r.Pending), " pending")
}

// follow brings the model of a batch in line with its receipt, and reports whether a version has come or gone.
func (e *episode) follow(r stream.Receipt, choice string) (changed bool) {
	b, released := e.batches[r.Batch], r.Status != stream.StatusHeld && r.Status != stream.StatusUndone
	if old := e.inForce(r.Batch); old != nil && (!released || old.sha256 != r.SHA256) {
		if called := e.called[b.last-1]; choice == "" && called != 0 {
			e.failf("the contacts of batch %s were freed without a question, although %v have been callable", r.Batch, called)
		}
		old.gone, changed = true, true
		if choice != stream.ContactsKeep {
			old.contacts = 0
		}
	}
	if released && e.inForce(r.Batch) == nil {
		e.checkHoldMayEnd()
		l := e.lists[slices.IndexFunc(e.lists, func(l list) bool { return l.sha256 == r.SHA256 })]
		day := int(must(time.Parse(time.DateOnly, r.Date)).Sub(firstDay.Truncate(24*time.Hour)) / (24 * time.Hour))
		b.last, changed = 1+e.release(version{batch: r.Batch, sha256: r.SHA256}, l.members, day), true
		e.readExport(&e.versions[b.last-1])
	}
	for _, d := range r.Deliveries {
		if _, found := e.loads[d.Load]; !found && released {
			e.loads[d.Load] = b.last - 1
		}
	}
	b.held = r.Status == stream.StatusHeld || r.HeldReplacement != nil
	if held := r.HeldReplacement; held != nil && held.SHA256 != b.heldSHA256 {
		b.heldSHA256, b.heldChoice = held.SHA256, choice
	}
	e.batches[r.Batch] = b
	return changed
}

// readExport learns whom a new version has released, unless the disk is too full for an export.
func (e *episode) readExport(v *version) {
	var export strings.Builder
	err := e.engine.Export(context.Background(), v.batch, "rows.csv", "", stream.Writing{}, &export)
	if err != nil && e.disk.full.Load() {
		return
	}
	check(err)
	for line := range strings.Lines(export.String()) {
		cells := strings.Split(strings.TrimSpace(line), ",")
		p, named := personNamed(cells[1])
		if named && v.erased.has(p) {
			e.failf("batch %s has stored the name of %d, who was erased", v.batch, p)
		} else if named && cells[len(cells)-1] == "true" {
			v.ok |= only(p)
		}
	}
	e.logf("    %s releases %v", v.batch, v.ok)
}
