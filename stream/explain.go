package stream

import (
	"context"
	"errors"
	"time"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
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
	// Rows are the stored ones that have the number, in the order of their commits. Unless it is
	// Complete, they are only those of the batches that released it, or a batch is Unread.
	Rows     []ExplainedRow `json:"rows"`
	Complete bool           `json:"complete"`
	Unread   []string       `json:"unread,omitempty"` // why a batch could not be read
}

// A DNDEntry is one change of a number's place on the list.
type DNDEntry struct {
	Removed bool      `json:"removed,omitempty"`
	Reason  string    `json:"reason"`
	Until   string    `json:"until,omitempty"` // for good if empty
	Time    time.Time `json:"time"`
	By      string    `json:"by,omitempty"` // see [Change]
}

func (e *Engine) dndEntry(c state.DNDEntry) DNDEntry {
	return DNDEntry{c.Until == state.NotListed, c.Reason, formatUntil(c.Until), c.Time, e.changedBy(c.Seq)}
}

// A Contact is a batch that released a number.
type Contact struct {
	Batch   string `json:"batch"`
	Profile string `json:"profile"`
	Date    string `json:"date"`
	// Outcome is reached or unreached once results have come. An unreached one does not count.
	Outcome string `json:"outcome,omitempty"`
}

// A FreeDay is the first day, from today on, on which a profile may call a number.
type FreeDay struct {
	Profile string `json:"profile"`
	// Date is nil while the number is on the DND list for good.
	Date *string `json:"date"`
}

// ExplainOptions may be empty.
type ExplainOptions struct {
	Profile string // the only one to give a free day for
	// Quick reads only the batches that released the number.
	Quick bool
}

// parseNumber is for an argument.
func (e *Engine) parseNumber(text string) (uint64, error) {
	number, err := rules.ParseNumber(text, e.settings.country())
	if tag := rules.Fault(number); err == nil && tag != "" {
		err = fault.Refusef("%q is not a usable number (%s): check it, and quote one that has spaces", redact.Excerpt(text), tag)
	}
	return number, err
}

// Explain looks a number up.
func (e *Engine) Explain(ctx context.Context, text string, o ExplainOptions) (*Explanation, error) {
	profiles, profile := e.settings.ProfileNames(), o.Profile
	if profile != "" {
		if _, _, err := e.settings.Profile(profile); err != nil {
			return nil, err
		}
		profiles = []string{profile}
	}
	number, err := e.parseNumber(text)
	if err != nil {
		return nil, err
	}
	changes, dndErr := e.store.DNDHistory(number)
	contacts, err := e.store.Contacts(number)
	if err := errors.Join(err, dndErr); err != nil {
		return nil, err
	}

	x := &Explanation{Number: rules.E164(number), Today: formatDay(e.today()), DNDChanges: []DNDEntry{}, Contacts: []Contact{}}
	until := state.NotListed
	for _, c := range changes {
		entry := e.dndEntry(c)
		x.DND, x.DNDChanges, until = &entry, append(x.DNDChanges, entry), c.Until
		if entry.Removed {
			x.DND = nil
		}
	}
	var earlier []rules.Contact
	for _, c := range contacts {
		x.Contacts = append(x.Contacts, Contact{c.Batch, c.Profile, formatDay(c.Day), []string{state.Reached: "reached", state.Unreached: "unreached"}[c.Outcome]})
		if c.Outcome != state.Unreached {
			earlier = append(earlier, rules.Contact{Profile: c.Profile, Day: c.Day})
		}
	}
	for _, name := range profiles {
		free := FreeDay{Profile: name}
		if until != state.Forever {
			planned := rules.Contact{Profile: name, Day: max(e.today(), until+1)}
			free.Date = new(formatDay(rules.FreeDay(e.settings.Profiles[name].Cooldowns, earlier, planned)))
		}
		x.Free = append(x.Free, free)
	}
	return x, numberHistory{e, number, changes, contacts}.addRows(ctx, x, o.Quick)
}
