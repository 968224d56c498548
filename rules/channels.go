package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/rules/cell"
)

// ChannelColumn is the column that a [Split] appends.
const ChannelColumn = "audit_channel"

const (
	maxChannels = 20
	maxShare    = 1_000_000
)

// A Split gives each channel's share of the ok rows. The shares count against their sum.
type Split map[string]int

// Validate reports the first setting that is wrong. A nil Split is valid, and splits nothing.
func (s Split) Validate() error {
	total, seen := 0, map[string]bool{}
	for _, name := range s.channels() {
		key := string(cell.Key(nil, []byte(name)))
		switch {
		case !isTagName(name):
			return fmt.Errorf("split has the channel %q: a name has up to 40 letters, digits and ._-", name)
		case seen[key]:
			return fmt.Errorf("split has two spellings of %q: keep one", name)
		case s[name] < 0 || s[name] > maxShare:
			return fmt.Errorf("split gives %s the share %d: it must be from 0 to %d", name, s[name], maxShare)
		}
		total, seen[key] = total+s[name], true
	}
	if s != nil && (total == 0 || len(s) > maxChannels) {
		return fmt.Errorf("split needs 1 to %d channels with their shares, as in {cati: 60, web: 40}", maxChannels)
	}
	return nil
}

// CheckWhen refuses a condition on [ChannelColumn] that names a channel which s lacks. w may be nil.
func (s Split) CheckWhen(w *When) error {
	if s == nil || w == nil || w.Column != ChannelColumn {
		return nil
	}
	known := newKeySet(append(s.channels(), ""))
	for _, value := range slices.Concat(w.In, w.NotIn) {
		if !known.has([]byte(value)) {
			return fmt.Errorf("%s is never %q: choose from %q, or add it to split", ChannelColumn, value, s.channels())
		}
	}
	return nil
}

func (s Split) channels() []string { return slices.Sorted(maps.Keys(s)) }

// apportion returns how many of some rows each of the channels gets, by the largest remainders.
func (s Split) apportion(rows int) []int {
	names, total := s.channels(), 0
	for _, share := range s {
		total += share
	}
	counts, byRemainder, left := make([]int, len(names)), make([]int, len(names)), rows
	for i, name := range names {
		counts[i], byRemainder[i] = rows*s[name]/total, i
		left -= counts[i]
	}
	slices.SortStableFunc(byRemainder, func(a, b int) int { return cmp.Compare(rows*s[names[b]]%total, rows*s[names[a]]%total) })
	for _, i := range byRemainder[:left] {
		counts[i]++
	}
	return counts
}

var errChannelRule = errors.New("it cannot use " + ChannelColumn + ", which is drawn after the rules and the sample")

// split gives each ok row its channel. In each stratum, the first channel draws its rows, the next draws from the rest, and so on.
func (v *Verdicts) split(date arrow.Date32) {
	a := v.audit
	names, s := a.profile.Split.channels(), a.strata
	wanted := make([][]int, len(names)) // by channel and stratum
	for _, rows := range s.count(v.ok) {
		for channel, count := range a.profile.Split.apportion(rows) {
			wanted[channel] = append(wanted[channel], count)
		}
	}
	v.channel = make([]int32, len(a.numbers))
	rest, lots := v.ok, lottery{s.sample.salt(date), a.numbers, true}
	for channel := range len(names) - 1 {
		rest = s.undrawn(rest, lots, wanted[channel])
		for row := range rest.all() {
			v.channel[row]++
		}
	}
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(names, nil)
	v.channels = builder.NewArray().Data()
}

func (v *Verdicts) channelCells(start, end int) arrow.Array {
	return dictionaryCells(v.ok, v.channel, v.channels, start, end)
}
