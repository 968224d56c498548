package sinks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/extractor"
	"sluice/sinks/internal/target"
)

// A Selection says which rows an [Extraction] takes. It needs a Table or a Query.
type Selection struct {
	// Table may start with a schema and a dot, and be a pattern with * ? and [0-9].
	Table   string
	Columns []string // all if it is empty
	// Where and Query are SQL.
	Where, Query string
	// Only replaces Where, if it is not nil. One statement reads its rows, so it can use an index.
	Only *Match
	// ShardColumn is the name of an added column that names each row's shard. If it is empty, none is added.
	ShardColumn string
	// Both apply to each database. A rate of zero means no cap.
	Workers, RowsPerSecond int
}

// A Match selects the rows in which Column has Value.
type Match struct{ Column, Value string }

// An Origin is a database to extract from.
type Origin struct {
	Name    string
	Address Address
}

// An Extraction holds a snapshot of each of its databases, until Close.
type Extraction struct {
	Fields []arrow.Field
	// Warnings are for the user.
	Warnings []string

	selection Selection
	databases []*database
	shards    []*shard
}

type database struct {
	Origin
	conns  []extractor.Conn
	idle   chan extractor.Conn // the connections that share the snapshot
	bucket *rate.Limiter
}

// A shard is a table or a query in one database.
type shard struct {
	*database
	name    string
	query   extractor.Query
	columns []target.Column
	ranges  []string
}

// The kinds of an extraction's errors. Any other error may be temporary.
var (
	// ErrBadSelection means that the call is wrong: a table, a column, the SQL or the login.
	ErrBadSelection = errors.New("the selection is wrong")
	// ErrBadValue means that a table holds a value that cannot be written exactly.
	ErrBadValue = errors.New("a value cannot be written")
)

// A kindError matches one of those kinds in [errors.Is], and keeps its own text.
type kindError struct {
	error
	kind error
}

func (b kindError) Is(kind error) bool { return kind == b.kind }

func badSelection(format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), ErrBadSelection}
}

// wrapError tells the user what to do. No failure is retried, because that would mix two snapshots.
func (d *database) wrapError(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrBadSelection):
		return fmt.Errorf("%s: %w", d.Name, err)
	case errors.As(err, new(extractor.Inexact)):
		return kindError{fmt.Errorf("%s: %w", d.Name, err), ErrBadValue}
	case errors.Is(err, extractor.ErrAltered):
		return fmt.Errorf("%s has lost the snapshot (%w): extract again while nobody runs DDL on the table", d.Name, redactedError{err})
	case len(d.conns) > 0 && d.conns[0].LostSnapshot(err):
		return fmt.Errorf("%s has lost the snapshot (%w): extract again at a higher rate, or have a DBA keep old rows for longer, by undo_retention or hot_standby_feedback", d.Name, redactedError{err})
	case classify(d.Address.dialect, err) != target.Transient:
		return badSelection("%s: %w: check the URL, the names and the SQL that were given, and the user's grants", d.Name, redactedError{err})
	case d.idle == nil:
		return fmt.Errorf("%s cannot be read now (%w): try again", d.Name, redactedError{err})
	}
	return fmt.Errorf("%s has lost the snapshot (%w): extract again", d.Name, redactedError{err})
}

// Close releases the snapshots.
func (x *Extraction) Close() {
	for _, d := range x.databases {
		for _, conn := range d.conns {
			conn.Close()
		}
	}
}

// Read passes all rows to visit, one run at a time: shard after shard, and each shard in storage order.
// The runs do not depend on the number of workers. A run is valid only during the call of visit.
//
// Each worker reads a range into its own run, and then waits for the previous range. So ranges are
// read in parallel, and memory holds at most one run for each worker.
func (x *Extraction) Read(ctx context.Context, visit func(columns []arrow.Array) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(x.selection.Workers)
	previous := make(chan struct{})
	close(previous)
	for _, s := range x.shards {
		builders := sync.Pool{New: func() any { return s.newBuilder(ctx) }}
		for _, condition := range s.ranges {
			var conn extractor.Conn
			select { // in range order, or a later range could hold the connection that an earlier one needs
			case conn = <-s.idle:
			case <-ctx.Done():
				return cmp.Or(workers.Wait(), ctx.Err())
			}
			before, done := previous, make(chan struct{})
			previous = done
			workers.Go(func() error {
				builder := builders.Get().(*extractor.Builder)
				if err := x.readRange(ctx, s, conn, condition, builder, before, visit); err != nil {
					return err
				}
				builders.Put(builder)
				s.idle <- conn
				close(done)
				return nil
			})
		}
	}
	return workers.Wait()
}

func (s *shard) newBuilder(ctx context.Context) *extractor.Builder {
	b := extractor.NewBuilder(s.columns)
	if s.bucket != nil {
		b.PaceRows, b.Pace = s.bucket.Burst(), func(rows int) error { return sleep(ctx, s.bucket.ReserveN(time.Now(), rows).Delay()) }
	}
	return b
}

func (x *Extraction) readRange(ctx context.Context, s *shard, conn extractor.Conn, condition string, builder *extractor.Builder, before <-chan struct{}, visit func([]arrow.Array) error) error {
	awaitTurn := func() error {
		select {
		case <-before:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var visitErr error // not the database's fault
	builder.Full = func(columns []arrow.Array) error {
		if visitErr = awaitTurn(); visitErr != nil {
			return visitErr
		} else if x.selection.ShardColumn != "" {
			columns = append(columns, cells.Repeat(s.name, columns[0].Len()))
		}
		visitErr = visit(columns)
		return visitErr
	}
	query := s.query
	query.Range = condition
	if err := conn.Read(ctx, query, builder); err != nil {
		return cmp.Or(visitErr, s.wrapError(ctx, err))
	} else if err := builder.Flush(); err != nil {
		return err
	}
	return awaitTurn()
}
