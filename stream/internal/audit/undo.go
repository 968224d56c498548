package audit

import (
	"sluice/stream/internal/batch"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// Undo takes back a batch, and starts to remove its rows from the targets. If a replacement is held, it discards only that.
func (s *Service) Undo(id, contacts string) (batch.Receipt, error) {
	if err := batch.CheckContacts(contacts); err != nil {
		return batch.Receipt{}, err
	}
	tx := s.repo.Begin()
	defer tx.End()
	r, err := s.repo.Latest(id)
	if err != nil {
		return batch.Receipt{}, err
	}
	if r.Receipt.Replacement {
		return s.discardReplacement(tx, r, contacts)
	}
	undone, freed := r.Receipt.Status == batch.StatusUndone, r.VersionsToFree(contacts)
	hasContacts := r.KeptContacts || r.Receipt.Contacts > 0 // the records of earlier releases have only the count
	if contacts == batch.ContactsKeep && undone && !hasContacts && r.Receipt.OK > 0 {
		return batch.Receipt{}, fault.Code("contacts_freed", "batch", id).Refusef("the contacts of batch %s were freed already: run it again with --replace to bring them back", id)
	}
	if err := checkTakeBack(s.dispatcher, r, contacts); err != nil {
		return batch.Receipt{}, err
	}
	if undone && (freed == nil || !hasContacts) {
		err := s.dispatcher.Resume(tx, r)
		return s.dispatcher.Replay(r, false), err
	}
	tx.LogChange("undo", id, describeContacts(r, freed))
	tx.Free, tx.Refusals = freed, r.TakeBack()
	r.KeptContacts = freed == nil && r.Held == nil && r.Receipt.OK > 0
	r.Receipt.Discarded = r.Receipt.Discarded || r.Held != nil
	r.Receipt.Status, r.Receipt.Error, r.Held, r.Stored.File = batch.StatusUndone, "", nil, 0
	if freed != nil {
		r.Receipt.Contacts = 0
	}
	if err := tx.Save(r); err != nil {
		return batch.Receipt{}, err
	}
	s.dispatcher.Dispatch(tx, r)
	return s.dispatcher.Receipt(r), nil
}

func (s *Service) discardReplacement(tx *repo.Tx, held *batch.Record, contacts string) (batch.Receipt, error) {
	if contacts != "" {
		return batch.Receipt{}, fault.Code("replacement_held", "batch", held.ID()).Usagef("a replacement of batch %s is held, and an undo discards only that: do so without --contacts, and undo again to take back the version in force", held.ID())
	}
	tx.Remove = []string{held.Stored.ID}
	tx.LogChange("undo", held.ID(), repo.WasHeldReplacement)
	return batch.Discarded(s.dispatcher.BriefReceipt(held)), tx.Commit()
}

// checkTakeBack refuses to undo or replace r, which may be nil, without a choice about its contacts or a password for its targets.
func checkTakeBack(dispatcher *deliver.Dispatcher, r *batch.Record, contacts string) error {
	if r == nil {
		return nil
	}
	if sink := r.DeliveredTo(); sink != "" && contacts == "" && r.Receipt.Status != batch.StatusUndone {
		return fault.BlameSender(fault.Code("contacts_choice_needed", "batch", r.ID(), "sink", sink).Usagef("rows of batch %s have gone to %s, so people may have been called: pass --contacts keep to leave their cool-down on, or --contacts free if nobody was",
			r.ID(), sink))
	}
	for _, d := range r.Deliveries {
		if _, err := dispatcher.RouteOf(d); err != nil && d.Begun && d.Status != batch.StatusRemoved {
			return err
		}
	}
	return nil
}

// describeContacts says what happens to r's contacts, for the change log. Call it before they are freed.
func describeContacts(r *batch.Record, freed []uint64) string {
	switch {
	case r.Held != nil:
		return repo.WasHeld
	case freed == nil:
		return repo.Plural(r.Receipt.Contacts, "contact") + " kept"
	}
	return repo.Plural(r.Receipt.Contacts, "contact") + " freed"
}
