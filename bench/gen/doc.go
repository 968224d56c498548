// Package gen makes up realistic input for sluice: a batch, a DND list, earlier
// contacts and a region table that fit together. The same [Job] always gives
// the same bytes.
package gen
