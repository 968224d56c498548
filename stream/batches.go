package stream

import (
	"encoding/json"
	"fmt"

	"sluice/state"
	"sluice/stream/internal/table"
)

// What an undo or a replacement does with the contacts of the old version.
// With neither, they are freed, unless an undo has kept them.
const (
	ContactsFree = "free"
	ContactsKeep = "keep"
)

func checkContacts(choice string) error {
	if choice != "" && choice != ContactsFree && choice != ContactsKeep {
		return usage("--contacts is %q: it must be %s or %s", choice, ContactsFree, ContactsKeep)
	}
	return nil
}

// A record is what the state keeps about a batch.
type record struct {
	Receipt Receipt  `json:"receipt"`
	Profile *Profile `json:"profile,omitempty"` // as it was run
	// Content is equal for two calls that bring the same batch.
	Content string `json:"content"`
	// Reading differs if the same content was read in another way.
	Reading    string      `json:"reading,omitempty"`
	Token      string      `json:"token,omitempty"` // see [Arrival]
	Deliveries []*delivery `json:"deliveries,omitempty"`

	stored state.Batch
}

func decodeRecord(batch state.Batch) (*record, error) {
	r := &record{stored: batch}
	return r, json.Unmarshal(batch.Record, r)
}

// findRecord returns nil if there is no such batch.
func (e *Engine) findRecord(id string) (*record, error) {
	batch, found, err := e.store.Batch(id)
	if err != nil || !found {
		return nil, err
	}
	return decodeRecord(batch)
}

func (e *Engine) record(id string) (*record, error) {
	r, err := e.findRecord(id)
	if err == nil && r == nil {
		err = &Error{NotFound, fmt.Sprintf("there is no batch %q: sluice batch list shows the ids", id)}
	}
	return r, err
}

func (r *record) batch(version uint64, hasFile bool) (*state.Batch, error) {
	encoded, err := json.Marshal(r)
	return &state.Batch{ID: r.Receipt.Batch, Version: version, HasFile: hasFile, Record: encoded}, err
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
	return table.Refuse("batch %s %s: pass --replace to put this in its place, or choose another --batch", r.Receipt.Batch, difference)
}

func (e *Engine) replay(r *record, dryRun bool) Receipt {
	receipt := e.receipt(r)
	if receipt.Replayed = true; dryRun {
		receipt.Status = StatusDryRun
	}
	return receipt
}

// save records a change of r's deliveries. It needs e.turn to be held.
func (e *Engine) save(r *record, refusals ...state.RefusalChange) (err error) {
	delta := e.newDelta()
	if delta.Batch, err = r.batch(r.stored.Version, r.stored.HasFile); err != nil {
		return err
	}
	delta.Refusals = refusals
	return e.apply(delta, nil)
}

// freed returns the versions whose contacts go when r, which may be nil, is replaced or undone.
func (r *record) freed(choice string) []uint64 {
	if r == nil || choice == ContactsKeep || choice == "" && r.Receipt.Status == StatusUndone {
		return nil
	}
	return []uint64{r.stored.Version}
}

// records returns all, in the order of their commits.
func (e *Engine) records() ([]*record, error) {
	batches, err := e.store.Batches()
	if err != nil {
		return nil, err
	}
	records := make([]*record, len(batches))
	for i, batch := range batches {
		if records[i], err = decodeRecord(batch); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// Receipts returns those of all batches, in the order of their commits.
func (e *Engine) Receipts() ([]Receipt, error) {
	records, err := e.records()
	receipts := make([]Receipt, len(records))
	for i, r := range records {
		receipts[i] = e.receipt(r)
	}
	return receipts, err
}

// Receipt returns one batch's receipt.
func (e *Engine) Receipt(id string) (Receipt, error) {
	r, err := e.record(id)
	if err != nil {
		return Receipt{}, err
	}
	return e.receipt(r), nil
}

// Undo takes back a batch: its stored file goes, and so do its contacts unless
// they are to be kept. Other batches keep their tags. It starts to remove the
// delivered rows, which [Engine.Await] waits for.
func (e *Engine) Undo(id, contacts string) (Receipt, error) {
	if err := checkContacts(contacts); err != nil {
		return Receipt{}, err
	}
	e.turn.Lock()
	defer e.turn.Unlock()
	r, err := e.record(id)
	if err != nil {
		return Receipt{}, err
	}
	if contacts == ContactsKeep && r.Receipt.Status == StatusUndone && r.Receipt.Contacts == 0 && r.Receipt.OK > 0 {
		return Receipt{}, table.Refuse("the contacts of batch %s were freed already: run it again with --replace to bring them back", id)
	}
	if err := e.checkTakeBack(r, contacts); err != nil {
		return Receipt{}, err
	}
	delta := e.newDelta()
	delta.Free = r.freed(contacts)
	if r.Receipt.Status == StatusUndone && (delta.Free == nil || r.Receipt.Contacts == 0) {
		err := e.resume(r)
		return e.replay(r, false), err
	}
	delta.Refusals = r.takeBack()
	if r.Receipt.Status = StatusUndone; delta.Free != nil {
		r.Receipt.Contacts = 0
	}
	if delta.Batch, err = r.batch(r.stored.Version, false); err != nil {
		return Receipt{}, err
	}
	if err := e.apply(delta, nil); err != nil {
		return Receipt{}, err
	}
	r.stored = *delta.Batch
	e.dispatch(r, id)
	return e.receipt(r), nil
}
