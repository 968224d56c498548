package rules

import (
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
)

// PersonLookups is what the state knows about [Audit.Persons]. Its fields are as in [Lookups].
type PersonLookups struct {
	DNDUntil []arrow.Date32
	Contacts [][]uint8
}

func (p Profile) validatePerson() error {
	isPerson := func(column string) bool { return strings.EqualFold(column, p.Person) }
	switch {
	case p.Person == "":
	case strings.HasPrefix(p.Person, "audit_") || p.isPhone(p.Person):
		return errors.New("person must be the column with the customer's id, and not the phone: sluice tells numbers apart without it")
	case slices.ContainsFunc(p.Report.By, isPerson) || p.Sample != nil && slices.ContainsFunc(p.Sample.By, isPerson):
		return errors.New("report.by and sample.by cannot have the person's column, since receipts keep their values: count persons with a distinct metric")
	}
	return nil
}

// Persons is [Audit.Numbers] for the hashes of the batch's persons. It is empty if the profile has no Person.
func (a *Audit) Persons() []uint64 {
	if a.persons == nil {
		return nil
	}
	return a.persons.order.numbers
}

// judgePersons gives rows the tags of their persons. A row with an unusable number gets none.
func (a *Audit) judgePersons(found Lookups) {
	dnd, recent := newRowSet(len(a.numbers)), newRowSet(len(a.numbers))
	markFrom(&a.persons.order, dnd, found.Persons.DNDUntil, min(found.Today, found.Date))
	for i, cooldown := range a.profile.Cooldowns {
		markFrom(&a.persons.order, recent, found.Persons.Contacts[i], uint8(cooldown.Max))
	}
	for t := range tagPrefix + 1 {
		dnd.removeAll(a.tagged[t])
		recent.removeAll(a.tagged[t])
	}
	a.tagged[tagDND].addAll(dnd)
	a.tagged[tagRecent].addAll(recent)
}

// markSamePersons tags the rows that are otherwise ok, except the first of each person.
func (a *Audit) markSamePersons(blocked rowSet) {
	o, same := &a.persons.order, a.rowsWith(TagSamePerson)
	var passed bool
	for i, r := range o.repeats {
		if i == 0 || o.repeats[i-1].position != r.position {
			passed = !blocked.has(o.firstRows[r.position])
		}
		if blocked.has(r.row) {
			continue
		}
		if passed {
			same.add(r.row)
		}
		passed = true
	}
}

// ReleasedPersons is [Verdicts.Released] for the hashes of the persons.
func (v *Verdicts) ReleasedPersons() []uint64 {
	if v.audit.persons == nil {
		return nil
	}
	return v.audit.persons.order.numbersOf(v.ok)
}
