package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/stream"
)

// anyProfile stands for the profile of history that counts in every scope.
const anyProfile = "(any)"

func (a *app) printReceipt(r stream.Receipt) {
	a.print(r, func() {
		status := r.Status
		switch {
		case r.Replayed && len(r.Deliveries) > 0:
			status += " (recorded before)"
		case r.Replayed:
			status += " (already, so nothing changed)"
		case r.Status == stream.StatusDryRun:
			status += " (nothing was recorded)"
		case r.Status == stream.StatusUndone:
			status += fmt.Sprintf(" (%s of its contacts still count)", count(r.Contacts))
		}
		a.printTable("<<", [][]string{
			{"batch", r.Batch}, {"file", printable(r.File)}, {"profile", cmp.Or(r.Profile, anyProfile)}, {"date", r.Date},
			{"dnd list", count(r.DNDEntries) + " listed"}, {"status", status},
		})
		share := func(name string, rows int) []string {
			return []string{name, count(rows), fmt.Sprintf("%.1f%%", 100*float64(rows)/float64(max(r.Rows, 1)))}
		}
		rows := [][]string{{}, {"rows", count(r.Rows)}, share("ok", r.OK)}
		for _, tag := range tagOrder(r.Tags) {
			if r.Tags[tag] > 0 {
				rows = append(rows, share(tag, r.Tags[tag]))
			}
		}
		if r.Rejected > 0 {
			rows = append(rows, []string{"rejected unread", count(r.Rejected)})
		}
		a.printTable("<>>", rows)
		a.printStrata(r.Sample)
		a.printDeliveries(r.Deliveries)
	})
}

func tagOrder(counts map[string]int) []string {
	order := rules.Tags()
	for _, tag := range slices.Sorted(maps.Keys(counts)) {
		if !slices.Contains(order, tag) && tag != rules.TagUnsampled {
			order = append(order, tag)
		}
	}
	return append(order, rules.TagUnsampled)
}

func (a *app) printStrata(strata []rules.Stratum) {
	const most = 100
	if len(strata) == 0 {
		return
	}
	rows := [][]string{{}, {"STRATUM", "ELIGIBLE", "DRAWN", "SHORTFALL"}}
	for _, s := range strata[:min(len(strata), most)] {
		var values []string
		for _, column := range slices.Sorted(maps.Keys(s.Values)) {
			values = append(values, cmp.Or(printable(s.Values[column]), "(blank)"))
		}
		rows = append(rows, []string{cmp.Or(strings.Join(values, ", "), "(all)"), count(s.Eligible), count(s.Drawn), count(s.Shortfall)})
	}
	if a.printTable("<>>>", rows); len(strata) > most {
		a.printf("and more: --json shows all %s\n", count(len(strata)))
	}
}

func (a *app) printDeliveries(deliveries []stream.Delivery) {
	if len(deliveries) == 0 {
		return
	}
	rows := [][]string{{}, {"SINK", "TABLE", "LANE", "ROWS", "LOADED", "REFUSED", "STATUS"}}
	for _, d := range deliveries {
		rows = append(rows, []string{d.Sink, d.Table, d.Lane, count(d.Rows), count(d.Loaded), count(d.Refused), standing(d)})
	}
	a.printTable("<<<>>><", rows)
}

func standing(d stream.Delivery) string {
	if why := cmp.Or(d.Error, d.Waiting); why != "" {
		return d.Status + " (" + printable(why) + ")"
	}
	return d.Status
}

func (a *app) printTally(t stream.Tally) {
	counts := [][]string{{"new", count(t.New)}}
	if t.Extended > 0 {
		counts = append(counts, []string{"extended", count(t.Extended)})
	}
	a.printCounts(t, append(counts, []string{"known", count(t.Known)}))
}

func (a *app) printRemoval(t stream.Tally) {
	a.printCounts(t, [][]string{{"removed", count(t.Removed)}, {"not listed", count(t.Known)}})
}

func (a *app) printCounts(t stream.Tally, counts [][]string) {
	a.print(t, func() {
		counts = append(counts, []string{"unusable", count(t.Unusable)})
		if t.Receipt == nil {
			counts = append(counts, []string{"on the list", count(t.DNDEntries)})
		} else {
			a.printf("batch %s\n", t.Receipt.Batch)
		}
		a.printTable("<>", counts)
		a.printProblems(t)
		if t.DryRun {
			a.printf("\ndry run: nothing was recorded\n")
		}
	})
	if t.Undecided {
		a.status = max(a.status, exitUndecided)
		_ = a.out.Flush()
		notify("some entries could not be read: mend them, and bring them in again")
		if t.NeedsDateOrder {
			notify("%v", cell.ErrDateOrder)
		}
	}
}

func (a *app) printProblems(t stream.Tally) {
	const most = 100
	if len(t.Problems) == 0 {
		return
	}
	rows := [][]string{{}, {"ROW", "FAULT", "VALUE"}}
	for _, p := range t.Problems[:min(len(t.Problems), most)] {
		if p.Fault == stream.FaultUntil {
			p.Fault += " (so listed for good)"
		}
		rows = append(rows, []string{strconv.Itoa(p.Row), p.Fault, printable(p.Value)})
	}
	a.printTable("><<", rows)
	if len(t.Problems) > most {
		a.printf("and more: --json shows up to %s\n", count(stream.MaxProblems))
	}
}
