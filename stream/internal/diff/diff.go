package diff

import (
	"context"
	"errors"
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

// A BadKey is the error for a key that is null, or is in two rows.
type BadKey struct {
	Side int
	Rows []int // from 0. A null key has one
}

func (BadKey) Error() string { return "a key is null or repeated" }

// A Job is two tables to compare.
type Job struct {
	Sides  [2]Side
	Keys   int // how many of the leading columns are the key
	Wanted [Kinds]bool
	// NewScratch is called a few times for each core. The files together get both tables and the wanted changes, unpacked.
	NewScratch func() (Scratch, error)

	seed    maphash.Seed
	buckets int
	pairing bool
}

// The intended rows and bytes of each side in a bucket, and other limits.
const (
	bucketRows  = 1 << 13
	bucketBytes = 4 << 20
	maxBuckets  = 2048
	maxWorkers  = 8
)

// Compare compares the tables. Its error may be a [BadKey].
func (j Job) Compare(ctx context.Context) (*Changes, error) {
	for _, s := range j.Sides {
		j.buckets = max(j.buckets, min(max(s.Rows/bucketRows, int(s.UnpackedSize()/bucketBytes))+1, maxBuckets))
	}
	j.seed, j.pairing = maphash.MakeSeed(), true
	changes, err := j.compare(ctx)
	if errors.Is(err, errSameHash) {
		changes.Close()
		j.pairing = false
		changes, err = j.compare(ctx)
	}
	if err != nil {
		changes.Close()
		return nil, err
	}
	return changes, nil
}

func (j *Job) compare(ctx context.Context) (*Changes, error) {
	changes, parts := &Changes{columns: len(j.Sides[New].Columns)}, j.newScatterers(min(runtime.GOMAXPROCS(0), maxWorkers))
	err := runTasks(ctx, parts, len(parts), func(ctx context.Context, _ *scatterer, part int) error { return parts[part].scatter(ctx) })
	var spills scattered
	for _, p := range parts {
		spills.rows[Old], spills.rows[New], spills.pairs = append(spills.rows[Old], p.rows[Old]), append(spills.rows[New], p.rows[New]), append(spills.pairs, p.pairs)
		changes.stretches = slices.Concat(changes.stretches, p.encoders[Old].stretches, p.encoders[New].stretches)
	}
	defer changes.discard(slices.Concat(spills.rows[Old], spills.rows[New], spills.pairs))
	if err != nil {
		return changes, err
	}
	slices.Sort(changes.stretches)
	return changes, j.match(ctx, spills, changes)
}

// position numbers the new table's rows and then the old one's.
func (j *Job) position(side, row int) int {
	if side == Old {
		return j.Sides[New].Rows + row
	}
	return row
}

func (j *Job) match(ctx context.Context, from scattered, into *Changes) error {
	var matchers []*matcher
	for range from.pairs {
		m := &matcher{Job: j, scattered: from, stretches: into.stretches, changed: newSpill(j.NewScratch, len(into.stretches))}
		matchers, into.spills = append(matchers, m), append(into.spills, m.changed)
	}
	err := runTasks(ctx, matchers, j.buckets, func(_ context.Context, m *matcher, bucket int) error { return m.match(bucket) })
	for _, m := range matchers {
		for change, count := range m.counts {
			into.Counts[change] += count
		}
		if err == nil {
			err = m.changed.flush()
		}
	}
	return err
}

// runTasks has the workers take tasks in their order, until one fails.
func runTasks[W any](ctx context.Context, workers []W, tasks int, work func(ctx context.Context, worker W, task int) error) error {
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
