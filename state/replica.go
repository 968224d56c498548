package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// In a cluster, each node's store is a replica. The leader publishes each delta to a log before it commits it, and the
// others replay that log. A store commits its offset in the log together with each delta, so it is never ahead of the log.
// Merges, the trash and Scrub change no answer, so each replica runs its own.

// A Membership ties a state to a cluster. It is zero for a state that stands alone.
type Membership struct {
	Cluster string `json:"cluster"`
	// Offset is where the log continues after the state's last delta.
	Offset int64 `json:"offset"`
}

// ErrNotLeader means that the state belongs to a cluster, and that this process may not change it.
var ErrNotLeader = errors.New("the state belongs to a cluster, and only its leader may change it")

// Membership returns the state's cluster and offset, and the number of its last delta.
func (s *Store) Membership() (_ Membership, seq uint64) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.catalog.Member, s.catalog.Seq
}

// Join makes the state that which a cluster began with. From then on, only a [Term] and [Store.Replay] change it.
func (s *Store) Join(cluster string) error { return s.setMembership(Membership{Cluster: cluster}) }

func (s *Store) setMembership(m Membership) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	c := s.newChange()
	defer c.close()
	c.next.Member = m
	if err := c.write.DeleteRange([]byte{byte(sharedNameKey)}, []byte{byte(sharedNameKey) + 1}, nil); err != nil {
		return err
	}
	return c.commit()
}

// Fingerprint is equal for a state and its copies, and differs after any delta.
func (s *Store) Fingerprint() (string, error) {
	sum := sha256.New()
	fmt.Fprintln(sum, s.Seq())
	err := each([]keyKind{logKey, batchKey, noteKey}, func(kind keyKind) error {
		return scanRecords(s.db, kind, func(name, value []byte) error {
			_, err := fmt.Fprintf(sum, "%q %q\n", name, value)
			return err
		})
	})
	if err != nil {
		return "", err
	}
	err = s.EachDNDEntry(func(entry DNDEntry) error {
		_, err := fmt.Fprintln(sum, entry.Number, entry.Until)
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// A Changelog is a cluster's log, as its leader sees it.
type Changelog interface {
	// Publish returns once the entry is durable and no other leader has come before it. next is the offset after it.
	Publish(entry []byte) (next int64, err error)
	// Abandon says that the log may have an entry which the state lacks. The caller must end the term, and replay the log.
	Abandon(cause error)
}

// A Term is the time in which a store is its cluster's leader.
type Term struct {
	store   *Store
	number  int64
	log     Changelog
	parcels sharedParcels
	// abandoned is why the term can commit no more.
	abandoned atomic.Pointer[error]
	// uploading has the shared names of the files that no delta refers to yet.
	uploading sync.Map
}

// Lead makes [Store.Apply] publish each delta before it commits it. The store must have replayed the whole log, and
// number must be greater than that of any earlier term. If Apply then fails, its delta may yet come back through the log.
func (s *Store) Lead(number int64, log Changelog) *Term {
	t := &Term{store: s, number: number, log: log}
	s.term.Store(t)
	return t
}

// End makes the store a follower again. No parcel may be in use.
func (t *Term) End() error {
	s := t.store
	s.writing.Lock()
	defer s.writing.Unlock()
	t.abandoned.CompareAndSwap(nil, &ErrNotLeader)
	s.term.Store(nil)
	return s.keepLocalParcels(nil)
}

// commit publishes a prepared change, and then commits it. A second delta with the same Seq must never follow one that may be in the log.
func (t *Term) commit(c *change, e entry) error {
	if cause := t.abandoned.Load(); cause != nil {
		return *cause
	}
	encoded, err := e.marshal()
	if err != nil {
		return err
	}
	if err := c.ingest(); err != nil {
		return err
	}
	c.next.Member.Offset, err = t.log.Publish(encoded)
	if err == nil {
		err = c.writeRecords()
	}
	if err != nil {
		t.abandoned.Store(&err)
		t.log.Abandon(err)
	}
	return err
}

// Replay applies an entry that a leader has published, and returns its delta. next is the offset after it.
// It does not fetch the entry's stored file. If the entry is not the next one, the error matches [ErrBadEntry].
func (s *Store) Replay(encoded []byte, next int64) (Delta, error) {
	e, err := unmarshalEntry(encoded)
	if err != nil {
		return e.Delta, err
	}
	defer s.reserve.refill()
	defer s.emptyTrash()
	s.writing.Lock()
	defer s.writing.Unlock()
	if e.Delta.Seq != s.catalog.Seq+1 {
		return e.Delta, fmt.Errorf("%w: it is delta %d, and the state ends with delta %d", ErrBadEntry, e.Delta.Seq, s.catalog.Seq)
	}
	c := s.newChange()
	defer c.close()
	c.next.Seq, c.next.Member.Offset = e.Delta.Seq, next
	return e.Delta, untilError(
		func() error { return c.prepare(e.Delta) },
		func() error { return c.describeFile(e.File) },
		c.commit,
	)
}
