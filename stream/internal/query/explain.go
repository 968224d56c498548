package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// An Explanation is all that the state knows about one number.
type Explanation struct {
	Number string `json:"number"`
	// Person is the id that was asked for in place of a number.
	Person string `json:"person,omitempty"`
	Today  string `json:"today"`
	// DND is the number's entry, which may have expired, or nil. DNDChanges are in the order of their commits.
	DND        *DNDEntry  `json:"dnd"`
	DNDChanges []DNDEntry `json:"dnd_changes"`
	// ListedBy has everyone who keeps the number on the list, each with their own last day.
	ListedBy []DNDEntry `json:"listed_by,omitempty"`
	Contacts []Contact  `json:"contacts"`
	Free     []FreeDay  `json:"free"`
	// Erased means that the person's data has been erased in the state. Pending has what the targets have not confirmed of that,
	// or of a withdrawal or a removal. If the state cannot tell whose rows a change has, it is listed.
	Erased  bool                  `json:"erased,omitempty"`
	Pending []batch.PendingChange `json:"pending"`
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
	// Outcome is reached, unreached or invalid, once results have been imported. Only a reached contact counts then.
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
	// Person, if set, is a customer's id to look up in place of a number.
	Person string
}

// A numberHistory is what the state knows about a number or the hash of a person, without reading any batch's rows.
type numberHistory struct {
	repo              *repo.Repo
	number            uint64
	changes, listings []state.DNDEntry
	contacts          []state.Contact
}

func readHistory(r *repo.Repo, number uint64) (numberHistory, error) {
	changes, dndErr := r.Store.DNDHistory(number)
	listings, listingsErr := r.Store.DNDListings(number)
	contacts, err := r.Store.Contacts(number)
	return numberHistory{r, number, changes, listings, contacts}, errors.Join(err, dndErr, listingsErr)
}

func (h numberHistory) dndEntry(c state.DNDEntry) DNDEntry {
	return DNDEntry{c.Until == state.NotListed, c.Reason, settings.FormatUntil(c.Until), c.Time, h.repo.ChangedBy(c.Seq), c.Import, c.Source, c.Undo}
}

var outcomeNames = []string{state.Reached: "reached", state.Unreached: "unreached", state.Invalid: "invalid", state.OptedOut: "reached"}

// Explain looks a number or a person up.
func (s *Service) Explain(ctx context.Context, text string, o ExplainOptions) (*Explanation, error) {
	profiles, err := s.Config.ProfilesWith(o.Profile, "person", func(p settings.Profile) bool { return o.Person == "" || p.Person != "" })
	if err != nil {
		return nil, err
	}
	x := &Explanation{Person: o.Person, Today: settings.FormatDay(s.Config.Today()), DNDChanges: []DNDEntry{}, Contacts: []Contact{}}
	var number uint64
	switch {
	case o.Person == "":
		number, err = s.Config.ParseNumber(text)
		x.Number = rules.E164(number)
	case text != "":
		err = errNumberAndPerson()
	default:
		number, err = s.Repo.ParsePerson(s.Config, o.Person, false)
	}
	if err != nil {
		return nil, err
	}
	history, err := readHistory(s.Repo, number)
	if err != nil {
		return nil, err
	}
	history.describe(x)
	if err := s.addRows(ctx, x, history, o.Quick); err != nil {
		return nil, err
	}
	if err := s.addPending(x, history); err != nil {
		return nil, err
	}
	return x, s.addFreeDays(x, history, profiles)
}

func (h numberHistory) describe(x *Explanation) {
	for _, c := range h.changes {
		x.DNDChanges = append(x.DNDChanges, h.dndEntry(c))
	}
	until := state.NotListed
	for _, l := range h.listings {
		x.ListedBy = append(x.ListedBy, h.dndEntry(l))
		if l.Until > until {
			x.DND, until = new(h.dndEntry(l)), l.Until
		}
	}
	for _, c := range h.contacts {
		x.Contacts = append(x.Contacts, Contact{c.Batch, c.Profile, settings.FormatDay(c.Day), outcomeNames[c.Outcome]})
	}
}

// addFreeDays also counts the person in a number's newest row, for the profiles that know persons.
func (s *Service) addFreeDays(x *Explanation, h numberHistory, profiles []string) (err error) {
	var person numberHistory
	for _, row := range x.Rows {
		person.number = cmp.Or(row.person, person.number)
	}
	if person.number != 0 {
		if person, err = readHistory(s.Repo, person.number); err != nil {
			return err
		}
	}
	for _, name := range profiles {
		p, day, before := s.Config.Profiles[name].Profile, s.Config.Today(), state.NotListed
		for day != before && day != state.Forever {
			before, day = day, h.freeDay(name, p, day)
			if p.Person != "" && day != state.Forever {
				day = person.freeDay(name, p, day)
			}
		}
		free := FreeDay{Profile: name}
		if day != state.Forever {
			free.Date = new(settings.FormatDay(day))
		}
		x.Free = append(x.Free, free)
	}
	return nil
}

// freeDay returns the first day from a day on which the history does not block a profile, or [state.Forever].
func (h numberHistory) freeDay(name string, p rules.Profile, day arrow.Date32) arrow.Date32 {
	for _, l := range h.listings {
		if l.Until == state.Forever {
			return state.Forever
		}
		day = max(day, l.Until+1)
	}
	var earlier []rules.Contact
	for _, c := range h.contacts {
		for c.Outcome == state.Invalid && p.IsInvalid(c.Day, day) && !slices.Contains(p.Warn, rules.TagInvalid) {
			day++
		}
		if c.Outcome.Counts() {
			earlier = append(earlier, rules.Contact{Profile: c.Profile, Day: c.Day})
		}
	}
	return rules.FreeDay(p.Cooldowns, earlier, rules.Contact{Profile: name, Day: day})
}
