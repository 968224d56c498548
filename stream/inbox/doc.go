// Package inbox reads batches from folders that senders drop files into, and writes the answers to an outbox.
package inbox
