package stream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/rules"
	"sluice/state"
)

// An ExplainedRow is a stored row, with its verdict as it is now.
type ExplainedRow struct {
	Batch        string   `json:"batch"`
	Profile      string   `json:"profile"`
	Date         string   `json:"date"`
	Status       string   `json:"status"` // the batch's. No row of a held one was released
	Row          int64    `json:"row"`
	OK           bool     `json:"ok"`
	Tags         []string `json:"tags"`
	RulesVersion string   `json:"rules_version"`
	Causes       []Cause  `json:"causes"`
}

// A Cause is what is behind a tag. One tag may have several.
type Cause struct {
	Tag  string `json:"tag"`
	Text string `json:"text"`
	// Batch and Date are those of an earlier contact, Row the first with the number, and DND the entry.
	Batch string    `json:"batch,omitempty"`
	Date  string    `json:"date,omitempty"`
	Row   int64     `json:"row,omitempty"`
	DND   *DNDEntry `json:"dnd,omitempty"`
}

// A numberHistory is what the state itself knows of a number.
type numberHistory struct {
	*Engine
	number   uint64
	changes  []state.DNDEntry
	contacts []state.Contact
}

func (d numberHistory) addRows(ctx context.Context, x *Explanation, quick bool) error {
	batches, err := d.batches(quick)
	if err != nil {
		return err
	}
	found, failures := make([][]ExplainedRow, len(batches)), make([]error, len(batches))
	err = d.eachStored(ctx, batches, func(i int, b *storedBatch, err error) error {
		var rows []foundRow
		if err == nil {
			rows, err = b.findRows(ctx, []uint64{d.number})
		}
		for _, row := range rows {
			found[i] = append(found[i], d.explainRow(b, row, rows[0].row))
		}
		failures[i] = err
		return ctx.Err()
	})
	for i, failure := range failures {
		if failure != nil {
			x.Unread = append(x.Unread, fmt.Sprintf("batch %s: %s", batches[i].ID, Classify(failure).Message))
		}
	}
	x.Rows, x.Complete = append([]ExplainedRow{}, slices.Concat(found...)...), !quick && x.Unread == nil
	return err
}

func (d numberHistory) batches(quick bool) (batches []state.Batch, _ error) {
	if !quick {
		all, err := d.store.Batches()
		return slices.DeleteFunc(all, func(b state.Batch) bool { return b.File == 0 }), err
	}
	for _, c := range d.contacts {
		batches = append(batches, state.Batch{ID: c.Batch, Version: c.Version})
	}
	slices.SortFunc(batches, func(a, b state.Batch) int { return cmp.Compare(a.Version, b.Version) })
	return slices.CompactFunc(batches, func(a, b state.Batch) bool { return a.Version == b.Version }), nil
}

func (d numberHistory) explainRow(b *storedBatch, found foundRow, firstRow int64) ExplainedRow {
	receipt := d.briefReceipt(b.record)
	tags, ok := b.verdict(found.row, found.tags, found.ok)
	row := ExplainedRow{
		Batch: receipt.Batch, Profile: receipt.Profile, Date: receipt.Date, Status: receipt.Status, RulesVersion: receipt.RulesVersion,
		Row: found.row, OK: ok, Tags: strings.FieldsFunc(tags, func(r rune) bool { return r == ',' }), Causes: []Cause{},
	}
	for _, tag := range row.Tags {
		switch tag {
		case rules.TagRecent:
			row.Causes = append(row.Causes, d.earlierContacts(b.record)...)
		case rules.TagDND:
			row.Causes = append(row.Causes, d.optOut(b, found.row))
		case rules.TagDuplicate:
			row.Causes = append(row.Causes, Cause{Tag: tag, Text: fmt.Sprintf("row %d has the same number", firstRow), Row: firstRow})
		default:
			row.Causes = append(row.Causes, Cause{Tag: tag, Text: b.Profile.Describe(tag)})
		}
	}
	return row
}

func (d numberHistory) earlierContacts(r *record) (causes []Cause) {
	planned := rules.Contact{Profile: r.Receipt.Profile, Day: r.day()}
	for _, c := range d.contacts {
		counts := func(cooldown rules.Cooldown) bool {
			return cooldown.Counts(rules.Contact{Profile: c.Profile, Day: c.Day}, planned)
		}
		if c.Version >= r.stored.Version || !slices.ContainsFunc(r.Profile.Cooldowns, counts) {
			continue
		}
		text := fmt.Sprintf("batch %s has a contact on %s", c.Batch, formatDay(c.Day))
		if c.Outcome == state.Unreached {
			text += ", which results have freed"
		}
		causes = append(causes, Cause{Tag: rules.TagRecent, Text: text, Batch: c.Batch, Date: formatDay(c.Day)})
	}
	if causes == nil {
		return []Cause{{Tag: rules.TagRecent, Text: "a contact that has since been taken back, moved or purged"}}
	}
	return causes
}

// optOut names the entry that was in force at the audit, or at the withdrawal.
func (d numberHistory) optOut(b *storedBatch, row int64) Cause {
	seq, text := b.stored.Version, "it was put on the DND list"
	if a := b.byRow[row]; a != nil {
		seq, text = a.Seq, "the row was ok, and was withdrawn: it was put on the DND list"
	}
	for _, change := range slices.Backward(d.changes) {
		if change.Seq <= seq {
			return Cause{Tag: rules.TagDND, Text: text + " on " + change.Time.Format(time.DateOnly), DND: new(d.dndEntry(change))}
		}
	}
	return Cause{Tag: rules.TagDND, Text: text + " by an entry that has since been erased"}
}
