package cli

import (
	"strconv"

	"sluice/rules/cell"
	"sluice/stream"
)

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
		if t.Withdrawn > 0 {
			counts = append(counts, []string{"rows withdrawn", count(t.Withdrawn)})
		}
		if t.LeftInTargets > 0 {
			counts = append(counts, []string{"rows left in targets", count(t.LeftInTargets)})
		}
		if t.Receipt == nil {
			counts = append(counts, []string{"on the list", count(t.DNDEntries)})
		} else {
			a.printf("batch %s\n", t.Receipt.Batch)
		}
		a.printTable("<>", counts)
		a.printProblems(t)
		a.printPending(t.Pending)
		a.printList("sluice cannot reach", t.Unreachable)
		if t.DryRun {
			a.printf("\ndry run: nothing was recorded\n")
		}
	})
	if t.Undecided {
		a.status = max(a.status, exitUndecided)
		a.flush()
		notify("some entries could not be read: fix them, and import them again")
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
