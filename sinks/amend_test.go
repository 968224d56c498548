package sinks

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

// An amender keeps a load's amendments. Its source leaves out the rows that they name.
type amender struct {
	mu             sync.Mutex
	all            []Amendment
	taken, applied int
}

func withAmender(l Load) (Load, *amender) {
	a, source := &amender{}, l.Source
	l.Amendments, l.Source = a, func(ctx context.Context, after int64, visit func(Run) error) error {
		a.mu.Lock()
		known := slices.Clone(a.all)
		a.mu.Unlock()
		return source(ctx, after, func(run Run) error {
			run.Skipped = func(row int) bool {
				return slices.ContainsFunc(known, func(a Amendment) bool { return a.Row == run.First+int64(row) })
			}
			return visit(run)
		})
	}
	return l, a
}

func (a *amender) add(erased bool, rows ...int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, row := range rows {
		if a.all = append(a.all, Amendment{Row: row, Erased: true}); !erased {
			a.all[len(a.all)-1] = Amendment{Row: row, Tags: "dnd", Phone: fmt.Sprint("+86138", row)}
		}
	}
}

func (a *amender) Fresh() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.all) > a.taken
}

func (a *amender) Take(context.Context) ([]Amendment, func() error, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.taken = len(a.all)
	return slices.Clone(a.all[a.applied:]), func() error {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.applied = a.taken
		return nil
	}, nil
}

func rowsUpTo(last int64) (rows []int64) {
	for row := range last {
		rows = append(rows, row+1)
	}
	return rows
}

func TestAmendmentsReachTheirOwnLoadedRows(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		tags := textColumn("audit_tags", 1500, func(int) string { return "null" })
		l, a := withAmender(s.newLoad(ids(1500), tags))
		s.load(l)
		s.load(s.newLoad(ids(1500), tags))
		a.add(false, rowsUpTo(maxListed+100)...)
		a.add(true, 1, 1499)
		census := func() Census { return must(TakeCensus(s.Context(), s.settings, l, a.all, true)) }
		if s.direct.IsDatabase() && census().Unamended != 991 {
			s.Errorf("at first the census is %+v", census())
		}
		for range 2 {
			a.applied = 0
			s.finish(s.sink().Amend(s.Context(), l))
			s.want("SELECT COUNT(*) FROM {t}", 2998)
			s.want("SELECT COUNT(*) FROM {v}", 1350+359)
		}
		if !s.direct.IsDatabase() {
			return
		}
		s.want("SELECT COUNT(*) FROM {t} WHERE audit_tags = 'dnd'", 1099)
		if got := census(); !got.Ready || got.Loaded != 1498 || got.Rows != 1498 || got.Unamended != 0 || len(got.Others) != 1 {
			s.Errorf("the census is %+v", got)
		}
	})
}

func TestAnAmendmentOvertakesARunningLoad(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		l, a := withAmender(s.newLoad(ids(3000)))
		sink := New(s.settings, Controls{RowsPerSecond: new(200)}, time.Now)
		j := sink.Load(s.Context(), l)
		s.until(j, func(p Progress) bool { return p.Loaded > 2 })
		a.add(false, 1, 2998)
		a.add(true, 2, 2999)
		sink.Control(Controls{})
		if p := s.finish(j); p.Loaded+p.Skipped != 3000 || a.applied != 4 {
			s.Errorf("%+v, with %d applied", p, a.applied)
		}
		s.want("SELECT audit_row FROM {t} WHERE audit_row IN (2, 2998, 2999)", "")
		s.want("SELECT COUNT(*) FROM {v}", 2700-4)
	})
}

func TestAmendmentsWaitForTheBucketAndAPause(t *testing.T) {
	t.Parallel()
	on(t, []string{onSQLite}, func(s *site) {
		l, a := withAmender(s.newLoad(ids(1000)))
		s.load(l)
		a.add(false, rowsUpTo(1000)...)
		sink := New(s.settings, Controls{RowsPerSecond: new(20)}, time.Now)
		j := sink.Amend(s.Context(), l)
		s.until(j, func(Progress) bool { return s.sql("SELECT COUNT(*) FROM {v}") != "900" })
		sink.Control(Controls{Paused: true})
		s.until(j, waitingFor("paused"))
		s.want("SELECT COUNT(*) FROM {v} WHERE audit_row > 990", 9)
		sink.Control(Controls{})
		s.finish(j)
		s.want("SELECT COUNT(*) FROM {v}", 0)
	})
}

func TestACutAtEachMessageOfAnAmendment(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.atEachMessage(1, func(lose func(bool, func())) {
			l, a := withAmender(s.newLoad(ids(9)))
			s.load(l)
			lose(false, nil)
			a.add(false, 1, 2)
			s.finish(s.sink().Amend(s.Context(), l))
			a.add(true, 3)
			s.finish(s.sink().Amend(s.Context(), l))
			own := " WHERE audit_load = '" + l.ID + "'"
			s.want("SELECT COUNT(*) FROM {v}"+own, 6)
			s.want("SELECT loaded_rows, skipped_rows FROM sluice_ledger"+own, "8 1")
		})
	})
}

// A staleAmender is a replaced loader's. Before its job can use what it has taken, successor runs.
type staleAmender struct {
	*amender
	successor func()
}

func (a *staleAmender) Take(ctx context.Context) ([]Amendment, func() error, error) {
	if a.successor == nil {
		return nil, nil, context.Canceled
	}
	a.successor()
	a.successor = nil
	return a.amender.Take(ctx)
}

func TestAReplacedJobCannotRestoreARowThatItsSuccessorHasWithdrawn(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		if s.direct.IsFolder() { // its lock keeps the successor out
			return
		}
		l, current := withAmender(s.newList(3))
		s.load(l)
		current.add(false, 1)
		stale := l
		stale.Amendments = &staleAmender{&amender{all: []Amendment{{Row: 1, Restored: true}}}, func() {
			if err := s.sink().Amend(s.Context(), l).Wait(); err != nil {
				s.Error(err)
			}
		}}
		_ = s.sink().Amend(s.Context(), stale).Wait()
		s.want("SELECT audit_row FROM {v} ORDER BY audit_row", "2 3")
	})
}
