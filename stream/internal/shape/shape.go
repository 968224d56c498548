package shape

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"sluice/sinks"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/output"
)

// A Shape says how rows are changed on their way out. It names columns as they are before Rename. Every field is optional.
type Shape struct {
	// Select keeps only these columns, in this order.
	Select []string          `json:"select,omitempty" yaml:"select"`
	Drop   []string          `json:"drop,omitempty"   yaml:"drop"`
	Decode map[string]Codes  `json:"decode,omitempty" yaml:"decode"`
	Mask   map[string]Mask   `json:"mask,omitempty"   yaml:"mask"`
	Rename map[string]string `json:"rename,omitempty" yaml:"rename"`
}

// Codes map each code to its text. They are in Texts, or in the first two columns of File.
type Codes struct {
	File  string            `json:"file,omitempty"`
	Texts map[string]string `json:"texts,omitempty"`
}

// A Mask replaces the middle of a value with stars. With Hash, it replaces the whole value with a keyed hash.
type Mask struct {
	First int  `json:"first,omitempty" yaml:"first"`
	Last  int  `json:"last,omitempty"  yaml:"last"`
	Hash  bool `json:"hash,omitempty"  yaml:"hash"`
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// IsEmpty reports whether s, which may be nil, changes nothing.
func IsEmpty(s *Shape) bool {
	return s == nil || len(s.Select)+len(s.Drop)+len(s.Decode)+len(s.Mask)+len(s.Rename) == 0
}

// Validate reports the first mistake in s, which may be nil.
// It does not check the hash key, so that commands which hash nothing work without one.
func Validate(s *Shape) error {
	if s == nil {
		return nil
	}
	for _, name := range sortedKeys(s.Mask) {
		if m := s.Mask[name]; m.First < 0 || m.Last < 0 || m.Hash && m.First+m.Last > 0 {
			return fault.Usagef("the mask of %q takes either hash, or how many characters to keep at each end", name)
		}
	}
	for _, name := range sortedKeys(s.Decode) {
		if codes := s.Decode[name]; codes.File == "" && len(codes.Texts) == 0 {
			return fault.Usagef("decode has no codes for %q: give a file, or a map such as {1: phone, 2: web}", name)
		}
	}
	if slices.Contains(slices.Concat(s.Select, s.Drop), "") || s.changes("") {
		return fault.Usagef("the name of a column to shape is empty: remove it")
	}
	return formats.Rename(s.Rename).Validate()
}

// ValidateForTarget is [Validate] for a target's shape. It also protects the columns that tell
// whether a row may be called, and by which sluice finds the row again. rows is the target's choice of rows.
func ValidateForTarget(s *Shape, isFolder bool, rows string) error {
	if s == nil {
		return nil
	}
	for _, name := range append(column.Names(sinks.LoadFields()), column.AuditOK.Name, column.AuditTags.Name) {
		if s.changes(name) || !isFolder && name != column.AuditTags.Name && column.HasName(s.Drop, name) {
			return fmt.Errorf("%s is sluice's own, and must stay as it is: leave it out of shape", name)
		}
	}
	isOwn := func(name string) bool { return column.IsAudit(name) || sinks.IsLoadColumn(name) }
	switch {
	case column.HasName(slices.Concat(sortedKeys(s.Rename), sortedKeys(s.Decode)), column.AuditPhone.Name):
		return fmt.Errorf("%s can only be masked or left out", column.AuditPhone.Name)
	case slices.ContainsFunc(slices.Collect(maps.Values(s.Rename)), isOwn):
		return errors.New("rename gives a column one of sluice's own names: choose another")
	case isFolder && rows == output.RowsAll && s.leavesOut(column.AuditOK.Name):
		return fmt.Errorf("with rows: all, only %s tells who may be called: keep it", column.AuditOK.Name)
	}
	return Validate(s)
}

// KeepsAuditPhone reports whether a target with the shape s, which may be nil, gets audit_phone as it is.
func KeepsAuditPhone(s *Shape, phoneColumn string) bool {
	if s == nil {
		return true
	}
	masks := s.withAuditPhoneMask(phoneColumn, append(sortedKeys(s.Mask), phoneColumn, column.AuditPhone.Name)).Mask
	return !s.leavesOut(column.AuditPhone.Name) && !column.HasName(sortedKeys(masks), column.AuditPhone.Name)
}

// changes reports whether a column gets other values, or another name.
func (s *Shape) changes(name string) bool {
	return column.HasName(slices.Concat(sortedKeys(s.Decode), sortedKeys(s.Mask), sortedKeys(s.Rename)), name)
}

func (s *Shape) leavesOut(name string) bool {
	return column.HasName(s.Drop, name) || len(s.Select) > 0 && !column.HasName(s.Select, name)
}

// withAuditPhoneMask copies the phone column's mask to audit_phone, which would otherwise reveal the number.
// If several columns could be the phone column, it takes the first that has a mask.
func (s *Shape) withAuditPhoneMask(phoneColumn string, header []string) *Shape {
	masked := sortedKeys(s.Mask)
	if !column.HasName(header, column.AuditPhone.Name) || column.HasName(masked, column.AuditPhone.Name) {
		return s
	}
	for _, at := range column.Matches(header, column.Phone(phoneColumn).Names...) {
		for _, name := range masked {
			if column.Matches(header[at:at+1], name) != nil {
				both := *s
				both.Mask = maps.Clone(s.Mask)
				both.Mask[column.AuditPhone.Name] = s.Mask[name]
				return &both
			}
		}
	}
	return s
}
