package repo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// A Change is a line of the change log. It has no whole phone number and no reason, so an erasure can leave it alone.
type Change struct {
	Seq     uint64    `json:"seq,omitempty"`
	Time    time.Time `json:"time"`
	Who     string    `json:"who"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail"`
}

// LogChange gives the change its line in the change log.
func (tx *Tx) LogChange(action, subject, detail string) {
	tx.Log, _ = json.Marshal(Change{Time: tx.Time, Who: tx.repo.actor, Action: action, Subject: subject, Detail: detail}) // plain values cannot fail
}

// Changes returns the last lines of the change log, newest first. If last is zero, it returns all.
func (r *Repo) Changes(last int) (changes []Change, err error) {
	changes = []Change{}
	readErr := r.Store.EachLog(func(seq uint64, line json.RawMessage) bool {
		change := Change{Seq: seq}
		err = json.Unmarshal(line, &change)
		changes = append(changes, change)
		return err == nil && len(changes) != last
	})
	return changes, cmp.Or(err, readErr)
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
