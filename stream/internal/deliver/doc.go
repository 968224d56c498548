// Package deliver keeps the targets in line with the batches' records. It starts the loads, amendments and removals
// that a record calls for, records their progress, and shows it in receipts. It decides when a failed delivery
// starts again, and it pauses, paces and checks sinks.
// How a database, a topic or a folder is written is in package sinks.
package deliver
