// Package lists imports what is known about people: opt-outs, earlier contacts, and the call centre's results.
// The lists of people to survey are batches, and belong to package audit.
// After a restore, it also reads the missing contacts and opt-outs back from the targets.
package lists
