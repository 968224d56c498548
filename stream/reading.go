package stream

import (
	"cmp"
	"maps"
	"strings"
)

// From returns how a sender's files are read. One that the profile does not list needs nothing more.
func (p Profile) From(sender string) Sender {
	own, found := p.Senders[sender]
	for name, other := range p.Senders {
		if !found && strings.EqualFold(name, sender) {
			own = other
		}
	}
	return own.Over(Sender{Input: p.Input, Rename: p.Rename})
}

// Reading is a caller's word on how numbers and files are read. All of it may be empty.
type Reading struct {
	Country, PhoneColumn                                           string
	Format, Encoding, Delimiter, LineEnd, Escape, Sheet, DateOrder string
	Columns                                                        string // with commas
}

// Input returns the part that is about files.
func (r Reading) Input() Input {
	in := Input{Format: r.Format, Encoding: r.Encoding, Delimiter: r.Delimiter, LineEnd: r.LineEnd, Escape: r.Escape, Sheet: r.Sheet, DateOrder: r.DateOrder}
	for name := range strings.SplitSeq(r.Columns, ",") {
		if r.Columns != "" {
			in.Columns = append(in.Columns, strings.TrimSpace(name))
		}
	}
	return in
}

// WithReading returns the settings with a caller's word in every profile, and for every sender.
func (s Settings) WithReading(r Reading) Settings {
	s.Profiles = maps.Clone(s.Profiles)
	for name, p := range s.Profiles {
		p.Phone.Country, p.Phone.Column = cmp.Or(r.Country, p.Phone.Country), cmp.Or(r.PhoneColumn, p.Phone.Column)
		p.Input, p.Senders = r.Input().Over(p.Input), maps.Clone(p.Senders)
		for name, sender := range p.Senders {
			p.Senders[name] = Sender{Input: r.Input().Over(sender.Input), Rename: sender.Rename}
		}
		s.Profiles[name] = p
	}
	return s
}
