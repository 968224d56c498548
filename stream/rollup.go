package stream

import (
	"bytes"
	"encoding/gob"
	"log/slog"
	"maps"
	"slices"

	"sluice/rules"
	"sluice/state"
)

// A roll-up is stored with gob, which reads a thousand of them ten times as fast as JSON does.
const rollupName = "rollup"

// rollUp returns nil if the receipt's own counts say it all.
func (r *run) rollUp(verdicts *rules.Verdicts) *rules.Rollup {
	if !r.profile.RollsUp() {
		return nil
	}
	rollup := verdicts.Rollup()
	for _, column := range rollup.By { // whoever may read a receipt may not see a number
		for i, name := range column.Names {
			if hidden := hideNumbers(name, r.profile.Phone.Country); hidden != name {
				column.Names[i], column.Keys[i] = hidden, hidden
			}
		}
	}
	return rollup
}

func (r *run) strata(verdicts *rules.Verdicts) []rules.Stratum {
	strata := verdicts.Strata()
	for _, s := range strata {
		for column, value := range s.Values {
			s.Values[column] = hideNumbers(value, r.profile.Phone.Country)
		}
	}
	return strata
}

func (x *edit) attachRollup(rollup *rules.Rollup) error {
	if rollup == nil {
		return nil
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(rollup)
	x.Attachments = append(x.Attachments, state.Attachment{Version: x.Seq, Name: rollupName, Data: data.Bytes()})
	return err
}

// rollupOf returns nil if the batch has none.
func (e *Engine) rollupOf(r *record) (rollup *rules.Rollup, _ error) {
	err := e.store.EachAttachment(r.stored.Version, rollupName, func(data []byte) error {
		return gob.NewDecoder(bytes.NewReader(data)).Decode(&rollup)
	})
	return rollup, err
}

// reportOf returns what a batch's receipt carries, or nil.
func (e *Engine) reportOf(r *record) *Report {
	rollup, err := e.rollupOf(r)
	if err != nil {
		slog.Warn("a batch's roll-up cannot be read", "batch", r.Receipt.Batch, "error", err)
		return nil
	}
	return wholeReport(rollup)
}

// wholeReport has each group of one roll-up, which may be nil.
func wholeReport(rollup *rules.Rollup) *Report {
	if rollup == nil {
		return nil
	}
	by := []string{}
	for _, column := range rollup.By {
		by = append(by, column.Name)
	}
	s := newAccumulator(by)
	s.add(rollup, nil)
	return s.report()
}

// plainRollup is that of a batch which is one group.
func plainRollup(r Receipt) *rules.Rollup {
	rollup := &rules.Rollup{Tags: slices.Sorted(maps.Keys(r.Tags)), Counts: []int64{int64(r.Rows), int64(r.OK)}}
	for _, tag := range rollup.Tags {
		rollup.Counts = append(rollup.Counts, int64(r.Tags[tag]))
	}
	return rollup
}
