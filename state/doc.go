// Package state keeps all that sluice remembers: the DND list, the contacts,
// the batches and their tagged files. It changes only by [Store.Apply], which
// is atomic and durable.
package state
