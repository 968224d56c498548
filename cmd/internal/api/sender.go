package api

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"sluice/cmd/internal/users"
	"sluice/stream"
)

// A sender gets an engine that knows only its batches. This file limits what it may ask for, and what the answers say.

// limitSender refuses the parameters that a sender may not use, on any route.
func (h handler) limitSender(c call) error {
	if c.Role != users.Sender {
		return nil
	}
	for _, name := range []string{"sink", "table", "out", "country", "replace"} {
		if c.query.Get(name) != "" {
			return deny(http.StatusForbidden, stream.Code("sender_parameter", "parameter", name), "a sender may not use %s: leave it out", name)
		}
	}
	if cmp.Or(c.query.Get("sender"), c.Sender) != c.Sender {
		return deny(http.StatusForbidden, stream.Code("other_sender", "sender", c.Sender), "this user acts only as the sender %s: leave sender out", c.Sender)
	}
	if cmp.Or(c.query.Get("rows"), "failed") != "failed" {
		return deny(http.StatusForbidden, stream.Code("only_failed_rows"), "a sender sees only failed rows: ask for rows=failed")
	}
	if c.Method == http.MethodGet && slices.Contains(strings.Fields(h.route.parameters), "rows") {
		c.query.Set("rows", "failed")
	}
	if !c.isOn("dry_run") {
		return nil
	}
	if wait := h.gate.dryRuns.Take(c.Sender); wait > 0 { // each one can tell whether a number is on the DND list
		err := stream.Code("too_many_trials", "seconds", wholeSeconds(wait)).Usagef("this sender has made too many dry runs: try again in %d s", wholeSeconds(wait))
		return denial{err, http.StatusTooManyRequests, wait}
	}
	return nil
}

// keepPhoneColumns undoes a sender's choice of column where a profile has its own, which the dialler may read.
func keepPhoneColumns(chosen, configured stream.Settings) {
	for name, p := range chosen.Profiles {
		p.Phone.Column = cmp.Or(configured.Profiles[name].Phone.Column, p.Phone.Column)
		chosen.Profiles[name] = p
	}
}

// forSender takes out of an answer's receipts what they say about other batches.
func forSender(answer any) any {
	switch a := answer.(type) {
	case stream.Receipt:
		return stream.ReceiptForSender(a)
	case stream.Standing:
		a.Receipt = stream.ReceiptForSender(a.Receipt)
		return a
	case stream.BatchList:
		for i, receipt := range a.Batches {
			a.Batches[i] = stream.ReceiptForSender(receipt)
		}
	}
	return answer
}
