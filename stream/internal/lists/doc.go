// Package lists imports what is known about people: opt-outs, earlier contacts, and the call centre's results.
// The lists of people to survey are batches, and belong to package audit.
// It also withdraws a person who opts out from the batches that released them.
package lists
