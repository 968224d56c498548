package stream

import (
	"cmp"
	"maps"
	"strings"

	"sluice/stream/internal/formats"
)

// Input says how a file is read. The zero value goes by its extension, and is UTF-8 with the delimiter found from the header.
type Input = formats.Input

// Writing says how a file is written. The zero value goes by its extension.
type Writing = formats.Writing

// A Part is a batch's file, or one of its part files.
type Part = formats.Part

// A Sender is how one's files are read, beyond what the profile says.
type Sender struct {
	Input Input `json:"input,omitzero" yaml:"input"`
	// Rename has the new names of columns by their old ones. A file need not have them.
	Rename map[string]string `json:"rename,omitempty" yaml:"rename"`
}

// Over returns the settings, with those of base where it has none.
func (s Sender) Over(base Sender) Sender {
	rename := maps.Clone(s.Rename)
	for old, name := range base.Rename {
		overruled := false
		for own := range s.Rename {
			overruled = overruled || sameName(own, old)
		}
		if rename == nil {
			rename = map[string]string{}
		}
		if !overruled {
			rename[old] = name
		}
	}
	return Sender{s.Input.Over(base.Input), rename}
}

func (s Sender) validate() error {
	return cmp.Or(s.Input.Validate(), formats.Rename(s.Rename).Validate())
}

// From returns how a sender's files are read. One that the profile does not list needs nothing more.
func (p Profile) From(sender string) Sender {
	own, found := p.Senders[sender]
	for name, other := range p.Senders {
		if !found && strings.EqualFold(name, sender) {
			own = other
		}
	}
	return own.Over(Sender{p.Input, p.Rename})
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
			p.Senders[name] = Sender{r.Input().Over(sender.Input), sender.Rename}
		}
		s.Profiles[name] = p
	}
	return s
}
