// Package repo reads and writes batches in the state. It owns the commit lock, and [Tx.Commit] is the only way to change the state.
// It also opens stored files, and keeps the change log.
package repo
