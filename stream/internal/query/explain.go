package query

import (
	"context"
	"errors"
	"time"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// An Explanation is all that the state knows about one number.
type Explanation struct {
	Number string `json:"number"`
	Today  string `json:"today"`
	// DND is the number's entry, which may have expired, or nil. DNDChanges are in the order of their commits.
	DND        *DNDEntry  `json:"dnd"`
	DNDChanges []DNDEntry `json:"dnd_changes"`
	// ListedBy has everyone who keeps the number on the list, each with their own last day.
	ListedBy []DNDEntry `json:"listed_by,omitempty"`
	Contacts []Contact  `json:"contacts"`
	Free     []FreeDay  `json:"free"`
	// Rows are the stored rows with the number, in the order of their commits. There are at most 100 of one batch, and 1,000 in all.
	Rows []ExplainedRow `json:"rows"`
	// OmittedRows counts the other rows with the number, in the batches that were read.
	OmittedRows int `json:"omitted_rows,omitempty"`
	// Complete is false if only the batches that released the number were read, or if a batch could not be read.
	Complete bool     `json:"complete"`
	Unread   []string `json:"unread,omitempty"` // why a batch could not be read
}

// A DNDEntry is one change to a number's entry on the DND list.
type DNDEntry struct {
	Removed bool      `json:"removed,omitempty"`
	Reason  string    `json:"reason"`
	Until   string    `json:"until,omitempty"` // no end if empty
	Time    time.Time `json:"time"`
	By      string    `json:"by,omitempty"` // as in the change log
	// Import and Source name the import that made the change. With Undo, the change took that import back.
	Import string `json:"import,omitempty"`
	Source string `json:"source,omitempty"`
	Undo   bool   `json:"undo,omitempty"`
}

// A Contact is a batch that released a number.
type Contact struct {
	Batch   string `json:"batch"`
	Profile string `json:"profile"`
	Date    string `json:"date"`
	// Outcome is reached or unreached, once results have been imported. An unreached contact does not count.
	Outcome string `json:"outcome,omitempty"`
}

// A FreeDay is the first day, from today on, on which a profile may call a number.
type FreeDay struct {
	Profile string `json:"profile"`
	// Date is nil if the number is on the DND list with no end.
	Date *string `json:"date"`
}

// ExplainOptions narrow an explanation. Every field is optional.
type ExplainOptions struct {
	Profile string // give a free day only for this profile
	// Quick reads only the batches that released the number.
	Quick bool
}

// A numberHistory is what the state knows about a number, without reading any batch's rows.
type numberHistory struct {
	repo     *repo.Repo
	number   uint64
	changes  []state.DNDEntry
	contacts []state.Contact
}

func (h numberHistory) dndEntry(c state.DNDEntry) DNDEntry {
	return DNDEntry{c.Until == state.NotListed, c.Reason, settings.FormatUntil(c.Until), c.Time, h.repo.ChangedBy(c.Seq), c.Import, c.Source, c.Undo}
}

// Explain looks a number up.
func (s *Service) Explain(ctx context.Context, text string, o ExplainOptions) (*Explanation, error) {
	profiles := s.Config.ProfileNames()
	if o.Profile != "" {
		if _, _, err := s.Config.Profile(o.Profile); err != nil {
			return nil, err
		}
		profiles = []string{o.Profile}
	}
	number, err := s.Config.ParseNumber(text)
	if err != nil {
		return nil, err
	}
	changes, dndErr := s.Repo.Store.DNDHistory(number)
	listings, listingsErr := s.Repo.Store.DNDListings(number)
	contacts, err := s.Repo.Store.Contacts(number)
	if err := errors.Join(err, dndErr, listingsErr); err != nil {
		return nil, err
	}
	history, today := numberHistory{s.Repo, number, changes, contacts}, s.Config.Today()
	x := &Explanation{Number: rules.E164(number), Today: settings.FormatDay(today), DNDChanges: []DNDEntry{}, Contacts: []Contact{}}
	until := state.NotListed
	for _, c := range changes {
		x.DNDChanges = append(x.DNDChanges, history.dndEntry(c))
	}
	for _, l := range listings {
		x.ListedBy = append(x.ListedBy, history.dndEntry(l))
		if l.Until > until {
			x.DND, until = new(history.dndEntry(l)), l.Until
		}
	}
	var earlier []rules.Contact
	for _, c := range contacts {
		outcome := []string{state.Reached: "reached", state.Unreached: "unreached"}[c.Outcome]
		x.Contacts = append(x.Contacts, Contact{c.Batch, c.Profile, settings.FormatDay(c.Day), outcome})
		if c.Outcome != state.Unreached {
			earlier = append(earlier, rules.Contact{Profile: c.Profile, Day: c.Day})
		}
	}
	for _, name := range profiles {
		free := FreeDay{Profile: name}
		if until != state.Forever {
			planned := rules.Contact{Profile: name, Day: max(today, until+1)}
			free.Date = new(settings.FormatDay(rules.FreeDay(s.Config.Profiles[name].Cooldowns, earlier, planned)))
		}
		x.Free = append(x.Free, free)
	}
	return x, s.addRows(ctx, x, history, o.Quick)
}
