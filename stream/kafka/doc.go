// Package kafka reads batches from Kafka topics, and pushes files to those topics.
//
// One goroutine polls. It only assembles records into batches in the state folder's spool,
// and then checkpoints the batches and the offsets in one write. Other goroutines audit closed
// batches from the disk. So a crash loses nothing, and a record that is read twice changes nothing.
package kafka
