package repo

import "sluice/stream/internal/batch"

// Last returns up to count records that were committed last, in the order of their commits. It reads no others.
func (r *Repo) Last(count int) ([]*batch.Record, error) {
	return DecodeAll(r.Store.LastBatches(count))
}

// FindLast returns the newest record that matches, or nil. Its cost grows with the number of newer records.
func (r *Repo) FindLast(matches func(*batch.Record) bool) (*batch.Record, error) {
	for count := 16; ; count *= 8 {
		records, err := r.Last(count)
		for i := len(records) - 1; i >= 0; i-- {
			if matches(records[i]) {
				return records[i], nil
			}
		}
		if err != nil || len(records) < count {
			return nil, err
		}
	}
}
