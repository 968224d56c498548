package rules

import (
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// Lookups is what the state knows about [Audit.Numbers], position by position.
type Lookups struct {
	// Today is the day of the audit, and Date the batch's first calling day.
	Today, Date arrow.Date32
	// DNDUntil is the last day of each number's DND entry, or zero if it has none.
	DNDUntil []arrow.Date32
	// Contacts has, for each of the profile's cool-downs, how many contacts of
	// each number count under it, up to 255.
	Contacts [][]uint8
	// Invalid is 1 for each number that is dead. It may be nil.
	Invalid []uint8
	// Persons is needed if the profile has a Person.
	Persons PersonLookups
	// Places is for a sample that shares its sizes with other batches.
	Places SamplePlaces
}

// Verdicts are the outcome of an audit.
type Verdicts struct {
	audit      *Audit
	ok, failed rowSet
	strata     []Stratum

	anyTag       rowSet
	combination  []int32 // by row, an index into combinations
	combinations arrow.ArrayData

	channel  []int32 // by row, an index into channels, if the profile has a split
	channels arrow.ArrayData
}

// Judge finishes the audit. Call it once, after [Audit.Check].
func (a *Audit) Judge(found Lookups) *Verdicts {
	var checks sync.WaitGroup
	checks.Go(func() { markFrom(&a.order, a.tagged[tagDND], found.DNDUntil, min(found.Today, found.Date)) })
	for i, cooldown := range a.profile.Cooldowns {
		markFrom(&a.order, a.tagged[tagRecent], found.Contacts[i], uint8(cooldown.Max))
	}
	if found.Invalid != nil {
		markFrom(&a.order, a.rowsWith(TagInvalid), found.Invalid, 1)
	}
	checks.Wait()
	if a.persons != nil {
		a.judgePersons(found)
		passedOver := a.blocked()
		passedOver.addAll(found.Places.outsidePool(len(a.numbers))) // or such a row would keep out its person's row in the pool
		a.markSamePersons(passedOver)
	}

	rows, blocked := len(a.numbers), a.blocked()
	v := &Verdicts{audit: a, anyTag: newRowSet(rows), failed: slices.Clone(blocked)}
	if a.profile.Sample != nil {
		var unsampled rowSet
		unsampled, v.strata = a.strata.draw(blocked.complement(rows), a.numbers, found.Date, found.Places)
		a.tags, a.tagged = append(a.tags, TagUnsampled), append(a.tagged, unsampled)
		blocked.addAll(unsampled)
	}
	for _, tagged := range a.tagged {
		v.anyTag.addAll(tagged)
	}
	v.ok = blocked.complement(rows)
	if a.profile.Split != nil {
		v.split(found.Date)
	}
	if a.reportsChannels() {
		_ = a.feed(ChannelColumn, v.channelCells) // a channel's name is never an ambiguous cell
		a.rollupBuilder.combine(rows)
	}
	v.combineTags()
	return v
}

// blocked returns the rows that have a blocking tag so far.
func (a *Audit) blocked() rowSet {
	blocked := newRowSet(len(a.numbers))
	for t, name := range a.tags {
		if a.profile.blocks(name) {
			blocked.addAll(a.tagged[t])
		}
	}
	return blocked
}

// combineTags builds audit_tags as a dictionary column. Each tag in turn moves
// its rows from their combination so far to that combination plus itself.
func (v *Verdicts) combineTags() {
	v.combination = make([]int32, len(v.audit.numbers))
	clear(v.combination) // fresh memory that is read before it is written faults twice
	texts := []string{""}
	for t, rows := range v.audit.tagged {
		extended := make([]int32, len(texts))
		for row := range rows.all() {
			before := v.combination[row]
			if extended[before] == 0 {
				extended[before] = int32(len(texts))
				texts = append(texts, strings.TrimPrefix(texts[before]+","+v.audit.tags[t], ","))
			}
			v.combination[row] = extended[before]
		}
	}
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(texts, nil)
	v.combinations = builder.NewArray().Data()
}

// Tags returns audit_tags for the rows from start up to end, dictionary-encoded.
func (v *Verdicts) Tags(start, end int) arrow.Array {
	return dictionaryCells(v.anyTag, v.combination, v.combinations, start, end)
}

func dictionaryCells(valid rowSet, indices []int32, texts arrow.ArrayData, start, end int) arrow.Array {
	kind := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	parts := buffers(arrow.Uint64Traits.CastToBytes(valid), arrow.Int32Traits.CastToBytes(indices))
	data := array.NewData(kind, end-start, parts, nil, array.UnknownNullCount, start)
	data.SetDictionary(texts)
	return array.NewDictionaryData(data)
}

// OK returns audit_ok for the rows from start up to end.
func (v *Verdicts) OK(start, end int) arrow.Array {
	parts := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Uint64Traits.CastToBytes(v.ok))}
	return array.NewBooleanData(array.NewData(arrow.FixedWidthTypes.Boolean, end-start, parts, nil, 0, start))
}

// Row reports whether a row is ok, and whether it has failed. One that was not drawn is neither.
func (v *Verdicts) Row(row int) (ok, failed bool) {
	return v.ok.has(uint32(row)), v.failed.has(uint32(row))
}

// Strata returns the sample's strata, or nil without a sample.
func (v *Verdicts) Strata() []Stratum { return v.strata }

// Counts returns how many rows are ok, and how many have each tag that occurs.
func (v *Verdicts) Counts() (ok int, tags map[string]int) {
	tags = map[string]int{}
	for t, rows := range v.audit.tagged {
		if count := rows.count(); count > 0 {
			tags[v.audit.tags[t]] = count
		}
	}
	return v.ok.count(), tags
}

// Released returns the distinct numbers of the ok rows, ascending: the
// contacts that the batch makes.
func (v *Verdicts) Released() []uint64 { return v.audit.order.numbersOf(v.ok) }

func buffers(parts ...[]byte) []*memory.Buffer {
	wrapped := make([]*memory.Buffer, len(parts))
	for i, part := range parts {
		wrapped[i] = memory.NewBufferBytes(part)
	}
	return wrapped
}
