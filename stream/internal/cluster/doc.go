// Package cluster runs a state on several machines. Kafka elects, fences, orders and replicates, so there is no consensus here.
//
//   - A consumer group on the control topic elects the leader. That only says who should try.
//   - All leaders share one transactional id, so a new one fences the old. It then commits a barrier to the changelog, and
//     replays the log up to there. The barrier's offset is the number of its term.
//   - The leader commits each delta to the changelog before it commits it to its own state. Any failure ends its term,
//     because the delta may be in the log. The node then follows, as the others do.
//   - Before the leader answers, a transaction that began after the question must have committed. So no answer is stale.
//   - Stored files and snapshots are in the shared store before the log refers to them, or is trimmed behind them.
//   - Heartbeats on the control topic say where the leader is and how far each node has come. No verdict depends on them.
//
// The protocol of the leader and its loaders is in package deliver.
package cluster
