package rules

import (
	"maps"
	"slices"
)

// UndrawnRollup returns the roll-up that the batch would have if its sample had drawn nothing.
// A top-up's rows are counted like that in the batch that they come from.
func (v *Verdicts) UndrawnRollup() *Rollup {
	a := &Audit{profile: v.audit.profile, numbers: v.audit.numbers, rollupBuilder: v.audit.rollupBuilder, tags: v.audit.tags, hashed: v.audit.hashed}
	rows := len(a.numbers)
	for t, name := range a.tags {
		switch {
		case name == TagUnsampled:
			a.tagged = append(a.tagged, newRowSet(rows).complement(rows))
		case a.profile.blocks(name):
			a.tagged = append(a.tagged, newRowSet(rows))
		default:
			a.tagged = append(a.tagged, v.audit.tagged[t])
		}
	}
	if a.profile.Split != nil {
		a.rollupBuilder = a.rollupBuilder.withoutChannels(a.profile.ReportBy(), rows)
	}
	return (&Verdicts{audit: a, ok: newRowSet(rows)}).Rollup()
}

// withoutChannels returns a copy in which audit_channel is blank, as it is in the rows that were not drawn.
func (r *rollupBuilder) withoutChannels(by []string, rows int) *rollupBuilder {
	blank := *r
	if at := slices.Index(by, ChannelColumn); at >= 0 {
		blank.dimensions = slices.Clone(r.dimensions)
		blank.dimensions[at] = &dimension{key: r.dimensions[at].key, names: make([]string, len(r.dimensions[at].names))}
	}
	blank.inputs = &termInputs{r.inputs.given, maps.Clone(r.inputs.picked), maps.Clone(r.inputs.filled), r.inputs.numbers}
	blank.inputs.filled[ChannelColumn] = newRowSet(rows)
	for w := range r.inputs.picked {
		if w.Column != ChannelColumn {
			continue
		}
		picked := newRowSet(rows)
		if newKeySet(slices.Concat(w.In, w.NotIn)).has(nil) == (len(w.In) > 0) {
			picked = picked.complement(rows)
		}
		blank.inputs.picked[w] = picked
	}
	return &blank
}
