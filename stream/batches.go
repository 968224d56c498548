package stream

import (
	"fmt"

	"sluice/stream/internal/fault"
)

// What an undo or a replacement does with the contacts of the old version.
// With neither, they are freed, unless an undo has kept them.
const (
	ContactsFree = "free"
	ContactsKeep = "keep"
)

func checkContacts(choice string) error {
	if choice != "" && choice != ContactsFree && choice != ContactsKeep {
		return fault.Usagef("--contacts is %q: it must be %s or %s", choice, ContactsFree, ContactsKeep)
	}
	return nil
}

// checkReplay refuses a batch that comes under r's id and is not the same again.
func (r *record) checkReplay(again record, explicitDate bool) error {
	var difference string
	switch first := r.Receipt; {
	case first.Status == StatusUndone:
		difference = "was undone"
	case r.Content != again.Content:
		difference = "was recorded with other content"
	case first.Profile != again.Receipt.Profile:
		difference = fmt.Sprintf("was recorded with the profile %q", first.Profile)
	case r.Reading != again.Reading:
		difference = "was read with another phone column, encoding or country"
	case explicitDate && first.Date != again.Receipt.Date:
		difference = "was recorded with the date " + first.Date
	default:
		return nil
	}
	return fault.Refusef("batch %s %s: pass --replace to put this in its place, or choose another --batch", r.Receipt.Batch, difference)
}

func (e *Engine) replay(r *record, dryRun bool) Receipt {
	receipt := e.receipt(r)
	receipt.Replayed = true
	if dryRun {
		receipt.Status = StatusDryRun
	}
	return receipt
}

// freed returns the versions whose contacts go when r, which may be nil, is replaced or undone.
func (r *record) freed(choice string) []uint64 {
	if r == nil || choice == ContactsKeep || choice == "" && r.Receipt.Status == StatusUndone {
		return nil
	}
	return []uint64{r.stored.Version}
}

// Receipts returns those of all batches, in the order of their commits, and without their roll-ups.
func (e *Engine) Receipts() ([]Receipt, error) {
	records, err := e.records()
	receipts := make([]Receipt, len(records))
	for i, r := range records {
		receipts[i] = e.briefReceipt(r)
	}
	return receipts, err
}

// Receipt returns one batch's receipt.
func (e *Engine) Receipt(id string) (Receipt, error) {
	r, err := e.record(id)
	if err != nil {
		return Receipt{}, err
	}
	receipt := e.receipt(r)
	held, err := e.findRecord(id + heldSuffix)
	if held != nil {
		receipt.HeldReplacement = new(e.receipt(held))
	}
	return receipt, err
}

// Undo takes back a batch: its stored file goes, and so do its contacts unless
// they are to be kept. Other batches keep their tags. It starts to remove the
// delivered rows, which [Engine.Await] waits for. If a replacement is held, it discards only that.
func (e *Engine) Undo(id, contacts string) (Receipt, error) {
	if err := checkContacts(contacts); err != nil {
		return Receipt{}, err
	}
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	r, err := e.latestRecord(id)
	if err != nil {
		return Receipt{}, err
	} else if r.Receipt.Replacement {
		return e.discardReplacement(r, contacts)
	}
	if contacts == ContactsKeep && r.Receipt.Status == StatusUndone && r.Receipt.Contacts == 0 && r.Receipt.OK > 0 {
		return Receipt{}, fault.Refusef("the contacts of batch %s were freed already: run it again with --replace to bring them back", id)
	}
	if err := e.checkTakeBack(r, contacts); err != nil {
		return Receipt{}, err
	}
	x := e.newEdit()
	x.Free = r.freed(contacts)
	if r.Receipt.Status == StatusUndone && (x.Free == nil || r.Receipt.Contacts == 0) {
		err := e.resume(r)
		return e.replay(r, false), err
	}
	x.log("undo", id, r.describeContacts(x.Free))
	x.Refusals = r.takeBack()
	r.Receipt.Status, r.Receipt.Error, r.Held = StatusUndone, "", nil
	if x.Free != nil {
		r.Receipt.Contacts = 0
	}
	r.stored.File = 0
	if err := x.put(r).commit(nil); err != nil {
		return Receipt{}, err
	}
	e.dispatch(r, id)
	return e.receipt(r), nil
}

// describeContacts is for the change log, before they are freed.
func (r *record) describeContacts(freed []uint64) string {
	switch {
	case r.Held != nil:
		return "it was held"
	case freed == nil:
		return counted(r.Receipt.Contacts, "contact") + " kept"
	}
	return counted(r.Receipt.Contacts, "contact") + " freed"
}

// BatchRules are what a batch was audited by.
type BatchRules struct {
	Batch   string   `json:"batch"`
	Version string   `json:"rules_version"`
	Profile *Profile `json:"profile"`
}

// Rules returns the profile as it was when a batch was audited.
func (e *Engine) Rules(id string) (BatchRules, error) {
	r, err := e.record(id)
	if err != nil {
		return BatchRules{}, err
	} else if r.Receipt.History {
		return BatchRules{}, fault.Usagef("batch %s is a history import, which no rule judges", id)
	}
	return BatchRules{id, r.Receipt.RulesVersion, r.Profile}, nil
}
