package audit

import (
	"fmt"
	"strings"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// warnings returns sentences about what a batch's sender or operator probably did not mean.
func (r *run) warnings(receipt batch.Receipt) (warnings []fault.Warning) {
	if receipt.Rows == 0 {
		warnings = append(warnings, fault.Code("batch_empty").Warnf("it has no rows: if it should have some, have it sent again, and replace the batch"))
	}
	// Yesterday is no reason, since it is the date of a partition that a nightly job has just written.
	if age, days := int(r.config.Today()-r.date), r.profile.LongestCooldown(); age >= 2 && days > 0 {
		warnings = append(warnings, fault.Code("old_date", "age", age, "left", max(days-age, 0), "days", days).Warnf("it is dated %d days ago, so only %d days of its %d-day cool-down are left: if its people are called from today, give today's date, or set inbox.date to arrival",
			age, max(days-age, 0), days))
	}
	if receipt.Unrouted > 0 {
		warnings = append(warnings, fault.Code("rows_unrouted", "rows", receipt.Unrouted).Warnf("no target's when takes %s, whose cool-down starts all the same: add a target and replace the batch, or export them",
			repo.Plural(receipt.Unrouted, "ok row")))
	}
	if labels, rows := r.withoutQuota(receipt); rows > 0 {
		warnings = append(warnings, fault.Code("no_quota", "strata", labels, "rows", rows).
			Warnf("there is no quota for %s, so nobody was drawn from %s: add a quota, or set sample.size", labels, repo.Plural(rows, "eligible row")))
	}
	return warnings
}

// withoutQuota names the first strata that have rows and no quota, and counts the rows of all such strata.
func (r *run) withoutQuota(receipt batch.Receipt) (_ string, rows int) {
	const most = 5
	var labels []string
	for _, s := range receipt.Sample {
		if !s.NoQuota {
			continue
		}
		var values []string
		for _, column := range r.profile.Sample.By {
			values = append(values, s.Values[column])
		}
		labels, rows = append(labels, fmt.Sprintf("%q", strings.Join(values, ", "))), rows+s.Eligible
	}
	if len(labels) > most {
		labels = append(labels[:most], fmt.Sprintf("and %d more strata", len(labels)-most))
	}
	return strings.Join(labels, ", "), rows
}

func warn(receipt *batch.Receipt, warnings []fault.Warning) {
	for _, w := range warnings {
		receipt.Warnings, receipt.CodedWarnings = append(receipt.Warnings, w.Text), append(receipt.CodedWarnings, w)
	}
}
