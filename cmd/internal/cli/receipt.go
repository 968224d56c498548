package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"sluice/rules"
	"sluice/stream"
)

// anyProfile stands for the profile of history that counts in every scope.
const anyProfile = "(any)"

func (a *app) printReceipt(r stream.Receipt) {
	a.print(r, func() {
		status := r.Status
		switch {
		case r.Status == stream.StatusHeld:
			status += " (" + r.Error + ")"
		case r.Replacement:
			status += " (the version that it would have replaced stays)"
		case isRefusedWhole(r):
			status += " (a target refused every row)"
		case r.Replayed && len(r.Deliveries) > 0:
			status += " (recorded before)"
		case r.Replayed:
			status += " (already, so nothing changed)"
		case r.Status == stream.StatusDryRun:
			status += " (nothing was recorded)"
		case r.Status == stream.StatusUndone:
			status += fmt.Sprintf(" (%s of its contacts still count)", count(r.Contacts))
		case r.Purged:
			status += " (its stored rows have been purged)"
		}
		origin := []string{"file", printable(r.File)}
		if r.TopUpOf != "" {
			origin = []string{"top-up of", r.TopUpOf}
		}
		a.printTable("<<", [][]string{
			{"batch", r.Batch}, origin, {"profile", cmp.Or(r.Profile, anyProfile)}, {"date", r.Date},
			{"dnd list", count(r.DNDEntries) + " listed"}, {"status", status},
		})
		share := func(name string, rows int) []string {
			return []string{name, count(rows), fmt.Sprintf("%.1f%%", 100*float64(rows)/float64(max(r.Rows, 1)))}
		}
		rows := [][]string{{}, {"rows", count(r.Rows)}, share("ok", r.OK)}
		for _, tag := range stream.OrderTags(slices.Collect(maps.Keys(r.Tags))) {
			rows = append(rows, share(tag, r.Tags[tag]))
		}
		if r.Unrouted > 0 {
			rows = append(rows, share("ok, but unrouted", r.Unrouted))
		}
		if r.Withdrawn > 0 {
			rows = append(rows, share("withdrawn since", r.Withdrawn))
		}
		if r.Erased > 0 {
			rows = append(rows, share("erased since", r.Erased))
		}
		if r.Rejected > 0 {
			rows = append(rows, []string{"rejected unread", count(r.Rejected)})
		}
		if d := r.Difference; d != nil {
			rows = append(rows, []string{"people who leave", count(d.Leave)}, []string{"people who stay", count(d.Stay)}, []string{"people who join", count(d.Join)})
		}
		a.printTable("<>>", rows)
		a.printOutcomes(r.Outcomes)
		a.printStrata(r)
		a.printDeliveries(r.Deliveries)
		a.printWarnings(r.Warnings)
	})
}

func isRefusedWhole(r stream.Receipt) bool {
	return slices.ContainsFunc(r.Deliveries, func(d stream.Delivery) bool { return d.RefusedAll })
}

var outcomeHeader = []string{"CONTACTED", "FREE", "DEAD", "OPTED OUT", "CONTACT RATE"}

func outcomeCells(o *rules.Outcomes) []string {
	if o == nil {
		return []string{"0", "0", "0", "0", "-"}
	}
	return []string{count(o.Contacted), count(o.Free), count(o.Invalid), count(o.DND), fmt.Sprintf("%.1f%%", 100*o.ContactRate)}
}

func (a *app) printOutcomes(o *rules.Outcomes) {
	if o != nil {
		a.printTable(">>>>>", [][]string{{}, outcomeHeader, outcomeCells(o)})
	}
}

// ownStrata leaves out the strata without eligible rows, if the batch is only one part of a survey.
// Otherwise one province's receipt would show a shortfall for each of the others.
func ownStrata(r stream.Receipt) []rules.Stratum {
	if r.Sender == "" && r.TopUpOf == "" && !slices.ContainsFunc(r.Sample, hasEarlierDraws) {
		return r.Sample
	}
	return slices.DeleteFunc(slices.Clone(r.Sample), func(s rules.Stratum) bool { return s.Eligible == 0 })
}

func hasEarlierDraws(s rules.Stratum) bool { return s.Earlier > 0 }

func (a *app) printStrata(r stream.Receipt) {
	const most = 100
	if len(r.Sample) == 0 {
		return
	}
	strata := ownStrata(r)
	rows := [][]string{{}, {"STRATUM", "ELIGIBLE", "DRAWN", "SHORTFALL"}}
	shared := slices.ContainsFunc(strata, hasEarlierDraws)
	if shared {
		rows[1] = append(rows[1], "TAKEN EARLIER")
	}
	for _, s := range strata[:min(len(strata), most)] {
		row := []string{stratumLabel(r.SampleBy, s.Values), count(s.Eligible), count(s.Drawn), count(s.Shortfall)}
		if shared {
			row = append(row, count(s.Earlier))
		}
		rows = append(rows, row)
	}
	a.printTable("<>>>>", rows)
	if len(strata) > most {
		a.printf("and more: --json shows all %s\n", count(len(r.Sample)))
	} else if empty := len(r.Sample) - len(strata); empty > 0 {
		a.printf("other strata, with no eligible rows: %s\n", count(empty))
	}
}

func (a *app) printDeliveries(deliveries []stream.Delivery) {
	if len(deliveries) == 0 {
		return
	}
	rows := [][]string{{}, {"SINK", "TABLE", "LANE", "ROWS", "LOADED", "REFUSED", "STATUS"}}
	for _, d := range deliveries {
		rows = append(rows, []string{d.Sink, d.Table, d.Lane, count(d.Rows), count(d.Loaded), count(d.Refused), describeDelivery(d)})
	}
	a.printTable("<<<>>><", rows)
}

func describeDelivery(d stream.Delivery) string {
	if why := cmp.Or(d.Error, d.Waiting); why != "" {
		return d.Status + " (" + printable(why) + ")"
	} else if d.RefusedAll {
		return d.Status + " (every row was refused)"
	} else if d.Skipped > 0 && d.Status == stream.StatusDone {
		return d.Status + " (" + count(d.Skipped) + " withdrawn or erased)"
	}
	return d.Status
}

// reportHold says what to do about a batch that is held, or would be.
func (a *app) reportHold(r stream.Receipt) {
	switch {
	case r.Status == stream.StatusHeld && r.Unrecovered:
		a.status = max(a.status, exitUndecided)
		a.flush()
		notify("batch %s is held: %s\nAfter that, sluice batch approve %[1]s audits it again and releases it", r.Batch, printable(r.Error))
	case r.Status == stream.StatusHeld:
		a.status = max(a.status, exitUndecided)
		a.flush()
		notify("batch %s is held: %s\nLook at them with sluice batch export %[1]s FILE --rows failed. Then sluice batch approve %[1]s releases it, and sluice batch undo %[1]s discards it", r.Batch, r.Error)
		if r.Replacement {
			notify("the earlier version stays in force, and its people can be called. To stop that, undo twice: the first undo discards the replacement, and the second takes back the earlier version")
		}
	case r.Status == stream.StatusDryRun && r.Error != "" && !r.Replayed:
		notify("batch %s would be held: %s", r.Batch, r.Error)
	}
}

func rowsDone(d stream.Delivery) (done, rows int) {
	if d.Status == stream.StatusRemoving {
		return d.Removed, d.Loaded
	}
	return d.Loaded + d.Refused + d.Skipped, d.Rows
}

func timeLeft(d stream.Delivery) string {
	if d.RowsPerSecond == 0 {
		return ""
	}
	return (time.Duration(d.SecondsLeft) * time.Second).String()
}
