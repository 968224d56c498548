package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/state"
	"sluice/stream/internal/fault"
)

// The keys of the changelog's records. An entry is any number of parts and then a last one, all in one transaction.
const (
	keyFounding = "founding"
	keyBarrier  = "barrier"
	keyPart     = "part"
	keyLastPart = "last part"

	partBytes = 512 << 10
)

// A follower replays the changelog into the node's state.
type follower struct {
	session *session
	client  *kgo.Client
	close   func()
	next    int64
	entry   []byte // its parts so far
}

func (s *session) newFollower() (f *follower, err error) {
	member, _ := s.store.Membership()
	f = &follower{session: s, next: member.Offset}
	// Transactions' markers take offsets, so without them the follower could not tell that it has reached the end.
	f.client, f.close, err = s.connect(s.ctx, kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchMaxPartitionBytes(8<<20),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.settings.changelogTopic(): {0: kgo.NewOffset().At(f.next)}}))
	return f, err
}

// replayTo replays the records before an offset. If ctx ends first, it returns errInterrupted, and can be called again.
func (f *follower) replayTo(ctx context.Context, end int64) error {
	for f.next < end {
		fetches := f.client.PollFetches(ctx)
		for record := range fetches.RecordsAll() {
			if err := f.replay(record); err != nil {
				return err
			} else if err := f.session.ctx.Err(); err != nil {
				return err
			}
		}
		if ctx.Err() != nil {
			return errInterrupted
		} else if err := fetches.Err(); err != nil {
			return fmt.Errorf("the changelog cannot be read at offset %d: %w", f.next, err)
		}
	}
	return nil
}

var errInterrupted = errors.New("the replay was interrupted")

func (f *follower) replay(record *kgo.Record) error {
	f.next = record.Offset + 1
	key := string(record.Key)
	if key != keyPart && key != keyLastPart {
		return nil
	}
	f.entry = append(f.entry, record.Value...)
	if key == keyPart {
		return nil
	}
	delta, err := f.session.repo.Replay(f.entry, f.next)
	f.entry = nil
	if errors.Is(err, state.ErrBadEntry) {
		return fault.Usagef("at offset %d, %w. %s", record.Offset, err, lostLog)
	} else if err != nil {
		return err
	}
	f.session.prefetchFileOf(delta)
	f.session.changed.notify()
	return nil
}

// A writer commits the transactions of one term. It implements [state.Changelog]. Any failure ends the term.
type writer struct {
	settings Settings
	ctx      context.Context
	end      context.CancelCauseFunc
	client   *kgo.Client
	// idle holds a value while no transaction is open. It is a lock that one can stop waiting for.
	idle chan struct{}
	next int64 // the changelog's offset after the last record. idle guards it
	// confirmed is when the last transaction that committed began. No other leader had begun by then.
	confirmed atomic.Pointer[time.Time]
	published atomic.Int64 // bytes
}

// newWriter fences all earlier leaders, and commits a barrier. next is an offset that the log is known to have reached.
func (n *Node) newWriter(ctx context.Context, end context.CancelCauseFunc, next int64) (_ *writer, barrier int64, err error) {
	w := &writer{settings: n.settings, ctx: ctx, end: end, next: next, idle: make(chan struct{}, 1)}
	w.client, _, err = n.connect(ctx, kgo.TransactionalID(n.settings.leaderID()), kgo.TransactionTimeout(5*time.Minute), kgo.ConcurrentTransactionsBackoff(2*time.Millisecond))
	if err != nil {
		return nil, 0, err
	}
	defer w.unlock()
	err = w.transact(&kgo.Record{Topic: n.settings.changelogTopic(), Key: []byte(keyBarrier), Value: []byte(n.settings.Node)})
	return w, w.next - 1, err
}

func (w *writer) lock(ctx context.Context) bool {
	select {
	case <-w.idle:
		return true
	case <-ctx.Done():
		return false
	}
}

func (w *writer) unlock() { w.idle <- struct{}{} }

// ended is the error for whatever the end of the term has stopped.
func (w *writer) ended() error {
	return fault.Unavailablef("node %s no longer leads the cluster (%v): try again, which does no harm if the change was recorded", w.settings.Node, context.Cause(w.ctx))
}

func (w *writer) Publish(entry []byte) (next int64, _ error) {
	var records []*kgo.Record
	for part := range slices.Chunk(entry, partBytes) {
		records = append(records, &kgo.Record{Topic: w.settings.changelogTopic(), Key: []byte(keyPart), Value: part})
	}
	records[len(records)-1].Key = []byte(keyLastPart)
	if !w.lock(w.ctx) {
		return 0, w.ended()
	}
	defer w.unlock()
	w.published.Add(int64(len(entry)))
	err := w.transact(records...)
	return w.next, err
}

func (w *writer) Abandon(cause error) { w.end(cause) }

// confirm returns nil if the node still led at some moment after since. One transaction serves all who wait.
func (w *writer) confirm(since time.Time) error {
	if w.confirmed.Load().After(since) {
		return nil
	} else if !w.lock(w.ctx) {
		return w.ended()
	}
	defer w.unlock()
	if w.confirmed.Load().After(since) {
		return nil
	}
	return w.transact(&kgo.Record{Topic: w.settings.controlTopic()})
}

// transact needs the lock.
func (w *writer) transact(records ...*kgo.Record) error {
	start, limit := time.Now(), w.settings.SessionTimeout+time.Duration(len(records)-1)*250*time.Millisecond
	defer time.AfterFunc(limit, func() { w.end(fmt.Errorf("the brokers did not answer in %v", limit)) }).Stop()
	if err := w.commit(records); err != nil {
		w.end(err)
		return w.ended()
	}
	w.confirmed.Store(&start)
	return nil
}

func (w *writer) commit(records []*kgo.Record) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if err := w.client.BeginTransaction(); err != nil {
		return err
	}
	if err := w.client.ProduceSync(w.ctx, records...).FirstErr(); err != nil {
		return err
	}
	if records[0].Topic == w.settings.changelogTopic() {
		if records[0].Offset < w.next {
			return fmt.Errorf("the changelog has gone back from offset %d to %d", w.next, records[0].Offset)
		}
		w.next = records[len(records)-1].Offset + 1
	}
	return w.client.EndTransaction(w.ctx, kgo.TryCommit)
}

// resign ends the term, if possible between two transactions, so that nobody is left in doubt about a change.
func (w *writer) resign(cause error) {
	ctx, cancel := context.WithTimeout(w.ctx, time.Second)
	defer cancel()
	if w.lock(ctx) {
		defer w.unlock()
	}
	w.end(cause)
}
