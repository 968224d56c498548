package state

import (
	"errors"
	"slices"
)

// eraseDND drops a number's entries and listings, and any reason that no other number shares.
func (c *change) eraseDND(number uint64) error {
	history, err := c.store.historyIn(c.store.catalog.dndAndListingSegments(), number)
	if err == nil {
		err = c.forgetIn(c.next.dndAndListingSegments(), Forget{Numbers: []uint64{number}})
	}
	if err != nil {
		return err
	}
	others := map[uint64]int{}
	for _, g := range c.next.dndAndListingSegments() {
		for _, co := range g.groups {
			others[co.Version] += co.entries
		}
	}
	changes := slices.CompactFunc(history, func(a, b Listing) bool { return a.Seq == b.Seq })
	return each(changes, func(l Listing) error { return c.eraseReason(number, l.Seq, others[l.Seq] > 0) })
}

func (c *change) eraseReason(number, seq uint64, shared bool) error {
	var record dndRecord
	key := dndChangeKey.numbered(seq)
	if _, err := getJSON(c.store.db, key, &record); err != nil {
		return err
	}
	if record.ReasonsTable != nil {
		old, reasons := *record.ReasonsTable, map[uint64]string{}
		err := scanKeys(c.store.db, entryKey(old, 1), entryKey(old, maxNumber+1), func(key, reason []byte) error {
			reasons[entryNumber(key)] = string(reason)
			return nil
		})
		delete(reasons, number)
		if err == nil && shared {
			*record.ReasonsTable, err = c.addReasons(reasons)
		}
		if err := errors.Join(err, c.write.Set(trashTableKey.numbered(old), nil, nil)); err != nil {
			return err
		}
	}
	if !shared {
		return c.write.Delete(key, nil)
	}
	return setJSON(c.write, key, record)
}
