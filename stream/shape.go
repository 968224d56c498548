package stream

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"sluice/stream/internal/column"
	"sluice/stream/internal/formats"
)

// A Shape says how rows leave. Every name in it is a column's before Rename. All of it may be empty.
type Shape struct {
	// Select keeps only these columns, in this order.
	Select []string          `json:"select,omitempty" yaml:"select"`
	Drop   []string          `json:"drop,omitempty"   yaml:"drop"`
	Decode map[string]Codes  `json:"decode,omitempty" yaml:"decode"`
	Mask   map[string]Mask   `json:"mask,omitempty"   yaml:"mask"`
	Rename map[string]string `json:"rename,omitempty" yaml:"rename"`
}

// Codes give each code its text: in the first two columns of a file, or in place.
type Codes struct {
	File  string            `json:"file,omitempty"`
	Texts map[string]string `json:"texts,omitempty"`
}

// A Mask has stars in place of all but a value's ends or, with Hash, a keyed hash in place of all of it.
type Mask struct {
	First int  `json:"first,omitempty" yaml:"first"`
	Last  int  `json:"last,omitempty"  yaml:"last"`
	Hash  bool `json:"hash,omitempty"  yaml:"hash"`
}

// UsualMask makes 138****8000.
func UsualMask() Mask { return Mask{First: 3, Last: 4} }

// A shorter key could be guessed, and with it every phone number.
const minHashKey = 16

func (s *Shape) isEmpty() bool {
	return s == nil || len(s.Select)+len(s.Drop)+len(s.Decode)+len(s.Mask)+len(s.Rename) == 0
}

// validate leaves the key to be checked when it is used, so that other commands work without it.
func (s *Shape) validate() error {
	if s == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.Mask)) {
		if m := s.Mask[name]; m.First < 0 || m.Last < 0 || m.Hash && m.First+m.Last > 0 {
			return fmt.Errorf("the mask of %q takes either hash, or how many characters to keep at each end", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Decode)) {
		if codes := s.Decode[name]; codes.File == "" && len(codes.Texts) == 0 {
			return fmt.Errorf("decode has no codes for %q: give a file, or a map such as {1: phone, 2: web}", name)
		}
	}
	if slices.Contains(slices.Concat(s.Select, s.Drop), "") || s.changes("") {
		return errors.New("the name of a column to shape is empty: remove it")
	}
	return formats.Rename(s.Rename).Validate()
}

// changes reports whether a column gets other values, or another name.
func (s *Shape) changes(col string) bool {
	return column.HasName(slices.Concat(slices.Collect(maps.Keys(s.Decode)), slices.Collect(maps.Keys(s.Mask)), slices.Collect(maps.Keys(s.Rename))), col)
}

func (s *Shape) leavesOut(col string) bool {
	return column.HasName(s.Drop, col) || len(s.Select) > 0 && !column.HasName(s.Select, col)
}

// hiding returns s with the phone column's mask on audit_phone too, which would else give the number away.
// Of several columns that could be the phone column, the first with a mask counts.
func (s *Shape) hiding(phone string, header []string) *Shape {
	if s == nil || !column.HasName(header, column.AuditPhone.Name) {
		return s
	}
	masked := slices.Sorted(maps.Keys(s.Mask))
	if column.HasName(masked, column.AuditPhone.Name) {
		return s
	}
	for _, at := range column.Matches(header, column.Phone(phone).Names...) {
		for _, name := range masked {
			if column.SameName(name, header[at]) {
				both := *s
				both.Mask = maps.Clone(s.Mask)
				both.Mask[column.AuditPhone.Name] = s.Mask[name]
				return &both
			}
		}
	}
	return s
}
