package stream

import (
	"errors"
	"time"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/table"
)

// An Explanation is all that the state knows about one number.
type Explanation struct {
	Number string `json:"number"`
	Today  string `json:"today"`
	// DND is its entry, which may have expired, or nil. DNDChanges are in the order of their commits.
	DND        *DNDEntry  `json:"dnd"`
	DNDChanges []DNDEntry `json:"dnd_changes"`
	Contacts   []Contact  `json:"contacts"`
	Free       []FreeDay  `json:"free"`
}

// A DNDEntry is one change of a number's place on the list.
type DNDEntry struct {
	Removed bool      `json:"removed,omitempty"`
	Reason  string    `json:"reason"`
	Until   string    `json:"until,omitempty"` // for good if empty
	Time    time.Time `json:"time"`
}

// A Contact is a batch that released a number.
type Contact struct {
	Batch   string `json:"batch"`
	Profile string `json:"profile"`
	Date    string `json:"date"`
}

// A FreeDay is the first day, from today on, on which a profile may call a number.
type FreeDay struct {
	Profile string `json:"profile"`
	// Date is nil while the number is on the DND list for good.
	Date *string `json:"date"`
}

// Explain looks a number up, for one profile or, if that is empty, for all.
func (e *Engine) Explain(text, profile string) (*Explanation, error) {
	profiles := e.settings.profileNames()
	if profile != "" {
		if _, _, err := e.settings.Profile(profile); err != nil {
			return nil, err
		}
		profiles = []string{profile}
	}
	number, err := rules.ParseNumber(text, e.settings.country())
	if err != nil {
		return nil, err
	}
	if fault := rules.Fault(number); fault != "" {
		return nil, table.Refuse("%q is not a usable number (%s): check it, and quote one that has spaces", mask(shorten(text)), fault)
	}
	changes, dndErr := e.store.DNDHistory(number)
	contacts, err := e.store.Contacts(number)
	if err := errors.Join(err, dndErr); err != nil {
		return nil, err
	}

	x := &Explanation{Number: rules.E164(number), Today: formatDay(e.today()), DNDChanges: []DNDEntry{}, Contacts: []Contact{}}
	until := state.NotListed
	for _, c := range changes {
		entry := DNDEntry{c.Until == state.NotListed, c.Reason, formatUntil(c.Until), c.Time}
		if x.DND, x.DNDChanges, until = &entry, append(x.DNDChanges, entry), c.Until; entry.Removed {
			x.DND = nil
		}
	}
	var earlier []rules.Contact
	for _, c := range contacts {
		x.Contacts = append(x.Contacts, Contact{c.Batch, c.Profile, formatDay(c.Day)})
		earlier = append(earlier, rules.Contact{Profile: c.Profile, Day: c.Day})
	}
	for _, name := range profiles {
		free := FreeDay{Profile: name}
		if until != state.Forever {
			planned := rules.Contact{Profile: name, Day: max(e.today(), until+1)}
			free.Date = new(formatDay(rules.FreeDay(e.settings.Profiles[name].Cooldowns, earlier, planned)))
		}
		x.Free = append(x.Free, free)
	}
	return x, nil
}
