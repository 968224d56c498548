// Package staging reads batches from tables that senders copy rows into, and replies in another table.
// It stores nothing itself: the replies show which batches are open, and the state shows which of those are recorded.
package staging
