// Package rules judges the rows of a batch: Arrow columns and look-up results
// go in, and verdicts come out. It touches no file, network, clock or database.
//
// An audit has three steps. [Audit.Read] and [Audit.ReadOwn] take the columns, [Audit.Check] runs the checks that
// need no state, and [Audit.Judge] adds the results of the look-ups. Only the last step depends on other batches.
package rules
