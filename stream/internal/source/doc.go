// Package source holds the life cycle that the inputs from Kafka, the inbox and staging tables share.
//
// A source claims an input, so that it can find it again after a crash, and hands it to a [Runner].
// The runner submits it, checkpoints the audit's receipt, answers the sender until the batch's
// deliveries end, and releases the claim. After a crash, the source submits again each input that
// has no checkpoint, which is a replay, and resumes the others. So an answer may be sent twice.
//
// Only a fault of the sender refuses an input. After any other failure the input waits, and the step is
// tried again with the settings that are then in force. Later inputs with the same batch id, or with the
// same profile and sender, wait behind it. All others go on.
package source
