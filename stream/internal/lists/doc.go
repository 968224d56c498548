// Package lists changes what the state knows about people: the DND list, earlier contacts, and the call centre's results.
// It also withdraws a person who opts out from the batches that released them.
package lists
