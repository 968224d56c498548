package repo

import (
	"context"
	"slices"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/table"
)

// A Release says where a batch has counted a number that it released, and whose number it is.
type Release struct {
	Person uint64 // zero without
	Group  *Group
}

// A Group is a group of a batch's roll-up, together with a stratum of its sample. Many releases share one.
type Group struct {
	rollupKeys []string
	stratumKey string
}

// Releases returns the first ok row of each number that is wanted, by number. It returns none if the batch's file is gone.
// If it need not read the file, because all rows are counted in one place, it also returns none.
func (r *Repo) Releases(ctx context.Context, record *batch.Record, wanted func(number uint64) bool) (map[uint64]Release, error) {
	p, found := record.Profile, map[uint64]Release{}
	names, inRollup := p.ReportBy(), len(p.ReportBy())
	if p.Sample != nil {
		names = slices.Concat(names, p.Sample.By)
	}
	if len(names) == 0 && p.Person == "" {
		return found, nil
	}
	b, err := r.OpenVersion(record.Stored)
	if b == nil {
		return found, err
	}
	defer b.Close()
	var columns []column.Wanted
	for _, name := range names {
		columns = append(columns, column.Required(name, "see sluice verify"))
	}
	positions, err := column.Find(b.Parquet.Names(), columns...)
	if err != nil {
		return found, err
	}
	groups := map[string]*Group{} // by the cells' texts
	var text []byte
	err = b.scanNumbers(ctx, true, func(v Verdicts, numbers []uint64) {
		formats := table.Formatters(v.Columns[:len(names)])
		for row, number := range numbers {
			if !v.OK.Value(row) || !wanted(number) || found[number].Group != nil {
				continue
			}
			text = text[:0]
			for _, format := range formats {
				text = append(format(text, row), 0)
			}
			if groups[string(text)] == nil {
				var values []string
				for _, format := range formats {
					values = append(values, string(format(nil, row)))
				}
				groups[string(text)] = newGroup(p.Profile, values[:inRollup], values[inRollup:])
			}
			release := Release{Group: groups[string(text)]}
			if v.Persons != nil {
				release.Person = v.Persons[row]
			}
			found[number] = release
		}
	}, positions...)
	return found, err
}

func newGroup(p rules.Profile, inRollup, inSample []string) *Group {
	g := &Group{}
	for i, name := range p.ReportBy() {
		key := p.GroupKey(name, []byte(inRollup[i]))
		if hidden := redact.Phones(inRollup[i], p.Phone.Country); hidden != inRollup[i] {
			key = hidden
		}
		g.rollupKeys = append(g.rollupKeys, key)
	}
	if p.Sample != nil {
		g.stratumKey = p.StratumKey(inSample)
	}
	return g
}

// OutcomeChanges says by how much the outcomes of a batch's groups change. Numbers whose group is not known are under nil.
type OutcomeChanges map[*Group]rules.Outcomes

// Add counts numbers that get an outcome or, if their count is negative, lose it.
func (c OutcomeChanges) Add(g *Group, outcome state.Outcome, numbers int) {
	var change rules.Outcomes
	switch outcome {
	case state.Reached:
		change.Contacted = numbers
	case state.Unreached:
		change.Free = numbers
	case state.Invalid:
		change.Invalid = numbers
	case state.OptedOut:
		change.DND = numbers
	}
	c[g] = c[g].Plus(change)
}

// CountOutcomes applies changes to a batch's receipt, its strata and its roll-up. The places that a sample gets back
// therefore commit together with the contacts that are freed.
func (tx *Tx) CountOutcomes(r *batch.Record, changes OutcomeChanges) error {
	if r.Receipt.Outcomes == nil {
		r.Receipt.Outcomes = &rules.Outcomes{}
	}
	strata := map[string]*rules.Stratum{}
	for i, s := range r.Receipt.Sample {
		strata[r.Profile.KeyOf(s)] = &r.Receipt.Sample[i]
	}
	for g, change := range changes {
		*r.Receipt.Outcomes = r.Receipt.Outcomes.Plus(change)
		var s *rules.Stratum
		if g != nil {
			s = strata[g.stratumKey]
		} else if len(r.Receipt.Sample) == 1 {
			s = &r.Receipt.Sample[0]
		}
		if s != nil {
			s.GivenBack, s.Reached = s.GivenBack+change.GivenBack(), s.Reached+change.Reached()
		}
	}
	tx.Put(r)
	counts, err := tx.repo.Rollup(r)
	if counts == nil {
		return err
	}
	locate := counts.Locator()
	for g, change := range changes {
		keys := slices.Repeat([]string{rules.Other}, len(counts.By))
		if g != nil {
			keys = g.rollupKeys
		}
		if change != (rules.Outcomes{}) {
			at := locate(keys)
			counts.Outcomes = append(counts.Outcomes, make([]rules.Outcomes, counts.Len()-len(counts.Outcomes))...)
			counts.Outcomes[at] = counts.Outcomes[at].Plus(change)
		}
	}
	return tx.AttachRollup(r, counts)
}
