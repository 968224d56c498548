package stream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"sluice/stream/internal/redact"
)

// A Change is a line of the change log. It has no whole phone number, and no reason, so an erasure need not find it.
type Change struct {
	Seq     uint64    `json:"seq,omitempty"`
	Time    time.Time `json:"time"`
	Who     string    `json:"who"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail"`
}

// As returns the same engine, whose changes are logged under a name.
func (e *Engine) As(who string) *Engine {
	other := *e
	other.actor = cmp.Or(redact.Shorten(who), e.actor)
	return &other
}

func (x *edit) log(action, subject, detail string) {
	x.Log, _ = json.Marshal(Change{Time: x.Time, Who: x.engine.actor, Action: action, Subject: subject, Detail: detail}) // it has only plain values
}

// Changes returns the last so many, or all for zero, from the latest back.
func (e *Engine) Changes(last int) (changes []Change, err error) {
	changes = []Change{}
	readErr := e.store.EachLog(func(seq uint64, log json.RawMessage) bool {
		change := Change{Seq: seq}
		err = json.Unmarshal(log, &change)
		changes = append(changes, change)
		return err == nil && len(changes) != last
	})
	return changes, cmp.Or(err, readErr)
}

// changedBy returns "" if the delta was not logged.
func (e *Engine) changedBy(seq uint64) string {
	var change Change
	if log, err := e.store.Log(seq); err == nil && log != nil {
		_ = json.Unmarshal(log, &change) // the name is only shown
	}
	return change.Who
}

// counted takes a noun whose plural ends in a plain s.
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
