package repo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// A Change is a line of the change log. It is stored with no whole phone number and no reason, so an erasure can leave it alone.
type Change struct {
	Seq     uint64    `json:"seq,omitempty"`
	Time    time.Time `json:"time"`
	Who     string    `json:"who"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail"`

	// The rest is added when the line is read. Discarded means that an undo has thrown a held batch away.
	Discarded bool `json:"discarded,omitempty"`
	// Numbers has the subject's whole numbers, with commas between them. It and Reason are only for those who may see numbers.
	Numbers string `json:"numbers,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// The details of an undo that discards.
const (
	WasHeld            = "it was held"
	WasHeldReplacement = "a replacement that was held"
)

// LogChange gives the change its line in the change log.
func (tx *Tx) LogChange(action, subject, detail string) {
	tx.Log, _ = json.Marshal(Change{Time: tx.Time, Who: tx.repo.actor, Action: action, Subject: subject, Detail: detail}) // plain values cannot fail
}

// EachChange visits the lines of the change log, newest first, until visit fails. Those of [Tx.LogChangeOf] have no subject.
func (r *Repo) EachChange(visit func(Change) error) (err error) {
	readErr := r.Store.EachLog(func(seq uint64, line json.RawMessage) bool {
		change := Change{Seq: seq}
		if err = json.Unmarshal(line, &change); err == nil {
			change.Discarded = change.Action == "undo" && (change.Detail == WasHeld || change.Detail == WasHeldReplacement)
			err = visit(change)
		}
		return err == nil
	})
	return cmp.Or(readErr, err)
}

// ChangedBy returns who made a commit, or "" if it was not logged.
func (r *Repo) ChangedBy(seq uint64) string {
	var change Change
	if line, err := r.Store.Log(seq); err == nil && line != nil {
		_ = json.Unmarshal(line, &change) // the name is only shown
	}
	return change.Who
}

// Plural writes a count with its noun, for the change log and for messages. The noun's plural must end in a plain s.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
