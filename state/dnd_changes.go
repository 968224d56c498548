package state

// DNDChangesOf returns each change that has set a number's entry or listed it, in the order of their commits.
// A change that did both comes twice. After an erasure, it returns none of those before it.
func (s *Store) DNDChangesOf(number uint64) ([]DNDEntry, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	history, err := s.historyIn(s.catalog.dndAndListingSegments(), number)
	if err != nil {
		return nil, err
	}
	return s.describeAll(number, history)
}

// DNDReason returns the reason that a delta gave for its change of the DND list. It is empty once all its numbers are erased.
func (s *Store) DNDReason(seq uint64) (string, error) {
	var record dndRecord
	_, err := getJSON(s.db, dndChangeKey.numbered(seq), &record)
	return record.Reason, err
}
