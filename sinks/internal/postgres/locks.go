package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sluice/sinks/internal/target"
)

// While a statement waits for an exclusive lock, every later query of that relation queues behind it.
// So DDL first watches pg_locks until the present holders have ended, and asks for its locks only then.

const (
	shortestLockWait = 100 * time.Millisecond
	longestWatch     = time.Second
	watchInterval    = 25 * time.Millisecond
)

// A pending error says what a step waits for.
type pending string

func (p pending) Error() string { return string(p) }
func (pending) Unwrap() error   { return target.ErrPending }

const findHolders = `SELECT virtualtransaction, pid, relation::regclass FROM pg_locks
WHERE granted AND mode <> 'SIReadLock' AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND relation = ANY ($1::oid[])`

// awaitHolders waits for the transactions that have locked any of the relations, given as an array of oids.
// After a pending error, the next call waits only for the same ones, so new readers cannot starve it.
func (c *conn) awaitHolders(ctx context.Context, relations string) error {
	for start := time.Now(); relations != "{}"; time.Sleep(watchInterval) {
		holders, err := c.Query(ctx, findHolders, relations)
		if err != nil {
			return err
		}
		if len(c.awaited) > 0 {
			holders = slices.DeleteFunc(holders, func(h []string) bool {
				return !slices.ContainsFunc(c.awaited, func(old []string) bool { return old[0] == h[0] })
			})
		}
		c.awaited = holders
		if len(holders) == 0 {
			break
		} else if time.Since(start) > longestWatch {
			return pending(fmt.Sprintf("the transaction of PostgreSQL's process %s is using %s", holders[0][1], holders[0][2]))
		}
	}
	return nil
}

// alter runs DDL that locks the given relations exclusively, in one transaction.
func (c *conn) alter(ctx context.Context, relations string, statements ...string) error {
	start := time.Now()
	if err := c.awaitHolders(ctx, relations); err != nil {
		return err
	}
	// The holders that have come since will take about as long as those did.
	timeout := fmt.Sprintf("SET LOCAL lock_timeout = %d", (shortestLockWait + min(time.Since(start), longestWatch)).Milliseconds())
	err := c.Transact(ctx, func() error {
		for _, statement := range append([]string{timeout}, statements...) {
			if _, err := c.Exec(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
	if hasCode(err, lockNotAvailable) {
		return pending("another transaction has a lock that sluice needs")
	}
	return err
}

// alterConcurrently runs DDL that waits for other transactions without holding them up. It cannot run in a
// transaction, and a session's lock_timeout would leak through a pooler, so a cancel request ends the wait.
// Each try waits twice as long as the last.
func (c *conn) alterConcurrently(ctx context.Context, relations, statement string) error {
	if err := c.awaitHolders(ctx, relations); err != nil {
		return err
	}
	sent := make(chan struct{})
	timer := time.AfterFunc(time.Second<<c.cancels, func() {
		defer close(sent)
		_ = c.pg.CancelRequest(ctx) // if it is lost, ctx ends the wait
	})
	_, err := c.Exec(ctx, statement)
	if !timer.Stop() {
		<-sent
		c.cancels++
	}
	if hasCode(err, queryCanceled, lockNotAvailable) {
		return pending("older transactions must end before the partition is detached")
	}
	return err
}
