package query

import (
	"cmp"
	"math"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A Service reads a state folder. It is safe for concurrent use.
type Service struct {
	Repo       *repo.Repo
	Config     *settings.Config
	Dispatcher *deliver.Dispatcher
}

// LastReceipts returns the receipts of the last batches, in the order of their commits, without their roll-ups. If last is zero, it returns all.
func (s *Service) LastReceipts(last int) ([]batch.Receipt, error) {
	if s.Repo.Sender() != "" {
		list, err := s.searchIndex(BatchSearch{Last: last})
		return list.Batches, err
	}
	records, err := s.Repo.Last(cmp.Or(last, math.MaxInt))
	receipts := make([]batch.Receipt, len(records))
	for i, r := range records {
		receipts[i] = s.Dispatcher.BriefReceipt(r)
	}
	return receipts, err
}

// Receipt returns one batch's receipt, with its held replacement if it has one.
func (s *Service) Receipt(id string) (batch.Receipt, error) {
	r, err := s.Repo.Get(id)
	if err != nil {
		return batch.Receipt{}, err
	}
	receipt := s.Dispatcher.Receipt(r)
	held, err := s.Repo.Find(batch.HeldID(id))
	if held != nil && s.Repo.Shows(held.Receipt.Sender, held.Receipt.History) {
		receipt.HeldReplacement = new(s.Dispatcher.Receipt(held))
	}
	return receipt, err
}

// BatchRules are the rules that a batch was audited by.
type BatchRules struct {
	Batch   string            `json:"batch"`
	Version string            `json:"rules_version"`
	Profile *settings.Profile `json:"profile"`
}

// Rules returns the profile as it was when a batch was audited.
func (s *Service) Rules(id string) (BatchRules, error) {
	r, err := s.Repo.Get(id)
	if err != nil {
		return BatchRules{}, err
	} else if r.Receipt.History {
		return BatchRules{}, fault.Code("history_has_no_rows", "batch", id).Usagef("batch %s is a history import, which no rule judges", id)
	}
	return BatchRules{id, r.Receipt.RulesVersion, r.Profile}, nil
}
