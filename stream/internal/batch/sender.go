package batch

import (
	"slices"
	"strings"

	"sluice/sinks"
)

// OtherStrataWarning starts the warning that names other batches.
const OtherStrataWarning = "the quotas do not count batches that had other strata, or no sample: "

// ForSender returns a receipt without what it says about other batches.
// A dry run keeps only its totals: with a group for each row, its roll-up would tell each number's verdict.
func ForSender(r Receipt) Receipt {
	r.Warnings = slices.DeleteFunc(slices.Clone(r.Warnings), func(w string) bool { return strings.HasPrefix(w, OtherStrataWarning) })
	r.Sample, r.Deliveries, r.Pending = slices.Clone(r.Sample), slices.Clone(r.Deliveries), slices.Clone(r.Pending)
	for i := range r.Sample {
		r.Sample[i].Earlier = 0
	}
	for i := range r.Deliveries {
		hideQueue(&r.Deliveries[i].Waiting)
	}
	for i := range r.Pending {
		hideQueue(&r.Pending[i].Reason)
	}
	if r.Status == StatusDryRun {
		r.Report, r.Sample, r.SampleBy = nil, nil, nil
	}
	if r.HeldReplacement != nil {
		r.HeldReplacement = new(ForSender(*r.HeldReplacement))
	}
	return r
}

func hideQueue(reason *string) {
	if strings.HasPrefix(*reason, sinks.QueuedBehind) {
		*reason = sinks.QueuedForWorker
	}
}
