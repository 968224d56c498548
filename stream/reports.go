package stream

import "sluice/stream/internal/rollup"

type (
	// A Report has the counts of some batches, as they were at their audits, by group.
	Report = rollup.Report
	// A Group is one line of a [Report].
	Group = rollup.Group
)

// OrderTags returns the built-in tags in their order, then a profile's own by name, and unsampled last.
func OrderTags(tags []string) []string { return rollup.OrderTags(tags) }
