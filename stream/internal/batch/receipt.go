package batch

import (
	"time"

	"sluice/rules"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/rollup"
)

// The values of [Receipt.Status].
const (
	StatusHeld       = "held"
	StatusDelivering = "delivering"
	StatusDone       = "done"
	StatusFailed     = "failed"
	StatusUndone     = "undone"
	StatusRefused    = "refused"
	StatusDryRun     = "dry-run"
)

// ShownDiscarded is what lists call the status of a [Receipt] that is Discarded.
const ShownDiscarded = "discarded"

// A Receipt says what became of a batch.
type Receipt struct {
	Batch   string `json:"batch"`
	Profile string `json:"profile"`
	Sender  string `json:"sender,omitempty"`
	Date    string `json:"date"`
	Status  string `json:"status"`
	// Replayed means that the call changed nothing, because an earlier call had done it all.
	Replayed bool `json:"replayed"`

	Rows int            `json:"rows"`
	OK   int            `json:"ok"`
	Tags map[string]int `json:"tags"` // rows, for each tag that occurs
	// Sample has the strata, if the profile draws a sample.
	Sample []rules.Stratum `json:"sample,omitempty"`
	// SampleBy has the columns of the strata, in their order.
	SampleBy []string `json:"sample_by,omitempty"`
	// TopUpOf names the batch whose unsampled rows this one has drawn from.
	TopUpOf string `json:"top_up_of,omitempty"`
	// Outcomes is set once results have been imported.
	Outcomes *rules.Outcomes `json:"outcomes,omitempty"`
	// Unrouted counts the ok rows that match no target's when.
	Unrouted int `json:"unrouted,omitempty"`
	// Report is the roll-up, if the profile groups by a column or has a metric. Lists of receipts leave it out.
	Report *rollup.Report `json:"report,omitempty"`
	// Withdrawn counts the ok rows whose people opted out later, and Erased the rows that were blanked.
	// The other counts stay as they were at the audit.
	Withdrawn int `json:"withdrawn,omitempty"`
	Erased    int `json:"erased,omitempty"`
	// Rejected counts the rows that came through Kafka and could not be read. Rows does not include them.
	Rejected int `json:"rejected,omitempty"`
	// Contacts is how many of the batch's contacts count towards cool-downs. It is zero once they are freed.
	Contacts   int `json:"contacts"`
	DNDEntries int `json:"dnd_entries"` // at the time of the audit
	// Deliveries has one for each target. Those of an earlier version come first, until they are removed.
	Deliveries []Delivery `json:"deliveries"`
	// Pending lists the rows that are still to be withdrawn from a target, or removed. After an undo or a replacement it is never left out.
	Pending []PendingChange `json:"pending,omitzero"`
	// Warnings are about what was recorded as it was asked for, but is probably not what was meant.
	Warnings []string `json:"warnings,omitempty"`
	// CodedWarnings repeats those of Warnings that have a code.
	CodedWarnings []fault.Warning `json:"coded_warnings,omitempty"`
	// Difference is set by a dry run that would replace a batch.
	Difference *Difference `json:"difference,omitempty"`
	// RulesVersion changes with the profile's rules, and with the content of the files that they name.
	RulesVersion string `json:"rules_version,omitempty"`

	// Replacement marks a held batch that would replace an earlier version. That version's receipt has it as HeldReplacement.
	Replacement     bool     `json:"replacement,omitempty"`
	HeldReplacement *Receipt `json:"held_replacement,omitempty"`
	Approved        bool     `json:"approved,omitempty"`    // it was held, and then approved
	Discarded       bool     `json:"discarded,omitempty"`   // it was undone while it was held
	Unrecovered     bool     `json:"unrecovered,omitempty"` // it is held because the state was restored from a backup
	Purged          bool     `json:"purged,omitempty"`      // its stored file is past its retention, and gone

	History   bool      `json:"history,omitempty"` // it is an import of earlier contacts
	File      string    `json:"file,omitempty"`
	SHA256    string    `json:"sha256,omitempty"`
	Committed time.Time `json:"committed,omitzero"`
	Error     string    `json:"error,omitempty"`
	// Code and Values are those of [fault.Error], if the batch was refused.
	Code   string        `json:"code,omitempty"`
	Values *fault.Values `json:"values,omitempty"`
}

// A Difference counts distinct numbers: those that only the version in force releases, those that both do, and those that only the new one does.
type Difference struct {
	Leave int `json:"leave"`
	Stay  int `json:"stay"`
	Join  int `json:"join"`
}

// Recorded reports whether the batch is in the state, whatever became of its deliveries.
func (r Receipt) Recorded() bool { return !r.Committed.IsZero() && r.Status != StatusDryRun }

// Failed returns the receipt of a batch that err kept from being recorded.
func Failed(r Receipt, err error) Receipt {
	problem := fault.Classify(err)
	failed := Receipt{
		Batch: r.Batch, Profile: r.Profile, Sender: r.Sender, Date: r.Date, File: r.File, SHA256: r.SHA256, Rejected: r.Rejected,
		Tags: map[string]int{}, Deliveries: []Delivery{}, Status: StatusRefused, Error: problem.Message, Code: problem.Code, Values: problem.Values,
	}
	if problem.Kind == fault.Failed || problem.Kind == fault.Unavailable {
		failed.Status = StatusFailed
	}
	return failed
}

// Discarded returns the receipt of a held batch that has been thrown away.
func Discarded(held Receipt) Receipt {
	held.Status, held.Discarded, held.Error = StatusUndone, true, ""
	return held
}
