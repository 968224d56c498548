package query

import (
	"cmp"
	"slices"
	"strings"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// BatchSearch chooses batches. Every field is optional.
type BatchSearch struct {
	// Find has words that must all be in the id, the profile, the sender, the date or the file's name, in any letter case.
	Find string
	// Status has one or more, with commas between them. Here a discarded batch is "discarded", and not undone.
	Status          string
	Profile, Sender string
	From, To        string // the first and the last date
	// Offset skips the newest matches, and Last limits the rest.
	Offset, Last int
	Counts       bool // asks for [BatchList.Counts]
}

// A BatchList has receipts in the order of their commits, without their roll-ups.
type BatchList struct {
	Batches []batch.Receipt `json:"batches"`
	Counts  *BatchCounts    `json:"counts,omitempty"`
}

// BatchCounts cover all batches that the caller may see. Only Matches depends on the search.
type BatchCounts struct {
	Matches  int            `json:"matches"` // on all pages
	Statuses map[string]int `json:"statuses"`
	// Audited counts the batches that are in force, without imports of history. Rows and Passed are theirs.
	Audited       int `json:"audited"`
	Rows          int `json:"rows"`
	Passed        int `json:"passed"`
	RowsPerSecond int `json:"rows_per_second"`
}

// SearchBatches searches the index, and reads only the records of the page.
func (s *Service) SearchBatches(o BatchSearch) (BatchList, error) {
	if o == (BatchSearch{Last: o.Last}) { // this needs no index, whose first use reads every record
		receipts, err := s.LastReceipts(o.Last)
		return BatchList{Batches: receipts}, err
	}
	return s.searchIndex(o)
}

func (s *Service) searchIndex(o BatchSearch) (BatchList, error) {
	matches, err := s.batchMatcher(o)
	if err != nil {
		return BatchList{}, err
	}
	var found []*repo.Summary
	counts, rates := &BatchCounts{Statuses: map[string]int{}}, s.Dispatcher.Rates()
	err = s.Repo.EachSummary(func(b *repo.Summary) {
		if !s.Repo.Shows(b.Sender, b.History) {
			return
		}
		counts.Statuses[b.Shown]++
		counts.RowsPerSecond += rates[b.StoredID]
		if b.Status == batch.StatusDone && !b.History {
			counts.Audited, counts.Rows, counts.Passed = counts.Audited+1, counts.Rows+b.Rows, counts.Passed+b.Passed
		}
		if matches(b) {
			found = append(found, b)
		}
	})
	if err != nil {
		return BatchList{}, err
	}
	list := BatchList{Batches: []batch.Receipt{}}
	if o.Counts {
		list.Counts, counts.Matches = counts, len(found)
	}
	slices.SortFunc(found, func(a, b *repo.Summary) int { return cmp.Compare(a.Version, b.Version) })
	found = found[:len(found)-min(max(o.Offset, 0), len(found))]
	if o.Last > 0 {
		found = found[max(len(found)-o.Last, 0):]
	}
	for _, b := range found {
		r, err := s.Repo.Find(b.StoredID)
		if err != nil {
			return BatchList{}, err
		} else if r != nil && s.Repo.Shows(r.Receipt.Sender, r.Receipt.History) { // it may have been discarded or replaced meanwhile
			list.Batches = append(list.Batches, s.Dispatcher.BriefReceipt(r))
		}
	}
	return list, nil
}

func (s *Service) batchMatcher(o BatchSearch) (func(*repo.Summary) bool, error) {
	known := []string{batch.StatusHeld, batch.StatusDelivering, batch.StatusDone, batch.StatusFailed, batch.StatusUndone, batch.ShownDiscarded}
	statuses := splitWords(strings.ReplaceAll(o.Status, ",", " "))
	if slices.ContainsFunc(statuses, func(status string) bool { return !slices.Contains(known, status) }) {
		return nil, fault.Code("unknown_status").Usagef("--status is %.40q: choose from %s", o.Status, strings.Join(known, ", "))
	}
	from, to, err := s.parseDays(o.From, o.To)
	words := splitWords(o.Find)
	return func(b *repo.Summary) bool {
		return (len(statuses) == 0 || slices.Contains(statuses, b.Shown)) && (o.Profile == "" || b.Profile == o.Profile) &&
			(o.Sender == "" || b.Sender == o.Sender) && b.Day >= from && b.Day <= to && words.allIn(b.SearchText)
	}, err
}
