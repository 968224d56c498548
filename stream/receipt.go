package stream

import (
	"time"

	"sluice/rules"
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

// A Receipt is what became of a batch.
type Receipt struct {
	Batch   string `json:"batch"`
	Profile string `json:"profile"`
	Sender  string `json:"sender,omitempty"`
	Date    string `json:"date"`
	Status  string `json:"status"`
	// Replayed means that the call changed nothing, as an earlier one had done it all.
	Replayed bool `json:"replayed"`

	Rows int            `json:"rows"`
	OK   int            `json:"ok"`
	Tags map[string]int `json:"tags"` // rows, for each tag that occurs
	// Sample has the strata, if the profile draws one.
	Sample []rules.Stratum `json:"sample,omitempty"`
	// Report is its roll-up, if the profile groups by a column or has a metric. Lists of receipts leave it out.
	Report *Report `json:"report,omitempty"`
	// Withdrawn counts the ok rows whose people have opted out since, and Erased the rows that have been blanked.
	// The other counts stay those of the audit.
	Withdrawn int `json:"withdrawn,omitempty"`
	Erased    int `json:"erased,omitempty"`
	// Rejected counts the rows that came through Kafka and could not be read. They are not among Rows.
	Rejected int `json:"rejected,omitempty"`
	// Contacts is how many of its contacts count. It is zero once they are taken back.
	Contacts   int `json:"contacts"`
	DNDEntries int `json:"dnd_entries"` // at the time of the audit
	// Deliveries has one for each target, after those of an earlier version that are yet to be removed.
	Deliveries []Delivery `json:"deliveries"`

	// RulesVersion changes with the profile's rules, and with the content of the files that they name.
	RulesVersion string `json:"rules_version,omitempty"`
	// Replacement marks a held batch beside which an earlier version is in force. That one has it as its HeldReplacement.
	Replacement     bool     `json:"replacement,omitempty"`
	HeldReplacement *Receipt `json:"held_replacement,omitempty"`
	Approved        bool     `json:"approved,omitempty"` // it was held
	Purged          bool     `json:"purged,omitempty"`   // its stored file has reached the end of its retention

	History   bool      `json:"history,omitempty"` // it is an import of earlier contacts
	File      string    `json:"file,omitempty"`
	SHA256    string    `json:"sha256,omitempty"`
	Committed time.Time `json:"committed,omitzero"`
	Error     string    `json:"error,omitempty"`
}

// Recorded reports whether the batch is in the state, whatever became of its deliveries.
func (r Receipt) Recorded() bool { return !r.Committed.IsZero() && r.Status != StatusDryRun }

// fail marks the receipt of a batch that was not recorded.
func (r Receipt) fail(err error) Receipt {
	problem := Classify(err)
	failed := Receipt{
		Batch: r.Batch, Profile: r.Profile, Sender: r.Sender, Date: r.Date, File: r.File, SHA256: r.SHA256, Rejected: r.Rejected,
		Tags: map[string]int{}, Deliveries: []Delivery{}, Status: StatusRefused, Error: problem.Message,
	}
	if problem.Kind == Failed {
		failed.Status = StatusFailed
	}
	return failed
}
