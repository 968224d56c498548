// Package diff finds the rows that differ between two tables, exactly and in bounded memory.
//
// Each row becomes a record of bytes, which are equal only if its values are. A hash of its
// key sends the record to one of many buckets on disk, so that the rows with one key meet in
// one bucket, which fits the processor's cache. There the records are compared. Those that
// differ go to disk once more, by their position, and so come back in the tables' own order.
package diff

import (
	"cmp"
	"context"
	"hash/maphash"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"sluice/stream/internal/parquet"
)

// The positions of the two tables.
const (
	Old = iota
	New
)

// A Side is one of the two tables. Columns has the positions of the same columns on both sides, the key's first.
type Side struct {
	*parquet.File
	Columns []int
}

// A Change says what became of a row.
type Change byte

// Delete is for rows of the old table, and the other two for the new.
const (
	Insert Change = iota
	Update
	Delete
	Kinds // how many there are
)

// A BadKey is one that is null, or is in two rows.
type BadKey struct {
	Side int
	Rows []int // from 0. A null key has one
}

func (BadKey) Error() string { return "a key is null or repeated" }

// A Job is two tables to compare.
type Job struct {
	Sides  [2]Side
	Keys   int // how many of the columns
	Wanted [Kinds]bool
	// NewScratch is called a few times for each core. The files together get both tables and the wanted changes, unpacked.
	NewScratch func() (Scratch, error)

	seed    maphash.Seed
	buckets int
}

// A bucket should have about so many rows and bytes of each side.
const (
	bucketRows  = 1 << 13
	bucketBytes = 4 << 20
	maxBuckets  = 2048
	maxWorkers  = 8
)

// Compare may fail with a [BadKey]. The changes must be closed even so.
func (j Job) Compare(ctx context.Context) (*Changes, error) {
	j.seed = maphash.MakeSeed()
	for _, s := range j.Sides {
		j.buckets = max(j.buckets, min(max(s.Rows/bucketRows, int(s.UnpackedSize()/bucketBytes))+1, maxBuckets))
	}
	changes, workers := &Changes{columns: len(j.Sides[New].Columns)}, min(runtime.GOMAXPROCS(0), maxWorkers)
	var rows [2][]*spill
	defer func() { changes.discard(slices.Concat(rows[:]...)) }()
	var encoders []*encoder
	for range workers {
		e := newEncoder(&j)
		rows[Old], rows[New], encoders = append(rows[Old], e.spills[Old]), append(rows[New], e.spills[New]), append(encoders, e)
	}
	if err := j.scatter(ctx, encoders); err != nil {
		return changes, err
	}
	for _, e := range encoders {
		changes.stretches = append(changes.stretches, e.stretches...)
	}
	slices.Sort(changes.stretches)
	return changes, j.match(ctx, rows, changes)
}

// position numbers the new table's rows and then the old one's.
func (j *Job) position(side, row int) int {
	if side == Old {
		return j.Sides[New].Rows + row
	}
	return row
}

func (j *Job) scatter(ctx context.Context, encoders []*encoder) error {
	type piece struct {
		side int
		parquet.Piece
	}
	var pieces []piece
	for side, s := range j.Sides {
		for _, p := range s.Pieces() {
			pieces = append(pieces, piece{side, p})
		}
	}
	err := share(ctx, encoders, len(pieces), func(ctx context.Context, e *encoder, i int) error {
		return e.encode(ctx, pieces[i].side, pieces[i].Piece)
	})
	for _, e := range encoders {
		err = cmp.Or(err, e.spills[Old].flush(), e.spills[New].flush())
	}
	return err
}

func (j *Job) match(ctx context.Context, rows [2][]*spill, into *Changes) error {
	var matchers []*matcher
	for range rows[New] {
		m := &matcher{Job: j, rows: rows, stretches: into.stretches, changed: newSpill(j.NewScratch, len(into.stretches))}
		matchers, into.spills = append(matchers, m), append(into.spills, m.changed)
	}
	err := share(ctx, matchers, j.buckets, func(_ context.Context, m *matcher, bucket int) error { return m.match(bucket) })
	for _, m := range matchers {
		for change, count := range m.counts {
			into.Counts[change] += count
		}
		err = cmp.Or(err, m.changed.flush())
	}
	return err
}

// share has the workers take tasks in their order, until one fails.
func share[W any](ctx context.Context, workers []W, tasks int, work func(ctx context.Context, worker W, task int) error) error {
	all, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for _, worker := range workers {
		all.Go(func() error {
			for task := int(taken.Add(1)); task <= tasks && ctx.Err() == nil; task = int(taken.Add(1)) {
				if err := work(ctx, worker, task-1); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return all.Wait()
}
