package query

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// Expected returns the state of each sender that is expected in the period that has a date, which is today if empty.
// If profile is empty, it covers all that have expect.
func (s *Service) Expected(profile, date string) ([]repo.ExpectedList, error) {
	day, dateErr := s.Config.FlagDay("--date", date, s.Config.Today())
	names, err := s.Config.ProfilesWith(profile, "expect", func(p settings.Profile) bool { return p.Expect != nil })
	if err := cmp.Or(err, dateErr); err != nil {
		return nil, err
	}
	all := []repo.ExpectedList{}
	for _, name := range names {
		lists, err := s.Repo.Expected(s.Config, name, day)
		if err != nil {
			return nil, err
		}
		all = append(all, lists...)
	}
	return all, nil
}

// A HeldBatch waits for a decision.
type HeldBatch struct {
	Batch   string    `json:"batch"`
	Profile string    `json:"profile"`
	Sender  string    `json:"sender,omitempty"`
	Since   time.Time `json:"since"`
	Reason  string    `json:"reason"`
}

// HeldBatches returns all of them, oldest first.
func (s *Service) HeldBatches() ([]HeldBatch, error) {
	summaries, err := s.Repo.Summaries(func(b repo.Summary) bool { return b.Status == batch.StatusHeld })
	held := []HeldBatch{}
	for _, b := range summaries {
		held = append(held, HeldBatch{b.ID, b.Profile, b.Sender, b.Committed, b.Error})
	}
	return held, err
}

// A LastArrival is when a sender's last list for a profile was recorded.
type LastArrival struct {
	Profile, Sender string
	Time            time.Time
}

// LastArrivals returns one for each profile and named sender.
func (s *Service) LastArrivals() (arrivals []LastArrival, _ error) {
	summaries, err := s.Repo.Summaries(func(b repo.Summary) bool { return b.IsList() && b.Sender != "" })
	seen := map[[2]string]bool{}
	for _, b := range slices.Backward(summaries) {
		if key := [2]string{b.Profile, strings.ToLower(b.Sender)}; !seen[key] {
			seen[key] = true
			arrivals = append(arrivals, LastArrival{b.Profile, b.Sender, b.Committed})
		}
	}
	return arrivals, err
}
