package stream

import (
	"bytes"
	"encoding/gob"
	"log/slog"
	"maps"
	"slices"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/rollup"
)

// A roll-up is stored with gob, which reads a thousand of them ten times as fast as JSON does.
const rollupName = "rollup"

// rollUp returns nil if the receipt's own counts say it all.
func (r *run) rollUp(verdicts *rules.Verdicts) *rules.Rollup {
	if !r.profile.RollsUp() {
		return nil
	}
	counts := verdicts.Rollup()
	for _, col := range counts.By { // whoever may read a receipt may not see a number
		for i, name := range col.Names {
			if hidden := redact.Phones(name, r.profile.Phone.Country); hidden != name {
				col.Names[i], col.Keys[i] = hidden, hidden
			}
		}
	}
	return counts
}

func (r *run) strata(verdicts *rules.Verdicts) []rules.Stratum {
	strata := verdicts.Strata()
	for _, s := range strata {
		for col, value := range s.Values {
			s.Values[col] = redact.Phones(value, r.profile.Phone.Country)
		}
	}
	return strata
}

func (x *edit) attachRollup(counts *rules.Rollup) error {
	if counts == nil {
		return nil
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(counts)
	x.Attachments = append(x.Attachments, state.Attachment{Version: x.Seq, Name: rollupName, Data: data.Bytes()})
	return err
}

// rollupOf returns nil if the batch has none.
func (e *Engine) rollupOf(r *record) (counts *rules.Rollup, _ error) {
	err := e.store.EachAttachment(r.stored.Version, rollupName, func(data []byte) error {
		return gob.NewDecoder(bytes.NewReader(data)).Decode(&counts)
	})
	return counts, err
}

// reportOf returns what a batch's receipt carries, or nil.
func (e *Engine) reportOf(r *record) *Report {
	counts, err := e.rollupOf(r)
	if err != nil {
		slog.Warn("a batch's roll-up cannot be read", "batch", r.Receipt.Batch, "error", err)
		return nil
	}
	return rollup.ReportOf(counts)
}

// plainRollup is that of a batch which is one group.
func plainRollup(r Receipt) *rules.Rollup {
	counts := &rules.Rollup{Tags: slices.Sorted(maps.Keys(r.Tags)), Counts: []int64{int64(r.Rows), int64(r.OK)}}
	for _, tag := range counts.Tags {
		counts.Counts = append(counts.Counts, int64(r.Tags[tag]))
	}
	return counts
}
