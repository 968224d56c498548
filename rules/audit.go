package rules

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
)

// An Audit holds one batch while it is being checked.
type Audit struct {
	profile Profile
	country country
	places  *Places

	phones             cellKernel[uint64]
	numbers            []uint64 // by row
	spelled            recycler
	province, areaCode regionColumn
	claims             []claim // by row

	readers       map[string][]columnReader // by column
	rules         []*runningRule
	hashed        map[string]*hashedColumn // by column
	persons       *hashedColumn            // nil without a person
	strata        *strata                  // nil without a sample or a split
	rollupBuilder *rollupBuilder

	order  order
	tags   []string
	tagged []rowSet // for each of tags
}

// Given is the reference data that an audit needs besides its profile.
type Given struct {
	Places  *Places         // if the profile checks regions
	Masters map[int]*Master // for each rule with a lookup, by its position
	Quotas  []Quota         // must have passed [Profile.CheckQuotas]
	// Date is the batch's date. A rule's min or max may be relative to it.
	Date        arrow.Date32
	Conventions cell.Conventions
	// HashKey is needed if [Profile.Hashes]. It must be the same for all batches of a state.
	HashKey HashKey
}

// NewAudit starts the audit of a batch with this many rows.
func NewAudit(profile Profile, given Given, rows int) (*Audit, error) {
	if err := profile.Validate(); err != nil {
		return nil, err
	}
	places := given.Places
	if (places == nil) != (profile.Region == Region{}) {
		return nil, errors.New("a region table must be given exactly when the profile checks regions")
	}
	if rows > math.MaxInt32 {
		return nil, fmt.Errorf("a batch holds at most %d rows: split it", math.MaxInt32)
	}
	a := &Audit{profile: profile, places: places, numbers: make([]uint64, rows), tags: profile.allTags()}
	a.readers, a.hashed = map[string][]columnReader{}, map[string]*hashedColumn{}
	a.country, _ = findCountry(profile.Phone.Country)
	a.phones.judge = a.country.batchReader()
	if places != nil {
		a.claims = make([]claim, rows)
	}
	if profile.Region.Province != "" {
		a.province.expect(0, places.names.Provinces, provinceKey)
	}
	if profile.Region.AreaCode != "" {
		a.areaCode.expect(1, places.names.AreaCodes, areaCodeKey)
	}
	for range a.tags {
		a.tagged = append(a.tagged, newRowSet(rows))
	}
	for i, r := range profile.Rules {
		running, err := a.startRule(r, given.Masters[i], given)
		if err != nil {
			return nil, err
		}
		a.rules = append(a.rules, running)
	}
	if profile.Person != "" {
		a.persons = a.startHashing(profile.Person, given.HashKey)
	}
	if profile.Sample != nil || profile.Split != nil {
		a.strata = a.startStrata(given.Quotas)
	}
	a.rollupBuilder = a.startRollup(given)
	return a, nil
}

func (a *Audit) rowsWith(tag string) rowSet { return a.tagged[slices.Index(a.tags, tag)] }

// Columns are the cells of consecutive rows. Any of them may be nil or
// dictionary-encoded.
type Columns struct {
	Phone, Province, AreaCode arrow.Array
}

// Read takes the rows from firstRow on. Calls may be concurrent and in any order. Together they must give each
// cell of the profile's columns exactly once. Read keeps no reference to a column, except to its dictionary.
func (a *Audit) Read(firstRow int, columns Columns) error {
	if err := a.phones.fill(a.numbers, firstRow, columns.Phone); err != nil {
		return fmt.Errorf("the phone column cannot be read, as %w", err)
	}
	if err := a.province.read(a.claims, firstRow, columns.Province); err != nil {
		return fmt.Errorf("the province column cannot be read, as %w", err)
	}
	if err := a.areaCode.read(a.claims, firstRow, columns.AreaCode); err != nil {
		return fmt.Errorf("the area code column cannot be read, as %w", err)
	}
	return nil
}

// Check runs the checks that need only the batch, once all rows are read.
func (a *Audit) Check() (err error) {
	if err := a.feedOwnColumns(); err != nil {
		return err
	}
	var checks sync.WaitGroup
	checks.Go(a.checkForms)
	if !a.reportsChannels() {
		checks.Go(func() { a.rollupBuilder.combine(len(a.numbers)) })
	}
	for _, h := range a.hashed {
		checks.Go(h.sort)
	}
	for _, r := range a.rules {
		checks.Go(r.finish)
	}
	if a.strata != nil {
		checks.Go(func() { err = a.strata.combine(len(a.numbers)) })
	}
	a.order = sortNumbers(a.numbers)
	checks.Go(a.checkDuplicates)
	a.checkRegions()
	checks.Wait()
	for _, r := range a.rules {
		a.rowsWith(r.Tag).addAll(r.failed)
		err = cmp.Or(err, r.checkAmbiguous())
	}
	return err
}

// reportsChannels reports whether the roll-up must wait for the split.
func (a *Audit) reportsChannels() bool {
	return a.profile.Split != nil && a.readers[ChannelColumn] != nil
}

func (a *Audit) checkForms() {
	mobileOnly, isMobile := a.profile.Phone.MobileOnly, isChineseMobile
	if a.country.plan != nil {
		isMobile = a.country.isMobile
	}
	for row, number := range a.numbers {
		switch {
		case !usable(number):
			a.tagged[number].add(uint32(row))
		case mobileOnly && !isMobile(number):
			a.tagged[tagLandline].add(uint32(row))
		}
	}
}

func (a *Audit) checkDuplicates() {
	for _, r := range a.order.repeats {
		a.tagged[tagDuplicate].add(r.row)
	}
}

// Numbers returns the distinct usable numbers in ascending order, after [Audit.Check]. The caller
// looks them up for [Audit.Judge], and must not change them.
func (a *Audit) Numbers() []uint64 { return a.order.numbers }
