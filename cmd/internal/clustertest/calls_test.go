//go:build unix

package clustertest

import (
	"fmt"
	"slices"
	"strings"
)

// calls is a series of batches for the sinks. It knows what the sinks should hold once all of them are recorded.
// Each batch but the first starts with people from the end of the one before, who must not be released again.
type calls struct {
	batches, people int
	want            map[string]bool // whether each row is ok, by its id
}

const repeatedPeople = 50

func phone(person int) string { return fmt.Sprint(13_800_000_000 + person) }

// next returns the submission of a new batch, and an opt-out of one of its people. The caller must get both acknowledged,
// in that order, and must keep the batches in order too.
func (c *calls) next(rows int) (batch, withdrawal request) {
	if c.want == nil {
		c.want = map[string]bool{}
	}
	id := fmt.Sprint("calls", c.batches)
	first := max(c.people-repeatedPeople, 0)
	leaver := first + rows/2
	var csv strings.Builder
	csv.WriteString("id,phone\n")
	for person := first; person < first+rows; person++ {
		rowID := fmt.Sprint(id, "-", person)
		c.want[rowID] = person >= c.people && person != leaver
		fmt.Fprintf(&csv, "%s,%s\n", rowID, phone(person))
	}
	c.batches++
	c.people = first + rows
	return submit("calls", id, csv.String()), optOut(phone(leaver))
}

// differences describes what is wrong with a target's rows.
func (c *calls) differences(rows []row) (wrong []string) {
	copies := map[string]int{}
	for _, r := range rows {
		copies[r.id]++
		if ok, sent := c.want[r.id]; !sent {
			wrong = append(wrong, r.id+" was never sent")
		} else if r.ok != ok {
			wrong = append(wrong, fmt.Sprintf("%s has ok=%t", r.id, r.ok))
		}
	}
	for id := range c.want {
		if copies[id] != 1 {
			wrong = append(wrong, fmt.Sprintf("%s is there %d times", id, copies[id]))
		}
	}
	slices.Sort(wrong)
	return wrong
}

// checkSinks waits until the node says that all is delivered. Every sink must then hold each row once, with its verdict.
func (n *node) checkSinks(sent *calls) {
	n.t.Helper()
	eventually(n.t, n.unfinishedWork)
	for _, s := range n.sinks {
		if wrong := sent.differences(s.rows()); len(wrong) > 0 {
			n.t.Errorf("%s has %d faults, such as %q", s.name, len(wrong), wrong[:min(len(wrong), 10)])
		}
	}
	var verification struct {
		OK       bool
		Findings []map[string]string
	}
	n.mustCall(request{route: "POST /v1/verify"}, &verification)
	if !verification.OK {
		n.t.Errorf("verify on %s finds %v", n.id, verification.Findings)
	}
	n.note("checked %d rows of %d batches in %d sinks", len(sent.want), sent.batches, len(n.sinks))
}

func (n *node) unfinishedWork() error {
	var work struct {
		Batches []receipt
		Pending []map[string]any
	}
	for _, route := range []string{"GET /v1/batches", "GET /v1/pending"} {
		if err := n.call(request{route: route}, &work); err != nil {
			return err
		}
	}
	open := slices.DeleteFunc(work.Batches, func(r receipt) bool { return r.Status == "done" })
	if len(open)+len(work.Pending) > 0 {
		return fmt.Errorf("%d batches are not done, such as %+v, and these changes are pending: %v", len(open), open[:min(len(open), 3)], work.Pending)
	}
	return nil
}
