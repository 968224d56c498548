// Package diff finds the rows that differ between two tables, exactly and in bounded memory.
//
// Each row becomes a record of bytes, which are equal only if its values are. A hash of its
// key sends the record to one of many buckets on disk, so that the rows with one key meet in
// one bucket, which fits the processor's cache. There the records are compared. What comes
// out is a mark for each row, so the caller can write the changes in the tables' own order.
package diff

import (
	"context"
	"hash/maphash"
	"io"
	"runtime"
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

// A Change is a row's mark.
type Change byte

// Delete is for rows of the old table, and the other two for the new.
const (
	Same Change = iota
	Insert
	Update
	Delete
)

// A BadKey is one that is null, or is in two rows.
type BadKey struct {
	Side int
	Rows []int // from 0. A null key has one
}

func (BadKey) Error() string { return "a key is null or repeated" }

// A Scratch is a temporary file.
type Scratch interface {
	io.Writer
	io.ReaderAt
}

type job struct {
	sides   [2]Side
	keys    int
	asText  []bool // for each column, whether its types differ
	seed    maphash.Seed
	buckets int
	marks   [2][]Change
}

// A bucket should have about so many rows and bytes of each side.
const (
	bucketRows  = 1 << 14
	bucketBytes = 4 << 20
	maxBuckets  = 2048
	maxWorkers  = 8
)

// Compare returns a mark for each row of each side, or a [BadKey]. It asks for a few scratch files, which together get both tables unpacked.
func Compare(ctx context.Context, sides [2]Side, keys int, scratch func() (Scratch, error)) ([2][]Change, error) {
	j := &job{sides: sides, keys: keys, seed: maphash.MakeSeed()}
	for i := range sides[Old].Columns {
		j.asText = append(j.asText, !SameType(sides, i))
	}
	for side, s := range sides {
		j.marks[side] = make([]Change, s.Rows)
		j.buckets = max(j.buckets, min(max(s.Rows/bucketRows, int(s.UnpackedSize()/bucketBytes))+1, maxBuckets))
	}
	spills := make([]*spill, min(runtime.GOMAXPROCS(0), maxWorkers))
	for i := range spills {
		file, err := scratch()
		if err != nil {
			return j.marks, err
		}
		spills[i] = newSpill(file, j.buckets)
	}
	if err := j.scatter(ctx, spills); err != nil {
		return j.marks, err
	}
	return j.marks, share(ctx, len(spills), j.buckets, func(int) func(context.Context, int) error {
		m := &matcher{job: j}
		return func(_ context.Context, bucket int) error { return m.match(spills, bucket) }
	})
}

func (j *job) scatter(ctx context.Context, spills []*spill) error {
	type piece struct {
		side int
		parquet.Piece
	}
	var pieces []piece
	for side, s := range j.sides {
		for _, p := range s.Pieces() {
			pieces = append(pieces, piece{side, p})
		}
	}
	encoders := make([]*encoder, len(spills))
	err := share(ctx, len(spills), len(pieces), func(worker int) func(context.Context, int) error {
		encoders[worker] = &encoder{job: j, spill: spills[worker]}
		return func(ctx context.Context, i int) error {
			return encoders[worker].encode(ctx, pieces[i].side, pieces[i].Piece)
		}
	})
	for i := 0; i < len(spills) && err == nil; i++ {
		err = spills[i].flush()
	}
	return err
}

// share has so many workers take tasks in their order, until one fails.
func share(ctx context.Context, workers, tasks int, start func(worker int) func(ctx context.Context, task int) error) error {
	all, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for worker := range workers {
		work := start(worker)
		all.Go(func() error {
			for task := int(taken.Add(1)); task <= tasks && ctx.Err() == nil; task = int(taken.Add(1)) {
				if err := work(ctx, task-1); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return all.Wait()
}
