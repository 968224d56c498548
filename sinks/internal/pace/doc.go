// Package pace decides when a load may write its next chunk, and how long that chunk may take, so that a
// database's other users hardly notice it. It has no clock and does no I/O, so a simulation can drive it.
//
// While nobody else uses the database, chunks are long and follow each other at once. Otherwise four rules apply:
//
//   - A chunk is only a few times as long as a live transaction, because that may have to wait for all of it.
//   - The next chunk waits until a probe finds the database as calm as it is at rest. So the queue behind one
//     chunk has drained before the next begins, whatever the capacity is just then. CoDel tells a burst from a
//     standing queue in the same way.
//   - Short pauses measure what "at rest" means. A long memory keeps a backlog from becoming the baseline.
//   - If the others still slow down too much, or commits are slow, the chunks shrink, and then the duty cycle.
//
// The main signal is the count of the others' active sessions. By Little's law it is proportional to their
// latency, whether they wait for a processor, a lock or the log. A probe's own latency shows little of that.
package pace
