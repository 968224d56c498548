package result

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

func table(rows []string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(w, "  "+row)
	}
	_ = w.Flush() // a builder never fails
	return text.String()
}

// round keeps three digits, or all before the point.
func round(value float64) string {
	decimals := 0
	if size := math.Abs(value); size > 0 && size != math.Trunc(size) {
		decimals = max(2-int(math.Floor(math.Log10(size))), 0)
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func (f Figure) amount() string { return strings.TrimSpace(round(f.Value) + " " + f.Unit) }

// Table returns the job as text.
func (j Job) Table() string {
	var checks, timings, figures []string
	for _, check := range j.Checked {
		checks = append(checks, "checked: "+check)
	}
	for i, t := range j.Timings {
		if i == 0 {
			timings = append(timings, "\tmedian s\tquickest\tslowest\tpeak MB\ttimes the first")
		}
		peak := strconv.FormatInt(t.PeakMB, 10)
		if t.PeakMB == 0 {
			peak = "-"
		}
		timings = append(timings, strings.Join([]string{t.Contender, round(t.Median), round(slices.Min(t.Seconds)), round(slices.Max(t.Seconds)), peak, round(t.Ratio)}, "\t"))
	}
	for _, f := range j.Figures {
		figures = append(figures, f.Name+"\t"+f.amount())
	}
	return j.Name + ": " + j.About + "\n" + table(checks) + table(timings) + table(figures)
}

// TargetTable returns targets as text.
func TargetTable(targets []Target) string {
	var rows []string
	for _, t := range targets {
		bound, verdict := "at most", "short"
		if t.AtLeast {
			bound = "at least"
		}
		if t.Met {
			verdict = "met"
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s %g\t%s", t.Name, t.amount(), bound, t.Limit, verdict))
	}
	return table(rows)
}
