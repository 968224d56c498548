package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Rule is a user-defined check in a profile. It tags each row that fails any of its checks. A blank cell fails only Required.
type Rule struct {
	Tag     string   `json:"tag"               yaml:"tag"`
	Column  string   `json:"column,omitempty"  yaml:"column"`
	Columns []string `json:"columns,omitempty" yaml:"columns"`
	When    *When    `json:"when,omitempty"    yaml:"when"`

	// These check each column separately.
	Required bool     `json:"required,omitempty" yaml:"required"`
	In       []string `json:"in,omitempty"       yaml:"in"`
	NotIn    []string `json:"not_in,omitempty"   yaml:"not_in"`
	Length   *Length  `json:"length,omitempty"   yaml:"length"`
	Min      string   `json:"min,omitempty"      yaml:"min"`
	Max      string   `json:"max,omitempty"      yaml:"max"`
	Regex    string   `json:"regex,omitempty"    yaml:"regex"`

	// These check the columns together.
	Unique bool    `json:"unique,omitempty" yaml:"unique"`
	Lookup *Lookup `json:"lookup,omitempty" yaml:"lookup"`
}

// A Length is in characters. A Max of zero means no limit.
type Length struct {
	Min int `json:"min,omitempty" yaml:"min"`
	Max int `json:"max,omitempty" yaml:"max"`
}

// A Lookup names a master-data file. Columns is needed only if the file's names differ from the rule's.
type Lookup struct {
	File    string   `json:"file"              yaml:"file"`
	Columns []string `json:"columns,omitempty" yaml:"columns"`
	// Take names the file's columns that are appended to the batch, from the matching row.
	Take []string `json:"take,omitempty" yaml:"take"`
	// Absent passes the rows that the file lacks, and no others.
	Absent bool `json:"absent,omitempty" yaml:"absent"`
}

// PhoneColumn is the name by which a rule refers to the cleaned number, in E.164.
const PhoneColumn = "audit_phone"

// AllColumns returns Column or Columns, whichever is set.
func (r Rule) AllColumns() []string {
	if r.Column != "" {
		return []string{r.Column}
	}
	return r.Columns
}

// MasterColumns returns the columns to read from the Lookup's file.
func (r Rule) MasterColumns() []string {
	if r.Lookup.Columns != nil {
		return r.Lookup.Columns
	}
	return r.AllColumns()
}

// reads returns the columns of the batch that the rule looks at.
func (r Rule) reads() []string {
	if r.When == nil {
		return r.AllColumns()
	}
	return append(slices.Clip(r.AllColumns()), r.When.Column)
}

// OverRules returns the inherited rules whose tags own lacks, and then own. Nothing else is dropped, since that would release rows.
func OverRules(own, inherited []Rule) []Rule {
	return append(slices.DeleteFunc(slices.Clone(inherited), func(other Rule) bool {
		return slices.ContainsFunc(own, func(r Rule) bool { return r.Tag == other.Tag })
	}), own...)
}

func (r Rule) judgesText() bool {
	return len(r.In)+len(r.NotIn) > 0 || r.Length != nil || r.Regex != ""
}

func (r Rule) judgesCells() bool { return r.Required || r.judgesText() || r.Min+r.Max != "" }

func isTagName(name string) bool {
	stray := func(r rune) bool { return !unicode.In(r, unicode.L, unicode.Nd) && !strings.ContainsRune("._-", r) }
	return name != "" && utf8.RuneCountInString(name) <= 40 && !strings.ContainsFunc(name, stray)
}

// Validate reports the first setting that is wrong.
func (r Rule) Validate() error {
	switch {
	case !isTagName(r.Tag):
		return errors.New("it needs a tag of up to 40 letters, digits and ._-")
	case slices.Contains(append(Tags(), TagUnsampled, TagErased), strings.ToLower(r.Tag)):
		return errors.New("that tag is built in: choose another")
	case (r.Column == "") == (len(r.Columns) == 0) || slices.Contains(r.Columns, ""):
		return errors.New("it needs either a column or a list of columns")
	case r.In != nil && len(r.In) == 0:
		return errors.New("in is an empty list: give the values that pass")
	case !r.judgesCells() && !r.Unique && r.Lookup == nil:
		return errors.New("it checks nothing: give it required, in, not_in, length, min, max, regex, unique or lookup")
	case r.Length != nil && (r.Length.Min < 0 || r.Length.Max < r.Length.Min && r.Length.Max != 0 || *r.Length == Length{}):
		return errors.New("length must be a number above zero, or {min: N, max: M} with N at most M")
	case r.Lookup != nil && (r.Lookup.File == "" || len(r.MasterColumns()) != len(r.AllColumns())):
		return errors.New("lookup needs a file and, if it lists columns, one for each of the rule's")
	case r.taken() != nil && r.Lookup.Absent:
		return errors.New("lookup has both take and absent, and a row that the file lacks has nothing to take: leave one out")
	case slices.ContainsFunc(r.taken(), func(name string) bool { return name == "" || strings.HasPrefix(strings.ToLower(name), "audit_") }):
		return errors.New("lookup.take needs columns of the file, whose names do not start with audit_")
	}
	_, err := newCellCheck(r, Given{})
	return errors.Join(err, r.When.Validate())
}

// Columns returns the distinct columns of the input that the profile's rules, person, sample and report read.
func (p Profile) Columns() []string {
	names := append(p.reportColumns(), p.Person)
	for _, r := range p.Rules {
		names = append(names, r.reads()...)
	}
	if p.Sample != nil {
		names = append(names, p.Sample.By...)
	}
	slices.Sort(names)
	own := append(p.Appended(), PhoneColumn, "")
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(own, name) })
}

func (p Profile) validateRules() error {
	for i, r := range p.Rules {
		err := r.Validate()
		if p.Split != nil && slices.Contains(r.reads(), ChannelColumn) {
			err = errChannelRule
		}
		if err != nil {
			return fmt.Errorf("rule %d (%s): %w", i+1, r.Tag, err)
		}
	}
	return p.validateTaken()
}
