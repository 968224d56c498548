package query

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/rules"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// An ExplainedRow is a stored row, with its verdict as it is now.
type ExplainedRow struct {
	Batch   string   `json:"batch"`
	Profile string   `json:"profile"`
	Date    string   `json:"date"`
	Status  string   `json:"status"` // of the batch. A held batch has released no row
	Row     int64    `json:"row"`
	OK      bool     `json:"ok"`
	Tags    []string `json:"tags"`
	// Pending means that a target has not confirmed the verdict yet. LeftInTargets means that an opt-out has left the targets as they were, on purpose.
	Pending       bool         `json:"pending,omitempty"`
	LeftInTargets bool         `json:"left_in_targets,omitempty"`
	Refusals      []RowRefusal `json:"refusals,omitempty"`
	// InCell means that the row's phone cell is unusable, and has the number among its digits.
	InCell       bool    `json:"in_cell,omitempty"`
	RulesVersion string  `json:"rules_version"`
	Causes       []Cause `json:"causes"`
	// Phone is the row's audit_phone, if a person was looked up.
	Phone string `json:"phone,omitempty"`
	// SourceRow is as in [PageRow].
	SourceRow int64 `json:"source_row"`

	person      uint64
	unconfirmed []dueChange
}

// A Cause is a reason for a tag. One tag may have several.
type Cause struct {
	Tag  string `json:"tag"`
	Text string `json:"text"`
	// Batch and Date name an earlier contact, Row is the first row with the number, and DND is the entry.
	Batch string    `json:"batch,omitempty"`
	Date  string    `json:"date,omitempty"`
	Row   int64     `json:"row,omitempty"`
	DND   *DNDEntry `json:"dnd,omitempty"`
	// SourceRow is the place of Row, as in [PageRow].
	SourceRow int64 `json:"source_row,omitempty"`
}

func (h numberHistory) explainRow(b *repo.BatchFile, receipt batch.Receipt, found foundRow, firstRow int64) (ExplainedRow, error) {
	tags, ok := b.Overlay.Verdict(found.Row, found.Tags, found.OK)
	row := ExplainedRow{
		Batch: receipt.Batch, Profile: receipt.Profile, Date: receipt.Date, Status: receipt.Status, RulesVersion: receipt.RulesVersion,
		Row: found.Row, SourceRow: b.SourceRows.Of(found.Row), OK: ok, Tags: strings.FieldsFunc(tags, func(r rune) bool { return r == ',' }), Causes: []Cause{}, person: found.person,
	}
	first := b.SourceRows.Of(firstRow)
	duplicate := Cause{Tag: rules.TagDuplicate, Text: fmt.Sprintf("row %d has the same number", first), Row: firstRow, SourceRow: first}
	if rules.IsPerson(h.number) {
		row.Phone, duplicate = found.phone, Cause{Tag: rules.TagDuplicate, Text: "an earlier row has the same number"}
	}
	if err := describeTargets(h.repo.Store, b, &row); err != nil {
		return row, err
	}
	other, err := h.otherHistory(b, found)
	for _, tag := range row.Tags {
		var causes []Cause
		switch tag {
		case rules.TagRecent:
			causes = h.recentCauses(b.Record)
			for _, c := range other.recentCauses(b.Record) {
				if !slices.ContainsFunc(causes, func(known Cause) bool { return known.Batch == c.Batch }) {
					c.Text += other.whose()
					causes = append(causes, c)
				}
			}
			if causes == nil {
				causes = []Cause{{Tag: tag, Text: "a contact that has since been taken back, moved or purged"}}
			}
		case rules.TagDND:
			causes = []Cause{h.dndCause(b, row)}
			if c := other.dndCause(b, row); causes[0].DND == nil && c.DND != nil {
				c.Text += other.whose()
				causes[0] = c
			}
		case rules.TagDuplicate:
			causes = []Cause{duplicate}
		default:
			causes = []Cause{{Tag: tag, Text: b.Profile.Describe(tag)}}
		}
		row.Causes = append(row.Causes, causes...)
	}
	row.InCell = found.inCell
	return row, err
}

// otherHistory returns the history of a row's person if h is that of its number, and the other way round. It is empty if the row lacks one.
func (h numberHistory) otherHistory(b *repo.BatchFile, found foundRow) (numberHistory, error) {
	other := found.person
	if rules.IsPerson(h.number) {
		other, _ = rules.ParseNumber(found.phone, b.Profile.Phone.Country) // a stored profile has a country
	}
	if rules.Fault(other) != "" {
		return numberHistory{}, nil
	}
	return readHistory(h.repo, other)
}

func (h numberHistory) whose() string {
	if rules.IsPerson(h.number) {
		return ", for the same person"
	}
	return ", for the same number"
}

// recentCauses returns the earlier contacts that counted in a batch's cool-downs.
func (h numberHistory) recentCauses(r *batch.Record) (causes []Cause) {
	planned := rules.Contact{Profile: r.Receipt.Profile, Day: r.Day()}
	for _, c := range h.contacts {
		counts := func(cooldown rules.Cooldown) bool {
			return cooldown.Counts(rules.Contact{Profile: c.Profile, Day: c.Day}, planned)
		}
		if c.Version >= r.Stored.Version || !slices.ContainsFunc(r.Profile.Cooldowns, counts) {
			continue
		}
		text := fmt.Sprintf("batch %s has a contact on %s", c.Batch, settings.FormatDay(c.Day))
		if !c.Outcome.Counts() {
			text += ", which results have freed"
		}
		causes = append(causes, Cause{Tag: rules.TagRecent, Text: text, Batch: c.Batch, Date: settings.FormatDay(c.Day)})
	}
	return causes
}

// dndCause names the entry that was in force when the row was audited, or withdrawn.
func (h numberHistory) dndCause(b *repo.BatchFile, row ExplainedRow) Cause {
	seq, text := b.Stored.Version, "it was put on the DND list"
	if a := b.Overlay.Of(row.Row); a != nil {
		seq, text = a.Seq, "the row was ok, and was withdrawn: it was put on the DND list"
		if row.LeftInTargets || row.unconfirmed != nil {
			text = "the row was ok, and is not withdrawn from every target: it was put on the DND list"
		}
	}
	for _, change := range slices.Backward(h.changes) {
		if change.Seq <= seq {
			return Cause{Tag: rules.TagDND, Text: text + " on " + change.Time.Format(time.DateOnly), DND: new(h.dndEntry(change))}
		}
	}
	return Cause{Tag: rules.TagDND, Text: text + " by an entry that has since been erased"}
}
