// Package repo reads and writes batches in the state. It owns the commit lock, and [Tx.Commit] is the only way to change what the state records.
// It also opens stored files, queues the searches by which an opt-out reaches earlier batches, and keeps the change log.
package repo
