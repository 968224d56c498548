package cli

import (
	"slices"
	"strconv"
	"strings"

	"sluice/rules/cell"
	"sluice/stream"
)

func (a *app) printTally(t stream.Tally) {
	counts := appendCount([][]string{{"new", count(t.New)}}, "extended", t.Extended)
	counts = append(appendCount(counts, "shortened", t.Shortened), []string{"known", count(t.Known)})
	counts = appendCount(appendCount(counts, "removed", t.Removed), "kept by others", t.Kept)
	counts = appendCount(counts, "not ended", t.NotEnded)
	a.printCounts(t, appendCount(appendCount(counts, "rows skipped", t.Skipped), "rows expired", t.Expired))
	if t.ListedLonger > 0 {
		a.flush()
		end := "for good"
		if t.ListedUntil != "" {
			end = "until " + t.ListedUntil
		}
		notify("the later day stands for %s of these, listed %s: sluice dnd shorten gives an entry an earlier day", count(t.ListedLonger), end)
	}
	if t.LeftInTargets > 0 && !t.DryRun {
		a.flush()
		notify("listed, not withdrawn: the same command without --no-withdraw takes the rows from the targets")
	}
}

func (a *app) printShortening(t stream.Tally) {
	a.printCounts(t, [][]string{{"shortened", count(t.Shortened)}, {"not listed beyond that day", count(t.Known)}})
}

func (a *app) printUndo(t stream.Tally) {
	counts := appendCount([][]string{{"removed", count(t.Removed)}}, "shortened", t.Shortened)
	counts = appendCount(appendCount(counts, "kept by others", t.Kept), "listed again", t.New+t.Extended)
	a.printCounts(t, appendCount(counts, "rows ok again", t.Restored))
	if t.AlreadyUndone {
		a.flush()
		notify("import %s was undone already", t.Import)
	}
}

// appendCount adds a row unless its count is zero.
func appendCount(counts [][]string, name string, n int) [][]string {
	if n == 0 {
		return counts
	}
	return append(counts, []string{name, count(n)})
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
		if t.Import != "" {
			a.printf("import %s\n", t.Import)
		}
		a.printTable("<>", counts)
		a.printResultsByBatch(t.Results)
		a.printList("the person's numbers", t.PersonNumbers)
		a.printColumns(t)
		a.printProblems(t)
		a.printPending(t.Pending)
		a.printList("sluice cannot reach", t.Unreachable)
		a.printWarnings(t.Warnings)
		if t.DryRun {
			a.printf("\ndry run: nothing was recorded\n")
		}
	})
	if t.Undecided {
		a.status = max(a.status, exitUndecided)
		a.flush()
		notifyProblems(t)
		if t.NeedsDateOrder {
			notify("%v", cell.ErrDateOrder)
		}
	}
}

func notifyProblems(t stream.Tally) {
	has := func(faults ...string) bool {
		return slices.ContainsFunc(t.Problems, func(p stream.Problem) bool { return slices.Contains(faults, p.Fault) })
	}
	if t.Unusable > 0 || has(stream.FaultUntil) {
		notify("some entries could not be read: fix them, and import them again")
	}
	if has(stream.FaultElsewhere) {
		notify("some numbers are outside the phone columns, and were not listed: name their column in --phone-column or in --ignore-columns")
	}
	if has(stream.FaultWhen) {
		notify("some rows say yes in other words than --when, and were not listed: add those values to it")
	}
	if t.NotEnded > 0 {
		notify("nothing was ended, since the file has problems: fix them, or pass --confirm")
	} else if t.NeedsConfirm {
		notify("this would end or shorten over a fifth of the source's opt-outs, so it needs --confirm")
	}
}

func (a *app) printColumns(t stream.Tally) {
	if len(t.PhoneColumns) > 1 || len(t.UnusedColumns) > 0 {
		a.printf("\nphone columns: %s\n", printable(strings.Join(t.PhoneColumns, ", ")))
	}
	if len(t.UnusedColumns) > 0 {
		a.printf("columns not used: %s\n", printable(strings.Join(t.UnusedColumns, ", ")))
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
