//go:build unix

package clustertest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"
)

// The verbs of an operation.
const (
	verbAdd    = "add"    // gives changed or unchanged
	verbRemove = "remove" // the same
	verbSubmit = "submit" // a batch of one row. It gives released, dnd or recent
	verbLookUp = "look up"
)

// An operation is about one number.
type operation struct {
	verb, number string
	batch        string // for a submission
}

// unknown is the outcome of a change that got 503 or no answer. It may take effect at any later time, or never.
const unknown = "unknown"

// A person is what the cluster should know about one number.
type person struct {
	listed     bool
	releasedBy string // a batch
}

// apply returns the outcome that a lone service would give, and the person afterwards.
func (p person) apply(op operation) (string, person) {
	switch {
	case op.verb == verbLookUp:
		return p.String(), p
	case op.verb != verbSubmit:
		after := person{op.verb == verbAdd, p.releasedBy}
		return changedOrNot(after != p), after
	case p.listed:
		return "dnd", p
	case p.releasedBy != "":
		return "recent", p
	}
	return "released", person{releasedBy: op.batch}
}

func (p person) String() string { return fmt.Sprintf("listed=%t by=%s", p.listed, p.releasedBy) }

func changedOrNot(changed bool) string {
	if changed {
		return "changed"
	}
	return "unchanged"
}

// model is the specification of one number. Numbers do not affect each other, so each has a history of its own.
var model = porcupine.Model{
	Init: func() any { return person{} },
	Step: func(state, input, output any) (bool, any) {
		want, after := state.(person).apply(input.(operation))
		return output == want || output == unknown, after
	},
	DescribeOperation: func(input, output any) string { return fmt.Sprint(input, " gave ", output) },
}

// never is the time at which an operation with an unknown outcome returns.
const never = math.MaxInt64

func TestTheModelRejectsWhatAClusterMustNeverDo(t *testing.T) {
	type step struct{ verb, outcome string }
	listed, unlisted := step{verbLookUp, person{listed: true}.String()}, step{verbLookUp, person{}.String()}
	added, perhapsAdded, released := step{verbAdd, "changed"}, step{verbAdd, unknown}, step{verbSubmit, "released"}
	for name, c := range map[string]struct {
		steps []step
		legal bool
	}{
		"an opt-out that blocks":           {[]step{added, listed, {verbSubmit, "dnd"}, {verbRemove, "changed"}, released}, true},
		"an unanswered opt-out, lost":      {[]step{perhapsAdded, unlisted, released}, true},
		"an unanswered opt-out, late":      {[]step{perhapsAdded, unlisted, listed}, true},
		"an unanswered opt-out, then gone": {[]step{perhapsAdded, listed, unlisted}, false},
		"a lost opt-out":                   {[]step{added, unlisted}, false},
		"a release after an opt-out":       {[]step{added, released}, false},
		"a second release":                 {[]step{released, released}, false},
		"a lost contact":                   {[]step{released, unlisted}, false},
	} {
		var history []porcupine.Operation
		for i, s := range c.steps {
			op := porcupine.Operation{Input: operation{verb: s.verb, batch: fmt.Sprint(i)}, Output: s.outcome, Call: int64(2 * i), Return: int64(2*i + 1)}
			if s.outcome == unknown {
				op.Return = never
			}
			history = append(history, op)
		}
		if porcupine.CheckOperations(model, history) != c.legal {
			t.Errorf("%s: want legal=%t", name, c.legal)
		}
	}
}

func TestWrongRowsAreFound(t *testing.T) {
	var sent calls
	sent.next(200)
	sent.next(200)
	var right []row
	for _, id := range slices.Sorted(maps.Keys(sent.want)) {
		right = append(right, row{id, sent.want[id]})
	}
	flipped := func(id string) []row {
		rows := slices.Clone(right)
		rows[slices.Index(rows, row{id, false})].ok = true
		return rows
	}
	for want, rows := range map[string][]row{
		"[]":                          right,
		"[calls0-0 is there 0 times]": right[1:],
		"[calls0-0 is there 2 times]": slices.Concat(right, right[:1]),
		"[other was never sent]":      slices.Concat(right, []row{{id: "other"}}),
		"[calls0-100 has ok=true]":    flipped("calls0-100"), // who has opted out
		"[calls1-150 has ok=true]":    flipped("calls1-150"), // whom the first batch has released
	} {
		if got := fmt.Sprint(sent.differences(rows)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
