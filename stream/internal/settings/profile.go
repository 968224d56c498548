package settings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/naming"
)

// A Profile is one survey's rules, how its files are read, and where its rows go.
type Profile struct {
	rules.Profile
	Input   formats.Input           `json:"input,omitzero"`
	Rename  map[string]string       `json:"rename,omitempty"` // see [input.Sender]
	Senders map[string]input.Sender `json:"senders,omitempty"`
	Deliver []Target                `json:"deliver,omitempty"`
	// HoldAbove, if set, is a share of the rows. A batch in which more rows fail is held for a decision.
	HoldAbove *float64 `json:"hold_above,omitempty"`
	// Outcomes maps each of the call centre's values to [OutcomeContacted], [OutcomeFree], [OutcomeInvalid] or [OutcomeDND].
	Outcomes map[string]string `json:"outcomes,omitempty"`
	Expect   *Expect           `json:"expect,omitempty"`
}

// What a call's outcome can mean. If a number has several, the one that is later in this list wins.
const (
	OutcomeFree      = "free"      // the person was never reached, so the contact no longer counts
	OutcomeInvalid   = "invalid"   // as free, and later batches tag the number as dead
	OutcomeContacted = "contacted" // the contact moves to the day of the call
	OutcomeDND       = "dnd"       // as contacted, and the number goes on the DND list
)

// From returns how a sender's files are read. A sender that the profile does not list gets the profile's own settings.
func (p Profile) From(sender string) input.Sender {
	own, found := p.Senders[sender]
	for name, other := range p.Senders {
		if !found && strings.EqualFold(name, sender) {
			own = other
		}
	}
	return own.Over(input.Sender{Input: p.Input, Rename: p.Rename})
}

// ForSender returns the profile as it applies to one sender's batches.
func ForSender(p Profile, sender string) Profile {
	from := p.From(sender)
	p.Input, p.Rename, p.Rules, p.Senders = from.Input, from.Rename, rules.OverRules(from.Rules, p.Rules), nil
	return p
}

// Variants returns the profile's rules as they apply to each sender that has rules of its own, and under "" to all others.
func Variants(p Profile) map[string]rules.Profile {
	all := map[string]rules.Profile{"": p.Profile}
	for name, sender := range p.Senders {
		if sender.Rules != nil {
			all[name] = ForSender(p, name).Profile
		}
	}
	return all
}

func (p Profile) validateReading() error {
	if err := input.ValidateSender(input.Sender{Input: p.Input, Rename: p.Rename}); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(p.Senders)) {
		err := cmp.Or(naming.CheckName(name), input.ValidateSender(p.From(name)))
		if err == nil && p.Senders[name].Rules != nil && p.Validate() == nil {
			err = ForSender(p, name).Validate()
		}
		if err != nil {
			return fmt.Errorf("sender %s: %w", name, err)
		}
	}
	return nil
}

func (p Profile) validateHold() error {
	if p.HoldAbove != nil && (*p.HoldAbove < 0 || *p.HoldAbove > 1) {
		return fmt.Errorf("hold_above is %v: it is a share of the rows, from 0 to 1, such as 0.5 for half", *p.HoldAbove)
	}
	return nil
}

// Outcomes returns the meaning of each outcome, by its [cell.Key].
// The meanings also stand for themselves, unless the profile redefines them.
func Outcomes(p Profile) (map[string]string, error) {
	meanings, byKey := []string{OutcomeFree, OutcomeInvalid, OutcomeContacted, OutcomeDND}, map[string]string{}
	for _, value := range slices.Sorted(maps.Keys(p.Outcomes)) {
		key, meaning := string(cell.Key(nil, []byte(value))), p.Outcomes[value]
		if !slices.Contains(meanings, meaning) {
			return nil, fmt.Errorf("outcomes has %q for %q: it must be %s, %s, %s or %s", meaning, value, OutcomeContacted, OutcomeFree, OutcomeInvalid, OutcomeDND)
		}
		if other, twice := byKey[key]; twice && other != meaning {
			return nil, fmt.Errorf("outcomes has two spellings of %q with different meanings: keep one", value)
		}
		byKey[key] = meaning
	}
	for _, meaning := range meanings {
		byKey[meaning] = cmp.Or(byKey[meaning], meaning)
	}
	return byKey, nil
}

// Reading has a caller's overrides for how numbers and files are read. Every field is optional.
type Reading struct {
	Country, PhoneColumn                                           string
	Format, Encoding, Delimiter, LineEnd, Escape, Sheet, DateOrder string
	Int96, Null                                                    string
	Columns                                                        string // separated by commas
}

// Input returns the overrides that are about files.
func (r Reading) Input() formats.Input {
	in := formats.Input{
		Format: r.Format, Encoding: r.Encoding, Delimiter: r.Delimiter, LineEnd: r.LineEnd, Escape: r.Escape, Sheet: r.Sheet,
		DateOrder: r.DateOrder, Int96: r.Int96, Null: r.Null,
	}
	if r.Columns != "" {
		for name := range strings.SplitSeq(r.Columns, ",") {
			in.Columns = append(in.Columns, strings.TrimSpace(name))
		}
	}
	return in
}

// WithReading returns a copy of the settings in which r overrides every profile and every sender.
func (s Settings) WithReading(r Reading) Settings {
	s.Profiles, s.Flags = maps.Clone(s.Profiles), r
	for name, p := range s.Profiles {
		p.Phone.Country, p.Phone.Column = cmp.Or(r.Country, p.Phone.Country), cmp.Or(r.PhoneColumn, p.Phone.Column)
		p.Input, p.Senders = r.Input().Over(p.Input), maps.Clone(p.Senders)
		for name, sender := range p.Senders {
			sender.Input = r.Input().Over(sender.Input)
			p.Senders[name] = sender
		}
		s.Profiles[name] = p
	}
	return s
}
